package catalog

import "github.com/troupe-db/troupe/internal/types"

// AbsentColumn follows a table's own in the rows of a flexible partial update. It holds the ColumnSet that each row lacks.
var AbsentColumn = Column{ID: absentID, Type: types.Of(types.Text)}

// ColumnSet has a bit for each column's id, the lowest first.
type ColumnSet []byte

// With adds a column, as append would.
func (s ColumnSet) With(id ColumnID) ColumnSet {
	for int(id/8) >= len(s) {
		s = append(s, 0)
	}
	s[id/8] |= 1 << (id % 8)
	return s
}

// Has reports whether a column is in the set.
func (s ColumnSet) Has(id ColumnID) bool { return int(id/8) < len(s) && s[id/8]>>(id%8)&1 != 0 }
