package model

import (
	"fmt"
	"maps"
	"slices"
)

// The errors of rollups and synchronous views.
const (
	NoIndex     Result = "error 42704"
	IndexExists Result = "error 42710"
)

// RenamedIndex is the first number that an index gets only by a rename.
const RenamedIndex = 8

// An index has no rows of its own here: whatever is read through it must be what the table gives.
type (
	AddIndex struct {
		Index  int64
		IsView bool
	}
	DropIndex struct {
		Index int64
		// IsView says that it is a relation too.
		IsView bool

		picked []Row
	}
	// RenameIndex adds RenamedIndex to its number.
	RenameIndex struct {
		Index int64

		picked []Row
	}
	// Through is a read that must use one.
	Through struct {
		Index int64
		Read  Op
	}
)

func (op AddIndex) apply(t *table) Result {
	if t.indexes[op.Index] != 0 && op.IsView {
		return TableExists
	} else if t.indexes[op.Index] != 0 {
		return IndexExists
	}
	t.indexes[op.Index] = t.running.begin
	return done
}

// pickIndex lets a row stand for the index, which a statement then knows by any name.
func (t *table) pickIndex(index int64) []Row { return []Row{{Note: t.indexes[index]}} }

// takeIndex frees the name of one that was picked, and reports whether it was there.
func (t *table) takeIndex(picked []Row) bool {
	i := slices.IndexFunc(t.indexes[:], func(id int64) bool { return id != 0 && id == picked[0].Note })
	if i >= 0 {
		t.indexes[i] = 0
	}
	return i >= 0
}

func (op DropIndex) pick(t *table) []Row    { return t.pickIndex(op.Index) }
func (op DropIndex) having(picked []Row) Op { return DropIndex{op.Index, op.IsView, picked} }

func (op DropIndex) apply(t *table) Result {
	switch {
	case t.takeIndex(op.picked):
		return done
	case op.IsView:
		return NoTable
	default:
		return NoIndex
	}
}

func (op RenameIndex) pick(t *table) []Row    { return t.pickIndex(op.Index) }
func (op RenameIndex) having(picked []Row) Op { return RenameIndex{op.Index, picked} }

func (op RenameIndex) apply(t *table) Result {
	isTaken := t.indexes[op.Index+RenamedIndex] != 0
	if !t.takeIndex(op.picked) {
		return NoIndex
	} else if isTaken {
		return IndexExists
	}
	t.indexes[op.Index+RenamedIndex] = op.picked[0].Note
	return done
}

func (op Through) apply(t *table) Result {
	if t.indexes[op.Index] == 0 {
		return NoIndex
	}
	return op.Read.apply(t)
}

// Groups returns count(*), sum(a) and max(s) for each value of k, or of b.
type Groups struct{ ByB bool }

func (op Groups) apply(t *table) Result {
	groups := map[int64][]Row{}
	for _, r := range t.matching(Everything) {
		value := r.K
		if op.ByB {
			value = r.B
		}
		groups[value] = append(groups[value], r)
	}
	var lines []string
	for _, value := range slices.Sorted(maps.Keys(groups)) {
		sum, most := int64(Null), int64(Null)
		for _, r := range groups[value] {
			sum, most = addSkippingNull(sum, r.A), max(most, r.S)
		}
		lines = append(lines, fmt.Sprintf("%s %d %s %s", Text(value), len(groups[value]), Text(sum), Text(most)))
	}
	return Success(len(lines), lines)
}
