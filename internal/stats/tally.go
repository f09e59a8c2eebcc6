package stats

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// Tally describes some of a table's stored rows. Those of segments add up to a tablet's, and those to the table's.
type Tally struct {
	// LiveRows leaves out the deleted rows, which Columns still count.
	LiveRows int64
	// StoredRows and Bytes count them too. Only a tablet's tally has these.
	StoredRows, Bytes int64
	// Columns has the columns that were asked for, in that order.
	Columns []ColumnTally
}

// ColumnTally describes one column of some rows.
type ColumnTally struct {
	Rows, Nulls int64
	Zone        filter.Zone
	Sketch      Sketch
}

// Add takes in other rows of a column of type t.
func (c *ColumnTally) Add(t types.Type, other *ColumnTally) {
	c.Rows, c.Nulls = c.Rows+other.Rows, c.Nulls+other.Nulls
	c.Zone.Widen(t, &other.Zone)
	c.Sketch.Merge(&other.Sketch)
}

// Add takes in other rows of the same columns.
func (t *Tally) Add(table *catalog.Table, columns []int, other *Tally) {
	t.LiveRows += other.LiveRows
	for i := range other.Columns {
		t.Columns[i].Add(table.Columns[columns[i]].StoredType(), &other.Columns[i])
	}
}

// Figures returns what a tally of a whole table's columns says.
func (t *Tally) Figures(table *catalog.Table, columns []int) *Figures {
	f := &Figures{Rows: t.LiveRows, Columns: map[int]Column{}}
	for i, position := range columns {
		f.Columns[position] = t.Columns[i].describe(table, position, float64(t.LiveRows))
	}
	return f
}

func (c *ColumnTally) describe(table *catalog.Table, position int, liveRows float64) Column {
	column := Unknown()
	if c.Rows == 0 {
		return column
	}
	column.NullShare = float64(c.Nulls) / float64(c.Rows)
	if !c.Zone.HasValue {
		return column
	}
	values := max(liveRows*(1-column.NullShare), 1)
	column.Distinct = min(c.Sketch.Count(), values)
	if table.MergeOnWrite && len(table.Key) == 1 && table.Key[0] == position {
		column.Distinct = values
	}
	if t := table.Columns[position].Type; t.IsPlain() {
		column.Min, column.Max = c.Zone.Min, c.Zone.Max
		if span, ok := column.Max.Int.Sub(column.Min.Int); ok && span.IsInt64() && t.Class() == types.Integral && t.Kind != types.Numeric {
			column.Distinct = min(column.Distinct, float64(span.Int64())+1)
		}
	}
	return column
}

// Unknown describes a column of which nothing is known.
func Unknown() Column { return Column{Min: types.Null, Max: types.Null} }
