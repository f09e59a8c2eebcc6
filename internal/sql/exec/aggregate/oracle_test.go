package aggregate

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/sql/exec/aggregate/state"
	"github.com/troupe-db/troupe/internal/sql/exec/exectest"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// check compares an aggregation with the oracle, and returns how much it spilled.
func check(t *testing.T, r *rand.Rand, in *input, n *plan.Aggregate, s setup) int64 {
	t.Helper()
	want, wantErr := oracle(n, in.rows())
	got, spilled, err := results(t, n, in, s, r)
	if err != nil || wantErr != nil {
		if err == nil || wantErr == nil || sqlerr.From(err).State != sqlerr.From(wantErr).State {
			t.Fatalf("error %v, want %v", err, wantErr)
		}
		return spilled
	}
	checkGroups(t, n, s, got, want)
	return spilled
}

func checkGroups(t *testing.T, n *plan.Aggregate, s setup, got, want []row) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d groups, want %d", len(got), len(want))
	}
	columns := n.Types()
	for i, group := range exectest.Sorted(columns, exectest.Ascending(len(n.Keys)), got) {
		for c, value := range group {
			if !isClose(columns[c], value, want[i][c]) {
				t.Fatalf("%+v: column %d of group %v is %v, want %v; calls %+v", s, c, group[:len(n.Keys)], value, want[i][c], n.Aggregates)
			}
		}
	}
}

// isClose allows for the rounding of floats that are merged in another order.
func isClose(t types.Type, a, b types.Value) bool {
	if a.Null || b.Null {
		return a.Null == b.Null
	}
	return types.Compare(t, a, b) == 0 || t.Kind == types.Double && math.Abs(a.Float-b.Float) < 1e-9*max(math.Abs(b.Float), 1)
}

// oracle groups by sorting. Keys are the leading columns, and every expression is a column or a constant.
func oracle(n *plan.Aggregate, rows []row) (out []row, err error) {
	columns, keys := n.Input.Types(), exectest.Ascending(len(n.Keys))
	rows = exectest.Sorted(columns, keys, rows)
	for len(rows) > 0 || len(keys) == 0 && out == nil {
		size, result := 0, row{}
		for size < len(rows) && exectest.Comparer(columns, keys)(rows[0], rows[size]) == 0 {
			size++
		}
		for i := range keys {
			result = append(result, rows[0][i])
		}
		for _, a := range n.Aggregates {
			value, err := aggregateOf(a, rowsFor(a, columns, rows[:size]))
			if err != nil {
				return nil, err
			}
			result = append(result, value)
		}
		out, rows = append(out, result), rows[size:]
	}
	return out, nil
}

func eval(e expr.Expr, r row) types.Value {
	if column, ok := e.(*expr.Column); ok {
		return r[column.Index]
	}
	return exectest.Must(expr.Evaluate(expr.MapArgs(e, func(arg expr.Expr) expr.Expr { return &expr.Const{Value: eval(arg, r), T: arg.Type()} })))
}

// rowsFor applies a call's FILTER, ORDER BY and DISTINCT.
func rowsFor(a expr.Aggregate, columns []types.Type, rows []row) []row {
	if a.Filter != nil {
		rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return eval(a.Filter, r) != types.BoolValue(true) })
	}
	var keys []plan.SortKey
	for _, key := range a.OrderBy {
		keys = append(keys, plan.SortKey{Column: key.Expr.(*expr.Column).Index, Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	for _, arg := range a.Args {
		if column, ok := arg.(*expr.Column); ok && a.Distinct {
			keys = append(keys, plan.SortKey{Column: column.Index})
		}
	}
	if keys != nil {
		rows = exectest.Sorted(columns, keys, rows)
	}
	if a.Distinct {
		rows = slices.CompactFunc(rows, func(x, y row) bool { return exectest.Comparer(columns, keys)(x, y) == 0 })
	}
	return rows
}

func aggregateOf(a expr.Aggregate, rows []row) (types.Value, error) {
	var argument expr.Expr
	switch {
	case a.WithinGroup:
		argument = a.OrderBy[0].Expr
	case len(a.Args) == 0:
		return types.IntValue(int64(len(rows))), nil
	default:
		argument = a.Args[0]
	}
	t := argument.Type()
	compare := func(x, y types.Value) int { return types.Compare(t, x, y) }
	var values []types.Value
	for _, r := range rows {
		if value := eval(argument, r); !value.Null || a.Func == expr.ArrayAgg {
			values = append(values, value)
		}
	}
	switch f := a.Func; {
	case f == expr.Count:
		return types.IntValue(int64(len(values))), nil
	case t.Kind == types.Interval:
		return oneSlotOf(a, rows)
	case f == expr.Min && values != nil, f == expr.BoolAnd && values != nil:
		return slices.MinFunc(values, compare), nil
	case f == expr.Max && values != nil, f == expr.BoolOr && values != nil:
		return slices.MaxFunc(values, compare), nil
	case f == expr.AnyValue && values != nil:
		return values[0], nil
	case f == expr.Sum && values != nil, f == expr.Avg && values != nil:
		return sumOf(a, t, values)
	case f == expr.ArrayAgg && values != nil:
		var array types.ArrayBuilder
		for _, value := range values {
			array.Add(t, value)
		}
		return types.Borrowed(exectest.Must(array.AppendTo(nil))), nil
	case f == expr.PercentileDisc && values != nil:
		return values[max(int(math.Ceil(eval(a.Args[0], nil).Float*float64(len(values)))), 1)-1], nil
	case f == expr.Mode && values != nil:
		best, bestLength := values[0], 0
		for from, to := 0, 0; to < len(values); to++ {
			if compare(values[from], values[to]) != 0 {
				from = to
			}
			if to-from > bestLength {
				best, bestLength = values[from], to-from
			}
		}
		return best, nil
	case a.WithinGroup:
		return types.Null, nil
	default:
		return oneSlotOf(a, rows)
	}
}

func sumOf(a expr.Aggregate, t types.Type, values []types.Value) (result types.Value, err error) {
	switch {
	case t.Class() == types.Floating:
		for _, v := range values {
			result.Float += v.Float
		}
		if a.Func == expr.Avg {
			result.Float /= float64(len(values))
		} else if a.Result.Kind == types.Real {
			result.Float = float64(float32(result.Float))
		}
		return result, nil
	case t.Kind == types.Numeric:
		for _, v := range values {
			result = exectest.Must(types.AddNumeric(result, v))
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
		if result, err = types.ParseText(held, []byte(sum.String())); err != nil {
			return result, held.RangeError()
		}
		result.Scale = t.Scale
	}
	if a.Func == expr.Avg {
		return types.DivNumeric(result, types.IntValue(int64(len(values))))
	}
	return result, nil
}

// oneSlotOf computes a function with no merge, spill or filter. The scripts compare that with PostgreSQL.
func oneSlotOf(a expr.Aggregate, rows []row) (types.Value, error) {
	a.Filter = nil
	inputs, tally, out := state.Inputs(a), state.New(a), vector.New(a.Result)
	tally.Grow(1)
	b := vector.NewBatch(expr.Types(inputs))
	for _, r := range rows {
		b.Reset()
		for c, e := range inputs {
			b.Columns[c].Append(eval(e, r))
		}
		if err := tally.Scatter([]int32{0}, []int32{0}, b.Columns); err != nil {
			return types.Null, err
		}
	}
	if err := tally.AppendResults(out, 0, 0, 1, ample); err != nil {
		return types.Null, err
	}
	return out.Value(0), nil
}
