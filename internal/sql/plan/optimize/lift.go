package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
)

// withoutDomain rewrites a correlated join if all that reads the left side can move up into the join or above it.
// The left side then need not be kept, and the join can be ordered among others.
func (o *optimizer) withoutDomain(n *logical.Join) (logical.Node, bool) {
	l := lifter{o, o.outputs(n.Left)}
	if n.Kind == logical.Inner {
		switch n.Right.(type) {
		case *logical.Filter, *logical.Compute, *logical.Expand:
			input, below := inputs(n.Right)[0], n.Left
			if !isOneRow(input) {
				below = join(logical.Inner, n.Left, input)
			}
			return filtered(over(n.Right, below), n.Condition), true
		}
	}
	var computes []*logical.Compute
	base := n.Right
	for top, ok := base.(*logical.Compute); ok; top, ok = base.(*logical.Compute) {
		computes, base = append(computes, top), top.Input
	}
	if total, ok := base.(*logical.Aggregate); ok && len(total.Keys) == 0 && l.isReadBy(total) {
		return l.totalled(n, computes, total)
	}
	rows, conjuncts, ok := l.lift(base)
	if !ok {
		return nil, false
	}
	condition := n.Condition
	for _, compute := range computes {
		if condition, ok = inlined(condition, compute); !ok {
			return nil, false
		}
	}
	condition = o.tied(condition, conjuncts, o.outputs(rows))
	joined := &logical.Join{Kind: n.Kind, Left: n.Left, Right: rows, Condition: expr.And(append(conjuncts, condition)), Marker: n.Marker}
	if len(computes) == 0 || n.Kind != logical.Left && n.Kind != logical.Single {
		return joined, true
	}
	// Rows that have no match must get NULLs, and raise no error.
	var matched []ID
	joined.Right, matched = o.computed(rows, expr.Bool(true))
	var node logical.Node = joined
	for _, compute := range slices.Backward(computes) {
		node = over(mapExprs(compute, func(e expr.Expr) expr.Expr {
			return expr.Case([]expr.Expr{o.read(matched[0])}, []expr.Expr{e}, expr.Null(e.Type()))
		}), node)
	}
	return node, true
}

// lifter takes the conjuncts that read some outer columns out of a tree.
type lifter struct {
	*optimizer
	outer set
}

func (l lifter) isReadBy(node logical.Node) bool { return l.free(node).meets(l.outer) }

func (l lifter) isReadIn(e expr.Expr) bool { return columnsOf(e).meets(l.outer) }

// totalled is withoutDomain for a right side that has just one row: computes over an Aggregate with no keys.
func (l lifter) totalled(n *logical.Join, computes []*logical.Compute, total *logical.Aggregate) (logical.Node, bool) {
	if n.Kind != logical.Inner && (n.Kind != logical.Left || !expr.IsTrueConst(n.Condition)) {
		return nil, false
	}
	input, keys, conjuncts, ok := l.liftAsKeys(total)
	if !ok || len(keys) == 0 {
		return nil, false
	}
	node := l.aggregateEach(n.Left, over(total, input).(*logical.Aggregate), keys, conjuncts)
	for _, compute := range slices.Backward(computes) {
		node = over(compute, node)
	}
	return filtered(node, n.Condition), true
}

// lift returns a node that reads no outer column, and conjuncts that select the given node's rows from it.
// Its operators see more rows than they did, so those that can fail stop it.
func (l lifter) lift(node logical.Node) (logical.Node, []expr.Expr, bool) {
	if !l.isReadBy(node) {
		return node, nil, true
	}
	if l.facts(node).volatile {
		return nil, nil, false
	}
	switch n := node.(type) {
	case *logical.Filter:
		input, conjuncts, ok := l.lift(n.Input)
		if !ok || l.isCrossed(input) {
			return nil, nil, false
		}
		lifted, staying := divide(conjunctsOf(n.Condition), l.isReadIn)
		return filtered(input, staying...), append(conjuncts, lifted...), len(conjuncts) == 0 || !slices.ContainsFunc(staying, expr.CanFail)
	case *logical.Compute, *logical.Sort:
		input, conjuncts, ok := l.lift(inputs(n)[0])
		return over(n, input), conjuncts, ok && l.isIndifferent(n)
	case *logical.Join:
		return l.liftJoin(n)
	case *logical.Aggregate:
		input, keys, conjuncts, ok := l.liftAsKeys(n)
		return &logical.Aggregate{Input: input, Keys: distinct(slices.Concat(n.Keys, keys)), Calls: n.Calls, Columns: n.Columns}, conjuncts, ok && len(n.Keys) > 0
	case *logical.Window:
		input, keys, conjuncts, ok := l.liftAsKeys(n)
		return &logical.Window{Input: input, Partition: distinct(slices.Concat(n.Partition, keys)), Order: n.Order, Calls: n.Calls, Columns: n.Columns}, conjuncts, ok
	case *logical.Limit:
		if input, keys, conjuncts, ok := l.liftAsKeys(n); ok {
			return l.limitEach(over(n, input).(*logical.Limit), keys), conjuncts, true
		}
	}
	return nil, nil, false
}

// isIndifferent reports whether a node itself can be run on rows that no outer row selects.
func (l lifter) isIndifferent(node logical.Node) bool {
	return !reads(node).meets(l.outer) && !canFail(node)
}

func (l lifter) liftJoin(n *logical.Join) (logical.Node, []expr.Expr, bool) {
	left, conjuncts, ok := l.lift(n.Left)
	if !ok || n.Kind == logical.Full {
		return nil, nil, false
	}
	n = copyOf(n)
	n.Left = left
	if lateral := l.isLateral(n); lateral || n.Kind != logical.Inner {
		return n, conjuncts, !l.isReadBy(n.Right) && l.isIndifferent(n) && !(lateral && l.facts(n.Right).canFail)
	}
	right, more, ok := l.lift(n.Right)
	lifted, staying := divide(conjunctsOf(n.Condition), l.isReadIn)
	n = join(logical.Inner, left, right, staying...)
	return n, slices.Concat(conjuncts, more, lifted), ok && !l.isCrossed(n)
}

// isCrossed reports whether some inner joins have one without a condition. The outer row may be all that links its sides.
func (l lifter) isCrossed(node logical.Node) bool {
	n, ok := node.(*logical.Join)
	return ok && n.Kind == logical.Inner && (expr.IsTrueConst(n.Condition) && !l.isLateral(n) || l.isCrossed(n.Left) || l.isCrossed(n.Right))
}

// liftAsKeys lifts from the input of a node that looks at many rows at once. That works if the conjuncts are
// equalities, which select whole groups. It returns the columns to group by, which the conjuncts then read.
func (l lifter) liftAsKeys(node logical.Node) (input logical.Node, keys []ID, conjuncts []expr.Expr, ok bool) {
	input, conjuncts, ok = l.lift(inputs(node)[0])
	if !ok || !l.isIndifferent(node) {
		return nil, nil, nil, false
	}
	for i, e := range conjuncts {
		if !columnsOf(e).meets(l.outputs(input)) {
			continue
		}
		pair, ok := equating(e, l.outputs(input))
		if !ok {
			return nil, nil, nil, false
		}
		var key []ID
		input, key = l.computed(input, pair.Right)
		keys = append(keys, key[0])
		conjuncts[i] = replaced(e, pair.Right, l.read(key[0]))
	}
	return input, distinct(keys), conjuncts, true
}
