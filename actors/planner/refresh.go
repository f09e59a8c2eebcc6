package planner

import (
	"math"
	"slices"

	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/storage/rowset"
)

// history is bind.History for one statement. It never changes.
type history struct {
	env      *Env
	snapshot *publisher.Snapshot
	catalog  *catalog.Catalog
	// The transaction has steps for the tables of written, and rows in a batch for those of batched.
	written map[catalog.ID]bool
	batched []catalog.ID
}

func (s *statement) newHistory() *history {
	h := &history{env: s.env, snapshot: s.snapshot, catalog: s.catalog, written: s.txn.tables}
	for _, b := range s.txn.batches {
		h.batched = append(h.batched, b.table.ID)
	}
	return h
}

func (h *history) Commit() uint64 { return uint64(h.snapshot.Commit) }

func (h *history) HasWritten(table catalog.ID) bool {
	_, has := h.written[table]
	return has || slices.Contains(h.batched, table)
}

func (h *history) LastChange(table *catalog.Table) uint64 {
	if h.HasWritten(table.ID) {
		return math.MaxUint64
	}
	return uint64(h.snapshot.LastChange(h.catalog, table, h.env.Meta))
}

func (h *history) LastChangeIn(table *catalog.Table, partitions []catalog.Partition) uint64 {
	if h.HasWritten(table.ID) {
		return math.MaxUint64
	}
	return uint64(h.env.Meta.LastChange(partitions))
}

// isCurrent reports whether a view has the rows of its tables as of a snapshot, which has a catalog for the transaction.
func (s *statement) isCurrent(view *catalog.Table, c *catalog.Catalog, at *publisher.Snapshot) bool {
	return c.IsCurrent(view, func(table *catalog.Table) uint64 { return uint64(at.LastChange(c, table, s.env.Meta)) })
}

// refresh waits for any other refresh of the view to end, and only then takes the snapshot that it reads.
// It claims nothing of the view's tables, and readers claim nothing at all.
func (s *statement) refresh(b *bind.Refresh, view *catalog.Table) {
	var reload *bind.Reload
	s.claim(tablet.Rewriting, []keyShare{{Address: gateOf(view)}}, nil, func() {
		s.releaseSnapshot()
		if !s.takeSnapshot(true) {
			return
		}
		s.bind(func(env bind.Env) (err error) {
			reload, err = b.Prepare(env)
			return err
		}, func() {
			// The refresh that it waited for gives a view without partitions another gate.
			if reload.View.Gate() != view.Gate() {
				s.refresh(b, reload.View)
			} else {
				s.measureSizes(func() { s.reload(reload) })
			}
		})
	})
}

func (s *statement) reload(b *bind.Reload) {
	finish := func(filled []catalog.Partition, writes []publisher.Step) {
		steps := []publisher.Step{{Edit: b.Record}}
		if all := slices.Concat(filled, b.Empty); len(all)+len(b.Old) > 0 {
			steps = append(steps, publisher.Step{Edit: catalog.ReplacePartitions{Table: b.View.ID, Old: b.Old, New: all, Disposal: catalog.Disposal{Force: true}}})
		}
		s.finish(append(steps, writes...))
	}
	if b.Plan == nil {
		finish(nil, nil)
		return
	}
	s.reserve(catalog.TabletsIn(b.Filled), func(first catalog.ID) {
		target := b.View.WithPartitions(b.View.Placed(b.Filled, first))
		s.startLoader(loader.Order{Table: target, Load: b.Load}, func(m loader.Loaded) {
			s.proveReloaded(b, target, m.Steps, func() { finish(target.Partitions, m.Steps) })
		})
		s.feed(b.Plan, s.toLoader())
	})
}

// proveReloaded tests the rows of the partitions that a refresh has written, together with those that it keeps.
func (s *statement) proveReloaded(b *bind.Reload, filled *catalog.Table, writes []publisher.Step, then func()) {
	if b.Proofs == nil {
		then()
		return
	}
	s.unfinished = map[catalog.TabletID]rowset.Write{}
	for _, step := range writes {
		step.Txn = s.txn.txnID()
		s.unfinished[step.Tablet] = step.Write.Write
	}
	var proofs []bind.Proof
	s.offload(func() (err error) {
		proofs, err = b.Proofs(filled.Only(slices.Concat(b.Kept, filled.Partitions)))
		return err
	}, func() {
		s.prove(proofs, func() {
			s.unfinished = nil
			then()
		})
	})
}
