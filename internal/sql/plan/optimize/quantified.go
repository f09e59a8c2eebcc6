package optimize

import (
	"cmp"
	"strings"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
)

// tested returns the rows of an EXISTS or an ANY, and the test that one of them is to pass.
func (x *expander) tested(s *logical.Subquery, at *site, reached guard) (rows logical.Node, test expr.Expr) {
	x.settleOperands(s, at, reached)
	inner := &site{node: x.node(s.Input), fallback: at}
	if s.Kind == logical.Exists {
		return anyRowOf(inner.node), expr.Bool(true)
	}
	test = x.scalar(s.Value, inner, reached)
	if x.Literal || len(x.free(inner.node)) > 0 {
		return inner.node, test
	}
	return x.extremeOf(inner.node, test)
}

// extremeOf keeps just the rows that decide an inequality, which no hash could look up: the most extreme, and one that is NULL.
func (x *expander) extremeOf(rows logical.Node, test expr.Expr) (logical.Node, expr.Expr) {
	pair, ok := expr.AsComparison(cmp.Or(expr.Negated(test), test))
	inner := x.outputs(rows)
	greatest, operand, other := strings.HasPrefix(pair.Operator, "<") == (expr.Negated(test) == nil), pair.Right, pair.Left
	if !ok || pair.Operator == "=" || pair.Operator == "<>" || expr.IsVolatile(test) || columnsOf(other).meets(inner) ||
		len(columnsOf(operand)) == 0 || !columnsOf(operand).within(inner) {
		return rows, test
	}
	call := expr.Aggregate{Func: expr.Min, Args: []expr.Expr{operand}}
	if greatest {
		call.Func = expr.Max
	}
	call, err := expr.Builder{}.Aggregate(call)
	if err != nil || call.Result != operand.Type() {
		return rows, test
	}
	rows, keys := x.computed(rows, expr.Is(operand, expr.IsNull))
	extreme := x.columns.New(call.Result)
	return &logical.Aggregate{Input: rows, Keys: keys, Calls: []expr.Aggregate{call}, Columns: []ID{extreme}}, replaced(test, operand, x.read(extreme))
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
		pair, ok := expr.AsComparison(cmp.Or(expr.Negated(e), e))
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
