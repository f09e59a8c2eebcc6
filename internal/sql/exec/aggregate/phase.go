package aggregate

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// States returns those of an aggregate's plan.Partial, if it can have one: no call may need its rows distinct or in order.
func States(node *plan.Aggregate) (_ []types.Type, canSplit bool) {
	needsAllRows := func(call expr.Aggregate) bool {
		call = simplified(call)
		return call.Distinct || len(call.OrderBy) > 0
	}
	if slices.ContainsFunc(node.Aggregates, needsAllRows) {
		return nil, false
	}
	if len(node.Aggregates) == 0 {
		return nil, true
	}
	return New(node, &operator.Env{Lanes: 1}).main.feeds[0].StateTypes(), true
}

// enter gives a grouping, which has at most one feed, its phase.
func (g *grouping) enter(node *plan.Aggregate) {
	if g.phase = node.Phase; g.phase == plan.Partial {
		g.outputs = nil
		for _, t := range node.States {
			g.outputs = append(g.outputs, output{t: t})
		}
	}
}

// absorb is update for the rows of a plan.Partial.
func (l *lane) absorb(rows []int32, b *vector.Batch) (dense bool, err error) {
	var groups []int32
	if len(l.keys) == 0 {
		groups = make([]int32, len(rows))
	} else if groups, dense, err = l.find(rows); err != nil {
		return false, err
	}
	return dense, l.table.tallies[0].Absorb(groups, rows, b.Columns[len(l.keys):])
}
