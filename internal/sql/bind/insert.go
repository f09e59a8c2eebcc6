package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const defaultClause = "DEFAULT expressions"

// insertion is an INSERT while it is being bound.
type insertion struct {
	*binder
	columns []catalog.Column
	// targets are the positions in columns that the given values go to, in order.
	targets []int
	// defaults holds those that have been needed, by position in columns.
	defaults []expr.Expr
}

func (b *binder) bindInsert(n *parse.Insert) (*Insert, error) {
	table, err := b.resolveTable(n.Table)
	if err != nil {
		return nil, err
	}
	in := insertion{binder: b, columns: table.Visible()}
	in.defaults = make([]expr.Expr, len(in.columns))
	if n.Columns == nil {
		in.targets = firstPositions(len(in.columns))
	} else if in.targets, err = resolveColumns(table, n.Columns); err != nil {
		return nil, err
	}
	bound := &Insert{Table: table}
	switch {
	case n.Query != nil:
		bound.Plan, err = in.fromQuery(n)
	case n.Values != nil:
		bound.Plan, err = in.fromValues(n, n.Values.Rows)
	default:
		bound.Plan, err = in.fromValues(n, [][]parse.Expr{nil})
	}
	return bound, err
}

// sources returns for each column the position of its value in a row of so many, or -1.
func (in *insertion) sources(n *parse.Insert, width int, firstExtra func() parse.Node) ([]int, error) {
	switch {
	case width > len(in.targets):
		return nil, sqlerr.New(sqlerr.SyntaxError, "INSERT has more expressions than target columns").At(firstExtra().Position())
	case width < len(n.Columns):
		return nil, sqlerr.New(sqlerr.SyntaxError, "INSERT has more target columns than expressions").At(n.Columns[width].Position())
	}
	sources := slices.Repeat([]int{-1}, len(in.columns))
	for i, target := range in.targets[:width] {
		sources[target] = i
	}
	return sources, nil
}

func (in *insertion) fromValues(n *parse.Insert, rows [][]parse.Expr) (plan.Node, error) {
	sources, err := in.sources(n, len(rows[0]), func() parse.Node { return rows[0][len(in.targets)] })
	if err != nil {
		return nil, err
	}
	vectors := make([]vector.Vector, len(in.columns))
	batch := &vector.Batch{Columns: make([]*vector.Vector, len(in.columns)), Len: len(rows)}
	for i := range vectors {
		vectors[i].Type = in.columns[i].Type
		batch.Columns[i] = &vectors[i]
	}
	values := in.constantScope("VALUES")
	for _, row := range rows {
		for column, source := range sources {
			var cell parse.Expr
			if source >= 0 {
				cell = row[source]
			}
			e, err := in.cell(values, cell, column)
			if err == nil {
				err = in.appendCell(&vectors[column], e)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return &plan.Values{Rows: batch}, nil
}

// cell binds the value for a column, which is nil if none is given.
func (in *insertion) cell(values scope, node parse.Expr, column int) (e expr.Expr, err error) {
	if _, isDefault := node.(*parse.Default); isDefault || node == nil {
		if in.defaults[column] == nil {
			in.defaults[column], err = in.bindDefault(&in.columns[column])
		}
		return in.defaults[column], err
	}
	if e, err = values.scalar(node); err != nil {
		return nil, err
	}
	e, err = assign(e, &in.columns[column], "expression")
	return e, pointAt(node, err)
}

func (in *insertion) fromQuery(n *parse.Insert) (plan.Node, error) {
	wanted := make([]types.Type, len(in.targets))
	for i, target := range in.targets {
		wanted[i] = in.columns[target].Type
	}
	query, err := in.bindSelect(n.Query, wanted)
	if err != nil {
		return nil, err
	}
	// A star makes the items fewer than the outputs, so the position is a near one.
	item := func(i int) parse.Node { return n.Query.Items[min(i, len(n.Query.Items)-1)].Expr }
	sources, err := in.sources(n, len(query.Columns), func() parse.Node { return item(len(in.targets)) })
	if err != nil {
		return nil, err
	}
	row := make([]expr.Expr, len(in.columns))
	for column, source := range sources {
		if source < 0 {
			row[column], err = in.bindDefault(&in.columns[column])
		} else {
			row[column], err = assign(&expr.Column{Index: source, T: query.Columns[source].Type}, &in.columns[column], "expression")
			err = pointAt(item(source), err)
		}
		if err != nil {
			return nil, err
		}
	}
	return &plan.Project{Input: query.Plan, Exprs: row}, nil
}

// assign casts e, which messages call what, to a column's type.
func assign(e expr.Expr, column *catalog.Column, what string) (expr.Expr, error) {
	if !expr.CanCast(e.Type(), column.Type, expr.Assignment) {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, `column "%s" is of type %s but %s is of type %s`,
			column.Name, column.Type.Kind, what, e.Type().Kind).WithHint("Cast the expression, or rewrite it.")
	}
	return expr.Cast(e, column.Type, expr.Assignment)
}

// bindDefault returns a column's default, or NULL, in its type. An error has
// no position, since the default's text is not the statement's.
func (b *binder) bindDefault(column *catalog.Column) (expr.Expr, error) {
	if column.Default == "" {
		return expr.Null(column.Type), nil
	}
	node, err := parse.ParseExpr(column.Default)
	var e expr.Expr
	if err == nil {
		withoutParams := &binder{env: b.env}
		e, err = withoutParams.constantScope(defaultClause).scalar(node)
	}
	if err != nil {
		unplaced := *sqlerr.From(err)
		unplaced.Position = 0
		return nil, &unplaced
	}
	return assign(e, column, "default expression")
}
