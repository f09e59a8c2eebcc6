package exec

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// aggregateOracle groups by sorting. Keys are the leading columns, and arguments are columns.
func aggregateOracle(n *plan.Aggregate, rows []row) (out []row, overflows bool) {
	columns, keys := n.Input.Types(), ascending(len(n.Keys))
	rows = sorted(columns, keys, rows)
	for len(rows) > 0 || len(keys) == 0 && out == nil {
		size, result := 0, row{}
		for size < len(rows) && compareRows(columns, keys, rows[0], rows[size]) == 0 {
			size++
		}
		for i := range keys {
			result = append(result, rows[0][i])
		}
		for _, a := range n.Aggregates {
			value, fits := oneAggregate(a, rows[:size])
			result, overflows = append(result, value), overflows || !fits
		}
		out, rows = append(out, result), rows[size:]
	}
	return out, overflows
}

func oneAggregate(a expr.Aggregate, rows []row) (result types.Value, fits bool) {
	if a.Args == nil {
		return types.IntValue(int64(len(rows))), true
	}
	argument := expr.FirstColumn(a.Args[0])
	compare := func(x, y types.Value) int { return types.Compare(argument.T, x, y) }
	var values []types.Value
	for _, row := range rows {
		if !row[argument.Index].Null {
			values = append(values, row[argument.Index])
		}
	}
	if a.Distinct {
		slices.SortFunc(values, compare)
		values = slices.CompactFunc(values, func(x, y types.Value) bool { return compare(x, y) == 0 })
	}
	switch {
	case a.Func == expr.Count:
		return types.IntValue(int64(len(values))), true
	case len(values) == 0:
		return types.Null, true
	case a.Func == expr.Min:
		return slices.MinFunc(values, compare), true
	case a.Func == expr.Max:
		return slices.MaxFunc(values, compare), true
	case argument.T.Class() == types.Floating:
		for _, v := range values {
			result.Float += v.Float
		}
		if a.Func == expr.Avg {
			result.Float /= float64(len(values))
		} else if a.Result.Kind == types.Real {
			result.Float = float64(float32(result.Float))
		}
		return result, true
	case argument.T.Kind == types.Numeric:
		for _, v := range values {
			result = must(types.AddNumeric(result, v))
		}
	default:
		sum, term := new(big.Int), new(big.Int)
		for _, v := range values {
			sum.Add(sum, term.Lsh(term.SetInt64(v.Int.High), 64))
			sum.Add(sum, term.SetUint64(v.Int.Low))
		}
		held := a.Result
		if a.Func == expr.Avg {
			held = types.Of(types.LargeInt)
		} else if held.Kind == types.Decimal {
			held.Scale = 0
		}
		var err error
		if result, err = types.ParseText(held, []byte(sum.String())); err != nil {
			return result, false
		}
		result.Scale = argument.T.Scale
	}
	if a.Func == expr.Avg {
		average, err := types.DivNumeric(result, types.IntValue(int64(len(values))))
		return average, err == nil
	}
	return result, true
}

func checkAggregate(t *testing.T, r *rand.Rand, data *table, n *plan.Aggregate, lanes int) {
	t.Helper()
	want, overflows := aggregateOracle(n, data.rows())
	got, err := run(t, n, data, lanes, r)
	if overflows != sqlerr.Is(err, sqlerr.NumericOutOfRange) || !overflows && err != nil {
		t.Fatalf("error %v, though overflow is %v", err, overflows)
	}
	if !overflows {
		checkBag(t, n.Types(), got, want)
	}
}

func TestAggregatesAgreeWithOracle(t *testing.T) {
	eachSeed(t, 300, func(t *testing.T, r *rand.Rand) {
		data := randomTable(r, randomDomains(r, 4), r.IntN(12), []int{5, 200, 200, 700}[r.IntN(4)])
		n := &plan.Aggregate{Input: data.node()}
		for i := range r.IntN(4) {
			n.Keys = append(n.Keys, column(n.Input, i))
		}
		for range r.IntN(8) {
			f := []expr.AggregateFunc{expr.Count, expr.Sum, expr.Avg, expr.Min, expr.Max}[r.IntN(5)]
			args := []expr.Expr{column(n.Input, r.IntN(4))}
			if f == expr.Count && r.IntN(3) == 0 {
				args = nil
			}
			if a, err := (expr.Builder{}).Aggregate(expr.Aggregate{Func: f, Args: args, Distinct: r.IntN(4) == 0}); err == nil {
				n.Aggregates = append(n.Aggregates, a)
			}
		}
		checkAggregate(t, r, data, n, 1+r.IntN(4))
	})
}

