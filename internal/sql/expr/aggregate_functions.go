package expr

import (
	"maps"
	"slices"

	"github.com/troupe-db/troupe/internal/types"
)

// AggregateFunc names an aggregate function.
type AggregateFunc string

// The aggregate functions.
const (
	Count AggregateFunc = "count"
	Sum   AggregateFunc = "sum"
	Avg   AggregateFunc = "avg"
	Min   AggregateFunc = "min"
	Max   AggregateFunc = "max"
	// AnyValue yields one of the values that are not NULL, of any type.
	AnyValue AggregateFunc = "any_value"
	MinBy    AggregateFunc = "min_by"
	MaxBy    AggregateFunc = "max_by"

	BoolAnd AggregateFunc = "bool_and"
	BoolOr  AggregateFunc = "bool_or"
	BitAnd  AggregateFunc = "bit_and"
	BitOr   AggregateFunc = "bit_or"
	BitXor  AggregateFunc = "bit_xor"

	VarPop     AggregateFunc = "var_pop"
	VarSamp    AggregateFunc = "var_samp"
	StddevPop  AggregateFunc = "stddev_pop"
	StddevSamp AggregateFunc = "stddev_samp"

	Corr          AggregateFunc = "corr"
	CovarPop      AggregateFunc = "covar_pop"
	CovarSamp     AggregateFunc = "covar_samp"
	RegrCount     AggregateFunc = "regr_count"
	RegrAvgX      AggregateFunc = "regr_avgx"
	RegrAvgY      AggregateFunc = "regr_avgy"
	RegrIntercept AggregateFunc = "regr_intercept"
	RegrR2        AggregateFunc = "regr_r2"
	RegrSlope     AggregateFunc = "regr_slope"
	RegrSXX       AggregateFunc = "regr_sxx"
	RegrSXY       AggregateFunc = "regr_sxy"
	RegrSYY       AggregateFunc = "regr_syy"

	StringAgg      AggregateFunc = "string_agg"
	ArrayAgg       AggregateFunc = "array_agg"
	JSONAgg        AggregateFunc = "json_agg"
	JSONBAgg       AggregateFunc = "jsonb_agg"
	JSONObjectAgg  AggregateFunc = "json_object_agg"
	JSONBObjectAgg AggregateFunc = "jsonb_object_agg"

	// Percentile is PercentileCont as Doris writes it: of a value and a fraction.
	Percentile          AggregateFunc = "percentile"
	Median              AggregateFunc = "median"
	PercentileApprox    AggregateFunc = "percentile_approx"
	ApproxCountDistinct AggregateFunc = "approx_count_distinct"

	PercentileCont AggregateFunc = "percentile_cont"
	PercentileDisc AggregateFunc = "percentile_disc"
	Mode           AggregateFunc = "mode"

	HypotheticalRank        AggregateFunc = "rank"
	HypotheticalDenseRank   AggregateFunc = "dense_rank"
	HypotheticalPercentRank AggregateFunc = "percent_rank"
	HypotheticalCumeDist    AggregateFunc = "cume_dist"

	// groupConcat is StringAgg of any type, with a comma by default.
	groupConcat AggregateFunc = "group_concat"
)

// aggregateAliases gives the function that does the work of another name.
var aggregateAliases = map[AggregateFunc]AggregateFunc{
	"every": BoolAnd, "variance": VarSamp, "stddev": StddevSamp, "ndv": ApproxCountDistinct, groupConcat: StringAgg,
	hllRawAgg: HLLUnion,
}

// IsHypothetical reports whether f ranks its direct arguments as if they were one more row.
func (f AggregateFunc) IsHypothetical() bool {
	return f == HypotheticalRank || f == HypotheticalDenseRank || f == HypotheticalPercentRank || f == HypotheticalCumeDist
}

func (f AggregateFunc) isOrderedSet() bool {
	return f == PercentileCont || f == PercentileDisc || f == Mode || f.IsHypothetical()
}

// The compressions that percentile_approx takes, as in Doris.
const (
	MinCompression = 2048
	MaxCompression = 10000
)

// aggregateList gathers overloads. The parameters of an ordered-set aggregate are its direct arguments, then those of WITHIN GROUP.
type aggregateList []function

func (l *aggregateList) add(name AggregateFunc, result types.Kind, params ...types.Kind) *function {
	*l = append(*l, function{name: string(name), class: aggregateClass, params: params, result: result})
	return &(*l)[len(*l)-1]
}

