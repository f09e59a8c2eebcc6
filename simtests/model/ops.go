package model

import (
	"slices"
	"strconv"
)

// Op is a statement on one table.
type Op interface {
	// apply runs it on a table that exists. After an error the table is thrown away.
	apply(t *table) Result
}

// picker is an Op that picks rows at one moment and writes at a later one. Other rows may come between, but its own must stay as they are.
type picker interface {
	Op
	pick(t *table) []Row
	having(picked []Row) Op
}

func reads(op Op) bool {
	switch op.(type) {
	case Read, ReadKeys, Total, ReadPosition:
		return true
	}
	return false
}

func defines(op Op) bool {
	switch op.(type) {
	case Create, Drop, Alter, Truncate, AddPrimaryKey, Stranding:
		return true
	}
	return false
}

// writes reports whether an op that gave a result has left anything to commit.
func writes(op Op, result Result) bool {
	switch op.(type) {
	case Settle, *Batch, SetPaused:
		return !result.Failed()
	}
	return !reads(op) && !result.Failed() && (defines(op) || result != Success(0, nil))
}

// run returns the table after an op that began at a moment.
func (t *table) run(op Op, begin int64) (*table, Result) {
	create, creates := op.(Create)
	switch {
	case creates && !t.exists:
		return &table{Schema: create.Schema, exists: true, born: begin}, Success(0, nil)
	case !t.exists && op != Drop{}:
		return t, NoTable
	case reads(op):
		return t, op.apply(t)
	}
	changed := t.clone()
	result := op.apply(changed)
	if result.Failed() {
		return t, result
	}
	return changed, result
}

type (
	// Create is CREATE TABLE IF NOT EXISTS, and Drop is DROP TABLE IF EXISTS.
	Create struct{ Schema }
	Drop   struct{}
	// Alter changes a table's definition in a way that no row shows.
	Alter struct{}
	// Truncate removes every row, and every delete sign.
	Truncate struct{}
	// Commit ends a transaction, and has no table.
	Commit struct{}
)

func (Create) apply(*table) Result { return Success(0, nil) }
func (Alter) apply(*table) Result  { return Success(0, nil) }
func (Commit) apply(*table) Result { return Success(0, nil) }

func (Drop) apply(t *table) Result {
	*t = table{}
	return Success(0, nil)
}

func (Truncate) apply(t *table) Result {
	t.rows = nil
	return Success(0, nil)
}

// AddPrimaryKey makes k the key of a table that had none.
type AddPrimaryKey struct{ picked []Row }

func (AddPrimaryKey) pick(t *table) []Row    { return t.rows }
func (AddPrimaryKey) having(picked []Row) Op { return AddPrimaryKey{picked} }

func (op AddPrimaryKey) apply(t *table) Result {
	if t.Keying != KeepsBoth {
		return SecondKey
	} else if !slices.Equal(t.rows, op.picked) {
		return lostWrite
	}
	t.Keying = Refuses
	if len(slices.CompactFunc(slices.Clone(t.rows), func(a, b Row) bool { return a.K == b.K })) < len(t.rows) {
		return DuplicateKey
	}
	return Success(0, nil)
}

// Read returns the rows that meet a condition.
type Read struct{ Where Where }

func (op Read) apply(t *table) Result { return success(t.matching(op.Where), true) }

// ReadKeys returns the rows that have one of some keys.
type ReadKeys struct{ Keys map[int64]bool }

func (op ReadKeys) apply(t *table) Result {
	return success(slices.DeleteFunc(t.matching(Everything), func(r Row) bool { return !op.Keys[r.K] }), true)
}

// Total returns count(*) and sum(a).
type Total struct{ Where Where }

func (op Total) apply(t *table) Result {
	rows, sum := t.matching(op.Where), int64(Null)
	for _, r := range rows {
		sum = addSkippingNull(sum, r.A)
	}
	return Success(1, []string{strconv.Itoa(len(rows)) + " " + Row{A: sum}.Fields()[1]})
}

