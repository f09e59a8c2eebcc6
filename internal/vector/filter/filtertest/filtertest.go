// Package filtertest makes seeded columns and conditions for property tests,
// and says in the plainest way which rows a condition keeps.
package filtertest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// Types has a type for each way in which values are held.
var Types = []types.Type{
	types.Of(types.BigInt), types.Of(types.LargeInt), types.Of(types.Numeric),
	types.Of(types.Real), types.Of(types.Double), types.Of(types.Text),
}

// Value returns a value that is not NULL, and often an extreme one.
func Value(r *rand.Rand, t types.Type) types.Value {
	n := int64(r.Uint64()) >> r.IntN(64)
	if r.IntN(8) == 0 {
		n = []int64{math.MinInt64, -1, 0, 1, math.MaxInt64}[r.IntN(5)]
	}
	switch special := r.IntN(4) == 0; {
	case t.Class() == types.Floating && special:
		return types.FloatValue([]float64{math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1)}[r.IntN(5)])
	case t.Kind == types.Real:
		return types.FloatValue(float64(float32(n) / 3))
	case t.Kind == types.Double:
		return types.FloatValue(float64(n) / 3)
	case t.Class() == types.Textual && special:
		return types.TextValue(strings.Repeat([]string{"a", "\xff", "é"}[r.IntN(3)], r.IntN(3)*r.IntN(60)))
	case t.Class() == types.Textual:
		return types.TextValue(fmt.Sprint(n))
	}
	value := types.IntValue(n)
	if special := r.IntN(4) == 0; special && t.Kind != types.BigInt {
		value.Int.High = n >> 2
	}
	if t.Kind == types.Numeric {
		value.Scale = uint8(r.IntN(4))
	}
	return value
}

// Column returns a column in one of the shapes that real data takes.
func Column(r *rand.Rand, t types.Type, rows int) *vector.Vector {
	few := make([]types.Value, 1+r.IntN(1+r.IntN(40)))
	for i := range few {
		few[i] = Value(r, t)
	}
	shape, span, nullOdds := r.IntN(5), int64(1)<<r.IntN(40), []float64{0, 0, 0, 0.01, 0.5, 1}[r.IntN(6)]
	v, value := vector.New(t), few[0]
	for row := range rows {
		switch shape {
		case 0:
			value = Value(r, t)
		case 1:
			value = few[r.IntN(len(few))]
		case 2:
			if r.IntN(200) == 0 {
				value = Value(r, t)
			}
		case 3:
			value = number(t, int64(row)*3+r.Int64N(5))
		case 4:
			value = number(t, r.Int64N(span)-5)
		}
		if r.Float64() < nullOdds {
			v.AppendNull()
		} else {
			v.Append(value)
		}
	}
	return v
}

func number(t types.Type, n int64) types.Value {
	switch t.Class() {
	case types.Floating:
		return types.FloatValue(float64(float32(n)))
	case types.Textual:
		return types.TextValue(fmt.Sprintf("%08d", n))
	default:
		return types.IntValue(n)
	}
}

// Condition returns a condition whose constants mostly occur in v.
func Condition(r *rand.Rand, v *vector.Vector) filter.Condition {
	constant := func() types.Value {
		if row := r.IntN(v.Len() + 1); row < v.Len() && !v.IsNull(row) && r.IntN(5) > 0 {
			return v.Value(row)
		}
		if v.Type.Kind == types.BigInt {
			return Value(r, types.Of(types.LargeInt))
		}
		return Value(r, v.Type)
	}
	compare := func(a, b types.Value) int { return types.Compare(v.Type, a, b) }
	switch r.IntN(8) {
	case 0:
		return filter.Condition{Test: filter.IsNull}
	case 1, 2:
		values := make([]types.Value, r.IntN([]int{3, 6, 300}[r.IntN(3)]))
		for i := range values {
			values[i] = constant()
		}
		slices.SortFunc(values, compare)
		values = slices.CompactFunc(values, func(a, b types.Value) bool { return compare(a, b) == 0 })
		return filter.Condition{Test: filter.In, Values: values}
	case 3:
		equal := filter.Bound{Set: true, Inclusive: true, Value: constant()}
		return filter.Condition{Low: equal, High: equal}
	}
	bound := func() filter.Bound {
		if r.IntN(3) == 0 {
			return filter.Bound{}
		}
		return filter.Bound{Set: true, Inclusive: r.IntN(2) == 0, Value: constant()}
	}
	return filter.Condition{Low: bound(), High: bound()}
}

// Keys returns what a filter.KeySet makes of some rows of v, and a condition that only their values meet.
func Keys(r *rand.Rand, v *vector.Vector) (hints []filter.Condition, exact filter.Condition) {
	var rows []int32
	exact.Test = filter.In
	odds := []float64{0.02, 0.3, 0.9}[r.IntN(3)]
	for row := range v.Len() {
		if r.Float64() < odds {
			if rows = append(rows, int32(row)); !v.IsNull(row) {
				exact.Values = append(exact.Values, v.Value(row))
			}
		}
	}
	compare := func(a, b types.Value) int { return types.Compare(v.Type, a, b) }
	slices.SortFunc(exact.Values, compare)
	exact.Values = slices.CompactFunc(exact.Values, func(a, b types.Value) bool { return compare(a, b) == 0 })
	low, high := types.Null, types.Null
	if n := len(exact.Values); n > 0 && r.IntN(3) > 0 {
		low, high = exact.Values[0], exact.Values[n-1]
	}
	set := filter.NewKeySet(v.Type, len(rows), low, high)
	set.Add(v, rows[:len(rows)/2])
	set.Add(v, rows[len(rows)/2:])
	return set.Conditions(0), exact
}

// Meets reports whether a row of v meets c.
func Meets(c *filter.Condition, v *vector.Vector, row int) bool {
	value := v.Value(row)
	if value.Null || c.Test == filter.IsNull {
		return value.Null && c.Test == filter.IsNull
	}
	if c.Test == filter.In {
		_, found := slices.BinarySearchFunc(c.Values, value, func(a, b types.Value) int { return types.Compare(v.Type, a, b) })
		return found
	}
	low, high := types.Compare(v.Type, value, c.Low.Value), types.Compare(v.Type, value, c.High.Value)
	return (!c.Low.Set || low > 0 || low == 0 && c.Low.Inclusive) && (!c.High.Set || high < 0 || high == 0 && c.High.Inclusive)
}

// Same reports whether two values are the same to the bit, taking all NaNs as one.
func Same(a, b types.Value) bool {
	sameFloat := math.Float64bits(a.Float) == math.Float64bits(b.Float) || math.IsNaN(a.Float) && math.IsNaN(b.Float)
	a.Float, b.Float = 0, 0
	return sameFloat && a == b
}