func aggregateFunctions() []function {
	var l aggregateList
	l.addPicking()
	l.addArithmetic()
	l.addCollecting()
	l.addRanking()
	for _, alias := range slices.Sorted(maps.Keys(aggregateAliases)) {
		for _, fn := range l {
			if alias != groupConcat && fn.name == string(aggregateAliases[alias]) {
				l.add(alias, fn.result, fn.params...)
			}
		}
	}
	return l
}

func (l *aggregateList) addPicking() {
	l.add(Count, types.BigInt)
	l.add(Count, types.BigInt, anyAsIs)
	l.add(ApproxCountDistinct, types.BigInt, anyAsIs)
	l.add(AnyValue, anyElement, anyElement)
	for _, f := range []AggregateFunc{Min, Max} {
		l.add(f, anyElement, anyElement)
		l.add(f, types.Text, types.Text)
		l.add(f, types.Char, types.Char)
	}
	l.add(MinBy, anyElement, anyElement, anyAsIs)
	l.add(MaxBy, anyElement, anyElement, anyAsIs)
	l.add(BoolAnd, types.Bool, types.Bool)
	l.add(BoolOr, types.Bool, types.Bool)
	for _, f := range []AggregateFunc{BitAnd, BitOr, BitXor} {
		for _, kind := range []types.Kind{types.SmallInt, types.Int, types.BigInt} {
			l.add(f, kind, kind)
		}
	}
}

func (l *aggregateList) addArithmetic() {
	for _, k := range []struct{ param, sum, mean types.Kind }{
		{types.SmallInt, types.BigInt, types.Numeric}, {types.Int, types.BigInt, types.Numeric},
		{types.BigInt, types.Numeric, types.Numeric}, {types.LargeInt, types.Numeric, types.Numeric},
		{types.Numeric, types.Numeric, types.Numeric}, {types.Real, types.Real, types.Double},
		{types.Double, types.Double, types.Double},
	} {
		l.add(Sum, k.sum, k.param)
		for _, f := range []AggregateFunc{Avg, VarPop, VarSamp, StddevPop, StddevSamp} {
			l.add(f, k.mean, k.param)
		}
	}
	l.add(Sum, types.Interval, types.Interval)
	l.add(Avg, types.Interval, types.Interval)
	l.add(RegrCount, types.BigInt, types.Double, types.Double)
	for _, f := range []AggregateFunc{
		Corr, CovarPop, CovarSamp, RegrAvgX, RegrAvgY, RegrIntercept, RegrR2, RegrSlope, RegrSXX, RegrSXY, RegrSYY,
	} {
		l.add(f, types.Double, types.Double, types.Double)
	}
}

func (l *aggregateList) addCollecting() {
	l.add(StringAgg, types.Text, types.Text, types.Text)
	l.add(StringAgg, types.Bytea, types.Bytea, types.Bytea)
	l.add(groupConcat, types.Text, anyAsText, types.Text).defaults = []Expr{&Const{Value: types.TextValue(","), T: types.Of(types.Text)}}
	l.add(ArrayAgg, anyArray, anyNonArray)
	l.add(ArrayAgg, anyArray, anyArray)
	l.add(JSONAgg, types.JSON, anyElement)
	l.add(JSONBAgg, types.JSONB, anyElement)
	l.add(JSONObjectAgg, types.JSON, anyAsIs, anyAsIs)
	l.add(JSONBObjectAgg, types.JSONB, anyAsIs, anyAsIs)
}

func (l *aggregateList) addRanking() {
	const fractions = arrayOf | types.Double
	l.add(Median, types.Double, types.Double)
	l.add(Percentile, types.Double, types.Double, types.Double)
	l.add(PercentileApprox, types.Double, types.Double, types.Double, types.Int).defaults =
		[]Expr{&Const{Value: types.IntValue(MinCompression), T: types.Of(types.Int)}}
	for _, kind := range []types.Kind{types.Double, types.Interval} {
		l.add(PercentileCont, kind, types.Double, kind)
		l.add(PercentileCont, arrayOf|kind, fractions, kind)
	}
	l.add(PercentileDisc, anyElement, types.Double, anyElement)
	l.add(PercentileDisc, anyArray, fractions, anyElement)
	l.add(Mode, anyElement, anyElement)
	l.add(HypotheticalRank, types.BigInt, anyAsIs).variadic = true
	l.add(HypotheticalDenseRank, types.BigInt, anyAsIs).variadic = true
	l.add(HypotheticalPercentRank, types.Double, anyAsIs).variadic = true
	l.add(HypotheticalCumeDist, types.Double, anyAsIs).variadic = true
}
