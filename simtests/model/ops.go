package model

import (
	"cmp"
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

// Reads reports whether an op changes nothing.
func Reads(op Op) bool {
	switch op := op.(type) {
	case Read, ReadKeys, Total, ReadPosition, ReadPartition, ReadAdded, Through, Groups, Find:
		return true
	case InTemporary:
		return Reads(op.Op)
	}
	return false
}

// Defines reports whether an op changes the catalog.
func Defines(op Op) bool {
	switch op.(type) {
	case Create, Drop, Alter, Truncate, AddPrimaryKey, Stranding, Recover, PassHours, CreateHome, DropHome, Swap,
		AddPartition, ClearPartition, Overwrite, OverwriteWritten, AddTemporary, DropTemporary, Replace, RenamePartition,
		AddColumn, DropColumn, RenameColumn, IndexColumn, Retype, SetNotNull, AddIndex, DropIndex, RenameIndex:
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
	return !Reads(op) && !result.Failed() && (Defines(op) || result != done)
}

// IsDrop reports whether an op drops its table, alone or with its home.
func IsDrop(op Op) bool {
	switch op.(type) {
	case Drop, DropHome:
		return true
	}
	return false
}

// needsTable reports whether an op fails when no table has its name.
func needsTable(op Op) bool {
	switch op := op.(type) {
	case Create, Drop, CreateHome, DropHome:
		return false
	case Recover:
		return op.What >= 0
	}
	return true
}

// run returns the table after an op.
func (t *table) run(op Op, statement running) (*table, Result) {
	if _, isHinted := op.(Through); !t.exists && needsTable(op) && !isHinted { // A hint is looked up first.
		return t, NoTable
	}
	changed := *t
	if changed.running = statement; Reads(op) {
		return t, op.apply(&changed)
	}
	changed.rows = slices.Clone(t.rows)
	result := op.apply(&changed)
	if refusal := changed.running.refusal; statement.overtaken && (refusal == OutOfRange || refusal == NullRefused) && !changed.validate().Failed() {
		changed.running.refusal = ""
	}
	if result = cmp.Or(changed.running.refusal, result); result.Failed() {
		return t, result
	}
	return &changed, result
}

type (
	// Create is CREATE TABLE IF NOT EXISTS, and Drop is DROP TABLE IF EXISTS.
	Create struct{ Schema }
	Drop   struct{ Force bool }
	// Alter changes a table's definition in a way that no row shows.
	Alter struct{}
	// Truncate removes every row, and every delete sign.
	Truncate struct{ Force bool }
	// Commit ends a transaction, and has no table.
	Commit struct{}
)

func (Alter) apply(*table) Result  { return done }
func (Commit) apply(*table) Result { return done }

func (op Create) apply(t *table) Result {
	if t.homeless {
		return NoTable
	}
	if !t.exists {
		created := newTable(op.Schema)
		created.born, created.namesakes = t.running.begin, t.namesakes
		*t = *created
	}
	return done
}

func (op Drop) apply(t *table) Result {
	if t.exists && !op.Force {
		t.namesakes = t.shelve(t.namesakes, WholeTable)
	}
	*t = table{namesakes: t.namesakes}
	return done
}

func (op Truncate) apply(t *table) Result {
	if hasAny := t.absent != Only(t.Count)-1 || t.Count == 0; hasAny && !op.Force {
		t.parts = t.shelve(t.parts, allRows)
	}
	t.rows = nil
	return done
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
	return done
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
	result := success(op.Rows, false)
	for _, r := range op.Rows {
		switch old, found := t.stored(r); {
		case found && t.Keying == Refuses && !op.Upserts:
			result = DuplicateKey
		case found && t.Keying == Combines:
			r.A, r.S = addSkippingNull(old.A, r.A), max(old.S, r.S)
			if r.B == Null {
				r.B = old.B
			}
		}
		t.put(t.give(r, r.Added()))
	}
	return result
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
		t.put(t.give(r, p.Added()))
	}
	return Success(len(op.Patches), nil)
}

// OnConflict inserts rows of distinct keys. Where a key is there, it adds the new a to the old, or else does nothing.
type OnConflict struct {
	Rows            []Row
	Adds, Returning bool
	// TestsAll says that even a row whose key is there must be one that the table could have. A MERGE does not ask that.
	TestsAll bool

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
		if op.TestsAll {
			t.running.refusal = cmp.Or(t.running.refusal, t.refusal(r))
		}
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

// Change is a DELETE, or an UPDATE that adds to a, to k and to the call's Column.
type Change struct {
	Where      Where
	Deletes    bool
	AddA, AddK int64
	AddNamed   int64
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
			if op.AddNamed != 0 {
				rows[i] = t.give(rows[i], add(t.namedValue(rows[i]), op.AddNamed))
			}
			if t.has(rows[i]) {
				return DuplicateKey
			}
			t.put(rows[i])
		}
	}
	return success(rows, op.Returning)
}
