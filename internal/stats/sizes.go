package stats

import "github.com/troupe-db/troupe/internal/catalog"

// Size is what a table stores at a snapshot.
type Size struct{ Rows, DeadRows, Bytes int64 }

// Sizes has those that one statement shows. Binding says which it wants, and they are measured before it runs. A nil one has none.
type Sizes struct {
	// Wanted has each table once.
	Wanted   []*catalog.Table
	isWanted map[catalog.ID]bool
	Measured map[catalog.ID]Size
}

// Want adds to Wanted.
func (s *Sizes) Want(table *catalog.Table) {
	if s == nil || s.isWanted[table.ID] {
		return
	}
	if s.isWanted == nil {
		s.isWanted = map[catalog.ID]bool{}
	}
	s.Wanted, s.isWanted[table.ID] = append(s.Wanted, table), true
}

// AreWanted reports whether any is.
func (s *Sizes) AreWanted() bool { return s != nil && len(s.Wanted) > 0 }

// Of returns a table's size, once it has been measured.
func (s *Sizes) Of(table catalog.ID) (size Size, isKnown bool) {
	if s != nil {
		size, isKnown = s.Measured[table]
	}
	return size, isKnown
}
