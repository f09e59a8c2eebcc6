package expr

import (
	"math"
	"strconv"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const castName = "CAST"

var (
	// relabel is a cast that changes no value's form, and so shares its argument's buffers.
	relabel = &function{name: castName, body: relabelBody, seesNulls: true}
	// checkedCast fails on a value that does not fit.
	checkedCast = &function{name: castName, body: castBody}
	// truncatingCast is the explicit cast of text to VARCHAR(n).
	truncatingCast = &function{name: castName, body: truncateBody}
)

func relabelBody(s *step) error {
	arg := s.args[0]
	if s.view == nil {
		s.view = new(vector.Vector)
	}
	*s.view = *arg.Vector
	s.view.Type = s.call.t
	s.out.Vector, s.out.bounds, s.out.bounded = s.view, arg.bounds, arg.bounded
	return nil
}

func truncateBody(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		text := s.args[0].textAt(row)
		return append(dst, text[:charOffset(text, int64(s.call.t.Length))]...), nil
	})
}

func castBody(s *step) error {
	arg := s.args[0]
	from, to := arg.Type, s.call.t
	switch {
	case to.Class() == types.Textual:
		return s.eachText(func(dst []byte, row int32) ([]byte, error) {
			start := len(dst)
			if from.Class() == types.Textual {
				dst = append(dst, arg.textAt(row)...)
			} else {
				dst = appendCast(dst, from, arg.valueAt(row))
			}
			fitted, err := to.FitText(dst[start:])
			return dst[:start+len(fitted)], err
		})
	case from.Class() == types.Textual:
		return s.eachValue(func(row int32) (types.Value, error) { return types.ParseText(to, arg.textAt(row)) })
	case hasFixedScale(from) && hasFixedScale(to) && from.Scale <= to.Scale:
		factor := s.takeVector(to)
		factor.AppendInt128(types.Pow10(int(to.Scale - from.Scale)))
		return s.exactArithmetic('*', arg, &operand{Vector: factor})
	case hasFixedScale(from) && to.Kind == types.Numeric && !arg.IsWide() && !arg.isConst():
		copy(s.outInts(), arg.Ints)
		s.out.Scales = sized(s.out.Scales, s.length)
		for row := range s.out.Scales {
			s.out.Scales[row] = from.Scale
		}
		return nil
	default:
		return s.eachValue(func(row int32) (types.Value, error) { return castHeld(arg.valueAt(row), from, to, &s.text) })
	}
}

// CastValue converts one value as an assignment does. The caller has made sure that the cast exists.
func (b Builder) CastValue(v types.Value, from, to types.Type) (types.Value, error) {
	var scratch []byte
	switch {
	case v.Null || from == to:
		return v, nil
	case from.Class() == types.Textual && to.Class() == types.Textual && (to.Length == 0 || len(v.Text) <= int(to.Length)):
		return v, nil
	case from.Class() == types.Textual:
		return types.ParseText(to, []byte(v.Text))
	case to.Class() == types.Textual:
		return types.ParseText(to, appendCast(nil, from, v))
	case from.Kind == types.Decimal:
		v.Scale = from.Scale
	}
	return castHeld(v, from, to, &scratch)
}

// appendCast appends a value as its cast to text, which for a boolean is not how it prints.
func appendCast(dst []byte, t types.Type, v types.Value) []byte {
	if t.Kind == types.Bool {
		return strconv.AppendBool(dst, v.Int.Low != 0)
	}
	return types.AppendText(dst, t, v)
}

// castHeld converts between types that are not text. Even a Decimal's value has its Scale.
func castHeld(v types.Value, from, to types.Type, scratch *[]byte) (types.Value, error) {
	switch {
	case to.Kind == types.Bool:
		return types.BoolValue(v.Int.Sign() != 0), nil
	case to.Kind == types.Date || to.Kind == types.Timestamp:
		return castTime(v.Int.Int64(), from, to)
	case from.Class() == types.Floating:
		return castFloat(v.Float, from, to, scratch)
	case to.Kind == types.Double:
		return types.FloatValue(types.NumericToFloat(v.Int, int(v.Scale))), nil
	case to.Kind == types.Real:
		// By way of a double it would be rounded twice.
		*scratch = types.AppendText((*scratch)[:0], from, v)
		return types.ParseText(to, *scratch)
	}
	ok := true
	if to.Kind != types.Numeric {
		v.Int, ok = types.Rescale(v.Int, int(v.Scale), int(to.Scale))
		v.Scale = 0
	}
	if !ok || !rangeOf(to).holds(v.Int) {
		return v, to.RangeError()
	}
	return v, nil
}

// The decimal digits that a float is trusted with when it becomes a decimal.
const (
	realDigits   = 6
	doubleDigits = 15
)

func castFloat(f float64, from, to types.Type, scratch *[]byte) (types.Value, error) {
	switch {
	case to.Kind == types.Double:
		return types.FloatValue(f), nil
	case to.Kind == types.Real:
		single := float64(float32(f))
		if math.IsInf(single, 0) && !math.IsInf(f, 0) {
			return types.Value{}, floatOverflow()
		}
		if single == 0 && f != 0 {
			return types.Value{}, floatUnderflow()
		}
		return types.FloatValue(single), nil
	case to.IsInteger():
		n, ok := wholeFloat(math.RoundToEven(f))
		if !ok || !rangeOf(to).holds(n) {
			return types.Value{}, to.RangeError()
		}
		return types.Value{Int: n}, nil
	case math.IsNaN(f) || math.IsInf(f, 0):
		return types.Value{}, sqlerr.Unsupported("NaN or infinity as a numeric")
	}
	digits := doubleDigits
	if from.Kind == types.Real {
		digits = realDigits
	}
	*scratch = strconv.AppendFloat((*scratch)[:0], f, 'g', digits, 64)
	return types.ParseText(to, *scratch)
}

// wholeFloat converts a float that has no fraction.
func wholeFloat(f float64) (types.Int128, bool) {
	magnitude := math.Abs(f)
	if magnitude < 1<<63 {
		return types.Int128Of(int64(f)), true
	}
	if !(magnitude < 1<<127) {
		return types.Int128{}, false
	}
	n := types.Int128{High: int64(magnitude / (1 << 64)), Low: uint64(math.Mod(magnitude, 1<<64))}
	if f < 0 {
		n = n.Neg()
	}
	return n, true
}

func castTime(n int64, from, to types.Type) (types.Value, error) {
	switch {
	case isInfinite(n):
	case from.Kind == types.Date:
		if n > rangeOf(to).high.Int64()/types.MicrosPerDay {
			return types.Value{}, sqlerr.New(sqlerr.DatetimeOutOfRange, "date out of range for timestamp")
		}
		n *= types.MicrosPerDay
	case to.Kind == types.Date:
		n = floorDiv(n, types.MicrosPerDay)
	default:
		rounded, _ := types.Rescale(types.Int128Of(n), types.MaxTimestampPrecision, int(to.Precision))
		n = rounded.Int64() * types.Pow10(types.MaxTimestampPrecision-int(to.Precision)).Int64()
	}
	return types.IntValue(n), nil
}
