package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
)

// site is the node whose rows an expression reads. Each subquery of the expression is joined to it.
type site struct {
	node logical.Node
	// fallback, unless nil, takes the subqueries that read none of node's columns.
	fallback *site
	// hoisted has the values of those subqueries that every row evaluates.
	hoisted map[ID]expr.Expr
}

// guard returns what holds for the rows that evaluate an expression. It is nil if all do.
type guard func() []expr.Expr

func (g guard) and(inner guard) guard {
	switch {
	case inner == nil:
		return g
	case g == nil:
		return inner
	default:
		return func() []expr.Expr { return append(g(), inner()...) }
	}
}

func (x *expander) hasSubquery(e expr.Expr) bool {
	return slices.ContainsFunc(columnsOf(e), func(column ID) bool { return x.columns.Subquery(column) != nil })
}

// scalar returns e under the new names, with a column of a join in place of each subquery.
func (x *expander) scalar(e expr.Expr, at *site, reached guard) expr.Expr {
	column, ok := e.(*expr.Column)
	if !ok {
		return expr.MapBranches(e, func(arg expr.Expr, inner func() []expr.Expr) expr.Expr {
			return x.scalar(arg, at, reached.and(inner))
		})
	}
	subquery := x.columns.Subquery(column.Index)
	if subquery == nil {
		return &expr.Column{Index: x.names.id(column.Index), T: column.T}
	}
	if value := at.hoisted[column.Index]; value != nil {
		return value
	}
	value := x.hoist(subquery, at, reached)
	if reached == nil {
		if at.hoisted == nil {
			at.hoisted = map[ID]expr.Expr{}
		}
		at.hoisted[column.Index] = value
	}
	return value
}

func (x *expander) hoist(s *logical.Subquery, at *site, reached guard) expr.Expr {
	if s.Kind == logical.Scalar {
		inner := &site{node: x.node(s.Input)}
		value := x.scalar(s.Value, inner, nil)
		rows, columns := x.computed(inner.node, value)
		kind := logical.Single
		if x.isUnique(rows, nil) {
			kind = logical.Left
		}
		x.attach(at, join(kind, nil, rows), reached)
		return x.read(columns[0])
	}
	rows, test := x.tested(s, at, reached)
	if x.isNeverNull(test, at.node, rows) {
		return x.exists(at, rows, test, reached)
	}
	rows, unknown := x.unknowns(at, rows, test, reached)
	holds := x.exists(at, rows, test, reached)
	return expr.Or([]expr.Expr{holds, expr.And([]expr.Expr{unknown, expr.Null(boolean)})})
}

// tested returns the rows of an EXISTS or an ANY, and the test that one of them is to pass.
func (x *expander) tested(s *logical.Subquery, at *site, reached guard) (rows logical.Node, test expr.Expr) {
	inner := &site{node: x.node(s.Input), fallback: at}
	if s.Kind == logical.Exists {
		return anyRowOf(inner.node), expr.Bool(true)
	}
	test = x.scalar(s.Value, inner, reached)
	return inner.node, test
}

// anyRowOf takes off the nodes that cannot change whether there is a row.
func anyRowOf(node logical.Node) logical.Node {
	switch n := node.(type) {
	case *logical.Compute, *logical.Sort, *logical.Window:
		return anyRowOf(inputs(n)[0])
	case *logical.Limit:
		if offset, most := limitOf(n); offset == 0 && most != 0 {
			return anyRowOf(n.Input)
		}
	}
	return node
}

func (x *expander) isNeverNull(e expr.Expr, left, right logical.Node) bool {
	return expr.NeverNull(e, func(column ID) bool { return x.neverNull(left, column) || x.neverNull(right, column) })
}

// exists returns whether one of the rows passes a test.
func (x *expander) exists(at *site, rows logical.Node, test expr.Expr, reached guard) expr.Expr {
	marking := join(logical.Mark, nil, rows, test)
	marking.Marker = x.columns.New(boolean)
	x.attach(at, marking, reached)
	return x.read(marking.Marker)
}

