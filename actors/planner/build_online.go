package planner

import (
	"errors"
	"time"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// An online build is a row of transactions, each of which leads to the next: hide, open, fill, and then mend until reveal succeeds.

// hide commits the rollups as hidden, so that later statements write them too, and waits for the transactions that were bound before.
func (b *builder) hide() {
	b.admit(b.bound.Table, func() {
		b.isOnline = true
		b.commitStep(editSteps(b.adding(b.snapshot.Catalog.TableByID(b.bound.Table.ID), 0, 0)...), nil, func(publisher.Outcome) {
			if b.table = b.refresh(); b.table == nil {
				b.abort(errAltered)
				return
			}
			b.hiddenAt = b.snapshot.Commit
			b.releaseSnapshot()
			b.claim(tablet.Outlasting, []keyShare{{Address: gateOf(b.table)}}, nil, b.open)
		})
	})
}

var errAltered = sqlerr.New(sqlerr.SerializationFailure, "the table was dropped, or the publisher restarted, while the statement ran")

// refresh takes a new snapshot, and returns the table there if that still has the hidden rollups.
func (b *builder) refresh() *catalog.Table {
	replaceSnapshot(&b.snapshot, b.env.Snapshots.Acquire())
	if now := b.snapshot.Catalog.TableByID(b.bound.Table.ID); now != nil && now.Building() != nil && now.Building().Builder == b.writer {
		return now
	}
	return nil
}

func (b *builder) step(phase publisher.Phase) *publisher.BuildStep {
	return &publisher.BuildStep{Phase: phase, Table: b.table, Builder: b.writer}
}

// commitStep commits the statement's transaction, and gives it another.
func (b *builder) commitStep(steps []publisher.Step, step *publisher.BuildStep, then func(publisher.Outcome)) {
	b.commitAs(steps, step, func(m publisher.Outcome) {
		if b.renew(); b.interruption != nil {
			b.abort(b.interruption)
		} else {
			then(m)
		}
	})
}

func (s *statement) commitAs(steps []publisher.Step, step *publisher.BuildStep, then func(publisher.Outcome)) {
	if err := s.txn.add(steps, s.claimed); err != nil {
		s.abort(err)
		return
	}
	s.commitWithMoves(&publisher.Commit{Txn: s.txn.txnID(), Steps: s.txn.steps, Build: step}, then)
}

func (b *builder) renew() {
	b.txn.end()
	b.txn, b.claimed = b.newTransaction(Idle, b.settings), false
}

// open starts to keep the writes to the hidden rollups, and converts the rows from before.
func (b *builder) open() {
	b.commitStep(nil, b.step(publisher.Open), func(publisher.Outcome) {
		if b.snapshot = b.env.Snapshots.Opened(b.writer); b.snapshot == nil {
			b.abort(errAltered)
			return
		}
		c := b.conversion(b.writtenTablets(b.snapshot.Catalog.TableByID(b.table.ID)))
		c.oldest = true
		b.convert(c, func(steps []publisher.Step) {
			b.releaseSnapshot()
			b.commitStep(steps, b.step(publisher.Fill), func(publisher.Outcome) { b.reveal() })
		})
	})
}

// reveal ends the statement, unless the publisher finds stale tablets.
func (b *builder) reveal() {
	commit := func() { b.commitAs(editSteps(b.revealing()...), b.step(publisher.Reveal), b.committed) }
	now := b.refresh()
	if b.releaseSnapshot(); now == nil || now.Building().Purpose != catalog.ForRewrite {
		commit()
		return
	}
	// Claims on the old tablets will keep no one out of the new, so none may be held. Loads hold none there, and go on.
	b.claimBriefly(wholeTable(now), func() { b.mend(nil) }, commit)
}

// firstPatience is how long writers may queue behind a build that waits for another transaction.
const firstPatience = 100 * time.Millisecond

// claimBriefly claims whole tablets. If that takes long, it lets their writers pass until those that it
// waited for have ended, and then calls again. Its patience grows, so that slow transactions cannot starve it.
func (b *builder) claimBriefly(shares []keyShare, again, then func()) {
	b.patience = firstPatience << min(b.retreats, 16)
	b.claim(tablet.Exclusive, shares, func() {
		held := b.txn.holdings.all
		awaited := held[len(held)-1].Address
		b.renew()
		b.patience, b.retreats = 0, b.retreats+1
		b.claim(tablet.Outlasting, []keyShare{{Address: awaited}}, nil, again)
	}, func() {
		b.patience = 0
		then()
	})
}

// precommitPoll is how often a build looks whether a precommitted load has been settled.
const precommitPoll = 50 * time.Millisecond

// overcomes reports whether the build goes on from the refusal of one of its commits. It waits for a load that has
// precommitted since it began, as for any earlier transaction. An older one may wait for days.
func (b *builder) overcomes(refusal error) bool {
	var stranded publisher.Stranded
	if stale, isStale := refusal.(publisher.Stale); isStale {
		b.mend(stale)
	} else if b.isOnline && b.hiddenAt > 0 && errors.As(refusal, &stranded) && stranded.Label.Commit > b.hiddenAt {
		b.renew()
		b.pause(precommitPoll, b.reveal)
	} else {
		return false
	}
	return true
}

// mend converts tablets again, one after another, while the writers of that one wait. It then tries to reveal.
func (b *builder) mend(stale publisher.Stale) {
	if b.renew(); len(stale) == 0 {
		b.reveal()
		return
	}
	id := stale[0]
	b.claimBriefly([]keyShare{{Address: tablet.Address{Tablet: id, Table: b.table}}}, func() { b.mend(stale) }, func() {
		if now := b.refresh(); now == nil || !now.Holds(id) {
			b.mend(stale[1:])
			return
		}
		c := b.conversion(stale[:1])
		b.claimed, c.replaces = true, true
		b.convert(c, func(steps []publisher.Step) {
			b.releaseSnapshot()
			b.commitStep(append(b.confirm(b.table.Confined(id)), steps...), b.step(publisher.Mend), func(publisher.Outcome) { b.mend(stale[1:]) })
		})
	})
}

// abandon removes the hidden rollups of a statement that fails, and only then tells its client, who so finds the table as it was.
// Another statement takes its place for that, since its jobs may still be running.
func (b *builder) abandon(last Ended) {
	b.builder, b.isOnline = nil, false
	b.stop()
	p := b.planner
	s := &statement{planner: p, Ref: b.Ref, builder: b, txn: p.newTransaction(Idle, b.settings), settings: b.settings, activity: b.activity, account: p.env.Memory.NewAccount()}
	p.statements = append(p.statements, s)
	s.commitAs(editSteps(catalog.AbandonRollups{Table: b.bound.Table.ID, Builder: b.writer}), nil, func(publisher.Outcome) { s.quit(last) })
}
