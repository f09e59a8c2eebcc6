package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// asConditions returns the conjuncts that a scan could test, as one condition a column, and the rest.
func asConditions(conjuncts []expr.Expr, typeOf func(column int) types.Type) (conditions []filter.Condition, rest []expr.Expr) {
	places := map[int]int{}
	for _, e := range conjuncts {
		c, ok := asCondition(e, typeOf)
		if !ok {
			rest = append(rest, e)
		} else if i, repeats := places[c.Column]; repeats {
			conditions[i] = intersection(typeOf(c.Column), conditions[i], c)
		} else {
			places[c.Column], conditions = len(conditions), append(conditions, c)
		}
	}
	return conditions, rest
}

// asCondition is expr.AsCondition, which also makes a list of x = 1 OR x = 2.
func asCondition(e expr.Expr, typeOf func(column int) types.Type) (filter.Condition, bool) {
	branches := expr.Disjuncts(e)
	if c, ok := expr.AsCondition(e); ok || len(branches) == 1 {
		return c, ok
	}
	list := filter.Condition{Test: filter.In}
	for i, branch := range branches {
		c, ok := expr.AsCondition(branch)
		switch {
		case !ok || i > 0 && c.Column != list.Column:
			return c, false
		case c.Test == filter.In:
			list.Values = append(list.Values, c.Values...)
		case c.Test == filter.Between && c.Low.Inclusive && c.Low == c.High:
			list.Values = append(list.Values, c.Low.Value)
		default:
			return c, false
		}
		list.Column = c.Column
	}
	order := func(a, b types.Value) int { return types.Compare(typeOf(list.Column), a, b) }
	slices.SortFunc(list.Values, order)
	list.Values = slices.CompactFunc(list.Values, func(a, b types.Value) bool { return order(a, b) == 0 })
	return list, true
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