func addSkippingNull(a, b int64) int64 {
	if a == Null || b == Null {
		return max(a, b)
	}
	return a + b
}

func add(a, b int64) int64 {
	if a == Null || b == Null {
		return Null
	}
	return a + b
}

// Load is a write of whole rows.
type Load struct {
	Rows []Row
	// Upserts passes over the check of a primary key.
	Upserts bool
}

func (op Load) apply(t *table) Result {
	for _, r := range op.Rows {
		switch old, found := t.stored(r); {
		case found && t.Keying == Refuses && !op.Upserts:
			return DuplicateKey
		case found && t.Keying == Combines:
			r.A, r.S = addSkippingNull(old.A, r.A), max(old.S, r.S)
			if r.B == Null {
				r.B = old.B
			}
		}
		t.put(r)
	}
	return success(op.Rows, false)
}

// Partial is a partial update. Each row goes on top of the last.
type Partial struct{ Patches []Patch }

// Patch is a row, and which of k, a, b, s and note it gives.
type Patch struct {
	Row
	Gives [5]bool
}

func (op Partial) apply(t *table) Result {
	for _, p := range op.Patches {
		r := Row{A: Null, B: DefaultB, S: Null, Note: Null}
		if old, found := t.stored(p.Row); found && !old.Deleted {
			r = old
		} else if found {
			r.S = old.S
		}
		given := [...]int64{p.K, p.A, p.B, p.S, p.Note}
		for i, field := range [...]*int64{&r.K, &r.A, &r.B, &r.S, &r.Note} {
			if p.Gives[i] {
				*field = given[i]
			}
		}
		r.Deleted = p.Deleted
		t.put(r)
	}
	return Success(len(op.Patches), nil)
}

// OnConflict inserts rows of distinct keys. Where a key is there, it adds the new a to the old, or else does nothing.
type OnConflict struct {
	Rows            []Row
	Adds, Returning bool

	picked []Row
}

func (op OnConflict) pick(t *table) (met []Row) {
	for _, r := range op.Rows {
		if old, _ := t.stored(r); t.has(r) {
			met = append(met, old)
		}
	}
	return met
}

func (op OnConflict) having(picked []Row) Op {
	op.picked = picked
	return op
}

func (op OnConflict) apply(t *table) Result {
	var written []Row
	met := op.picked
	for _, r := range op.Rows {
		if len(met) > 0 && met[0].K == r.K {
			old := met[0]
			if met = met[1:]; !op.Adds {
				continue
			} else if !t.holds(old) {
				return lostWrite
			}
			old.A = add(old.A, r.A)
			r = old
		} else if t.has(r) {
			return lostWrite
		}
		t.put(r)
		written = append(written, r)
	}
	return success(written, op.Returning)
}

// Lock is a SELECT FOR UPDATE in a transaction.
type Lock struct {
	Where Where

	picked []Row
}

func (op Lock) pick(t *table) []Row    { return t.matching(op.Where) }
func (op Lock) having(picked []Row) Op { return Lock{op.Where, picked} }

func (op Lock) apply(t *table) Result {
	if !t.holds(op.picked...) {
		return lostWrite
	}
	return success(op.picked, true)
}

// Change is a DELETE, or an UPDATE that adds to a and to k.
type Change struct {
	Where      Where
	Deletes    bool
	AddA, AddK int64
	Returning  bool

	picked []Row
}

func (op Change) pick(t *table) []Row { return t.matching(op.Where) }

func (op Change) having(picked []Row) Op {
	op.picked = picked
	return op
}

func (op Change) apply(t *table) Result {
	if !t.holds(op.picked...) {
		return lostWrite
	}
	rows := slices.Clone(op.picked)
	for _, r := range rows {
		r.Deleted = true
		t.put(r)
	}
	if !op.Deletes {
		for i := range rows {
			rows[i].A, rows[i].K = add(rows[i].A, op.AddA), rows[i].K+op.AddK
			if t.has(rows[i]) {
				return DuplicateKey
			}
			t.put(rows[i])
		}
	}
	return success(rows, op.Returning)
}
