package expr

import (
	"math"
	"math/big"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

func negativeRoot() error {
	return sqlerr.New(sqlerr.InvalidPowerArgument, "cannot take square root of a negative number")
}

func checkPower(base, exponent float64, wholeExponent bool) error {
	switch {
	case base == 0 && exponent < 0:
		return sqlerr.New(sqlerr.InvalidPowerArgument, "zero raised to a negative power is undefined")
	case base < 0 && !wholeExponent:
		return sqlerr.New(sqlerr.InvalidPowerArgument, "a negative number raised to a non-integer power yields a complex result")
	default:
		return nil
	}
}

func sqrtFloat(s *step) error {
	out := s.outFloats()
	for _, row := range s.live() {
		if s.args[0].floatAt(row) < 0 {
			return negativeRoot()
		}
		out[row] = math.Sqrt(s.args[0].floatAt(row))
	}
	return nil
}

func powerFloat(s *step) error {
	return s.eachValue(func(row int32) (types.Value, error) {
		base, exponent := s.args[0].floatAt(row), s.args[1].floatAt(row)
		result := math.Pow(base, exponent)
		err := checkPower(base, exponent, math.IsNaN(exponent) || exponent == math.Floor(exponent))
		if err == nil {
			err = floatFault('*', base, exponent, result)
		}
		return types.FloatValue(result), err
	})
}

const (
	// significantDigits is about how many PostgreSQL gives an inexact numeric.
	significantDigits = 16
	// workingBits holds 38 digits after the error that a 128-bit exponent magnifies.
	workingBits = 320
)

func sqrtNumeric(s *step) error {
	return s.eachValue(func(row int32) (types.Value, error) {
		v := s.args[0].valueAt(row)
		if v.Int.Sign() < 0 {
			return v, negativeRoot()
		}
		// PostgreSQL sizes the result by the argument's weight in base 10,000.
		var weight int64
		if v.Int.Sign() > 0 {
			s.text = v.Int.Append(s.text[:0])
			weight = floorDiv(int64(len(s.text)-int(v.Scale)-1), 4)
		}
		x := toBigFloat(v)
		return fromBigFloat(x.Sqrt(x), max(significantDigits-int(2*weight+1), int(v.Scale)))
	})
}

func powerNumeric(s *step) error {
	return s.eachValue(func(row int32) (types.Value, error) {
		base, exponent := s.args[0].valueAt(row), s.args[1].valueAt(row)
		x, y := toBigFloat(base), toBigFloat(exponent)
		if err := checkPower(float64(x.Sign()), float64(y.Sign()), y.IsInt()); err != nil {
			return base, err
		}
		result := raise(x, y)
		magnitude := 0
		if approximate, _ := result.Float64(); math.IsInf(approximate, 0) {
			return base, types.Of(types.Numeric).RangeError()
		} else if approximate != 0 {
			magnitude = int(math.Log10(math.Abs(approximate)))
		}
		return fromBigFloat(result, max(significantDigits-magnitude, int(base.Scale), int(exponent.Scale)))
	})
}

// raise multiplies together the squares and the roots of x that the bits of y name.
func raise(x, y *big.Float) *big.Float {
	result, one := newBigFloat().SetInt64(1), big.NewFloat(1)
	fraction := newBigFloat().Abs(y)
	whole, _ := fraction.Int(nil)
	fraction.Sub(fraction, newBigFloat().SetInt(whole))
	for bit, square := 0, newBigFloat().Set(x); bit < whole.BitLen(); bit++ {
		if whole.Bit(bit) == 1 {
			result.Mul(result, square)
		}
		square.Mul(square, square)
	}
	for bit, root := 0, newBigFloat().Set(x); bit < workingBits/2 && fraction.Sign() > 0; bit++ {
		root.Sqrt(root)
		if fraction.Add(fraction, fraction).Cmp(one) >= 0 {
			fraction.Sub(fraction, one)
			result.Mul(result, root)
		}
	}
	if y.Sign() < 0 {
		result.Quo(one, result)
	}
	return result
}

func newBigFloat() *big.Float { return new(big.Float).SetPrec(workingBits) }

func toBigFloat(v types.Value) *big.Float {
	f, _ := newBigFloat().SetString(string(types.AppendText(nil, types.Of(types.Numeric), v)))
	return f
}

// fromBigFloat rounds to a scale, or to the highest below it that leaves 38 digits.
func fromBigFloat(f *big.Float, scale int) (types.Value, error) {
	// Printing a vanishing number takes time in proportion to its exponent.
	if f.MantExp(nil) < -workingBits {
		return types.Value{Scale: types.MaxDigits}, nil
	}
	// A nudge away from zero settles ties as decimals do, though binary holds them inexactly.
	f.Add(f, newBigFloat().SetMantExp(f, -workingBits/2))
	whole, _, _ := strings.Cut(strings.TrimLeft(f.Text('f', types.MaxDigits), "-0"), ".")
	scale = max(min(scale, types.MaxDigits-len(whole)), 0)
	return types.ParseText(types.Of(types.Numeric), f.Append(nil, 'f', scale))
}
