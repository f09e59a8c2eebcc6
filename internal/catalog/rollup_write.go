package catalog

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Inputs returns the columns outside the table's key from which the one at a position of its index is computed.
func (t *Table) Inputs(index *Table, position int) []ColumnID {
	ids := []ColumnID{index.Columns[position].ID}
	if position < len(index.Rollup.Sources) {
		ids = index.Rollup.Sources[position].Columns()
	} else if ids[0] == index.Sequence {
		ids[0] = t.Sequence
	}
	return slices.DeleteFunc(ids, func(id ColumnID) bool { return slices.Contains(t.Key, t.Position(id)) })
}

// Gives reports whether a partial update supplies the column at a position of an index, which has the given Inputs.
func (t *Table) Gives(position int, inputs []ColumnID, isGiven func(ColumnID) bool) (bool, error) {
	lacked := slices.IndexFunc(inputs, func(id ColumnID) bool { return !isGiven(id) })
	if lacked >= 0 && slices.ContainsFunc(inputs, isGiven) {
		return false, sqlerr.Unsupported("a partial update that gives only some of the columns behind %q of %s", t.Columns[position].Name, t.Title()).
			WithHint("Give them all, or use UPDATE.")
	}
	return lacked < 0 && len(inputs) > 0 || slices.Contains(t.Key, position), nil
}

// GivenTo says of each column of an index whether a partial update supplies it, given the same of the table's.
func (t *Table) GivenTo(index *Table, given []bool) (_ []bool, err error) {
	if given == nil {
		return nil, nil
	}
	gives := make([]bool, len(index.Columns))
	for i := 0; i < len(gives) && err == nil; i++ {
		gives[i], err = index.Gives(i, t.Inputs(index, i), func(id ColumnID) bool { return given[t.Position(id)] })
	}
	return gives, err
}

// Copy returns the position in an index of a plain copy of the table's column at a position, or -1.
func (t *Table) Copy(index *Table, position int) int {
	column := &t.Columns[position]
	at := index.Position(column.ID)
	if at < 0 || at >= len(index.Rollup.Sources) || index.Rollup.Sources[at].SoleColumn() != column.ID || index.Columns[at].Type != column.Type {
		return -1
	}
	return at
}

// Title is what a message calls an index.
func (t *Table) Title() string {
	if t.Rollup.Purpose == ForRewrite {
		return `the new definition of table "` + t.Name + `"`
	}
	return string(t.Rollup.Purpose) + ` "` + t.Rollup.Name + `"`
}

// IsHidden reports whether the table is the Index of a hidden rollup.
func (t *Table) IsHidden() bool { return t.Rollup != nil && t.Rollup.IsHidden() }

// Confined returns a copy of the table that has only one tablet, and so routes every row there.
func (t *Table) Confined(tablet TabletID) *Table {
	confined := *t
	confined.Partitioning, confined.Temporary, confined.Partitions = nil, nil, []Partition{{FirstTablet: tablet, Buckets: 1}}
	return &confined
}
