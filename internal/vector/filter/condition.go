// Package filter tests one column against constants. These are the conditions
// that a scan takes over from a query, since indexes can answer them.
package filter

import "github.com/troupe-db/troupe/internal/types"

// Test is a kind of condition. Only IsNull holds for a NULL.
type Test uint8

const (
	// Between holds from Low to High. With neither bound it is IS NOT NULL.
	Between Test = iota
	// In holds for any of Values, and so for no row if there are none.
	In
	IsNull
	// Member holds for the values that Set seems to hold. It is never stored.
	Member
	// Searched holds where Search does, which only a Searcher can tell. It is never stored.
	Searched
)

// Bound is one end of a range. The zero Bound is no limit.
type Bound struct {
	Set       bool
	Inclusive bool
	Value     types.Value
}

// Condition is a test of one column. Its values are not NULL, and are held
// as the column holds its own: a decimal has the column's scale. They may lie
// outside the range of the column's type.
type Condition struct {
	// Column is a position among the table's columns.
	Column    int
	Test      Test
	Low, High Bound
	// Values ascend, without repeats. A Member that is a Hint may list its keys here, for zone maps.
	Values []types.Value
	Set    *Set    `json:"-"`
	Search *Search `json:"-"`
	// Hint lets a scan yield rows that fail, wherever testing them does not pay.
	Hint bool `json:"-"`
	// Unindexed keeps a scan from looking the condition up in an inverted index.
	Unindexed bool `json:"-"`
}

// Strict returns a condition that is no Hint, and so gives equal values the same verdict wherever they are stored.
func (c Condition) Strict() Condition {
	if c.Hint = false; c.Test == Member {
		c.Values = nil
	}
	return c
}
