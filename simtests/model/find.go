package model

import "slices"

// Find returns the rows that have one of two notes or, if Negated, another.
type Find struct {
	Notes   [2]int64
	Negated bool
}

func (op Find) apply(t *table) Result {
	return success(slices.DeleteFunc(t.matching(Everything), func(r Row) bool {
		return r.Note == Null || slices.Contains(op.Notes[:], r.Note) == op.Negated
	}), true)
}
