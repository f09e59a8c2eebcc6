package model

import (
	"maps"
	"slices"
)

// state is the database at one moment, with all that is under way. Only fresh copies of its parts are ever changed.
type state struct {
	tables []*table
	// drafts are those of the calls whose writes are still to commit.
	drafts map[*Call]draft
	open   map[*Transaction]outlook
}

// draft is what a write depends on: which of the tables of its name it found, and which added column and rows of that.
type draft struct {
	born   int64
	column column
	picked []Row
}

// outlook is what an open transaction began with, and what others have committed since.
type outlook struct {
	// snapshot is nil unless it is repeatable.
	snapshot []*table
	// written has a bit for each table.
	written   uint64
	redefined bool
}

func (s state) equal(other state) bool {
	sameTables := func(a, b []*table) bool { return slices.EqualFunc(a, b, (*table).equal) }
	return sameTables(s.tables, other.tables) &&
		maps.EqualFunc(s.drafts, other.drafts, func(a, b draft) bool {
			return a.born == b.born && a.column == b.column && slices.Equal(a.picked, b.picked)
		}) &&
		maps.EqualFunc(s.open, other.open, func(a, b outlook) bool {
			return a.written == b.written && a.redefined == b.redefined && sameTables(a.snapshot, b.snapshot)
		})
}

func with[K comparable, V any](old map[K]V, key K, value V) map[K]V {
	fresh := make(map[K]V, len(old)+1)
	maps.Copy(fresh, old)
	fresh[key] = value
	return fresh
}

// step returns the states that can follow a moment.
func (s state) step(m moment) (next []state) {
	for _, kept := range s.withUpkeep() {
		next = append(next, kept.follow(m)...)
	}
	return next
}

func (s state) follow(m moment) (next []state) {
	_, isOpen := s.open[m.In]
	switch {
	case m.stage == picks:
		return []state{s.pick(m.Call)}
	case m.stage == opens:
		var first outlook
		if m.In.Repeatable {
			first.snapshot = s.tables
		}
		s.open = with(s.open, m.In, first)
		return []state{s}
	case m.In != nil && !isOpen:
		return nil
	case m.stage == closes:
		s.open, s.drafts = maps.Clone(s.open), maps.Clone(s.drafts)
		delete(s.open, m.In)
		maps.DeleteFunc(s.drafts, func(call *Call, _ draft) bool { return call.In == m.In })
		return []state{s}
	case m.In != nil && (s.open[m.In].excuses(m.Call) || s.findsKeyTaken(m.Call)):
		return []state{s}
	}
	if _, hasPicked := s.drafts[m.Call]; m.looksFirst() && !hasPicked {
		return nil
	}
	after, result := s.run(m.Call, false)
	if m.Result == "" {
		return []state{after, {s.tables, after.drafts, s.open}}
	}
	for beside := m.Beside; beside != nil; beside = beside.Beside {
		if _, other := s.run(beside, false); other != beside.Result {
			return nil
		}
	}
	if result == m.Result {
		next = append(next, after)
	}
	if m.In != nil && m.In.Repeatable && m.mayHeedNewest() {
		if after, result = s.run(m.Call, true); result == m.Result {
			next = append(next, after)
		}
	}
	return next
}

// findsKeyTaken reports whether a call has failed as its commit would, for an earlier insert's key that another
// took once a restart had lost the claim. Inserts are batched, so that shows at whichever statement ends the batch.
func (s state) findsKeyTaken(call *Call) bool {
	if !call.In.MayLoseLocks || call.Result != DuplicateKey || call.Op == (Commit{}) {
		return false
	}
	_, result := s.commit(call)
	return result == DuplicateKey
}

// mayHeedNewest reports whether a call may go by the newest rows and names, whatever its snapshot.
// A key must be unique among those, a write finds their partitions, NOT NULL is proved on them as in PostgreSQL, and they may refuse DDL.
func (c *Call) mayHeedNewest() bool {
	switch c.Op.(type) {
	case Load, Partial, AddPrimaryKey, SetNotNull:
		return true
	}
	return Defines(c.Op) && c.Result.Failed()
}

// excuses reports whether a call has failed for a conflict that others' commits account for.
func (o outlook) excuses(call *Call) bool {
	_, isPicker := call.Op.(picker)
	// Its own DDL is made anew for each statement, and another's may have taken a name that it needs.
	losesName := slices.Contains([]Result{PartitionExists, NoPartition, ColumnExists, NoColumn}, call.Result) &&
		slices.ContainsFunc(call.Follows, func(earlier *Call) bool { return Defines(earlier.Op) })
	return o.redefined && (call.Result.IsConflict() || losesName) ||
		call.Result == NotSerializable && (isPicker || Defines(call.Op)) && call.In.Repeatable && o.written>>call.Table&1 != 0
}

