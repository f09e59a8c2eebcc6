package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
)

// ordering returns the keys by which a node's rows are sorted, or nil.
func ordering(node logical.Node) []logical.SortKey {
	switch n := node.(type) {
	case *logical.Sort:
		return n.Keys
	case *logical.Filter, *logical.Compute, *logical.Limit, *logical.Expand:
		return ordering(inputs(n)[0])
	case *logical.Join:
		if n.Kind != logical.Inner && n.Kind != logical.Full {
			return ordering(n.Left)
		}
	case *logical.CTEScan:
		keys := ordering(n.CTE.Node)
		if setOf(sortColumns(keys)...).within(setOf(n.CTE.Columns...)) {
			return pairing(n.CTE.Columns, n.Columns).sortKeys(keys)
		}
	}
	return nil
}

// hasOrder reports whether a node's rows come in an order that a user can foresee. SQL promises none, but
// people count on that of a sorted subquery, a list or a series, as long as they only look values up for each row.
func hasOrder(node logical.Node) bool {
	switch n := node.(type) {
	case *logical.Sort, *logical.Values, *logical.Expand, *logical.Recursive:
		return true
	case *logical.Filter, *logical.Compute, *logical.Limit, *logical.Join:
		return hasOrder(inputs(n)[0])
	case *logical.Window:
		return len(n.Order) > 0 || hasOrder(n.Input)
	case *logical.CTEScan:
		return hasOrder(n.CTE.Node)
	default:
		return false
	}
}

// noteSeenOrder finds the joins, windows and scans of files whose order shows, in the result or to an aggregate, a limit or a window.
func (l *lowering) noteSeenOrder(node logical.Node, seen bool) {
	switch n := node.(type) {
	case *logical.Join:
		l.orderSeen[n] = seen
		l.noteSeenOrder(n.Left, seen)
		l.noteSeenOrder(n.Right, false)
		return
	case *logical.VirtualScan:
		l.orderSeen[n] = seen
	case *logical.Sort:
		seen = false
	case *logical.Limit:
		seen = true
	case *logical.Window:
		l.orderSeen[n] = seen
		seen = len(n.Order) == 0
	case *logical.Aggregate:
		seen = slices.ContainsFunc(n.Calls, func(call expr.Aggregate) bool { return call.DependsOnOrder() && len(call.OrderBy) == 0 })
	}
	for _, input := range inputs(node) {
		l.noteSeenOrder(input, seen)
	}
}

// resorted returns a join that is to build its left side under a Sort that restores that side's order, if anyone would miss it.
func (l *lowering) resorted(n *logical.Join) (*logical.Sort, bool) {
	if !l.orderSeen[n] || !hasOrder(n.Left) || !l.keepsRowsSingle(n) {
		return nil, false
	}
	numbered, number := l.numbered(n.Left, nil, nil)
	return &logical.Sort{Input: over(n, numbered), Keys: []logical.SortKey{{Column: number}}}, true
}
