package plan

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// maxInlinedSize bounds a conjunct that grows by taking in the expressions of
// its columns. Nested subqueries could otherwise double it at each level.
const maxInlinedSize = 128

// pushFilters returns n under a filter of the conjuncts, each as far down as it
// may go. Their order is kept, since one may guard the next against an error,
// but one that a scan could test raises none and so may overtake the others.
func pushFilters(node Node, conjuncts []expr.Expr) Node {
	switch n := node.(type) {
	case *Filter:
		return pushFilters(n.Input, slices.Concat(expr.Conjuncts(n.Condition), conjuncts))
	case *Project:
		below, above := divide(conjuncts, func(e expr.Expr) (expr.Expr, bool) { return inlined(e, n.Exprs) })
		return filtered(&Project{Input: pushFilters(n.Input, below), Exprs: n.Exprs}, above)
	case *Aggregate:
		below, above := divide(conjuncts, n.onInput)
		return filtered(&Aggregate{Input: pushFilters(n.Input, below), Keys: n.Keys, Aggregates: n.Aggregates}, above)
	case *Sort:
		if n.Top == 0 {
			return &Sort{Input: pushFilters(n.Input, conjuncts), Keys: n.Keys}
		}
	case *Scan:
		return filtered(n.taking(conjuncts))
	}
	return filtered(mapInput(node, func(input Node) Node { return pushFilters(input, nil) }), conjuncts)
}

// divide parts the conjuncts that move, as move restates them, from those that stay.
func divide(conjuncts []expr.Expr, move func(expr.Expr) (expr.Expr, bool)) (moved, staying []expr.Expr) {
	for _, e := range conjuncts {
		if len(staying) == 0 || isCondition(e) {
			if restated, ok := move(e); ok {
				moved = append(moved, expr.Conjuncts(restated)...)
				continue
			}
		}
		staying = append(staying, e)
	}
	return moved, staying
}

func isCondition(e expr.Expr) bool {
	_, ok := expr.AsCondition(e)
	return ok
}

// inlined returns e with each column replaced by its expression, unless that makes it large.
func inlined(e expr.Expr, columns []expr.Expr) (expr.Expr, bool) {
	size := expr.Size(e)
	eachColumn(e, func(column int) { size += expr.Size(columns[column]) - 1 })
	if size > max(expr.Size(e), maxInlinedSize) {
		return nil, false
	}
	return expr.Rewrite(e, func(e expr.Expr) expr.Expr {
		if column, ok := e.(*expr.Column); ok {
			return columns[column.Index]
		}
		return e
	}), true
}

// onInput restates a test of groups as one of rows, if it keeps or drops each group whole.
func (n *Aggregate) onInput(e expr.Expr) (expr.Expr, bool) {
	// With no keys there is a group even if no row passes.
	whole, compares := len(n.Keys) > 0, isCondition(e)
	eachColumn(e, func(column int) {
		whole = whole && column < len(n.Keys) && (compares || equalMeansIdentical(n.Keys[column].Type()))
	})
	if !whole {
		return nil, false
	}
	return inlined(e, n.Keys)
}

// equalMeansIdentical is false where a cast to text tells equal values apart: 0 and -0, or 1.0 and 1.00.
func equalMeansIdentical(t types.Type) bool {
	return t.Class() != types.Floating && t.Kind != types.Numeric
}

// filtered puts a Filter of the conjuncts over n, unless their outcome is known.
func filtered(n Node, conjuncts []expr.Expr) Node {
	var open []expr.Expr
	for _, e := range conjuncts {
		if constant, ok := e.(*expr.Const); !ok {
			open = append(open, e)
		} else if constant.Value.Null || constant.Value.Int.Sign() == 0 {
			return &Values{Rows: vector.NewBatch(n.Types())}
		}
	}
	if len(open) == 0 {
		return n
	}
	return &Filter{Input: n, Condition: expr.And(open)}
}

func eachColumn(e expr.Expr, visit func(column int)) {
	expr.Walk(e, func(e expr.Expr) {
		if column, ok := e.(*expr.Column); ok {
			visit(column.Index)
		}
	})
}
