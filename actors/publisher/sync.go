package publisher

import (
	"slices"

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
		if p.catalog.TableByID(swap.Table.ID) == nil {
			p.self.Send(p.env.Tablets, tablet.Outcome{Address: swap.Address, Change: swap.Swap})
			p.discardSwap(swap)
			continue
		}
		b.swaps, b.commits = append(b.swaps, swap), append(b.commits, meta.Commit{Changes: swap.Changes})
	}
	p.swaps = nil
	if roundIsComplete && (len(b.swaps) == 0 || !p.round.editsCatalog()) {
		b.round, p.round.sealed = p.round, true
		b.commits = append(b.commits, p.round.commits()...)
	}
	if len(b.commits) == 0 {
		return
	}
	for i := range b.commits {
		b.commits[i].Number = p.last + meta.CommitNumber(i+1)
	}
	p.sync = b
	writer := p.writer
	p.self.IO(func() host.Message { return synced{writer.Append(b.commits)} })
}

// commits deals the tablets' changes out to their transactions.
func (r *round) commits() []meta.Commit {
	commits := make([]meta.Commit, len(r.txns))
	dealt := make(map[catalog.TabletID]int, len(r.shares))
	for i, t := range r.txns {
		commits[i].Txn = t.Txn
		if t.edited != nil {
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
	if err == nil {
		p.announce(b)
	} else {
		p.abandon(b, err)
	}
	waiting := p.recalls
	p.recalls = nil
	for _, m := range waiting {
		p.recall(m)
	}
	p.keepUp()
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
	p.last = b.commits[len(b.commits)-1].Number
	// A read at the new snapshot that overtakes its tablet's outcome waits there for it.
	p.env.Snapshots.advance(p.catalog, p.last)

	committed := map[catalog.TabletID][]tablet.Committed{}
	for _, commit := range b.commits {
		for _, change := range commit.Changes {
			committed[change.Tablet] = append(committed[change.Tablet], tablet.Committed{Change: change, Number: commit.Number})
		}
	}
	p.tellTablets(b, committed)
	for _, t := range txns {
		outcome := Outcome{Txn: t.Txn}
		if t.edited != nil {
			outcome.Notices = t.edited.Notices
		}
		p.self.Send(t.ReplyTo, outcome)
	}
}

func (p *publisher) abandon(b *syncBatch, err error) {
	p.tellTablets(b, nil)
	if b.round != nil {
		for _, t := range b.round.txns {
			p.fail(t, err)
		}
	}
	if sqlerr.Is(err, sqlerr.CompletionUnknown) {
		p.self.Log.Error("the commit log has failed; writes are refused until a restart", "error", err)
		return
	}
	for _, swap := range b.swaps {
		p.discardSwap(swap)
	}
}

// tellTablets sends each tablet its outcome. None is in both a swap and the round, as it has one change at a time.
func (p *publisher) tellTablets(b *syncBatch, committed map[catalog.TabletID][]tablet.Committed) {
	horizon := p.env.Snapshots.horizon()
	tell := func(address tablet.Address, change tablet.ChangeID) {
		p.self.Send(p.env.Tablets, tablet.Outcome{Address: address, Change: change, Committed: committed[address.Tablet], Horizon: horizon})
	}
	for _, swap := range b.swaps {
		tell(swap.Address, swap.Swap)
	}
	if b.round != nil {
		for _, s := range b.round.shares {
			tell(s.Address, b.round.id)
		}
	}
}

func (p *publisher) discardSwap(swap tablet.Offer) {
	for _, change := range swap.Changes {
		p.discard(change.Add.Segments)
	}
}
