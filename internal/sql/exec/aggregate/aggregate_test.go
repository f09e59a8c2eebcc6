package aggregate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/sql/exec/aggregate/state"
	"github.com/troupe-db/troupe/internal/sql/exec/exectest"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

var tested = []expr.AggregateFunc{
	expr.Count, expr.Count, expr.Sum, expr.Sum, expr.Avg, expr.Min, expr.Max, expr.AnyValue, expr.MinBy, expr.MaxBy,
	expr.BoolAnd, expr.BoolOr, expr.BitAnd, expr.BitOr, expr.BitXor, expr.VarPop, expr.StddevSamp, expr.RegrCount,
	expr.StringAgg, expr.ArrayAgg, expr.JSONAgg, expr.Median, expr.ApproxCountDistinct, expr.PercentileDisc, expr.Mode,
}

// randomCall returns a call over the input, whose last column is a boolean. Unless rows keep their order, that does not show in it.
func randomCall(r *rand.Rand, in *input, keepsOrder bool) expr.Aggregate {
	column := func() expr.Expr { return in.column(r.IntN(len(in.types))) }
	key := func(e expr.Expr) expr.Ordering {
		return expr.Ordering{Expr: e, Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0}
	}
	for {
		a := expr.Aggregate{Func: tested[r.IntN(len(tested))], Distinct: r.IntN(4) == 0}
		for range r.IntN(3) {
			a.Args = append(a.Args, column())
		}
		picks := a.Func == expr.AnyValue || a.Func == expr.MinBy || a.Func == expr.MaxBy
		switch {
		case a.Func == expr.PercentileDisc:
			a.Args = []expr.Expr{&expr.Const{Value: types.FloatValue(float64(r.IntN(9)) / 8), T: double}}
			fallthrough
		case a.Func == expr.Mode:
			a.WithinGroup, a.OrderBy = true, []expr.Ordering{key(column())}
		case a.Args == nil:
			a.Distinct = false
		case r.IntN(4) == 0 || !keepsOrder && (picks || a.DependsOnOrder()):
			if !a.Distinct {
				a.OrderBy = append(a.OrderBy, key(column()))
			}
			for _, arg := range a.Args {
				a.OrderBy = append(a.OrderBy, key(arg))
			}
		}
		if r.IntN(4) == 0 {
			a.Filter = in.column(len(in.types) - 1)
		}
		a, err := (expr.Builder{}).Aggregate(a)
		// Equal floats or numerics may look different, and which of them comes first is left open.
		unfit := func(e expr.Expr) bool {
			_, cast := e.(*expr.Call)
			return cast || a.DependsOnOrder() && !keepsOrder && (e.Type().Class() == types.Floating || e.Type().Kind == types.Numeric)
		}
		if err == nil && !slices.ContainsFunc(a.Args, unfit) {
			return a
		}
	}
}

func randomFilterable(r *rand.Rand, batches, maxRows int) *input {
	domains := append(exectest.RandomDomains(r, 4), exectest.Domain{Type: types.Of(types.Bool), Size: 2, Nulls: true})
	return randomInput(r, domains, batches, maxRows)
}

func TestAggregatesAgreeWithOracle(t *testing.T) {
	exectest.EachSeed(t, 200, func(t *testing.T, r *rand.Rand) {
		in := randomFilterable(r, r.IntN(12), []int{5, 200, 200, 700}[r.IntN(4)])
		s := setup{lanes: max(r.IntN(5), 1), spillBytes: []int64{0, 0, 2 << 10, 40 << 10}[r.IntN(4)]}
		n := in.node(r.IntN(4))
		for range r.IntN(7) {
			n.Aggregates = append(n.Aggregates, randomCall(r, in, s.lanes == 1))
		}
		check(t, r, in, n, s)
	})
}

// Few groups are folded by the cells of their keys. Dictionaries change, and may repeat an entry.
func TestFewGroupsKeepTheirOrder(t *testing.T) {
	exectest.EachSeed(t, 12, func(t *testing.T, r *rand.Rand) {
		in := generated(3, []types.Type{text, bigint, bigint}, func(row, column int) types.Value {
			switch {
			case column == 0:
				return types.Null
			case column == 1:
				return types.IntValue(r.Int64N(3))
			default:
				return types.IntValue(int64(row))
			}
		})
		for _, b := range in.batches {
			key := &vector.Vector{Type: text, Dict: vector.New(text)}
			for range 1 + r.IntN(5) {
				key.Dict.Append(exectest.Must(types.ParseText(text, fmt.Append(nil, r.IntN(8)))))
			}
			for range b.Len {
				key.Ints = append(key.Ints, r.Int64N(int64(key.Dict.Len())))
			}
			b.Columns[0] = key
		}
		n := in.node(1+r.IntN(2), exectest.Call(expr.Sum, false, in.column(2)), exectest.Call(expr.ArrayAgg, false, in.column(2)))
		check(t, r, in, n, setup{lanes: 1})
	})
}

