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

// insertion is an INSERT while it is being bound.
type insertion struct {
	*loading
	overriding parse.Overriding
	// defaults holds those that have been needed, by position in columns.
	defaults []expr.Expr
	// generate lists the columns with a counter that are given DEFAULT, or whose values are overridden.
	generate []int
	// nulled lists the serial and identity columns that are given NULL, which generates nothing.
	nulled []int
}

func (b *binder) bindInsert(n *parse.Insert) (*Insert, error) {
	table, err := b.resolveTable(n.Table)
	if err != nil {
		return nil, err
	}
	in := insertion{overriding: n.Overriding}
	if in.loading, err = b.newLoading(table, n.Columns); err != nil {
		return nil, err
	}
	if n.OnConflict != nil || n.Returning != nil {
		in.columns = table.Columns // Both clauses may name hidden ones.
	}
	bound := &Insert{Table: table}
	if bound.Plan, err = in.rows(n); err != nil {
		return nil, err
	}
	if bound.Load, err = in.load(n.OnConflict != nil); err != nil {
		return nil, pointAt(n.Table, err)
	}
	for _, position := range in.generate {
		bound.Generate = withPosition(bound.Generate, position)
	}
	if n.OnConflict != nil {
		if bound.OnConflict, err = in.onConflict(n.OnConflict, targetSource(table, n.Alias)); err != nil {
			return nil, err
		}
	}
	if n.Returning != nil {
		bound.Returning, err = in.returning(n, bound.Given)
	}
	return bound, err
}

// returning refuses the columns that a partial update omits, whose values are settled only as it commits.
func (in *insertion) returning(n *parse.Insert, given []bool) (*Returning, error) {
	row := targetSource(in.table, n.Alias)
	returning, err := in.bindReturning(n.Returning, row)
	if err != nil || given == nil {
		return returning, err
	}
	for _, e := range returning.Exprs {
		expr.Walk(e, func(e expr.Expr) {
			if column, ok := e.(*expr.Column); ok && err == nil && !given[column.Index] {
				err = sqlerr.Unsupported(`returning column "%s", which the partial update leaves out,`, row.columns[column.Index].Name).
					At(row.positions[column]).WithHint("Use INSERT ... ON CONFLICT DO UPDATE.")
			}
		})
	}
	return returning, err
}

func (in *insertion) rows(n *parse.Insert) (rows plan.Node, err error) {
	switch {
	case n.Query != nil:
		rows, err = in.fromQuery(n)
	case n.Values != nil:
		rows, err = in.fromValues(n, n.Values.Rows)
	default:
		rows, err = in.fromValues(n, [][]parse.Expr{nil})
	}
	if err != nil || !in.givesSign() {
		return rows, err
	}
	row := rowSource(in.table, "").row()
	return &plan.Project{Input: rows, Exprs: row}, in.storeSign(row)
}

// sources returns for each column the position of its value in a row of so many, or -1. It drops the targets beyond them.
func (in *insertion) sources(n *parse.Insert, width int, firstExtra func() parse.Node) ([]int, error) {
	switch {
	case width > len(in.targets):
		return nil, sqlerr.New(sqlerr.SyntaxError, "INSERT has more expressions than target columns").At(firstExtra().Position())
	case width < len(n.Columns):
		return nil, sqlerr.New(sqlerr.SyntaxError, "INSERT has more target columns than expressions").At(n.Columns[width].Position())
	}
	in.targets = in.targets[:width]
	sources := slices.Repeat([]int{-1}, len(in.columns))
	for i, target := range in.targets {
		sources[target] = i
	}
	return sources, nil
}

func (in *insertion) fromValues(n *parse.Insert, rows [][]parse.Expr) (plan.Node, error) {
	sources, err := in.sources(n, len(rows[0]), func() parse.Node { return rows[0][len(in.targets)] })
	if err != nil {
		return nil, err
	}
	in.defaults = make([]expr.Expr, len(in.columns))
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
	for _, column := range in.nulled {
		// Later, such a NULL could not be told from another row's DEFAULT.
		if slices.Contains(in.generate, column) {
			return nil, in.table.NullError(column)
		}
	}
	return &plan.Values{Rows: batch}, nil
}

// cell binds the value for a column, which is nil if none is given.
func (in *insertion) cell(values scope, node parse.Expr, column int) (e expr.Expr, err error) {
	counter := in.columns[column].Counter
	if _, isDefault := node.(*parse.Default); isDefault || node == nil {
		if in.defaults[column] == nil {
			in.defaults[column], err = in.bindDefault(&in.columns[column])
		}
		if counter != nil {
			in.generate = withPosition(in.generate, column)
		}
		return in.defaults[column], err
	}
	if e, err = values.scalar(node); err != nil {
		return nil, err
	}
	e, err = in.given(e, column)
	if constant, ok := e.(*expr.Const); ok && constant.Value.Null && counter != nil && counter.Kind != catalog.AutoIncrement && !in.overrides(column) {
		in.nulled = withPosition(in.nulled, column)
	}
	return e, pointAt(node, err)
}

// given returns what a column takes if the statement gives it e.
func (in *insertion) given(e expr.Expr, position int) (expr.Expr, error) {
	column := &in.columns[position]
	e, err := in.assign(e, column, "expression")
	switch {
	case err != nil || column.Counter == nil:
		return e, err
	case in.overrides(position):
		in.generate = withPosition(in.generate, position)
		return expr.Null(column.Type), nil
	case column.Counter.Kind == catalog.IdentityAlways && in.overriding != parse.OverridingSystem:
		return nil, generatedAlways(column, `cannot insert a non-DEFAULT value into column "%s"`).WithHint("Use OVERRIDING SYSTEM VALUE to override.")
	}
	return e, nil
}

// overrides reports whether a column with a counter passes over the values that it is given.
func (in *insertion) overrides(position int) bool {
	kind := in.columns[position].Counter.Kind
	return in.overriding == parse.OverridingUser && (kind == catalog.IdentityAlways || kind == catalog.IdentityByDefault)
}

// withPosition adds a position to a short list that may already have it.
func withPosition(positions []int, position int) []int {
	if slices.Contains(positions, position) {
		return positions
	}
	return append(positions, position)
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
			row[column], err = in.given(&expr.Column{Index: source, T: query.Columns[source].Type}, column)
			err = pointAt(item(source), err)
		}
		if err != nil {
			return nil, err
		}
	}
	return &plan.Project{Input: query.Plan, Exprs: row}, nil
}
