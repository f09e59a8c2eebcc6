package expr

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

func seriesFunctions() []function {
	const name, integer, bigint, numeric = "generate_series", types.Int, types.BigInt, types.Numeric
	integers := func(SetCall) Generator { return new(integerSeries) }
	numerics := func(SetCall) Generator { return new(numericSeries) }
	subscripts := func(SetCall) Generator { return new(subscriptSeries) }
	times := func(call SetCall) Generator { return &timeSeries{clock: call.Clock} }
	return []function{
		defineSet(name, types.Timestamp, times, types.Timestamp, types.Timestamp, types.Interval),
		defineSet(name, types.TimestampTZ, times, types.TimestampTZ, types.TimestampTZ, types.Interval),
		defineSet(name, integer, integers, integer, integer),
		defineSet(name, integer, integers, integer, integer, integer),
		defineSet(name, bigint, integers, bigint, bigint),
		defineSet(name, bigint, integers, bigint, bigint, bigint),
		defineSet(name, numeric, numerics, numeric, numeric),
		defineSet(name, numeric, numerics, numeric, numeric, numeric),
		defineSet("generate_subscripts", integer, subscripts, anyArray, integer),
		defineSet("generate_subscripts", integer, subscripts, anyArray, integer, types.Bool),
		defineSet("unnest", anyElement, func(SetCall) Generator { return new(unnester) }, anyArray),
	}
}

func zeroStep() error { return sqlerr.New(sqlerr.InvalidParameterValue, "step size cannot equal zero") }

type integerSeries struct {
	next, step int64
	// after counts the values that follow next, since all of them may be too many for 64 bits.
	after uint64
	done  bool
}

func (g *integerSeries) Start(args []*vector.Vector, row int) error {
	step := int64(1)
	if len(args) == 3 {
		step = args[2].Ints[row]
	}
	if step == 0 {
		return zeroStep()
	}
	g.span(args[0].Ints[row], args[1].Ints[row], step)
	return nil
}

func (g *integerSeries) span(first, last, step int64) {
	g.next, g.step = first, step
	if step < 0 {
		first, last, step = last, first, -step
	}
	g.after, g.done = uint64(last-first)/uint64(step), first > last
}

func (g *integerSeries) Append(out []*vector.Vector, limit int) (int, error) {
	if g.done {
		return 0, nil
	}
	if g.done = g.after < uint64(limit); g.done {
		limit = int(g.after) + 1
	}
	v, next, step := out[0], g.next, g.step
	before := len(v.Ints)
	v.Ints = slices.Grow(v.Ints, limit)[:before+limit]
	added := v.Ints[before:]
	for i := range added {
		added[i] = next
		next += step
	}
	if v.HasNulls() {
		v.Nulls = append(v.Nulls, make([]bool, limit)...)
	}
	g.next, g.after = next, g.after-uint64(limit)
	return limit, nil
}

type subscriptSeries struct{ integerSeries }

func (g *subscriptSeries) Start(args []*vector.Vector, row int) error {
	a := types.ReadArray(args[0].Text(row))
	switch dim, ok := dimension(&a, args[1].Ints[row]); {
	case !ok:
		g.done = true
	case len(args) == 3 && args[2].Ints[row] != 0:
		g.span(int64(dim.Upper()), int64(dim.Lower), -1)
	default:
		g.span(int64(dim.Lower), int64(dim.Upper()), 1)
	}
	return nil
}

// steppedSeries goes from one value to another by repeated addition.
type steppedSeries struct {
	t          types.Type
	next, last types.Value
	direction  int
	add        func(types.Value) (types.Value, error)
}

func (g *steppedSeries) Append(out []*vector.Vector, limit int) (rows int, err error) {
	for ; rows < limit && err == nil && types.Compare(g.t, g.next, g.last) != g.direction; rows++ {
		out[0].Append(g.next)
		g.next, err = g.add(g.next)
	}
	return rows, err
}

type numericSeries struct{ steppedSeries }

func (g *numericSeries) Start(args []*vector.Vector, row int) error {
	step := types.IntValue(1)
	if len(args) == 3 {
		step = args[2].Value(row)
	}
	g.steppedSeries = steppedSeries{
		t: types.Of(types.Numeric), next: args[0].Value(row), last: args[1].Value(row), direction: step.Int.Sign(),
		add: func(v types.Value) (types.Value, error) { return types.AddNumeric(v, step) },
	}
	if g.direction == 0 {
		return zeroStep()
	}
	return nil
}

type timeSeries struct {
	steppedSeries
	clock types.Clock
}

func (g *timeSeries) Start(args []*vector.Vector, row int) error {
	t, step := args[0].Type, types.SpanOf(args[2].Int128(row))
	g.steppedSeries = steppedSeries{
		t: t, next: args[0].Value(row), last: args[1].Value(row), direction: step.Length().Sign(),
		add: func(v types.Value) (types.Value, error) {
			next, err := g.clock.AddSpan(t.Kind, v.Int.Int64(), step)
			return types.IntValue(next), err
		},
	}
	switch {
	case g.direction == 0:
		return zeroStep()
	case step.Infinite() != 0:
		return sqlerr.New(sqlerr.InvalidParameterValue, "step size cannot be infinite")
	default:
		return nil
	}
}

type unnester struct {
	array types.ArrayView
	next  int
}

func (g *unnester) Start(args []*vector.Vector, row int) error {
	g.array, g.next = types.ReadArray(args[0].Text(row)), 0
	return nil
}

func (g *unnester) Append(out []*vector.Vector, limit int) (int, error) {
	rows := min(limit, g.array.Len()-g.next)
	for range rows {
		out[0].Append(g.array.Value(out[0].Type, g.next))
		g.next++
	}
	return rows, nil
}
