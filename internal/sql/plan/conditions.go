package plan

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// taking returns the scan with the conjuncts that it can test, as one condition a column, and the rest.
func (n *Scan) taking(conjuncts []expr.Expr) (scan *Scan, rest []expr.Expr) {
	conditions := slices.Clone(n.Conditions)
	for _, e := range conjuncts {
		c, ok := expr.AsCondition(e)
		if !ok {
			rest = append(rest, e)
			continue
		}
		c.Column = n.Columns[c.Column]
		if i := slices.IndexFunc(conditions, func(other filter.Condition) bool { return other.Column == c.Column }); i >= 0 {
			conditions[i] = intersection(n.Table.Column(c.Column).Type, conditions[i], c)
		} else {
			conditions = append(conditions, c)
		}
	}
	return &Scan{Table: n.Table, Columns: n.Columns, Conditions: conditions, ShowDeleted: n.ShowDeleted}, rest
}

// intersection returns the condition that holds where both of two on one column do.
func intersection(t types.Type, a, b filter.Condition) filter.Condition {
	both := filter.Condition{Column: a.Column, Test: filter.In}
	switch {
	case a.Test == filter.IsNull && b.Test == filter.IsNull:
		return a
	case a.Test == filter.IsNull || b.Test == filter.IsNull:
	case a.Test == filter.Between && b.Test == filter.Between:
		both.Test, both.Low, both.High = filter.Between, tighter(t, a.Low, b.Low, 1), tighter(t, a.High, b.High, -1)
	default:
		if a.Test != filter.In {
			a, b = b, a
		}
		both.Values = slices.DeleteFunc(slices.Clone(a.Values), func(v types.Value) bool { return !admits(t, b, v) })
	}
	return both
}

// tighter returns the bound that admits less. Inward is 1 for low bounds and -1 for high ones.
func tighter(t types.Type, a, b filter.Bound, inward int) filter.Bound {
	if !a.Set || b.Set && !within(t, a.Value, b, inward) {
		return b
	}
	return a
}

// within reports whether v is on the inner side of a bound.
func within(t types.Type, v types.Value, bound filter.Bound, inward int) bool {
	if !bound.Set {
		return true
	}
	order := types.Compare(t, v, bound.Value) * inward
	return order > 0 || order == 0 && bound.Inclusive
}

// admits reports whether a range or a list holds for v.
func admits(t types.Type, c filter.Condition, v types.Value) bool {
	if c.Test == filter.Between {
		return within(t, v, c.Low, 1) && within(t, v, c.High, -1)
	}
	_, found := slices.BinarySearchFunc(c.Values, v, func(a, b types.Value) int { return types.Compare(t, a, b) })
	return found
}
