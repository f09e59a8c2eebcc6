package filter

import (
	"slices"

	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/search"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// NoColumn is the Column of a Condition that is a Search, so what looks for the conditions on a column passes it over.
const NoColumn = -1

// Search is tests of any columns under AND and OR, which indexes can answer as sets of rows. NOT
// stands only on a Leaf, so "is true" is all that SQL's three values leave to know. It has All, Any or a Leaf.
type Search struct {
	All, Any []Search
	Leaf     *Leaf
}

// Leaf tests one column: by Query, by Infix, or else by the Condition, which is Between, In or IsNull.
type Leaf struct {
	Condition
	Query *search.Query
	// Infix, unless empty, must occur in the text.
	Infix string
	// Elements tests those of an array, of which one must pass. It goes with neither Query nor Infix.
	Elements bool
	// Not holds for the rows that fail the test and are not NULL.
	Not bool
}

// IsCondition reports whether the leaf's Condition is its test.
func (l *Leaf) IsCondition() bool { return l.Query == nil && l.Infix == "" && !l.Elements }

// AsCondition returns the form in which s travels to a scan.
func (s Search) AsCondition() Condition {
	return Condition{Column: NoColumn, Test: Searched, Search: &s}
}

// Columns returns the positions of the columns that c tests, perhaps with repeats.
func (c *Condition) Columns() (columns []int) {
	if c.Test != Searched {
		return []int{c.Column}
	}
	c.Search.EachLeaf(func(l *Leaf) { columns = append(columns, l.Column) })
	return columns
}

// Moved returns c for rows that have its columns at other positions.
func (c Condition) Moved(to func(column int) int) Condition {
	if c.Test == Searched {
		c.Search = new(c.Search.moved(to))
	} else {
		c.Column = to(c.Column)
	}
	return c
}

func (s Search) moved(to func(column int) int) Search {
	if s.Leaf != nil {
		s.Leaf = new(*s.Leaf)
		s.Leaf.Column = to(s.Leaf.Column)
	}
	s.All, s.Any = slices.Clone(s.All), slices.Clone(s.Any)
	for _, parts := range [][]Search{s.All, s.Any} {
		for i := range parts {
			parts[i] = parts[i].moved(to)
		}
	}
	return s
}

// EachLeaf visits the leaves in order.
func (s *Search) EachLeaf(visit func(*Leaf)) {
	if s.Leaf != nil {
		visit(s.Leaf)
	}
	for _, parts := range [][]Search{s.All, s.Any} {
		for i := range parts {
			parts[i].EachLeaf(visit)
		}
	}
}

// Searcher has the buffers with which one goroutine tests rows one by one. The zero Searcher is ready.
type Searcher struct {
	matcher search.Matcher
	// free are lists of rows that are not in use.
	free [][]int32
}

// Keep returns those of some ascending rows that meet s, in their buffer. It defines what a Search means.
func (r *Searcher) Keep(s *Search, column func(position int) *vector.Vector, rows []int32) []int32 {
	switch {
	case len(rows) == 0:
	case s.Leaf != nil:
		rows = r.keepLeaf(s.Leaf, column(s.Leaf.Column), rows)
	case s.Any != nil:
		failed := r.copy(rows)
		for i := range s.Any {
			tried := r.copy(failed)
			failed = without(failed, r.Keep(&s.Any[i], column, tried))
			r.free = append(r.free, tried)
		}
		rows, r.free = without(rows, failed), append(r.free, failed)
	default:
		for i := range s.All {
			rows = r.Keep(&s.All[i], column, rows)
		}
	}
	return rows
}

func (r *Searcher) copy(rows []int32) (spare []int32) {
	if last := len(r.free) - 1; last >= 0 {
		spare, r.free = r.free[last], r.free[:last]
	}
	return append(spare[:0], rows...)
}

func (r *Searcher) keepLeaf(l *Leaf, v *vector.Vector, rows []int32) []int32 {
	if !l.Not {
		return r.keepPassing(l, v, rows)
	}
	tried := r.copy(rows)
	rows, r.free = without(rows, r.keepPassing(l, v, tried)), append(r.free, tried)
	return keep(rows, func(row int32) bool { return !v.IsNull(int(row)) })
}

func (r *Searcher) keepPassing(l *Leaf, v *vector.Vector, rows []int32) []int32 {
	var passes func(held []byte) bool
	switch {
	case l.Query != nil:
		passes = func(text []byte) bool { return r.matcher.Matches(l.Query, text) }
	case l.Infix != "":
		return KeepContaining(v, rows, []byte(l.Infix))
	case l.Elements:
		passes = func(array []byte) bool { return l.holdsElement(v.Type.Element(), types.ReadArray(array)) }
	default:
		return l.Select(v, rows, rows)
	}
	return keep(rows, func(row int32) bool { return !v.IsNull(int(row)) && passes(v.Text(int(row))) })
}

// KeepContaining returns, in their buffer, those of some ascending rows in whose text an infix occurs.
func KeepContaining(v *vector.Vector, rows []int32, infix []byte) []int32 {
	if v.HasNulls() {
		rows = keep(rows, func(row int32) bool { return !v.Nulls[row] })
	}
	// Searching a row by itself costs about as much as this many together.
	const sparseness = 4
	if len(rows) == 0 || v.Dict != nil || sparseness*len(rows) < int(rows[len(rows)-1]-rows[0]) {
		return keep(rows, func(row int32) bool { return kernel.Find(v.Text(int(row)), infix) >= 0 })
	}
	offsets, kept := v.Offsets, rows[:0]
	text := v.Bytes[:offsets[rows[len(rows)-1]+1]]
	for len(rows) > 0 {
		start := int(offsets[rows[0]])
		// A search may compare the whole infix, which only a row as long pays for.
		if int(offsets[rows[0]+1])-start < len(infix) {
			rows = rows[1:]
			continue
		}
		skipped := kernel.Index(text[start:], infix)
		if skipped < 0 {
			break
		}
		// The last row ends after the hit. A hit that is not within one row rules out the row where it starts.
		hit := start + skipped
		for int(offsets[rows[0]+1]) <= hit {
			rows = rows[1:]
		}
		if row := rows[0]; int(offsets[row]) <= hit {
			if rows = rows[1:]; hit+len(infix) <= int(offsets[row+1]) {
				kept = append(kept, row)
			}
		}
	}
	return kept
}

func (c *Condition) holdsElement(t types.Type, array types.ArrayView) bool {
	for i := range array.Len() {
		switch {
		case array.IsNull(i) || c.Test == IsNull:
			if array.IsNull(i) && c.Test == IsNull {
				return true
			}
		case t.Class() == types.Textual:
			if c.holdsText(array.Text(i)) {
				return true
			}
		case c.holds(t, array.Value(t, i)):
			return true
		}
	}
	return false
}
