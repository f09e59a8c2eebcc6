package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// insertion is an INSERT while it is being bound.
type insertion struct {
	*loading
	proposal
	// around has the queries of WITH.
	around     scope
	overriding parse.Overriding
	// defaults holds those that have been needed, by position in columns.
	defaults []expr.Expr
	// generate lists the columns with a counter that are given DEFAULT, or whose values are overridden.
	generate []int
	// nulled lists the serial and identity columns that are given NULL, which generates nothing.
	nulled []int
	// generated lists all the columns whose values a counter may give, and updated those that DO UPDATE may.
	generated, updated []int
	update             *conflictUpdate
}

func (b *binder) bindInsert(n *parse.Insert) (*Insert, error) {
	table, err := b.resolveTarget(n.Table, catalog.Insert)
	if err == nil {
		table, err = narrowed(table, n.Partitions)
	}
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
	if in.around, err = b.statementScope().with(n.With); err != nil {
		return nil, err
	}
	if in.node, in.row, err = in.rows(n); err != nil {
		return nil, err
	}
	if bound.Load, err = in.load(n.OnConflict != nil); err != nil {
		return nil, pointAt(n.Table, err)
	}
	for _, position := range in.generate {
		bound.Generate = withPosition(bound.Generate, position)
	}
	in.generated = bound.Generate
	if n.OnConflict != nil {
		if bound.OnConflict, err = in.onConflict(n.OnConflict, n.Alias); err != nil {
			return nil, err
		}
	}
	if n.Returning != nil {
		bound.Returning, err = in.returning(n, bound)
	} else if in.update != nil {
		err = in.finishUpdate(bound.OnConflict, nil)
	}
	if err != nil {
		return nil, err
	}
	if b.reuse != nil {
		return bound, in.checkReusable()
	}
	return bound, in.planRows(&bound.Plan)
}

// returning refuses the columns that a partial update omits, whose values are settled only as it commits.
// It finishes a DO UPDATE, once it is known what its own subqueries need of that.
func (in *insertion) returning(n *parse.Insert, bound *Insert) (*Returning, error) {
	s := in.around.inner()
	row := s.targetSource(in.table, s.tableColumns(in.table), n.Alias)
	s.names = namespaceOf(row)
	mark, first := len(s.uses), row.stored[0]
	returning, err := s.returning(n.Returning)
	if err != nil {
		return nil, err
	}
	for _, column := range s.uses[mark:] {
		if position := slices.Index(row.stored, column.Index); position >= 0 && bound.Given != nil && !bound.Given[position] {
			return nil, sqlerr.Unsupported(`returning column "%s", which the partial update leaves out,`, row.fields[position].name).
				At(s.positions[column]).WithHint("Use INSERT ... ON CONFLICT DO UPDATE.")
		}
	}
	asking := slices.DeleteFunc(slices.Clone(returning.Exprs), func(e expr.Expr) bool { return !s.hasSubquery(e) })
	if in.update != nil {
		var foreseen []int
		s.eachRead(asking, func(column *expr.Column, _ *origin) {
			if position := slices.Index(row.stored, column.Index); slices.Contains(in.updated, position) {
				foreseen = withPosition(foreseen, position)
			}
		})
		if err := in.finishUpdate(bound.OnConflict, foreseen); err != nil {
			return nil, err
		}
	}
	if len(asking) > 0 {
		l := in.lookahead(s, "RETURNING", row)
		for _, position := range in.updated {
			l.unsettled[row.stored[position]] = in.outcomes[position] == nil
		}
		if err := l.hoistAll(returning.Exprs); err != nil {
			return nil, err
		}
	}
	returning.Exprs = in.params.allPositional(returning.Exprs, first)
	return returning, nil
}

func (in *insertion) rows(n *parse.Insert) (logical.Node, []logical.ID, error) {
	switch {
	case n.Query != nil:
		return in.fromQuery(in.around, n)
	case n.Values != nil:
		return in.fromValues(in.around, n, n.Values.Rows)
	default:
		return in.fromValues(in.around, n, [][]parse.Expr{nil})
	}
}

// sources returns for each column the position of its value in a row of so many, or -1. It drops the targets beyond them.
func (in *insertion) sources(names []parse.Ident, width int, firstExtra func() parse.Node) ([]int, error) {
	switch {
	case width > len(in.targets):
		return nil, sqlerr.New(sqlerr.SyntaxError, "INSERT has more expressions than target columns").At(firstExtra().Position())
	case width < len(names):
		return nil, sqlerr.New(sqlerr.SyntaxError, "INSERT has more target columns than expressions").At(names[width].Position())
	}
	in.targets = in.targets[:width]
	sources := slices.Repeat([]int{-1}, len(in.columns))
	for i, target := range in.targets {
		sources[target] = i
	}
	return sources, nil
}

func (in *insertion) fromValues(s scope, n *parse.Insert, rows [][]parse.Expr) (logical.Node, []logical.ID, error) {
	sources, err := in.sources(n.Columns, len(rows[0]), func() parse.Node { return rows[0][len(in.targets)] })
	if err != nil {
		return nil, nil, err
	}
	in.defaults = make([]expr.Expr, len(in.columns))
	values := valueRows{scope: s.within("VALUES"), types: make([]types.Type, len(in.columns)), runsOnce: !in.onlyExplains}
	if len(rows) == 1 {
		values.clause.allows = allowSets
	}
	for i := range in.columns {
		values.types[i] = in.columns[i].Type
	}
	cells := make([]expr.Expr, len(in.columns))
	for _, row := range rows {
		for column, source := range sources {
			var cell parse.Expr
			if source >= 0 {
				cell = row[source]
			}
			if cells[column], err = in.cell(values.scope, cell, column); err != nil {
				return nil, nil, err
			}
		}
		if in.reuse != nil {
			if err := in.reuse.takeRow(cells, len(rows) > 1 && len(in.generate) > 0); err != nil {
				return nil, nil, err
			}
		} else if err := values.add(cells); err != nil {
			return nil, nil, err
		}
	}
	for _, column := range in.nulled {
		// Later, such a NULL could not be told from another row's DEFAULT.
		if slices.Contains(in.generate, column) {
			return nil, nil, in.table.NullError(column)
		}
	}
	node, ids := values.relation()
	return node, ids, nil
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
	return e, pointAtStart(node, err)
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

func (in *insertion) fromQuery(s scope, n *parse.Insert) (logical.Node, []logical.ID, error) {
	wanted := make([]types.Type, len(in.targets))
	for i, target := range in.targets {
		wanted[i] = in.columns[target].Type
	}
	query, err := s.typedQuery(n.Query, wanted)
	if err != nil {
		return nil, nil, err
	}
	item := func(i int) parse.Node { return query.items[i].node }
	sources, err := in.sources(n.Columns, len(query.items), func() parse.Node { return item(len(in.targets)) })
	if err != nil {
		return nil, nil, err
	}
	row := make([]expr.Expr, len(in.columns))
	for column, source := range sources {
		if source < 0 {
			row[column], err = in.bindDefault(&in.columns[column])
		} else {
			row[column], err = in.given(query.items[source].value, column)
			err = pointAtStart(item(source), err)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	node, ids := s.computeAnew(query.node, row...)
	return node, ids, nil
}
