package bind

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// checkFlexible refuses the options that would read or set a column whether or not a row has it.
func (l *streaming) checkFlexible() error {
	if l.Format.Kind != format.JSON {
		return sqlerr.New(sqlerr.InvalidParameterValue, "UPDATE_FLEXIBLE_COLUMNS needs the format json")
	}
	for _, option := range []struct {
		name  string
		isSet bool
	}{
		{"columns", l.Columns != nil}, {"jsonpaths", l.Format.JSON.HasPaths()}, {"where", l.Where != nil}, {"PRECEDING FILTER", l.Preceding != nil},
		{"merge_type", l.Merge != parse.Append}, {"function_column.sequence_col", l.Sequence.Text != ""},
	} {
		if option.isSet {
			return sqlerr.Unsupported("UPDATE_FLEXIBLE_COLUMNS with %s", option.name).
				WithHint("Each row names its columns, and may name __DORIS_DELETE_SIGN__ and __DORIS_SEQUENCE_COL__.")
		}
	}
	_, err := l.listed() // Any hidden column that it may name is read anyway.
	return err
}

// readPatches has a field for every column that can be written.
func (l *streaming) readPatches() (err error) {
	table, bound := l.table, l.bound
	loading := &loading{binder: l.mapping.binder, table: table, columns: table.Columns}
	given := marked(table.Key, len(table.Columns))
	for position, field := range l.columns {
		isGivenAlways := field.Hidden() && field.ID != table.Sequence
		if given[position] = given[position] || isGivenAlways; !isGivenAlways || field.ID == catalog.DeleteSignID {
			field.NotNull, l.row[position] = false, &expr.Column{Index: len(bound.Fields), T: field.Type}
			bound.Fields, loading.targets = append(bound.Fields, field), append(loading.targets, position)
		}
	}
	if bound.Load, err = loading.loadAs(false, false); err != nil {
		return err
	}
	bound.Given, bound.Flexible, bound.SignRefusal = given, true, loading.require(table.ID, catalog.Delete)
	bound.Row = append(l.row, &expr.Column{Index: len(bound.Fields), T: catalog.AbsentColumn.Type})
	if err := loading.completeCopy(bound); err != nil {
		return err
	}
	return checkPartialUpdate(table, given)
}
