package expr

import (
	"math"
	"math/big"

	"github.com/troupe-db/troupe/internal/sql/expr/precise"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

const (
	// significantDigits is about how many PostgreSQL gives an inexact numeric.
	significantDigits = 16
	// workingBits holds 38 digits after the error that a 128-bit exponent magnifies.
	workingBits = 320
	// maxNaturalExponent is past where e^x overflows 38 digits and e^-x vanishes from them.
	maxNaturalExponent = 100
)

// powerFunctions work in binary floats that are far more exact than their results.
func powerFunctions() []function {
	const numeric = types.Numeric
	decimalLog := checkedUnary(func(v types.Value) (types.Value, error) { return logNumeric(types.IntValue(10), v) })
	return []function{
		define("sqrt", numeric, checkedUnary(sqrtNumeric), numeric),
		define("exp", numeric, checkedUnary(expNumeric), numeric),
		define("ln", numeric, checkedUnary(lnNumeric), numeric),
		define("log", numeric, decimalLog, numeric),
		define("log10", numeric, decimalLog, numeric),
		define("log", numeric, binaryBody(logNumeric), numeric, numeric),
		define("power", numeric, powerNumeric, numeric, numeric),
		define("pow", numeric, powerNumeric, numeric, numeric),
	}
}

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

func sqrtNumeric(v types.Value) (types.Value, error) {
	if v.Int.Sign() < 0 {
		return v, negativeRoot()
	}
	// PostgreSQL sizes the result by the argument's weight in base 10,000.
	weight := 0
	if v.Int.Sign() > 0 {
		weight = (len(v.Int.Append(nil)) - int(v.Scale) - 1) >> 2
	}
	x := toBigFloat(v)
	return fromBigFloat(x.Sqrt(x), max(significantDigits-(2*weight+1), int(v.Scale)))
}

func expNumeric(v types.Value) (types.Value, error) {
	return exponential(toBigFloat(v), v.Scale)
}

// exponential returns e^x with as many digits as PostgreSQL gives it, and no fewer than leastScale after the point.
func exponential(x *big.Float, leastScale uint8) (types.Value, error) {
	switch rough, _ := x.Float64(); {
	case rough > maxNaturalExponent:
		return types.Value{}, types.Of(types.Numeric).RangeError()
	case rough < -maxNaturalExponent:
		return types.Value{Scale: types.MaxDigits}, nil
	default:
		// The nudge keeps a power of ten from being taken for one digit shorter.
		return fromBigFloat(bigExp(x), max(significantDigits-int(rough*math.Log10E*(1+1e-15)), int(leastScale)))
	}
}

// logarithm returns ln(v), and the power of ten by which PostgreSQL sizes it.
func logarithm(v types.Value) (ln *big.Float, weight int, err error) {
	if err := checkLogarithm(float64(v.Int.Sign()), 0); err != nil {
		return nil, 0, err
	}
	x := toBigFloat(v)
	ln = bigLog(x)
	rough, _ := ln.Float64()
	switch offset, _ := x.Sub(x, big.NewFloat(1)).Float64(); {
	case offset == 0:
	case math.Abs(offset) <= 0.1:
		weight = int(math.Floor(precise.Log10(math.Abs(offset))))
	default:
		weight = int(precise.Log10(math.Abs(rough)))
	}
	return ln, weight, nil
}

func lnNumeric(v types.Value) (types.Value, error) {
	ln, weight, err := logarithm(v)
	if err != nil {
		return v, err
	}
	return fromBigFloat(ln, max(significantDigits-weight, int(v.Scale)))
}

func logNumeric(base, v types.Value) (types.Value, error) {
	divisor, divisorWeight, err := logarithm(base)
	if err != nil {
		return v, err
	}
	ln, weight, err := logarithm(v)
	switch {
	case err != nil:
		return v, err
	case divisor.Sign() == 0:
		return v, divisionByZero()
	}
	return fromBigFloat(ln.Quo(ln, divisor), max(significantDigits-weight+divisorWeight, int(base.Scale), int(v.Scale)))
}

var powerNumeric = binaryBody(func(base, exponent types.Value) (types.Value, error) {
	trimmed, scale := trimScale(exponent), max(base.Scale, exponent.Scale)
	if err := checkPower(float64(base.Int.Sign()), float64(exponent.Int.Sign()), trimmed.Scale == 0); err != nil {
		return base, err
	}
	if base.Int.Sign() == 0 && exponent.Int.Sign() != 0 {
		if trimmed.Scale > 0 || !rangeOf(types.Of(types.Int)).holds(trimmed.Int) {
			scale = 0
		}
		return types.Value{Scale: max(significantDigits, scale)}, nil
	}
	x, y := toBigFloat(base), toBigFloat(exponent)
	if y.Sign() != 0 {
		y.Mul(y, bigLog(x.Abs(x)))
	}
	result, err := exponential(y, scale)
	if base.Int.Sign() < 0 && trimmed.Int.Low%2 == 1 {
		result.Int = result.Int.Neg()
	}
	return result, err
})

// bigExp sums the series for a small part of x, and squares that back up.
func bigExp(x *big.Float) *big.Float {
	halvings := max(x.MantExp(nil)+16, 0)
	small := newBigFloat().SetMantExp(x, -halvings)
	total, term, n := newBigFloat().SetInt64(1), newBigFloat().SetInt64(1), new(big.Float)
	for i := int64(1); term.Sign() != 0 && term.MantExp(nil) > -workingBits; i++ {
		total.Add(total, term.Quo(term.Mul(term, small), n.SetInt64(i)))
	}
	for range halvings {
		total.Mul(total, total)
	}
	return total
}

// bigLog corrects a float's logarithm by the series for what that leaves over.
func bigLog(x *big.Float) *big.Float {
	rough, _ := x.Float64()
	total := newBigFloat().SetFloat64(math.Log(rough))
	rest := newBigFloat().Quo(x, bigExp(total))
	rest.Sub(big.NewFloat(1), rest)
	power, term, n := newBigFloat().Set(rest), newBigFloat(), new(big.Float)
	for i := int64(1); power.Sign() != 0 && power.MantExp(nil) > -workingBits; i++ {
		total.Sub(total, term.Quo(power, n.SetInt64(i)))
		power.Mul(power, rest)
	}
	return total
}

func newBigFloat() *big.Float { return new(big.Float).SetPrec(workingBits) }

func toBigFloat(v types.Value) *big.Float {
	f := newBigFloat().SetInt(bigAt(v, v.Scale))
	return f.Quo(f, newBigFloat().SetInt(bigPow10(int(v.Scale))))
}

// fromBigFloat rounds to a scale, or to the highest below it that leaves 38 digits.
func fromBigFloat(f *big.Float, scale int) (types.Value, error) {
	// A nudge away from zero settles ties as decimals do, though binary holds them inexactly.
	f.Add(f, newBigFloat().SetMantExp(f, -workingBits/2))
	if whole, _ := f.Int(nil); whole.Sign() != 0 {
		scale = min(scale, types.MaxDigits-len(whole.Abs(whole).String()))
	}
	scale = max(min(scale, types.MaxDigits), 0)
	f.Mul(f, newBigFloat().SetInt(bigPow10(scale)))
	n, _ := f.Add(f, big.NewFloat(float64(f.Sign())/2)).Int(nil)
	return numericOf(n, uint8(scale))
}
