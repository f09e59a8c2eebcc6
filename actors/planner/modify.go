package planner

import (
	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/change"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/rowset"
)

// narrowConflicts is how often a statement in a transaction runs again before it claims
// the whole table. That is sure to succeed, but keeps all other writers out until the transaction ends.
const narrowConflicts = 4

// modify runs an UPDATE, a DELETE or a MERGE. It finds its keys, claims them, and only then reads the rows
// that it changes, so that it never works on stale ones. If other rows have come to match by then, it runs again.
func (s *statement) modify(b *bind.Modify) {
	s.willReturn(b.Returning)
	if b.ByKey != nil {
		s.updateByKey(b)
		return
	}
	if b.Find == nil || s.conflicts > narrowConflicts || s.conflicts > 0 && s.alone() {
		s.modifyTable(b)
		return
	}
	s.collect(b.Find, func(found *vector.Batch) {
		switch {
		case found.Len == 0:
			s.finish(nil)
		case found.Len > bind.MaxClaimedKeys:
			s.modifyTable(b)
		default:
			s.claimRows(b.Table, tablet.Exclusive, shareKeys(b.Table, found), func() { s.modifyClaimed(b, found) })
		}
	})
}

// updateByKey takes the same steps by lookups, with no pipeline or job.
func (s *statement) updateByKey(b *bind.Modify) {
	s.getRows(b.ByKey.Find, func(found *vector.Batch, _ int) {
		if found.Len == 0 {
			s.finish(nil)
			return
		}
		s.claimRows(b.Table, tablet.Exclusive, shareKeys(b.Table, found), func() {
			s.getRows(b.ByKey.Rows, func(rows *vector.Batch, _ int) { s.updateRows(b, found, rows) })
		})
	})
}

func (s *statement) updateRows(b *bind.Modify, claimed, rows *vector.Batch) {
	switch effect, err := change.NewModifier(b, claimed).Apply(rows); {
	case err != nil:
		s.abort(err)
	case !s.count(effect):
	case effect.Rows == nil:
		s.finish(nil)
	default:
		s.loadRows(loader.Order{Table: b.Table, Load: bind.Load{Checks: b.Checks}}, effect.Rows, s.finish)
	}
}

func (s *statement) modifyTable(b *bind.Modify) {
	kind := tablet.Exclusive
	// A predicate would also delete the rows that came meanwhile, and not count them. Rollups are computed anew, and would lose them.
	if b.Table.Model == catalog.Duplicate && b.Predicate == nil && len(b.Table.Rollups) == 0 {
		kind = tablet.Marking
	}
	s.claimRows(b.Table, kind, wholeTablets(b.Table, reach(b)), func() { s.modifyClaimed(b, nil) })
}

// modifyClaimed takes the claimed keys, or nil for all.
func (s *statement) modifyClaimed(b *bind.Modify, claimed *vector.Batch) {
	c := s.newChanger()
	var modifier *change.Modifier
	c.start = func(batch *vector.Batch) {
		c.apply(func() (change.Effect, error) {
			if modifier == nil {
				modifier = change.NewModifier(b, claimed)
			}
			return modifier.Apply(batch)
		})
	}
	if b.Predicate != nil {
		c.finish = func() { s.storePredicate(b) }
	} else {
		order := loader.Order{Table: b.Table, Load: bind.Load{MustBeNew: b.MustBeNew, Checks: b.Checks}}
		s.startLoader(order, func(m loader.Loaded) { s.modified(b, m.Steps) })
	}
	s.feed(b.Plan, c.sink())
}

// modified runs a MERGE again that has put keys in new partitions. It can claim them only now that those are there.
func (s *statement) modified(b *bind.Modify, steps []publisher.Step) {
	if s.loader.routes.table != b.Table && b.Tag == "MERGE" && b.Table.Model == catalog.Unique && s.rerun != nil {
		s.startOver()
	} else {
		s.finishModify(b, steps)
	}
}

// storePredicate stores none that matches no row, as every later read would have to test it.
func (s *statement) storePredicate(b *bind.Modify) {
	var steps []publisher.Step
	if s.result.Rows > 0 {
		steps = s.stepsFor(wholeTablets(b.Table, reach(b)), rowset.Write{Predicate: b.Predicate})
	}
	s.finishModify(b, steps)
}
