package bind

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// updatedRow is what a SET list makes of a stored row.
type updatedRow struct {
	// row has all of Table.Columns.
	row []expr.Expr
	// lowers is nil if the sequence stays.
	lowers expr.Expr
}

// changes is false for a column that is left out or, as some programs do with every column, set to itself.
func (u updatedRow) changes(position int) bool {
	column, ok := u.row[position].(*expr.Column)
	return !ok || column.Index != position
}

// assignments binds the SET list of an UPDATE or of ON CONFLICT.
func (s scope) assignments(set []parse.Assignment) (u updatedRow, err error) {
	table, columns := s.from.table, nameableColumns(s.from.table)
	u.row = s.from.row()
	names, seen := make([]parse.Ident, len(set)), map[string]bool{}
	for i, assignment := range set {
		if names[i] = assignment.Column; seen[names[i].Text] {
			return u, sqlerr.New(sqlerr.SyntaxError, `multiple assignments to same column "%s"`, names[i].Text).At(names[i].Position())
		}
		seen[names[i].Text] = true
	}
	positions, err := resolveColumns(table, names)
	if err != nil {
		return u, err
	}
	for i, position := range positions {
		if err = checkWritable(table, position); err == nil {
			u.row[position], err = s.within("UPDATE").assigned(set[i].Value, &columns[position])
		}
		if err != nil {
			return u, pointAt(names[i], err)
		}
	}
	if position := table.Position(table.Sequence); position >= 0 && u.changes(position) {
		u.lowers, err = s.lowersSequence(s.from.column(position), u.row[position])
	}
	return u, err
}

func (s scope) assigned(node parse.Expr, column *catalog.Column) (expr.Expr, error) {
	_, isDefault := node.(*parse.Default)
	switch {
	case column.ID == catalog.DeleteSignID:
		return nil, sqlerr.Unsupported("updating the delete sign").WithHint("Use DELETE.")
	case isDefault && column.Counter != nil:
		return nil, sqlerr.Unsupported(`updating column "%s" to a generated value`, column.Name)
	case isDefault:
		return s.bindDefault(column)
	case column.Counter != nil && column.Counter.Kind == catalog.IdentityAlways:
		return nil, generatedAlways(column, `column "%s" cannot be updated`)
	}
	e, err := s.scalar(node)
	if err != nil {
		return nil, err
	}
	e, err = s.assign(e, column, "expression")
	return e, pointAt(node, err)
}

// assign casts e, which messages call what, to a column's type.
func (b *binder) assign(e expr.Expr, column *catalog.Column, what string) (expr.Expr, error) {
	if !expr.CanCast(e.Type(), column.Type, expr.Assignment) {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, `column "%s" is of type %s but %s is of type %s`,
			column.Name, column.Type.Name(), what, e.Type().Name()).WithHint("Cast the expression, or rewrite it.")
	}
	return b.build.Cast(e, column.Type, expr.Assignment)
}

const defaultClause = "DEFAULT expressions"

// bindDefault returns a column's default, or NULL, in its type. An error has
// no position, since the default's text is not the statement's.
func (b *binder) bindDefault(column *catalog.Column) (expr.Expr, error) {
	if column.Default == "" {
		return expr.Null(column.Type), nil
	}
	node, err := parse.ParseExpr(column.Default)
	var e expr.Expr
	if err == nil {
		withoutParams := &binder{env: b.env, build: b.build}
		e, err = withoutParams.constantScope(defaultClause).scalar(node)
	}
	if err != nil {
		unplaced := *sqlerr.From(err)
		unplaced.Position = 0
		return nil, &unplaced
	}
	return b.assign(e, column, "default expression")
}
