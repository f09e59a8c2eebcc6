package optimize

import (
	"math"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
)

// limitOf returns the figures of an expanded Limit. The count is -1 if it has none.
func limitOf(n *logical.Limit) (offset, most int64) {
	figure := func(e expr.Expr, otherwise int64) int64 {
		if e == nil {
			return otherwise
		}
		return e.(*expr.Const).Value.Int.Int64()
	}
	return figure(n.Offset, 0), figure(n.Count, -1)
}

// limitEach applies a limit, which need not be constant, to each partition of its input.
func (o *optimizer) limitEach(n *logical.Limit, partition []ID) logical.Node {
	order := ordering(n.Input)
	node, number := o.numbered(unsorted(n.Input), partition, order)
	operator := func(name string, a, b expr.Expr) expr.Expr { return must(expr.Builder{}.Operator(name, a, b)) }
	place := o.read(number)
	var conjuncts []expr.Expr
	if n.Offset != nil {
		place = operator("-", place, expr.Coalesce([]expr.Expr{n.Offset, count(0)}))
		conjuncts = append(conjuncts, operator(">", place, count(0)))
	}
	if n.Count != nil {
		conjuncts = append(conjuncts, operator("<=", place, expr.Coalesce([]expr.Expr{n.Count, count(math.MaxInt64)})))
	}
	if node = filtered(node, conjuncts...); len(order) > 0 {
		return &logical.Sort{Input: node, Keys: order}
	}
	return node
}

func unsorted(node logical.Node) logical.Node {
	if sort, ok := node.(*logical.Sort); ok {
		return sort.Input
	}
	return node
}

// pushLimits moves each Limit, with its Sort, beneath the nodes that only add columns which that does not read.
func (o *optimizer) pushLimits(node logical.Node) logical.Node {
	node = mapInputs(node, o.pushLimits)
	limit, ok := node.(*logical.Limit)
	if !ok {
		return node
	}
	var keys []logical.SortKey
	if sort, ok := limit.Input.(*logical.Sort); ok {
		keys = sort.Keys
	}
	sorted := func(node logical.Node) logical.Node {
		if len(keys) == 0 {
			return node
		}
		return &logical.Sort{Input: node, Keys: keys}
	}
	input, sortedBy, joins := unsorted(limit.Input), setOf(sortColumns(keys)...), false
	var postponed []logical.Node
	for o.onlyAddsColumns(input) && sortedBy.within(o.outputs(inputs(input)[0])) {
		_, isJoin := input.(*logical.Join)
		postponed, joins, input = append(postponed, input), joins || isJoin, inputs(input)[0]
	}
	if len(postponed) == 0 {
		return node
	}
	node = over(limit, sorted(input))
	for _, above := range slices.Backward(postponed) {
		node = over(above, node)
	}
	// A join that spills loses the order.
	if joins {
		return sorted(node)
	}
	return node
}

// onlyAddsColumns reports whether a node yields just one row for each of its first input's.
func (o *optimizer) onlyAddsColumns(node logical.Node) bool {
	switch n := node.(type) {
	case *logical.Compute:
		return true
	case *logical.Join:
		return n.Kind == logical.Single || n.Kind == logical.Mark || n.Kind == logical.Left && o.matchesOnce(n)
	default:
		return false
	}
}
