package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
)

// nameableColumns returns a table's columns as statements know them. The hidden
// sequence column has the type of the table's sequence, and no name if there is none.
func nameableColumns(table *catalog.Table) []catalog.Column {
	if table.Model != catalog.Unique {
		return table.Columns
	}
	columns := slices.Clone(table.Columns)
	if hidden := &columns[table.Position(catalog.SequenceID)]; table.Sequence == 0 {
		hidden.Name = ""
	} else {
		hidden.Type = columns[table.Position(table.Sequence)].Type
	}
	return columns
}

// listedColumns returns the positions of the columns that * and DESCRIBE list.
func listedColumns(table *catalog.Table, withHidden bool) []int {
	if !withHidden {
		return firstPositions(len(table.Visible()))
	}
	columns := nameableColumns(table)
	return slices.DeleteFunc(firstPositions(len(columns)), func(i int) bool { return columns[i].Name == "" })
}

// storedWidth returns how many columns a row needs if it has no delete sign.
func storedWidth(table *catalog.Table) int {
	if table.Sequence == catalog.SequenceID {
		return len(table.Columns)
	}
	return len(table.Visible())
}

// signWhere sets a row's delete sign and time of deletion where a condition holds, and clears them elsewhere.
func (b *binder) signWhere(table *catalog.Table, row []expr.Expr, deleted expr.Expr) {
	set := func(id catalog.ColumnID, value int64) {
		position := table.Position(id)
		t := table.Columns[position].Type
		row[position] = expr.Case([]expr.Expr{deleted}, []expr.Expr{&expr.Const{Value: types.IntValue(value), T: t}}, expr.Null(t))
	}
	set(catalog.DeleteSignID, 1)
	set(catalog.DeletedAtID, types.TimestampOf(b.env.Now.UTC()))
}