func TestStatisticsSurviveMerges(t *testing.T) {
	exectest.EachSeed(t, 30, func(t *testing.T, r *rand.Rand) {
		floats := exectest.Domain{Type: double, Size: 300, Nulls: true, Extremes: r.IntN(4) == 0}
		in := randomInput(r, []exectest.Domain{{Type: bigint, Size: 100}, floats, floats, {Type: types.Of(types.Interval), Size: 1000, Nulls: true}}, 8, 100)
		n := in.node(r.IntN(2), exectest.Call(expr.VarSamp, false, in.column(1)), exectest.Call(expr.Avg, false, in.column(3)))
		for _, f := range []expr.AggregateFunc{expr.CovarSamp, expr.RegrSXX, expr.RegrSYY, expr.RegrAvgX, expr.RegrAvgY} {
			n.Aggregates = append(n.Aggregates, exectest.Call(f, false, in.column(1), in.column(2)))
		}
		check(t, r, in, n, setup{lanes: 3, spillBytes: r.Int64N(2) << 11})
	})
}

// A window keeps running totals by merging each slot into the next one of the same tally.
func TestSlotsMergeWithinATally(t *testing.T) {
	exectest.EachSeed(t, 300, func(t *testing.T, r *rand.Rand) {
		in := randomFilterable(r, 3, 12)
		a := randomCall(r, in, true)
		for a.WithinGroup {
			a = randomCall(r, in, true)
		}
		a.Distinct, a.OrderBy = false, nil
		rows, tally, program := in.rows(), state.New(a), expr.Compile(state.Inputs(a))
		var slots []int32
		for _, b := range in.batches {
			b, first := b.Clone(), len(slots)
			var listed []int32
			for row := range b.Len {
				slots, listed = append(slots, int32(len(slots))), append(listed, int32(row))
			}
			if tally.Grow(len(slots)); b.Len > 0 {
				exectest.Must(0, tally.Scatter(slots[first:], listed, exectest.Must(program.Eval(b)).Columns))
			}
		}
		// Backwards, so that each slot has the rows from its own on.
		slices.Reverse(slots)
		if len(slots) > 0 && tally.Merge(slots[1:], slots[:len(slots)-1], tally) != nil {
			return
		}
		out := vector.New(a.Result)
		for slot := range rows {
			want, wantErr := aggregateOf(a, rowsFor(a, in.types, rows[slot:]))
			if err := tally.AppendResults(out, 0, slot, slot+1, ample); (err == nil) != (wantErr == nil) {
				t.Fatalf("%s: error %v, want %v", a.Func, err, wantErr)
			} else if err != nil {
				return
			}
			if got := out.Value(slot); !isClose(a.Result, got, want) {
				t.Fatalf("%s from row %d on is %v, want %v", a.Func, slot, got, want)
			}
		}
	})
}

// These fill a lane's table many times, so that it bypasses lookups, grows, or finds stretches.
func TestManyGroupsAgreeWithOracle(t *testing.T) {
	for name, c := range map[string]struct {
		t   types.Type
		key func(r *rand.Rand, row int) int64
		setup
	}{
		"dense":     {bigint, func(r *rand.Rand, _ int) int64 { return r.Int64N(90_000) - 500 }, setup{lanes: 2}},
		"recurring": {bigint, func(r *rand.Rand, _ int) int64 { return r.Int64N(40_000) << 20 }, setup{lanes: 1}},
		"clustered": {bigint, func(_ *rand.Rand, row int) int64 { return int64(row % 100_000 / 2 * 977) }, setup{lanes: 1}},
		"texts":     {text, func(r *rand.Rand, _ int) int64 { return r.Int64N(400_000) }, setup{lanes: 3, spillBytes: 5 << 20}},
	} {
		t.Run(name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, 3))
			in := generated(60, []types.Type{c.t, bigint}, func(row, column int) types.Value {
				if column == 1 {
					return types.IntValue(r.Int64N(3) << 61)
				}
				return exectest.Must(types.ParseText(c.t, fmt.Append(nil, c.key(r, row))))
			})
			n := in.node(1, exectest.Call(expr.Sum, false, in.column(1)), exectest.Call(expr.Count, true, in.column(1)))
			if c.lanes == 1 {
				n.Aggregates[1] = exectest.Call(expr.ArrayAgg, false, in.column(1))
			}
			check(t, r, in, n, c.setup)
		})
	}
}

