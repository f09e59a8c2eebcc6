package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// conjunctWork is what it costs to take a conjunct past a node.
const conjunctWork = 16

func (o *optimizer) pushFilters(node logical.Node) logical.Node { return o.push(node, nil, nil) }

// push returns a node under a filter of the conjuncts, each as far down as it may go. They keep their
// order where they end up together. Something above drops every row that is NULL in a column of required.
func (o *optimizer) push(node logical.Node, conjuncts []expr.Expr, required set) logical.Node {
	o.spend(conjunctWork * len(conjuncts))
	switch n := node.(type) {
	case *logical.Filter:
		// One that reads outer columns stays where decorrelate can lift it.
		own, staying := o.movable(factored(conjunctsOf(n.Condition)), o.outputs(n))
		if len(staying) > 0 {
			later, sooner := divide(conjuncts, expr.CanFail)
			return o.restricted(o.push(n.Input, append(own, sooner...), required), append(staying, later...))
		}
		return o.push(n.Input, append(own, conjuncts...), required)
	case *logical.Join:
		return o.pushIntoJoin(n, conjuncts, required)
	case *logical.Sort:
		return over(n, o.push(n.Input, conjuncts, required))
	case *logical.Compute:
		return o.pushThrough(n, conjuncts, required, func(e expr.Expr) (expr.Expr, bool) { return inlined(e, n) })
	case *logical.Expand:
		return o.pushThrough(n, conjuncts, required, func(e expr.Expr) (expr.Expr, bool) { return e, columnsOf(e).within(o.outputs(n.Input)) })
	case *logical.Window:
		return o.pushThrough(n, conjuncts, nil, o.testingOnly(n.Partition))
	case *logical.Aggregate:
		return o.pushThrough(n, conjuncts, nil, o.testingOnly(n.Keys))
	case *logical.SetOp:
		n = copyOf(n)
		n.Inputs = slices.Clone(n.Inputs)
		for i, input := range n.Inputs {
			n.Inputs[i].Node = o.push(input.Node, expr.MapAll(conjuncts, pairing(n.Columns, input.Columns).expr), nil)
		}
		return n
	case *logical.VirtualScan:
		return o.restricted(narrowed(*n, conjuncts), conjuncts)
	default:
		return o.restricted(mapInputs(node, o.pushFilters), conjuncts)
	}
}

// narrowed tells a virtual table of the constants that its columns must equal.
func narrowed(scan logical.VirtualScan, conjuncts []expr.Expr) *logical.VirtualScan {
	for _, e := range conjuncts {
		condition, isCondition := expr.AsCondition(e)
		switch at := slices.Index(scan.Columns, condition.Column); {
		case !isCondition || at < 0:
		case condition.Test == filter.In:
			scan.Table = scan.Table.Narrowed(scan.Positions[at], condition.Values)
		case condition.Test == filter.Between && condition.Low.Set && condition.Low == condition.High:
			scan.Table = scan.Table.Narrowed(scan.Positions[at], []types.Value{condition.Low.Value})
		}
	}
	return &scan
}

// movable parts the conjuncts that read only some columns, and the same each time, from the others.
func (o *optimizer) movable(conjuncts []expr.Expr, columns set) (moving, staying []expr.Expr) {
	return divide(conjuncts, func(e expr.Expr) bool { return !expr.IsVolatile(e) && readsOnly(e, columns) })
}

// pushThrough moves the conjuncts that restate can put in terms of a node's input.
// One that can fail overtakes no other, which may be its guard.
func (o *optimizer) pushThrough(node logical.Node, conjuncts []expr.Expr, required set, restate func(expr.Expr) (expr.Expr, bool)) logical.Node {
	input := inputs(node)[0]
	var moving, staying []expr.Expr
	for _, e := range conjuncts {
		restated, ok := restate(e)
		if ok && readsOnly(restated, o.outputs(input)) && (len(staying) == 0 || !expr.CanFail(restated)) {
			moving = append(moving, conjunctsOf(restated)...)
		} else {
			staying = append(staying, e)
		}
	}
	node = over(node, o.push(input, moving, required))
	if _, expands := node.(*logical.Expand); expands {
		if joined, ok := o.sunk(node, staying); ok {
			return o.push(joined, staying, required)
		}
	}
	return o.restricted(node, staying)
}

