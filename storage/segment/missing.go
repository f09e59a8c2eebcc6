package segment

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/encoding"
	"github.com/troupe-db/troupe/storage/index"
)

// A column that a segment lacks reads as its Missing. So a writer leaves out a column of NULLs only if that is NULL.

// MissingValues returns a column's values in rows that lack it. Text has a Dict.
func MissingValues(column *catalog.Column, rows int) *vector.Vector {
	v := vector.New(column.StoredType())
	if column.Missing == nil {
		encoding.Nulls.Decode(v, 0, rows, nil)
		return v
	}
	if v.Append(column.Missing.Value()); v.Type.Class() == types.Textual {
		return &vector.Vector{Type: v.Type, Ints: make([]int64, rows), Dict: v}
	}
	v.Ints, v.High = slices.Repeat(v.Ints, rows), slices.Repeat(v.High, rows)
	v.Floats, v.Scales = slices.Repeat(v.Floats, rows), slices.Repeat(v.Scales, rows)
	return v
}

// missingOrdinal returns the index of a column that the segment lacks.
func (s opened) missingOrdinal(column *catalog.Column) *index.Ordinal {
	if column.Missing == nil {
		return index.AllNull
	}
	zone := index.ZoneOf(MissingValues(column, 1))
	return &index.Ordinal{Pages: []index.Page{{To: s.rows, Zone: zone}}, Zone: zone, IsMissing: true}
}

// Stores reports whether the segment has bytes of a column.
func (r Reader) Stores(column catalog.ColumnID) (bool, error) {
	s, err := r.open()
	if err != nil {
		return false, err
	}
	_, found, err := s.find(column, ordinalIndex)
	return found, err
}
