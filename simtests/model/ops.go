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

// Create is CREATE TABLE IF NOT EXISTS, and Drop is DROP TABLE IF EXISTS.
type (
	Create struct{}
	Drop   struct{}
)

func (Create) apply(*table) Result { return Success(0, nil) }

func (Drop) apply(t *table) Result {
	*t = table{}
	return Success(0, nil)
}

// Truncate removes every row, and every delete sign.
type Truncate struct{}

func (Truncate) apply(t *table) Result {
	t.rows = nil
	return Success(0, nil)
}

// Constrain adds a constraint that every row meets.
type Constrain struct{}

func (Constrain) apply(*table) Result { return Success(0, nil) }

// AddPrimaryKey makes k the key of a table that had none.
type AddPrimaryKey struct{}

func (AddPrimaryKey) apply(t *table) Result {
	if t.Keying != KeepsBoth {
		return SecondKey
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

// Load is an INSERT or a COPY of whole rows.
type Load struct{ Rows []Row }

func (op Load) apply(t *table) Result {
	for _, r := range op.Rows {
		switch old, found := t.stored(r); {
		case found && t.Keying == Refuses:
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

// Partial is a partial update, which gives k and the columns named.
type Partial struct {
	Rows    []Row
	A, B, S bool
}

func (op Partial) apply(t *table) Result {
	for _, given := range op.Rows {
		r := Row{K: given.K, A: Null, B: DefaultB, S: Null, Note: Null}
		if old, found := t.stored(given); found && !old.Deleted {
			r = old
		} else if found {
			r.S = old.S
		}
		if op.A {
			r.A = given.A
		}
		if op.B {
			r.B = given.B
		}
		if op.S {
			r.S = given.S
		}
		t.put(r)
	}
	return success(op.Rows, false)
}

// OnConflict inserts rows of distinct keys. Where a key is there, it adds the new a to the old, or else does nothing.
type OnConflict struct {
	Rows            []Row
	Adds, Returning bool
}

func (op OnConflict) apply(t *table) Result {
	var written []Row
	for _, r := range op.Rows {
		if t.has(r) {
			if !op.Adds {
				continue
			}
			old, _ := t.stored(r)
			old.A = add(old.A, r.A)
			r = old
		}
		t.put(r)
		written = append(written, r)
	}
	return success(written, op.Returning)
}

// Change is a DELETE, or an UPDATE that adds to a and to k. It picks its rows at one
// moment and changes them at a later one. Other rows may come between, but its own stay as they are.
type Change struct {
	Where      Where
	Deletes    bool
	AddA, AddK int64
	Returning  bool

	picked []Row
}

func (op Change) stillFinds(t *table) bool {
	return !slices.ContainsFunc(op.picked, func(r Row) bool {
		stored, found := t.stored(r)
		return !found || stored != r
	})
}

func (op Change) apply(t *table) Result {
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
