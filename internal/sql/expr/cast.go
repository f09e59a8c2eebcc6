package expr

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const castName = "CAST"

var (
	// relabel is a cast that changes no value's form, and so shares its argument's buffers.
	relabel = &function{name: castName, body: relabelBody, seesNulls: true, total: true}
	// checkedCast fails on a value that does not fit, and safeCast is for types where all do.
	checkedCast = &function{name: castName, body: castBody}
	safeCast    = &function{name: castName, body: castBody, total: true}
	// truncatingCast is the explicit cast of text to VARCHAR(n) or CHAR(n).
	truncatingCast = &function{name: castName, body: truncateBody, total: true}
)

func relabelBody(s *step) error {
	arg, view := s.args[0], kept[vector.Vector](s)
	*view = *arg.Vector
	view.Type = s.call.t
	s.out.Vector, s.out.bounds, s.out.bounded = view, arg.bounds, arg.bounded
	return nil
}

func truncateBody(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		text := s.args[0].textAt(row)
		fitted, err := s.call.t.FitText(text[:charOffset(text, int64(s.call.t.Length))])
		return append(dst, fitted...), err
	})
}

func castBody(s *step) error {
	arg := s.args[0]
	from, to := arg.Type, s.call.t
	if special, ok := specialCast(from, to); ok {
		return special.body(s)
	}
	switch {
	case to.IsText():
		return s.castToText()
	case from.IsText():
		return s.castFromText()
	case hasFixedScale(from) && hasFixedScale(to) && from.Scale <= to.Scale:
		factor := s.takeVector(to)
		factor.AppendInt128(types.Pow10(int(to.Scale - from.Scale)))
		return s.exactArithmetic('*', arg, &operand{Vector: factor})
	case hasFixedScale(from) && to.Kind == types.Numeric && !arg.IsWide() && !arg.isConst():
		copy(s.outInts(), arg.Ints)
		s.out.Scales = sized(s.out.Scales, s.length)
		fill(s.out.Scales, from.Scale)
		return nil
	case hasFixedScale(from) && to.Kind == types.Double:
		out := s.outFloats()
		for _, row := range s.live() {
			out[row] = types.NumericToFloat(arg.int128At(row), int(from.Scale))
		}
		return nil
	default:
		return s.eachValue(func(row int32) (types.Value, error) { return castHeld(arg.valueAt(row), from, to, &s.text) })
	}
}

// fill doubles what it has filled, since copy is many times as fast as a loop.
func fill[T any](s []T, value T) {
	for done := copy(s, []T{value}); done < len(s); done *= 2 {
		copy(s[done:], s[:done])
	}
}

func (s *step) castFromText() error {
	return s.eachValue(func(row int32) (types.Value, error) {
		s.text = s.appendOutput(s.text[:0], s.args[0], row)
		return s.call.clock.ParseText(s.call.t, s.text)
	})
}

func (s *step) castToText() error {
	arg, to := s.args[0], s.call.t
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		start := len(dst)
		switch {
		case arg.Type.Kind == types.Bool:
			dst = strconv.AppendBool(dst, arg.intAt(row) != 0)
		case arg.Type.Kind == types.Char && to != bpchar:
			dst = append(dst, bytes.TrimRight(arg.textAt(row), " ")...)
		default:
			dst = s.appendOutput(dst, arg, row)
		}
		fitted, err := to.FitText(dst[start:])
		return dst[:start+len(fitted)], err
	})
}

// CastValue converts one value as an assignment does. The caller has made sure that the cast exists.
func (b Builder) CastValue(v types.Value, from, to types.Type) (types.Value, error) {
	switch {
	case v.Null || from == to:
		return v, nil
	case from.Kind == types.Unknown && (to == textType || to.Kind == types.Varchar && len(v.Text) <= int(to.Length)):
		return v, nil
	case from.Kind == types.Unknown:
		return cmp.Or(b.Written, &b.Clock).ParseText(to, []byte(v.Text))
	case heldAlike(from, to):
		return v, nil
	case from.IsNumber() && to.IsNumber():
		if from.Kind == types.Decimal {
			v.Scale = from.Scale
		}
		var scratch []byte
		return castHeld(v, from, to, &scratch)
	default:
		return Evaluate(&Call{fn: &function{name: castName, body: castBody}, t: to, clock: b.Clock, args: []Expr{&Const{Value: v, T: from}}})
	}
}

// bytesCast is the cast between bytea and an integer in big-endian order.
func bytesCast(from, to types.Type) (conversion, bool) {
	switch {
	case to.Kind == types.Bytea && integerBytes(from) > 0:
		return conversion{context: Explicit, body: integerToBytes}, true
	case from.Kind == types.Bytea && integerBytes(to) > 0:
		return conversion{context: Explicit, body: bytesToInteger}, true
	default:
		return conversion{}, false
	}
}

// integerBytes returns the size of one of PostgreSQL's integers, and 0 for another type.
func integerBytes(t types.Type) int {
	if t.Kind < types.SmallInt || t.Kind > types.BigInt {
		return 0
	}
	return 2 << (t.Kind - types.SmallInt)
}

func integerToBytes(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		var word [8]byte
		binary.BigEndian.PutUint64(word[:], uint64(s.args[0].intAt(row)))
		return append(dst, word[len(word)-integerBytes(s.args[0].Type):]...), nil
	})
}

func bytesToInteger(s *step) error {
	size := integerBytes(s.call.t)
	return s.eachValue(func(row int32) (types.Value, error) {
		data := s.args[0].textAt(row)
		if len(data) > size {
			return types.Value{}, s.call.t.RangeError()
		}
		var word [8]byte
		copy(word[size-len(data):], data)
		return types.IntValue(int64(binary.BigEndian.Uint64(word[:])) >> (64 - 8*size)), nil
	})
}

// castHeld converts between types that are not text. Even a Decimal's value has its Scale.
func castHeld(v types.Value, from, to types.Type, scratch *[]byte) (types.Value, error) {
	switch {
	case to.Kind == types.Bool:
		return types.BoolValue(v.Int.Sign() != 0), nil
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
