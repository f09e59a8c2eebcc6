package state

import (
	"math"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/sketch"
	"github.com/troupe-db/troupe/internal/vector"
)

// stateUnion is f_union and f_merge, which read values of the type AGG_STATE.
type stateUnion struct{ types.State }

func (u *stateUnion) absorb(other *stateUnion, scratch *[]byte) {
	if *scratch = other.AppendTo((*scratch)[:0]); len(*scratch) > 0 {
		u.Add(*scratch)
	}
}

// finish appends the value of the states' function.
func (u *stateUnion) finish(out *vector.Vector, call *expr.Aggregate) error {
	base, _ := call.Func.Combined()
	switch {
	case u.Rows == 0:
		out.Append(call.OfNoRows().(*expr.Const).Value)
	case u.Rows == math.MaxInt64:
		return types.Of(types.BigInt).RangeError()
	case base == expr.Count:
		out.Append(types.IntValue(u.Rows))
	case kindOf(base) == expr.Sum:
		return u.appendSum(out, base)
	case kindOf(base) == expr.VarPop:
		return u.appendSpread(out, base)
	case base == expr.StringAgg:
		return u.appendJoined(out)
	case base == expr.ArrayAgg:
		return u.appendArray(out)
	default:
		for _, value := range u.Values {
			if base == expr.ApproxCountDistinct {
				value = types.IntValue(sketch.HLL(value.Bytes()).Count())
			}
			out.Append(value)
			break
		}
	}
	return nil
}

func (u *stateUnion) appendSum(out *vector.Vector, f expr.AggregateFunc) error {
	if out.Type.Class() == types.Floating {
		return appendFloatSum(out, f, u.FloatSum, u.Rows)
	}
	sum, fits := types.Int128OfBig(&u.Sum)
	if low, high := out.Type.IntRange(); !fits || f == expr.Sum && (sum.Cmp(low) < 0 || sum.Cmp(high) > 0) {
		return out.Type.RangeError()
	}
	return appendSumOrAverage(out, f, types.Value{Int: sum, Scale: uint8(u.Scale)}, u.Rows)
}

func (u *stateUnion) appendSpread(out *vector.Vector, f expr.AggregateFunc) error {
	if out.Type.Class() == types.Floating {
		spread{float64(u.Rows), u.FloatSum, u.Spread}.appendResult(out, f)
		return nil
	}
	sums := exactSums{scale: u.Scale}
	sums.values.Set(&u.Sum)
	sums.squares.Set(&u.Squares)
	return sums.appendSpread(out, f, u.Rows)
}

// appendJoined puts each row's separator before its value, but for the first row's.
func (u *stateUnion) appendJoined(out *vector.Vector) error {
	var joined []byte
	var value types.Value
	isFirst := true
	for position, arg := range u.Values {
		if position == 0 {
			value = arg
			continue
		}
		if !isFirst {
			joined = append(joined, arg.Text...)
		}
		joined, isFirst = append(joined, value.Text...), false
	}
	return appendLong(out, joined)
}

func (u *stateUnion) appendArray(out *vector.Vector) error {
	var array types.ArrayBuilder
	for _, element := range u.Values {
		array.Add(out.Type.Element(), element)
	}
	held, err := array.AppendTo(nil)
	out.AppendText(held)
	return err
}
