package optimize

import (
	"cmp"
	"math"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/stats"
	"github.com/troupe-db/troupe/internal/types"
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
	case *logical.VirtualScan:
		return float64(n.Table.Rows())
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
		table = o.Statistics(n.Table.WithoutPaths())
	}
	if table == nil {
		return unknownTableRows
	}
	rows := clamped(table.Rows)
	for i, column := range n.Columns {
		if position := n.Positions[i]; position < len(n.Table.WithoutPaths().Columns) {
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
