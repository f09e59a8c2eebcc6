package planner

import (
	"slices"

	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/vector"
)

// batch is one load for a transaction's consecutive small inserts into a table, which so become one rowset of
// each tablet. It is sealed, and becomes steps, when a statement could read its rows, at a savepoint, and at commit.
type batch struct {
	*load
	table *catalog.Table
	mode  bind.Load
	width int
	// keys are the encoded ones of its rows if those are claimed, and otherwise nil.
	keys map[string]bool
}

// takes reports whether an insert may join the batch. It has shares if it claims them, and must then see the rows of its keys.
// A batch tests rows by its first statement's constraints, which if volatile go by that statement's clock.
func (b *batch) takes(insert *bind.Insert, shares []keyShare) bool {
	return b.table == insert.Table && b.width == loadedWidth(insert) && !slices.ContainsFunc(insert.Checks.Broken, expr.IsVolatile) &&
		b.mode.MustBeNew == insert.MustBeNew && slices.Equal(b.mode.Given, insert.Given) &&
		(b.keys != nil) == (shares != nil) && !slices.ContainsFunc(shares, func(share keyShare) bool {
		return slices.ContainsFunc(share.keys, func(key string) bool { return b.keys[key] })
	})
}

// loadedWidth counts an insert's columns, which may or may not include the hidden ones.
func loadedWidth(insert *bind.Insert) int {
	return min(len(insert.Plan.Types()), len(insert.Table.Columns))
}

func (t *transaction) batchOf(table *catalog.Table) *batch {
	if i := slices.IndexFunc(t.batches, func(b *batch) bool { return b.table.ID == table.ID }); i >= 0 {
		return t.batches[i]
	}
	return nil
}

// usesBatch reports whether the statement waits for a batch's loader.
func (s *statement) usesBatch() bool {
	return slices.ContainsFunc(s.txn.batches, func(b *batch) bool { return b.user == s })
}

// makeWay seals the table's batch unless the insert may join it.
func (s *statement) makeWay(insert *bind.Insert, shares []keyShare, then func()) {
	if b := s.txn.batchOf(insert.Table); b != nil && !b.takes(insert, shares) {
		s.seal(b, then)
	} else {
		then()
	}
}

// addToBatch finishes an insert once the loader has found nothing wrong with its rows.
func (s *statement) addToBatch(insert *bind.Insert, shares []keyShare, rows *vector.Batch) {
	if s.alone() {
		s.loadRows(loader.Order{Table: insert.Table, Load: generated(insert.Load)}, rows, s.finish)
		return
	}
	t := s.txn
	b := t.batchOf(insert.Table)
	if b == nil {
		b = &batch{table: insert.Table, mode: generated(insert.Load), width: loadedWidth(insert)}
		if b.load = t.startLoad(loader.Order{Table: b.table, Load: b.mode}); shares != nil {
			b.keys = map[string]bool{}
		}
		t.batches = append(t.batches, b)
	}
	b.user, b.credited = s, func() { s.finish(nil) }
	if b.failure != nil {
		s.abort(b.failure)
		return
	}
	s.self.Send(b.pid, loader.Rows{Batch: rows})
	s.rerun = nil
	for _, share := range shares {
		for _, key := range share.keys {
			b.keys[key] = true
		}
	}
}

// generated returns a load of rows that already have their counters' values.
func generated(load bind.Load) bind.Load {
	load.Generate = nil
	return load
}

func (s *statement) seal(b *batch, then func()) {
	if b.failure != nil {
		s.abort(b.failure)
		return
	}
	t, isOlder := s.txn, b.user != s
	b.user, b.credited = s, func() {}
	b.loaded = func(m loader.Loaded) {
		t.batches = slices.DeleteFunc(t.batches, func(other *batch) bool { return other == b })
		if err := t.add(m.Steps, b.keys != nil); err != nil {
			s.abort(err)
		} else if err := s.checkSealed(m.Steps, isOlder); err != nil {
			s.end(Ended{Err: err})
		} else {
			s.sees = len(t.steps)
			then()
		}
	}
	s.self.Send(b.pid, loader.End{})
}

// checkSealed does for an earlier statement's batch what checkWrites could not: only now are its partitions known.
func (s *statement) checkSealed(steps []publisher.Step, isOlder bool) (err error) {
	switch t := s.txn; {
	case !isOlder || t.repeatable:
	case s.catalog != nil:
		_, err = publisher.CheckSteps(s.catalog, steps)
	case t.checked != nil: // A SAVEPOINT reads nothing, and leaves the failure to the next statement.
		if _, misfit := publisher.CheckSteps(t.checked, steps); misfit != nil {
			t.checked = nil
		}
	}
	return err
}

func (s *statement) sealAll(then func()) {
	if len(s.txn.batches) == 0 {
		then()
	} else {
		s.seal(s.txn.batches[0], func() { s.sealAll(then) })
	}
}
