package optimize

import (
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
	return expr.ReadsAny(e, func(column ID) bool { return x.columns.Subquery(column) != nil })
}

// scalar returns e under the new names, with a column of a join in place of each subquery.
func (x *expander) scalar(e expr.Expr, at *site, reached guard) expr.Expr {
	if !x.hasSubquery(e) {
		return x.names.expr(e)
	}
	column, ok := e.(*expr.Column)
	if !ok {
		return expr.MapBranches(e, func(arg expr.Expr, inner func() []expr.Expr) expr.Expr {
			if arg = x.scalar(arg, at, reached.and(inner)); expr.IsVolatile(arg) {
				return x.read(x.settled(arg, at, reached.and(inner)))
			}
			return arg
		})
	}
	if value := at.hoisted[column.Index]; value != nil {
		return value
	}
	value := x.hoist(x.columns.Subquery(column.Index), at, reached)
	if reached == nil {
		if at.hoisted == nil {
			at.hoisted = map[ID]expr.Expr{}
		}
		at.hoisted[column.Index] = value
	}
	return value
}

// settled makes a column of a volatile expression, so that a guard sees the value that decides the branch.
func (x *expander) settled(e expr.Expr, at *site, reached guard) ID {
	if reached != nil {
		e = expr.Case([]expr.Expr{expr.And(reached())}, []expr.Expr{e}, expr.Null(e.Type()))
	}
	var columns []ID
	at = x.siteFor(columnsOf(e), at)
	at.node, columns = x.computed(at.node, e)
	return columns[0]
}

func (x *expander) settleOperands(s *logical.Subquery, at *site, reached guard) {
	for i, operand := range s.Operands {
		x.names[s.Columns[i]] = x.settled(x.scalar(operand, at, reached), at, reached)
	}
}

// siteFor returns the site that is to take what reads some columns.
func (x *expander) siteFor(read set, at *site) *site {
	for at.fallback != nil && !read.meets(x.outputs(at.node)) {
		at = at.fallback
	}
	return at
}

func (x *expander) hoist(s *logical.Subquery, at *site, reached guard) expr.Expr {
	if s.Kind == logical.Scalar {
		x.settleOperands(s, at, reached)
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

// attach completes a join with the site's node as its left side. It must raise no error for a row that does not reach it.
func (x *expander) attach(at *site, n *logical.Join, reached guard) {
	if reached != nil && (canFail(n) || x.facts(n.Right).canFail) {
		condition := expr.And(reached())
		x.spend(guardWork * expr.Size(condition))
		if expr.CanFail(n.Condition) || x.facts(n.Right).canFail {
			n.Guard, n.Right, n.Condition = condition, filtered(n.Right, n.Condition), expr.Bool(true)
		} else {
			n.Condition = expr.And([]expr.Expr{condition, n.Condition})
		}
	}
	at = x.siteFor(reads(n).union(x.free(n.Right)), at)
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

// tiedToOuter makes a conjunct that can fail depend on the correlated ones before it. Those are to become a
// join's, and it would otherwise be tested first, on rows that no outer row selects. A join within needs its keys, though.
func (x *expander) tiedToOuter(input logical.Node, conjuncts []expr.Expr) []expr.Expr {
	var correlated []expr.Expr
	inner := x.outputs(input)
	for i, e := range conjuncts {
		pair, compares := expr.AsComparison(e)
		joins := compares && pair.Operator == "=" && x.hasJoins(input) && expr.ReadsAny(pair.Left, inner.has) && expr.ReadsAny(pair.Right, inner.has)
		if !joins {
			conjuncts[i] = x.tied(e, correlated, inner)
		}
		if conjuncts[i] == e && !readsOnly(e, inner) && !expr.IsVolatile(e) {
			correlated = append(correlated, e)
		}
	}
	return conjuncts
}

// tied returns a conjunct that is evaluated only where others hold, if it could fail on some inner columns.
func (o *optimizer) tied(e expr.Expr, others []expr.Expr, inner set) expr.Expr {
	fails := func(e expr.Expr) bool { return expr.CanFail(e) && columnsOf(e).meets(inner) }
	if pair, ok := expr.AsComparison(e); len(others) == 0 || !fails(e) || ok && !fails(pair.Left) && !fails(pair.Right) {
		return e
	}
	e = expr.Case([]expr.Expr{expr.And(others)}, []expr.Expr{e}, expr.Null(boolean))
	o.spend(expr.Size(e))
	return e
}