// unknowns returns whether a test is NULL for one of the rows, and those rows for another use.
// No hash finds such a row, so it is sought only where an operand is NULL.
func (x *expander) unknowns(at *site, rows logical.Node, test expr.Expr, reached guard) (logical.Node, expr.Expr) {
	innerNulls, outerNulls, ok := x.nullOperands(test, at.node, rows)
	rows, again := x.fork(rows)
	undecided := expr.Is(test, expr.IsNull)
	if !ok || len(x.free(rows)) > 0 {
		copied, names := again()
		return rows, x.exists(at, copied, names.expr(undecided), reached)
	}
	if len(expr.Conjuncts(test)) == 1 {
		undecided = expr.Bool(true)
	}
	var cases []expr.Expr
	if len(innerNulls) > 0 {
		copied, names := again()
		cases = append(cases, x.exists(at, filtered(copied, names.expr(expr.Or(innerNulls))), names.expr(undecided), reached))
	}
	if len(outerNulls) > 0 {
		copied, names := again()
		if isNull := expr.Or(outerNulls); expr.IsTrueConst(undecided) {
			cases = append(cases, expr.And([]expr.Expr{isNull, x.exists(at, copied, undecided, reached)}))
		} else {
			cases = append(cases, x.exists(at, copied, expr.And([]expr.Expr{isNull, names.expr(undecided)}), reached))
		}
	}
	return rows, expr.Or(cases)
}

// nullOperands returns an IS NULL for each operand that may be, if a test is comparisons of inner with outer values.
func (x *expander) nullOperands(test expr.Expr, left, rows logical.Node) (inner, outer []expr.Expr, ok bool) {
	for _, e := range expr.Conjuncts(test) {
		pair, ok := expr.AsComparison(e)
		if !ok || pair.NullsEqual || expr.IsVolatile(e) {
			return nil, nil, false
		}
		for _, operand := range []expr.Expr{pair.Left, pair.Right} {
			switch read := columnsOf(operand); {
			case x.isNeverNull(operand, left, rows):
			case !read.meets(x.outputs(rows)):
				outer = append(outer, expr.Is(operand, expr.IsNull))
			case read.within(x.outputs(rows)):
				inner = append(inner, expr.Is(operand, expr.IsNull))
			default:
				return nil, nil, false
			}
		}
	}
	return inner, outer, true
}

// attach completes a join with the site's node as its left side. It must raise no error for a row that does not reach it.
func (x *expander) attach(at *site, n *logical.Join, reached guard) {
	if reached != nil && (canFail(n) || x.facts(n.Right).canFail) {
		condition := expr.And(reached())
		x.spend(expr.Size(condition))
		switch {
		case expr.IsVolatile(condition):
		case expr.CanFail(n.Condition) || x.facts(n.Right).canFail:
			n.Guard, n.Right, n.Condition = condition, filtered(n.Right, n.Condition), expr.Bool(true)
		default:
			n.Condition = expr.And([]expr.Expr{condition, n.Condition})
		}
	}
	for read := reads(n).union(x.free(n.Right)); at.fallback != nil && !read.meets(x.outputs(at.node)); {
		at = at.fallback
	}
	n.Left, at.node = at.node, n
	x.facts(n)
}

// filter tests the conjuncts that have no subquery first. One that is only a subquery needs no column for its value.
func (x *expander) filter(input logical.Node, condition expr.Expr) logical.Node {
	later, plain := divide(conjunctsOf(condition), x.hasSubquery)
	at := &site{node: filtered(input, x.tiedToOuter(input, expr.MapAll(plain, x.names.expr))...)}
	for _, e := range later {
		kind, subject := logical.Semi, e
		if negated := expr.Negated(e); negated != nil {
			kind, subject = logical.Anti, negated
		}
		var s *logical.Subquery
		if column, ok := subject.(*expr.Column); ok {
			s = x.columns.Subquery(column.Index)
		}
		if s == nil || s.Kind == logical.Scalar {
			e = x.scalar(e, at, nil)
			at.node = filtered(at.node, e)
			continue
		}
		rows, test := x.tested(s, at, nil)
		if kind == logical.Anti && !x.isNeverNull(test, at.node, rows) {
			var unknown expr.Expr
			rows, unknown = x.unknowns(at, rows, test, nil)
			at.node = filtered(at.node, expr.Not(unknown))
		}
		x.attach(at, join(kind, nil, rows, test), nil)
	}
	return at.node
}

// tiedToOuter makes a conjunct that can fail depend on the correlated ones before it. Those are to
// become a join's, and it would otherwise be tested first, on rows that no outer row selects.
func (x *expander) tiedToOuter(input logical.Node, conjuncts []expr.Expr) []expr.Expr {
	if _, isScan := input.(*logical.Scan); !isScan {
		return conjuncts
	}
	var correlated []expr.Expr
	for i, e := range conjuncts {
		switch {
		case !columnsOf(e).within(x.outputs(input)):
			if !expr.IsVolatile(e) {
				correlated = append(correlated, e)
			}
		case len(correlated) > 0 && expr.CanFail(e):
			conjuncts[i] = expr.Case([]expr.Expr{expr.And(correlated)}, []expr.Expr{e}, expr.Null(boolean))
			x.spend(expr.Size(conjuncts[i]))
		}
	}
	return conjuncts
}