func (s state) pick(call *Call) state {
	s.drafts = with(s.drafts, call, draftOf(call, s.tables[call.Table]))
	return s
}

func draftOf(call *Call, t *table) draft {
	d, seen := draft{born: t.born, column: t.column(call.Column)}, *t
	if p, isPicker := call.Op.(picker); isPicker {
		seen.running.column = d.column
		d.picked = p.pick(&seen)
	}
	return d
}

// run returns the table after an op of the call that made the draft.
func (d draft) run(call *Call, op Op, t *table) (*table, Result) {
	if call.Column != d.column.name && t.exists {
		return t, NoColumn
	}
	return t.run(op, running{begin: call.Begin, column: d.column, overtaken: call.overtaken})
}

func (d draft) complete(op Op) Op {
	if p, isPicker := op.(picker); isPicker {
		return p.having(d.picked)
	}
	return op
}

// run returns what a call would give now. If newest, it passes over its transaction's snapshot.
func (s state) run(call *Call, newest bool) (state, Result) {
	switch {
	case call.Op == nil:
		return s, "no conflict"
	case call.Op == Commit{}:
		return s.commit(call)
	case call.In == nil:
		return s.runAlone(call)
	}
	t := s.tables[call.Table]
	if call.In.Repeatable && !newest {
		t = s.open[call.In].snapshot[call.Table]
	}
	lost := false
	for _, earlier := range call.Follows {
		if d, wrote := s.drafts[earlier]; wrote && earlier.Table == call.Table {
			var result Result
			t, result = d.redo(earlier, t, false)
			lost = result.Failed() || lost && !IsDrop(earlier.Op)
		}
	}
	// It can no longer commit. That must show in a read of the whole table, but not in what may keep clear of the lost rows.
	if lost && call.In.MayLoseLocks && call.Op != (Read{Everything}) {
		return s, call.Result
	} else if lost {
		return s, lostWrite
	}
	d := draftOf(call, t)
	_, result := d.run(call, d.complete(call.Op), t)
	if writes(call.Op, result) {
		s.drafts = with(s.drafts, call, d)
	}
	return s, result
}

func (s state) runAlone(call *Call) (state, Result) {
	d, hasPicked := s.drafts[call]
	if hasPicked {
		s.drafts = maps.Clone(s.drafts)
		delete(s.drafts, call)
	} else {
		d = draftOf(call, s.tables[call.Table])
	}
	if call.Result == NoTable && hasPicked && d.born != s.tables[call.Table].born {
		return s, NoTable // Its table was dropped, though another has the name now.
	}
	if op, swaps := call.Op.(Swap); swaps {
		return s.swap(call, op)
	}
	t, result := d.run(call, d.complete(call.Op), s.tables[call.Table])
	if writes(call.Op, result) {
		s = s.publish(call, t)
	}
	return s, result
}

// commit does all a transaction's writes again, on the newest rows.
func (s state) commit(call *Call) (state, Result) {
	after := s
	for _, earlier := range call.Follows {
		if d, wrote := s.drafts[earlier]; wrote {
			t, result := d.redo(earlier, after.tables[earlier.Table], true)
			if result.Failed() {
				return s, result
			}
			after = after.publish(earlier, t)
		}
	}
	return after, done
}

// redo makes a write again, to commit it or for its own transaction to read. Keys and NULLs are checked only in the first case.
func (d draft) redo(call *Call, t *table, commits bool) (*table, Result) {
	op := d.complete(call.Op)
	switch o := op.(type) {
	case Lock:
		if !commits || call.In.MayLoseLocks || t.born != d.born || !t.exists {
			return t, ""
		}
	case Load:
		o.Upserts = o.Upserts || !commits
		op = o
	case OnConflict:
		o.TestsAll = false // Only the rows that it wrote are left.
		op = o
	case AddPrimaryKey:
		if !commits {
			t = t.clone()
			t.rows = d.picked
		}
	}
	if t.born != d.born && needsTable(op) {
		return t, NoTable
	}
	if o, ok := op.(SetNotNull); ok && !commits && t.exists {
		t = t.clone()
		t.notNull = o.NotNull
		return t, done
	}
	if commits || !t.notNull || Defines(op) {
		return d.run(call, op, t)
	}
	lax := t.clone()
	lax.notNull = false
	lax, result := d.run(call, op, lax)
	lax.notNull = true
	return lax, result
}

// publish makes what a call has left of its table everyone's.
func (s state) publish(call *Call, t *table) state {
	if _, isLock := call.Op.(Lock); isLock {
		return s
	}
	s.tables, s.open = slices.Clone(s.tables), maps.Clone(s.open)
	s.tables[call.Table] = t
	for txn, o := range s.open {
		if txn != call.In {
			if o.redefined = o.redefined || Defines(call.Op); txn.Repeatable {
				o.written |= 1 << call.Table
			}
			s.open[txn] = o
		}
	}
	return s
}
