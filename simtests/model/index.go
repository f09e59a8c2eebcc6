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

// An index has no rows of its own here: whatever is read through it must be what the table gives.
type (
	AddIndex  struct{ Index int64 }
	DropIndex struct {
		Index int64
		// IsView says that it is a relation too.
		IsView bool
	}
	// Through is a read that must use one.
	Through struct {
		Index int64
		Read  Op
	}
)

func (op AddIndex) apply(t *table) Result {
	if t.indexes.has(op.Index) {
		return IndexExists
	}
	t.indexes |= Only(op.Index)
	return done
}

func (op DropIndex) apply(t *table) Result {
	if !t.indexes.has(op.Index) && op.IsView {
		return NoTable
	} else if !t.indexes.has(op.Index) {
		return NoIndex
	}
	t.indexes &^= Only(op.Index)
	return done
}

func (op Through) apply(t *table) Result {
	if !t.indexes.has(op.Index) {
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