// testingOnly accepts the tests that keep or drop each group of some keys whole, and cannot fail.
func (o *optimizer) testingOnly(keys []ID) func(expr.Expr) (expr.Expr, bool) {
	return func(e expr.Expr) (expr.Expr, bool) {
		_, compares := expr.AsCondition(e)
		// With no keys there is a group even if no row passes.
		return e, len(keys) > 0 && !expr.CanFail(e) && !slices.ContainsFunc(columnsOf(e), func(column ID) bool {
			return !slices.Contains(keys, column) || !compares && !equalMeansIdentical(o.columns.Type(column))
		})
	}
}

// restricted is filtered, but it tests no conjunct twice, and runs nothing if no row can pass.
func (o *optimizer) restricted(node logical.Node, conjuncts []expr.Expr) logical.Node {
	if slices.ContainsFunc(conjuncts, isNeverTrue) {
		return o.nothing(node)
	}
	return filtered(node, withoutRepeats(conjuncts)...)
}

// nothing has a node's columns and no rows.
func (o *optimizer) nothing(like logical.Node) logical.Node {
	columns := o.outputs(like)
	return &logical.Values{Rows: vector.NewBatch(o.typesOf(columns)), Columns: columns}
}

func isNeverTrue(e expr.Expr) bool {
	_, constant := e.(*expr.Const)
	return constant && !expr.IsTrueConst(e)
}

// requiredBy returns columns in which a NULL keeps a row from passing the conjuncts.
func requiredBy(conjuncts []expr.Expr) set {
	var columns []ID
	for _, e := range studied(conjuncts) {
		if expr.Size(e) <= maxStudied {
			columns = append(columns, expr.NullRejecting(e)...)
		}
	}
	return setOf(columns...)
}

func (o *optimizer) pushIntoJoin(n *logical.Join, conjuncts []expr.Expr, required set) logical.Node {
	required = required.intersection(o.outputs(n)).union(requiredBy(conjuncts))
	n = o.simplified(n, required)
	own := factored(conjunctsOf(n.Condition))
	if n.Kind == logical.Inner {
		own, conjuncts = append(own, conjuncts...), nil
	}
	if slices.ContainsFunc(conjuncts, isNeverTrue) || (n.Kind == logical.Inner || n.Kind == logical.Semi) && slices.ContainsFunc(own, isNeverTrue) {
		return o.nothing(n)
	}
	var left, right demand
	if n.Kind != logical.Full {
		left.required = required
		left.conjuncts, conjuncts = o.movable(conjuncts, o.outputs(n.Left))
		left.conjuncts = append(left.conjuncts, implied(conjuncts, o.outputs(n.Left))...)
		left, right, own = o.shareOut(n, own, left)
	}
	n.Left, n.Right = o.push(n.Left, left.conjuncts, left.required), o.push(n.Right, right.conjuncts, right.required)
	n.Condition = expr.And(withoutRepeats(own))
	if joined, above, ok := o.sunkJoin(n, conjuncts); ok {
		return o.push(joined, above, required)
	}
	return o.restricted(n, conjuncts)
}

// demand is what push takes down into one side of a join.
type demand struct {
	conjuncts []expr.Expr
	required  set
}

// shareOut gives each side of a join that is not Full what it may test of the join's own conjuncts, and returns those that stay.
func (o *optimizer) shareOut(n *logical.Join, own []expr.Expr, fromAbove demand) (left, right demand, staying []expr.Expr) {
	left, right.required = fromAbove, requiredBy(own)
	if n.Kind == logical.Inner || n.Kind == logical.Semi {
		var moving []expr.Expr
		moving, own = o.movable(own, o.outputs(n.Left))
		left = demand{slices.Concat(moving, left.conjuncts, implied(own, o.outputs(n.Left))), left.required.union(right.required)}
	}
	if n.Kind == logical.Inner {
		right.required = left.required
	}
	right.conjuncts, staying = o.movable(own, o.outputs(n.Right))
	right.conjuncts = append(right.conjuncts, implied(staying, o.outputs(n.Right))...)
	return left, right, staying
}

// simplified returns a copy of a join that adds no row which would be dropped for its NULLs.
func (o *optimizer) simplified(n *logical.Join, required set) *logical.Join {
	n = copyOf(n)
	if n.Kind == logical.Single && o.matchesOnce(n) {
		n.Kind = logical.Left
	}
	if n.Kind == logical.Full && required.meets(o.outputs(n.Right)) {
		n.Left, n.Right = n.Right, n.Left
	}
	if n.Kind == logical.Full && required.meets(o.outputs(n.Left)) {
		n.Kind = logical.Left
	}
	if n.Kind == logical.Left && n.Guard == nil && required.meets(o.outputs(n.Right)) {
		n.Kind = logical.Inner
	}
	return n
}
