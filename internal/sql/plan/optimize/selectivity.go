package optimize

import (
	"math"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/stats"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// selectivity estimates the share of rows that pass all the conjuncts.
func (o *optimizer) selectivity(conjuncts []expr.Expr) float64 {
	share := 1.0
	conditions, rest := asConditions(studied(conjuncts), o.columns.Type)
	for _, c := range conditions {
		share *= conditionShare(c, o.columns.Type(c.Column), o.originOf(o.read(c.Column)).Column)
	}
	for _, e := range rest {
		share *= o.testShare(e)
	}
	return share
}

func (o *optimizer) testShare(e expr.Expr) float64 {
	if negated := expr.Negated(e); negated != nil {
		return max(1-o.selectivity(expr.Conjuncts(negated)), narrowShare)
	}
	if branches := expr.Disjuncts(e); len(branches) > 1 {
		failing := 1.0
		for _, branch := range studied(branches) {
			failing *= 1 - o.selectivity(expr.Conjuncts(branch))
		}
		return 1 - failing
	}
	if _, query := expr.AsMatch(e); query != nil {
		return matchShare(query)
	}
	pair, ok := expr.AsComparison(e)
	switch {
	case !ok:
		return narrowShare
	case pair.Operator != "=" && pair.Operator != "<>":
		return rangeShare
	}
	distinct := max(o.originOf(pair.Left).Distinct, o.originOf(pair.Right).Distinct)
	if _, isColumn := expr.Relabelled(pair.Left).(*expr.Column); !isColumn {
		// A function of a column seldom has as many values as the column.
		distinct = min(distinct, unknownDistinct)
	}
	if pair.Operator == "<>" {
		return 1 - 1/max(distinct, 2)
	}
	return 1 / distinct
}

func conditionShare(c filter.Condition, t types.Type, column stats.Column) float64 {
	present := 1 - column.NullShare
	switch {
	case c.Test == filter.IsNull:
		return column.NullShare
	case c.Test == filter.In:
		return present * min(float64(len(c.Values))/column.Distinct, 1)
	case c.Low.Set && c.Low == c.High:
		return present / column.Distinct
	case !c.Low.Set && !c.High.Set:
		return present
	}
	least, most := magnitude(t, column.Min), magnitude(t, column.Max)
	if span := most - least; span > 0 && !math.IsInf(span, 0) {
		low, high := least, most
		if c.Low.Set {
			low = max(low, magnitude(t, c.Low.Value))
		}
		if c.High.Set {
			high = min(high, magnitude(t, c.High.Value))
		}
		if share := max(high-low, 0)/span + 1/column.Distinct; !math.IsNaN(share) {
			return present * min(share, 1)
		}
	}
	if c.Low.Set && c.High.Set {
		return present * narrowShare
	}
	return present * rangeShare
}

// magnitude places a value on a line, or is NaN.
func magnitude(t types.Type, v types.Value) float64 {
	switch {
	case v.Null || t.Class() == types.Textual:
		return math.NaN()
	case t.Class() == types.Floating:
		return v.Float
	default:
		return types.NumericToFloat(v.Int, int(v.Scale))
	}
}
