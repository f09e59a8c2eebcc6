package publisher

import (
	"cmp"
	"slices"
	"time"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/meta"
)

// syncBatch is the commits of one record: any waiting swaps, then a round if one is complete.
type syncBatch struct {
	swaps   []tablet.Offer
	round   *round
	commits []meta.Commit
	// abandons says that it removes a precommit. Nothing may list its files then, as a partial update commits others.
	abandons bool
	news     news
	// chore, unless nil, takes the place of all that.
	chore *chore
}

type synced struct{ err error }

func (b *syncBatch) touches(id catalog.TabletID) bool {
	return b.round != nil && b.round.byTablet[id] != nil ||
		slices.ContainsFunc(b.swaps, func(swap tablet.Offer) bool { return swap.Tablet == id })
}

func (p *publisher) startSync() {
	roundIsComplete := p.round != nil && p.round.unanswered == 0
	if !roundIsComplete && len(p.swaps) == 0 {
		return
	}
	b := &syncBatch{}
	for _, swap := range p.swaps {
		var err error
		if p.catalog.Holder(swap.Table, swap.Tablet) == nil {
			err = cmp.Or(checkLayout(p.catalog, swap.Address), errRewritten(swap.Table))
		} else if !p.env.Rowsets.Writing(swap.Writer) {
			err = errAbandoned
		}
		if err != nil {
			p.self.Send(p.env.Tablets, tablet.Outcome{Address: swap.Address, Change: swap.Swap, Err: err})
			continue
		}
		b.swaps, b.commits = append(b.swaps, swap), append(b.commits, meta.Commit{Changes: swap.Changes})
	}
	p.swaps = nil
	if roundIsComplete && (len(b.swaps) == 0 || !p.round.editsCatalog()) {
		b.round, p.round.sealed = p.round, true
		commits := p.round.commits()
		stale, haveFiles := p.staleLabels(p.round)
		commits[0].Unlabel = append(commits[0].Unlabel, stale...)
		b.commits, b.abandons = append(b.commits, commits...), haveFiles || slices.ContainsFunc(p.round.txns, func(t *txn) bool { return t.Act != Take })
	}
	if len(b.commits) == 0 {
		return
	}
	for i := range b.commits {
		b.commits[i].Number = p.last + meta.CommitNumber(i+1)
	}
	if p.sync = b; b.round != nil {
		b.news = p.newsOf(b.round)
	}
	if p.roster != nil {
		p.replicate(b)
		return
	}
	writer := p.writer
	p.self.PassIO(func() host.Message {
		began := p.self.Now()
		err := writer.Append(b.commits)
		p.env.Meters.Syncs.Observe(max(p.self.Now().Sub(began), 0))
		return synced{err}
	})
}

// commits deals the tablets' changes out to their transactions.
func (r *round) commits() []meta.Commit {
	commits := make([]meta.Commit, len(r.txns))
	dealt := make(map[catalog.TabletID]int, len(r.shares))
	for i, t := range r.txns {
		commits[i].Txn, commits[i].Counters, commits[i].Advance = t.Txn, t.counters, t.Advance
		if t.label(&commits[i]); t.edited != nil {
			commits[i].Catalog = &t.edited.Diff
		}
		for _, step := range t.Steps {
			if step.Edit == nil {
				commits[i].Changes = append(commits[i].Changes, r.byTablet[step.Tablet].changes[dealt[step.Tablet]])
				dealt[step.Tablet]++
			}
		}
	}
	return commits
}

func (p *publisher) settle(err error) {
	b := p.sync
	p.sync = nil
	if b.round != nil {
		p.round = nil
	}
	switch {
	case b.chore != nil:
		p.endChore(b.chore, err)
	case err == nil:
		p.announce(b)
	default:
		p.abandon(b, err)
	}
	waiting := p.afterSync
	p.afterSync = nil
	for _, m := range waiting {
		p.handle(m)
	}
	p.checkpointIfDue()
}

// announce makes durable commits visible, and only then acknowledges them.
func (p *publisher) announce(b *syncBatch) {
	var txns []*txn
	if b.round != nil {
		txns = b.round.txns
	}
	for i, t := range txns {
		if t.edited != nil {
			p.catalog = t.edited.Catalog
		}
		p.remember(meta.Outcome{Txn: t.Txn, Number: b.commits[len(b.swaps)+i].Number})
	}
	p.env.Meters.Commits.Add(int64(len(txns)))
	p.movePositions(txns)
	if p.last = b.commits[len(b.commits)-1].Number; b.abandons {
		p.env.Rowsets.Abandon()
	}
	// A read at the new snapshot that overtakes its tablet's outcome waits there for it. In a cluster, each node has followed the log.
	if p.roster == nil && p.env.Snapshots.follow(p.catalog, p.positions, p.last, b.news, p.env.Meta) {
		p.self.Send(p.env.Refresher, Outdated{})
	} else if current := p.env.Snapshots.current.Load(); current.Commit == p.last {
		// Statements are bound in the catalog as it was decoded, and an edit may compare their tables with the publisher's.
		p.catalog = current.Catalog
	}

	p.tellTablets(b, nil)
	for _, t := range txns {
		p.advanceBuild(t)
		p.self.Pass(t.ReplyTo, Outcome{Txn: t.Txn, Edited: t.edited, Delay: b.round.delay(t)})
	}
}

func (r *round) delay(t *txn) (longest time.Duration) {
	for _, step := range t.Steps {
		switch {
		case step.Edit != nil:
		case meta.IsSmall(step.Segments):
			longest = max(longest, r.byTablet[step.Tablet].tailDelay)
		default:
			longest = max(longest, r.byTablet[step.Tablet].fileDelay)
		}
	}
	return longest
}

func (p *publisher) abandon(b *syncBatch, err error) {
	p.tellTablets(b, err)
	if b.round != nil {
		for _, t := range b.round.txns {
			p.fail(t, err)
		}
	}
	if sqlerr.Is(err, sqlerr.CompletionUnknown) {
		p.self.Log.Error("the commit log has failed; writes are refused until a restart", "error", err)
	}
}

// tellTablets sends each tablet its outcome. None is in both a swap and the round, as it has one change at a time.
func (p *publisher) tellTablets(b *syncBatch, err error) {
	numbers := map[catalog.TabletID][]meta.CommitNumber{}
	if err == nil {
		for _, commit := range b.commits {
			for _, change := range commit.Changes {
				numbers[change.Tablet] = append(numbers[change.Tablet], commit.Number)
			}
		}
	}
	held := p.held()
	tell := func(address tablet.Address, id tablet.ChangeID, changes []meta.Change) {
		p.self.Pass(p.env.Tablets, tablet.Outcome{
			Address: address, Change: id, Commits: numbers[address.Tablet], Base: changes[0].Base, Held: held, Err: err,
		})
	}
	for _, swap := range b.swaps {
		tell(swap.Address, swap.Swap, swap.Changes)
	}
	if b.round != nil {
		for _, s := range b.round.shares {
			tell(s.Address, b.round.id, s.changes)
		}
	}
}
