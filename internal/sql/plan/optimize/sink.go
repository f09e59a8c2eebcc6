package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
)

// sunk moves a node that works on one row at a time into the side that it reads of the inner join beneath it, if
// a conjunct equates what it adds with the other side. That could otherwise have to be joined by a cross product.
func (o *optimizer) sunk(node logical.Node, conjuncts []expr.Expr) (logical.Node, bool) {
	below, ok := inputs(node)[0].(*logical.Join)
	if !ok || below.Kind != logical.Inner || o.isLateral(below) {
		return nil, false
	}
	read, added := reads(node), o.outputs(node).minus(o.outputs(below))
	if n, ok := node.(*logical.Join); ok {
		read = read.union(o.free(n.Right))
	}
	links := func(side logical.Node) bool {
		return !read.meets(o.outputs(side)) && slices.ContainsFunc(conjuncts, func(e expr.Expr) bool {
			pair, ok := equating(e, o.outputs(side))
			return ok && columnsOf(pair.Left).meets(added)
		})
	}
	switch below = copyOf(below); {
	case !read.meets(o.outputs(below)):
		return nil, false
	case links(below.Right):
		below.Left = over(node, below.Left)
	case links(below.Left):
		below.Right = over(node, below.Right)
	default:
		return nil, false
	}
	return below, true
}

// sunkJoin is sunk for a join that orderJoins cannot move. It returns the conjuncts that are then above it.
func (o *optimizer) sunkJoin(n *logical.Join, above []expr.Expr) (logical.Node, []expr.Expr, bool) {
	switch {
	case n.Kind == logical.Inner && o.isLateral(n):
		moving, staying := o.movable(conjunctsOf(n.Condition), o.outputs(n))
		joined, ok := o.sunk(join(logical.Inner, n.Left, n.Right), moving)
		return joined, moving, ok && len(staying) == 0
	case n.Kind != logical.Inner && n.Kind != logical.Full && (o.isLateral(n) || !isMovable(n)):
		joined, ok := o.sunk(n, above)
		return joined, above, ok
	default:
		return nil, nil, false
	}
}
