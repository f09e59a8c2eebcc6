package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// updatedRow is what a SET list makes of a stored row.
type updatedRow struct {
	stored *source
	// row has all of Table.Columns.
	row []expr.Expr
}

// changes is false for a column that is left out or, as some programs do with every column, set to itself.
func (u updatedRow) changes(position int) bool {
	column, ok := u.row[position].(*expr.Column)
	return !ok || column.Index != u.stored.stored[position]
}

// lowers holds for a row whose sequence would fall. It is nil if the sequence stays.
func (b *binder) lowers(u updatedRow) (expr.Expr, error) {
	position := u.stored.table.Position(u.stored.table.Sequence)
	if position < 0 || !u.changes(position) {
		return nil, nil
	}
	return b.lowersSequence(b.columns.Read(u.stored.stored[position]), u.row[position])
}

// assigner binds the values of a SET list.
type assigner struct {
	scope
	// rows are joined to each subquery that sets several columns. items has the columns of the last such.
	// Without rows, each column asks the subquery for itself.
	rows  *logical.Node
	items []selectItem
}

// assignments binds the SET list of an UPDATE or, without rows, of ON CONFLICT.
func (s scope) assignments(stored *source, set []parse.Assignment, rows *logical.Node) (u updatedRow, err error) {
	table, columns := stored.table, nameableColumns(stored.table)
	u = updatedRow{stored: stored, row: s.readAll(stored.stored)}
	a := assigner{scope: s.within("UPDATE"), rows: rows}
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
			u.row[position], err = a.assigned(set[i].Value, &columns[position])
		}
		if err != nil {
			return u, pointAt(names[i], err)
		}
	}
	return u, nil
}

func (a *assigner) value(node parse.Expr) (expr.Expr, error) {
	item, ok := node.(*parse.RowItem)
	if !ok {
		return a.scalar(node)
	}
	if item.Column == 0 || a.rows == nil {
		mark := len(a.uses)
		r, err := a.nestedQuery(item.Query)
		if err != nil {
			return nil, pointAt(item, err)
		}
		if len(r.items) != item.Width {
			return nil, sqlerr.New(sqlerr.SyntaxError, "number of columns does not match number of values").At(item.Position())
		}
		if a.rows == nil {
			subquery := &logical.Subquery{Kind: logical.Scalar, Input: r.node, Value: r.items[item.Column].value}
			return a.columns.Read(a.newSubquery(subquery, &subqueryInfo{free: slices.Clone(a.uses[mark:])})), nil
		}
		*a.rows, a.items = &logical.Join{Kind: logical.Single, Left: *a.rows, Right: r.node, Condition: expr.Bool(true)}, r.items
	}
	return a.items[item.Column].value, nil
}

func (a *assigner) assigned(node parse.Expr, column *catalog.Column) (expr.Expr, error) {
	_, isDefault := node.(*parse.Default)
	switch {
	case column.ID == catalog.DeleteSignID:
		return nil, sqlerr.Unsupported("updating the delete sign").WithHint("Use DELETE.")
	case isDefault && column.Counter != nil:
		return a.generatedValue(column)
	case isDefault:
		return a.bindDefault(column)
	case column.Counter != nil && column.Counter.Kind == catalog.IdentityAlways:
		return nil, generatedAlways(column, `column "%s" cannot be updated`)
	}
	e, err := a.value(node)
	if err != nil {
		return nil, err
	}
	e, err = a.assign(e, column, "expression")
	return e, pointAtStart(node, err)
}

// assign casts e, which messages call what, to a column's type.
func (b *binder) assign(e expr.Expr, column *catalog.Column, what string) (expr.Expr, error) {
	if !expr.CanCast(e.Type(), column.Type, expr.Assignment) {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, `column "%s" is of type %s but %s is of type %s`,
			column.Name, column.Type.Name(), what, e.Type().Name()).WithHint("Cast the expression, or rewrite it.")
	}
	return b.build.Cast(e, column.Type, expr.Assignment)
}

var defaultClause = clause{name: "DEFAULT expressions"}

// bindDefault returns a column's default, or NULL, in its type. An error has
// no position, since the default's text is not the statement's.
func (b *binder) bindDefault(column *catalog.Column) (expr.Expr, error) {
	return b.bindDefaultNoting(column, nil)
}

func (b *binder) bindDefaultNoting(column *catalog.Column, noting *catalog.Text) (expr.Expr, error) {
	if column.Default.IsZero() {
		return expr.Null(column.Type), nil
	}
	node, err := parse.ParseExpr(column.Default.SQL)
	if err != nil {
		return nil, unplaced(err)
	}
	inner := b.textBinder(&column.Default)
	inner.noting = noting
	e, err := inner.statementScope().within(defaultClause.name).scalar(node)
	if err != nil {
		return nil, unplaced(err)
	}
	return inner.assign(e, column, "default expression")
}