func TestWorkLargerThanMemory(t *testing.T) {
	const batches, count = 400, 400 * vector.BatchRows
	in := generated(batches, []types.Type{bigint}, func(row, _ int) types.Value { return types.IntValue(int64(row) * 7919 % count) })
	r, s := rand.New(rand.NewPCG(1, 1)), setup{lanes: 2, limitBytes: 12 << 20}
	var groups, total int64
	spilled := exectest.Must(drive(t, in.node(1, exectest.Call(expr.Sum, false, in.column(0))), in, s, r, func(b *vector.Batch) {
		for _, sum := range b.Columns[1].Ints {
			groups, total = groups+1, total+sum
		}
	}))
	if spilled == 0 || groups != count || total != count*(count-1)/2 {
		t.Errorf("%d groups sum to %d, with %d bytes spilled", groups, total, spilled)
	}
	for want, a := range map[types.Value]expr.Aggregate{
		types.IntValue(count):               exectest.Call(expr.Count, true, in.column(0)),
		types.FloatValue((count - 1) / 2.0): exectest.Call(expr.Median, false, in.column(0)),
	} {
		if got, spilled, err := results(t, in.node(0, a), in, s, r); err != nil || spilled == 0 || got[0][0] != want {
			t.Errorf("%s is %v, %v, with %d bytes spilled; want %v", a.Func, got, err, spilled, want)
		}
	}
	if _, _, err := results(t, in.node(0, exectest.Call(expr.ArrayAgg, false, in.column(0))), in, s, r); !sqlerr.Is(err, sqlerr.OutOfMemory) {
		t.Errorf("an array larger than memory gave %v", err)
	}
}

func TestSketchesAreClose(t *testing.T) {
	const batches, count = 100, 100 * vector.BatchRows
	in := generated(batches, []types.Type{bigint, double}, func(row, column int) types.Value {
		if column == 0 {
			return types.IntValue(int64(row % 2))
		}
		return types.FloatValue(float64(row / 2 * 7919 % (count / 2)))
	})
	fractions := []float64{0, 0.001, 0.5, 0.99, 1}
	n := in.node(1, exectest.Call(expr.ApproxCountDistinct, false, in.column(1)))
	for _, fraction := range fractions {
		n.Aggregates = append(n.Aggregates, exectest.Call(expr.PercentileApprox, false, in.column(1), &expr.Const{Value: types.FloatValue(fraction), T: double}))
	}
	groups, _, err := results(t, n, in, setup{lanes: 3, spillBytes: 500 << 10}, rand.New(rand.NewPCG(1, 1)))
	if err != nil || len(groups) != 2 {
		t.Fatal(groups, err)
	}
	for _, group := range groups {
		if got := group[1].Int.Float64(); math.Abs(got/(count/2)-1) > 0.04 {
			t.Errorf("%d values were counted as %v", count/2, got)
		}
		for i, fraction := range fractions {
			if got := group[2+i].Float / (count/2 - 1); math.Abs(got-fraction) > 0.002*math.Sqrt(fraction*(1-fraction)) {
				t.Errorf("the percentile at %v is at %v", fraction, got)
			}
		}
	}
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
			rows.AppendValues(exectest.Must(types.ParseText(types.Of(c.kind), []byte(value))))
		}
		in := &input{rows.Types(), []*vector.Batch{rows}}
		for _, keys := range [][]expr.Expr{nil, {&expr.Const{Value: types.IntValue(math.MaxInt64), T: bigint}}} {
			a := exectest.Call(c.f, false, in.column(0))
			n := in.node(0, a)
			n.Keys = keys
			out, _, err := results(t, n, in, setup{lanes: 2}, rand.New(rand.NewPCG(1, 1)))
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
	in := generated(len(starts)+2, []types.Type{bigint, bigint}, func(row, column int) types.Value {
		batch := row/vector.BatchRows - 1
		if batch < 0 || batch == len(starts) || column == 1 && r.IntN(9) == 0 {
			return types.Null
		}
		return types.IntValue(starts[(batch+column)%len(starts)] + r.Int64N(10))
	})
	for keys := 1; keys <= 2; keys++ {
		check(t, r, in, in.node(keys, exectest.Call(expr.Sum, false, in.column(1))), setup{lanes: 1})
	}
}