// These have enough groups to fill a lane's first table, or to be merged by partition, and for tags to collide.
func TestManyGroupsAgreeWithOracle(t *testing.T) {
	for i, c := range []struct {
		key            types.Type
		batches, lanes int
	}{{bigint, 100, 2}, {text, 80, 1}, {types.Of(types.LargeInt), 20, 3}} {
		r := rand.New(rand.NewPCG(uint64(i), 3))
		domains := []domain{{t: c.key, size: 400_000, nulls: true, extremes: true}, {t: bigint, size: 1 << 40, nulls: true, extremes: true}, {t: text, size: 9}}
		data := randomTable(r, domains, c.batches, vector.BatchRows)
		all := slices.Concat(data.parts...)
		data.parts = [][]*vector.Batch{all[:len(all)/8], all[len(all)/8:]}
		in := data.node()
		checkAggregate(t, r, data, &plan.Aggregate{Input: in, Keys: []expr.Expr{column(in, 0)}, Aggregates: []expr.Aggregate{
			call(expr.Sum, false, column(in, 1)), call(expr.Max, false, column(in, 2)), call(expr.Count, true, column(in, 2)),
		}}, c.lanes)
	}
}

func TestDistinctValuesOfTwoFullLanes(t *testing.T) {
	const batches, distinct = 320, 300_007
	data := generated(batches, []types.Type{bigint}, func(row, _ int) types.Value { return types.IntValue(int64(row) * 7919 % distinct) })
	in := data.node()
	n := &plan.Aggregate{Input: in, Aggregates: []expr.Aggregate{
		call(expr.Count, true, column(in, 0)), call(expr.Sum, true, column(in, 0)), call(expr.Count, false),
	}}
	got := must(run(t, n, data, 2, rand.New(rand.NewPCG(1, 1))))
	checkBag(t, n.Types(), got, []row{{types.IntValue(distinct), types.IntValue(distinct * (distinct - 1) / 2), types.IntValue(batches * vector.BatchRows)}})
}

func TestAggregatesAtTheEdges(t *testing.T) {
	huge := "170141183460469231731687303715884105727"
	for _, c := range []struct {
		f            expr.AggregateFunc
		kind         types.Kind
		values, want string
	}{
		{expr.Sum, types.BigInt, "9223372036854775807 9223372036854775807 2", "18446744073709551616"},
		{expr.Sum, types.BigInt, "-9223372036854775808 -1", "-9223372036854775809"},
		{expr.Sum, types.LargeInt, fmt.Sprintf("%s %[1]s %[1]s 5 -%[1]s -%[1]s -%[1]s", huge), "5"},
		{expr.Sum, types.LargeInt, fmt.Sprintf("%s %[1]s 2", huge), "22003"},
		{expr.Sum, types.LargeInt, strings.Repeat("9", 38) + " 1", "22003"},
		{expr.Sum, types.Numeric, "1.0 2.250", "3.250"},
		{expr.Avg, types.Int, "1 2", "1.5000000000000000"},
		{expr.Sum, types.Double, "1e308 1e308", "22003"},
		{expr.Sum, types.Double, "1e308 Infinity 1e308", "Infinity"},
		{expr.Sum, types.Double, "Infinity -Infinity", "NaN"},
		{expr.Sum, types.Double, "-0", "-0"},
		{expr.Avg, types.Double, "-0", "0"},
		{expr.Sum, types.Real, "3e38 3e38", "22003"},
		{expr.Max, types.Double, "1 NaN Infinity", "NaN"},
		{expr.Min, types.Double, "NaN -1 -2", "-2"},
		{expr.Max, types.Numeric, "1.0 1.00 0.5", "1.00"},
		{expr.Max, types.BigInt, "-9223372036854775808", "-9223372036854775808"},
	} {
		rows := vector.NewBatch([]types.Type{types.Of(c.kind)})
		for value := range strings.FieldsSeq(c.values) {
			rows.AppendValues(must(types.ParseText(types.Of(c.kind), []byte(value))))
		}
		in := &plan.Values{Rows: rows}
		for _, keys := range [][]expr.Expr{nil, {integer(math.MaxInt64)}} {
			a := call(c.f, false, column(in, 0))
			out, err := run(t, &plan.Aggregate{Input: in, Keys: keys, Aggregates: []expr.Aggregate{a}}, &table{}, 2, rand.New(rand.NewPCG(1, 1)))
			var got string
			if err != nil {
				got = string(sqlerr.From(err).State)
			} else {
				got = string(types.AppendText(nil, a.Result, out[0][len(keys)]))
			}
			if got != c.want {
				t.Errorf("%s of %v %s with %d keys is %s, want %s", c.f, c.kind, c.values, len(keys), got, c.want)
			}
		}
	}
}

// Each batch's keys lie in a small range, but not in that of the batch before.
func TestGroupsOfDriftingKeys(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 7))
	starts := []int64{0, 3, -40, 0, math.MaxInt64 - 9, math.MinInt64, 1 << 20, 5}
	data := generated(len(starts)+2, []types.Type{bigint, bigint}, func(row, column int) types.Value {
		batch := row/vector.BatchRows - 1
		if batch < 0 || batch == len(starts) || column == 1 && r.IntN(9) == 0 {
			return types.Null
		}
		return types.IntValue(starts[(batch+column)%len(starts)] + r.Int64N(10))
	})
	in := data.node()
	for _, keys := range [][]expr.Expr{{column(in, 0)}, {column(in, 0), column(in, 1)}} {
		checkAggregate(t, r, data, &plan.Aggregate{Input: in, Keys: keys, Aggregates: []expr.Aggregate{call(expr.Sum, false, column(in, 1))}}, 1)
	}
}
