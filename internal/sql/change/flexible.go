package change

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
)

// absentColumns returns the values of catalog.AbsentColumn. A row that leaves out the delete sign has none, and does not inherit one.
func absentColumns(fields []catalog.Column, rows format.Rows) *vector.Vector {
	sets := vector.New(catalog.AbsentColumn.Type)
	var set catalog.ColumnSet
	for row := range rows.Len {
		set = set[:0]
		for i, absent := range rows.Absent {
			if absent != nil && absent[row] && fields[i].ID != catalog.DeleteSignID {
				set = set.With(fields[i].ID)
			}
		}
		sets.AppendText(set)
	}
	return sets
}

// validatePatches holds each row of a flexible partial update to what a fixed one of the same columns must meet.
func (v *Validator) validatePatches(rows *vector.Batch) error {
	table := v.table
	signs, sets := rows.Columns[table.Position(catalog.DeleteSignID)], rows.Columns[len(table.Columns)]
	checked := make([][]catalog.ColumnID, len(table.Checks))
	for i, check := range table.Checks {
		checked[i] = slices.DeleteFunc(check.Expr.Columns(), func(id catalog.ColumnID) bool { return v.load.Given[table.Position(id)] })
	}
	for row := range rows.Len {
		absent := catalog.ColumnSet(sets.Text(row))
		for _, position := range table.Key {
			if column := &table.Columns[position]; absent.Has(column.ID) {
				return sqlerr.New(sqlerr.NotNullViolation, `a partial update of relation "%s" must give the key column "%s"`, table.Name, column.Name)
			}
		}
		if !signs.IsNull(row) {
			if v.load.SignRefusal != nil {
				return v.load.SignRefusal
			}
			continue
		}
		for i := range table.Columns {
			if column := &table.Columns[i]; column.NotNull && rows.Columns[i].IsNull(row) && !absent.Has(column.ID) {
				return table.NullError(i)
			}
		}
		for i, columns := range checked {
			lacked := slices.IndexFunc(columns, absent.Has)
			if lacked >= 0 && slices.ContainsFunc(columns, func(id catalog.ColumnID) bool { return !absent.Has(id) }) {
				return sqlerr.New(sqlerr.CheckViolation, `a partial update gives only some of the columns of check constraint "%s", and lacks "%s"`,
					table.Checks[i].Name, table.Columns[table.Position(columns[lacked])].Name).OfConstraint(table.Name, table.Checks[i].Name)
			}
		}
	}
	return nil
}
