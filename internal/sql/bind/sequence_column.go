package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

func setSequenceColumn(create *catalog.CreateTable, p catalog.Property) *sqlerr.Error {
	table := &create.Table
	position := slices.IndexFunc(table.Columns, func(c catalog.Column) bool { return c.Name == p.Value })
	if position < 0 {
		position = slices.IndexFunc(table.Columns, func(c catalog.Column) bool { return c.Name == parse.Fold(p.Value) })
	}
	switch {
	case position < 0:
		return p.Invalid("The table has no such column.")
	case table.Model == catalog.Unique && slices.Contains(table.Key, position):
		return p.Invalid("A key column cannot be the sequence, since it is the same in all the rows that compete.")
	}
	return setSequence(table, p, catalog.DeclaredID(position), table.Columns[position].Type)
}

func setSequenceType(create *catalog.CreateTable, p catalog.Property) *sqlerr.Error {
	name, err := parse.ParseType(p.Value)
	if err == nil {
		create.SequenceType, err = resolveType(name)
	}
	if err != nil {
		return p.Invalid(sequenceTypesDetail)
	}
	return setSequence(&create.Table, p, catalog.SequenceID, create.SequenceType)
}

const sequenceTypesDetail = "A sequence must be an integer, a date or a timestamp."

func canRank(t types.Type) bool {
	return t.IsInteger() || t.Kind == types.Date || t.Kind == types.Timestamp || t.Kind == types.TimestampTZ
}

func setSequence(table *catalog.Table, p catalog.Property, column catalog.ColumnID, t types.Type) *sqlerr.Error {
	switch {
	case table.Model != catalog.Unique:
		return onlyForUnique(p)
	case table.Sequence != 0:
		return p.Invalid("A table takes either sequence_col or sequence_type, not both.")
	case !canRank(t):
		return p.Invalid(sequenceTypesDetail)
	}
	table.Sequence, table.DeleteSignSeconds = column, catalog.DefaultDeleteSignSeconds
	return nil
}

// checkSequenceGiven refuses whole rows that would all rank alike by mistake.
func checkSequenceGiven(table *catalog.Table, given []bool) error {
	position := table.Position(table.Sequence)
	if position < 0 || given[position] || advancesByItself(&table.Columns[position]) {
		return nil
	}
	return sqlerr.New(sqlerr.NotNullViolation, `a write of whole rows to relation "%s" must give the sequence column "%s"`,
		table.Name, table.Columns[position].Name).WithHint("Add the column. A NULL there ranks lowest.")
}

// advancesByItself reports whether a column's default is a counter or the current time.
func advancesByItself(column *catalog.Column) bool {
	switch node, _ := parse.ParseExpr(column.Default.SQL); node := node.(type) {
	case *parse.Current:
		return true
	case *parse.Call:
		return slices.Contains([]string{"nextval", "now", "transaction_timestamp", "statement_timestamp", "clock_timestamp"}, node.Name)
	default:
		return column.Counter != nil
	}
}

// lowersSequence holds where a sequence would fall. NULL ranks lowest.
func (b *binder) lowersSequence(before, after expr.Expr) (expr.Expr, error) {
	falls, err := b.build.Operator("<", after, before)
	if err != nil {
		return nil, err
	}
	cleared := expr.And([]expr.Expr{expr.Is(after, expr.IsNull), expr.Not(expr.Is(before, expr.IsNull))})
	return expr.Or([]expr.Expr{cleared, falls}), nil
}
