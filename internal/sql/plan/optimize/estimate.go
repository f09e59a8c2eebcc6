package optimize

import (
	"cmp"
	"math"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/stats"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// Guesses for what statistics do not tell.
const (
	unknownTableRows = 1000
	unknownDistinct  = 200
	rowsPerSetCall   = 100
	recursionRounds  = 10

	rangeShare = 1.0 / 3
	// narrowShare is that of a pattern, a short list, or a range that is bounded at both ends.
	narrowShare = 0.1
	// leastUnmatchedShare keeps an anti join from being taken to yield nothing.
	leastUnmatchedShare = 0.1
)

// origin describes a column's values where they come from. Filters leave it as it is: they
// are taken to keep rows at random, so that a join still draws its keys from all the values.
type origin struct {
	stats.Column
	// rows is how many have those values.
	rows float64
}

func guessed(rows, distinct float64) origin {
	return origin{stats.Column{Distinct: distinct, Min: types.Null, Max: types.Null}, rows}
}

// originOf describes an expression over nodes whose rows have been estimated.
func (o *optimizer) originOf(e expr.Expr) origin {
	if column, ok := expr.Relabelled(e).(*expr.Column); ok && o.origins[column.Index] != nil {
		known := o.origins[column.Index]()
		o.origins[column.Index] = func() origin { return known }
		return known
	}
	rows, distinct := 1.0, 1.0
	for _, column := range columnsOf(e) {
		from := guessed(unknownTableRows, unknownDistinct)
		if o.origins[column] != nil {
			from = o.originOf(o.read(column))
		}
		rows, distinct = max(rows, from.rows), max(distinct, from.Distinct)
	}
	return guessed(rows, distinct)
}

// rows estimates how many a node yields: at least one.
func (o *optimizer) rows(node logical.Node) float64 {
	rows, ok := o.estimates[node]
	if !ok {
		rows = clamped(o.estimate(node))
		o.estimates[node] = rows
		for _, column := range defines(node) {
			if o.origins[column] == nil {
				o.origins[column] = func() origin { return guessed(rows, rows) }
			}
		}
	}
	return rows
}

// clamped keeps products of many estimates finite.
func clamped(rows float64) float64 { return min(max(rows, 1), 1e100) }

func (o *optimizer) estimate(node logical.Node) float64 {
	switch n := node.(type) {
	case *logical.Scan:
		return o.estimateScan(n)
	case *logical.Values:
		return float64(n.Rows.Len)
	case *logical.Filter:
		return o.rows(n.Input) * o.selectivity(conjunctsOf(n.Condition))
	case *logical.Compute:
		rows := o.rows(n.Input)
		for i, column := range n.Columns {
			o.origins[column] = func() origin { return o.originOf(n.Exprs[i]) }
		}
		return rows
	case *logical.Join:
		left, right := o.rows(n.Left), o.rows(n.Right)
		return o.linkOf(conjunctsOf(n.Condition), o.outputs(n.Right)).rows(n.Kind, left, right)
	case *logical.Aggregate:
		rows, groups := o.rows(n.Input), 1.0
		for _, key := range n.Keys {
			groups *= o.originOf(o.read(key)).Distinct
		}
		return distinctAmong(rows, groups)
	case *logical.Limit:
		offset, most := limitOf(n)
		rows := o.rows(n.Input) - float64(offset)
		if most >= 0 {
			return min(rows, float64(most))
		}
		return rows
	case *logical.Expand:
		return o.rows(n.Input) * setRows(n.Calls[0])
	case *logical.SetOp:
		return o.estimateUnion(n)
	case *logical.CTEScan:
		rows := o.rows(n.CTE.Node)
		for i, column := range n.Columns {
			if source := n.CTE.Columns[i]; source != column {
				o.origins[column] = func() origin { return o.originOf(o.read(source)) }
			}
		}
		return rows
	case *logical.Recursive:
		return o.rows(n.Seed.Node) + recursionRounds*o.rows(n.Step.Node)
	case *logical.SystemScan, *logical.WorkScan:
		return unknownTableRows
	default:
		return o.rows(inputs(node)[0])
	}
}

func (o *optimizer) estimateScan(n *logical.Scan) float64 {
	var table *stats.Table
	if o.Statistics != nil {
		table = o.Statistics(n.Table)
	}
	if table == nil {
		return unknownTableRows
	}
	rows := clamped(table.Rows)
	for i, column := range n.Columns {
		if position := n.Positions[i]; position < len(n.Table.Columns) {
			o.origins[column] = func() origin {
				known := origin{table.Column(position), rows}
				known.Distinct = max(min(cmp.Or(known.Distinct, unknownDistinct), rows), 1)
				return known
			}
		}
	}
	return rows
}

func (o *optimizer) estimateUnion(n *logical.SetOp) (rows float64) {
	for _, input := range n.Inputs {
		rows += o.rows(input.Node)
	}
	for i, column := range n.Columns {
		o.origins[column] = func() origin {
			distinct := 1.0
			for _, input := range n.Inputs {
				distinct = max(distinct, o.originOf(o.read(input.Columns[i])).Distinct)
			}
			return guessed(rows, distinct)
		}
	}
	return rows
}

// distinctAmong returns how many of some values are expected among so many random draws.
func distinctAmong(draws, values float64) float64 {
	values = clamped(values)
	return -values * math.Expm1(-draws/values)
}

// setRows knows the length of a series of constant integers.
func setRows(call expr.SetCall) float64 {
	figures := []float64{0, 0, 1}
	for i, arg := range call.Args {
		c, ok := arg.(*expr.Const)
		if !ok || call.Name != "generate_series" || !c.T.IsInteger() {
			return rowsPerSetCall
		}
		figures[i] = c.Value.Int.Float64()
	}
	return (figures[1]-figures[0])/cmp.Or(figures[2], 1) + 1
}

// selectivity estimates the share of rows that pass all the conjuncts.
func (o *optimizer) selectivity(conjuncts []expr.Expr) float64 {
	share := 1.0
	conditions, rest := asConditions(conjuncts, o.columns.Type)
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
		for _, branch := range branches {
			failing *= 1 - o.selectivity(expr.Conjuncts(branch))
		}
		return 1 - failing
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

// link is what a join's condition does to the count of rows.
type link struct {
	// keys counts its equalities, and domain the different values that they draw from.
	keys   int
	domain float64
	// rightValues counts those that the right side could have.
	rightValues float64
	// share is that of the pairs with equal keys which pass the rest.
	share float64
}

// keyPair is the origins of the operands of an equality.
type keyPair struct{ left, right origin }

func (o *optimizer) linkOf(conjuncts []expr.Expr, right set) link {
	var pairs []keyPair
	var rest []expr.Expr
	for _, e := range conjuncts {
		if pair, ok := equating(e, right); ok {
			pairs = append(pairs, keyPair{o.originOf(pair.Left), o.originOf(pair.Right)})
		} else {
			rest = append(rest, e)
		}
	}
	return newLink(pairs, o.selectivity(rest))
}

// newLink takes keys that come from one table on each side for one composite key, which has no more values than the smaller has rows.
func newLink(pairs []keyPair, share float64) link {
	l, widest, composite := link{keys: len(pairs), domain: 1, rightValues: 1, share: share}, 1.0, len(pairs) > 1
	for _, pair := range pairs {
		values := max(pair.left.Distinct, pair.right.Distinct)
		l.domain, l.rightValues, widest = clamped(l.domain*values), clamped(l.rightValues*pair.right.Distinct), max(widest, values)
		composite = composite && pair.left.rows == pairs[0].left.rows && pair.right.rows == pairs[0].right.rows
	}
	if composite {
		l.domain = max(min(l.domain, pairs[0].left.rows, pairs[0].right.rows), widest)
	}
	return l
}

func (l link) rows(kind logical.JoinKind, left, right float64) float64 {
	pairs := left * right * l.share / l.domain
	matched := min(right*l.share, l.rightValues, l.domain) / l.domain
	switch kind {
	case logical.Inner:
		return clamped(pairs)
	case logical.Left:
		return clamped(max(pairs, left))
	case logical.Full:
		return clamped(max(pairs, left, right))
	case logical.Semi:
		return clamped(left * matched)
	case logical.Anti:
		return clamped(left * max(1-matched, leastUnmatchedShare))
	default:
		return left
	}
}
