package types

import (
	"cmp"
	"math"
	"math/bits"
	"strconv"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// A Numeric has at most MaxDigits digits, and at most as many after the point.
// A result has the scale that PostgreSQL gives it where that fits. Otherwise it
// is rounded, once, to the largest scale that does.

// Rescale returns n, which has the scale from, at the scale to, and whether
// that fits in 128 bits. Halves round away from zero.
func Rescale(n Int128, from, to int) (Int128, bool) {
	switch {
	case to-from > MaxDigits:
		return Int128{}, n == Int128{}
	case to >= from:
		return n.Mul(Pow10(to - from))
	case from-to > MaxDigits:
		return Int128{}, true
	}
	unit := Pow10(from - to)
	q, r := n.QuoRem(unit)
	if rest, _ := unit.Sub(r.Abs()); r.Abs().Cmp(rest) >= 0 {
		return q.Add(Int128Of(int64(n.Sign())))
	}
	return q, true
}

// AddNumeric returns a + b.
func AddNumeric(a, b Value) (Value, error) {
	if a.Scale == b.Scale && a.Int.IsInt64() && b.Int.IsInt64() {
		a.Int, _ = a.Int.Add(b.Int)
		return a, nil
	}
	x, y, scale := aligned(a, b)
	switch {
	case a.Int.High^b.Int.High >= 0:
		return fitNumeric(x.add(y), scale, a.Int.High < 0)
	case x.cmp(y) >= 0:
		return fitNumeric(x.sub(y), scale, a.Int.High < 0)
	default:
		return fitNumeric(y.sub(x), scale, b.Int.High < 0)
	}
}

// SubNumeric returns a - b.
func SubNumeric(a, b Value) (Value, error) {
	b.Int = b.Int.Neg()
	return AddNumeric(a, b)
}

// MulNumeric returns a * b.
func MulNumeric(a, b Value) (Value, error) {
	product := a.Int.magnitude().mul(b.Int.magnitude())
	return fitNumeric(product, int(a.Scale)+int(b.Scale), a.Int.High^b.Int.High < 0)
}

// DivNumeric returns a / b.
func DivNumeric(a, b Value) (Value, error) {
	if b.Int == (Int128{}) {
		return Value{}, divisionByZero()
	}
	natural, scale := int(a.Scale)-int(b.Scale), min(quotientScale(a, b), MaxDigits)
	if q, ok := divideWords(a.Int.Abs(), b.Int.Abs(), scale-natural); ok {
		return Value{Int: q.negIf(a.Int.High^b.Int.High < 0), Scale: uint8(scale)}, nil
	}
	x, y := a.Int.magnitude(), b.Int.magnitude()
	if x != (uint256{}) {
		// This keeps the quotient to 39 digits and the dividend to 77.
		scale = min(scale, natural+MaxDigits+y.digits()-x.digits())
	}
	if scale < 0 {
		return Value{}, Of(Numeric).RangeError()
	}
	q, r := x.scaled(scale - natural).quoRem(y)
	// A quotient that is too long is rounded by its own last digit instead.
	if q.digits() <= MaxDigits && r.cmp(y.sub(r)) >= 0 {
		q = q.add(uint256{1})
	}
	return fitNumeric(q, scale, a.Int.High^b.Int.High < 0)
}

// divideWords returns x * 10^shift / y, rounded, if x and y are single words and the product has at most 37 digits.
func divideWords(x, y Int128, shift int) (q Int128, ok bool) {
	const wordDigits = 19
	if x.High != 0 || y.High != 0 || shift < 0 || shift > 2*wordDigits {
		return q, false
	}
	lost, part := bits.Mul64(x.Low, powersOfTen[max(shift-wordDigits, 0)][0])
	high, low := bits.Mul64(part, powersOfTen[min(shift, wordDigits)][0])
	if lost != 0 || high >= 1<<58 {
		return q, false
	}
	if y.Low == 1 {
		return Int128{Low: low, High: int64(high)}, true
	}
	low, rest := bits.Div64(high%y.Low, low, y.Low)
	if q = (Int128{Low: low, High: int64(high / y.Low)}); rest >= y.Low-rest {
		q, _ = q.Add(Int128Of(1))
	}
	return q, true
}

// ModNumeric returns the remainder of a / b, which has a's sign.
func ModNumeric(a, b Value) (Value, error) {
	if b.Int == (Int128{}) {
		return Value{}, divisionByZero()
	}
	x, y, scale := aligned(a, b)
	_, r := x.quoRem(y)
	return fitNumeric(r, scale, a.Int.High < 0)
}

func divisionByZero() error { return sqlerr.New(sqlerr.DivisionByZero, "division by zero") }

// quotientScale is PostgreSQL's choice: about 16 significant digits, estimated
// from the operands' leading digits in base 10,000, and no less than their scales.
func quotientScale(a, b Value) int {
	aWeight, aDigit := leadingGroup(a)
	bWeight, bDigit := leadingGroup(b)
	weight := aWeight - bWeight
	if aDigit <= bDigit {
		weight--
	}
	return max(16-4*weight, int(a.Scale), int(b.Scale))
}

// leadingGroup returns v's first digit in base 10,000, and the power that it counts.
func leadingGroup(v Value) (weight int, digit uint64) {
	if n := v.Int.Abs(); n.High == 0 && v.Scale == 0 {
		for digit = n.Low; digit >= 10_000; digit /= 10_000 {
			weight++
		}
		return weight, digit
	}
	x := v.Int.magnitude()
	if x == (uint256{}) {
		return 0, 0
	}
	weight = (x.digits() - 1 - int(v.Scale)) >> 2
	below := 4*weight + int(v.Scale)
	if below < 0 {
		return weight, x.scaled(-below)[0]
	}
	q, _ := x.quoRem(powersOfTen[below])
	return weight, q[0]
}

// aligned returns the magnitudes of a and b at the larger of their scales.
func aligned(a, b Value) (x, y uint256, scale int) {
	top := max(a.Scale, b.Scale)
	return a.Int.magnitude().scaled(int(top - a.Scale)), b.Int.magnitude().scaled(int(top - b.Scale)), int(top)
}

// fitNumeric rounds an exact magnitude to a Numeric.
func fitNumeric(x uint256, scale int, negative bool) (Value, error) {
	// A second pass drops the zero of a carry into the 39th digit.
	for scale > MaxDigits || x.cmp(powersOfTen[MaxDigits]) >= 0 {
		excess := max(x.digits(), scale) - MaxDigits
		if excess > scale {
			return Value{}, Of(Numeric).RangeError()
		}
		x, scale = x.rounded(excess), scale-excess
	}
	return Value{Int: x.int128().negIf(negative), Scale: uint8(scale)}, nil
}

func compareNumeric(a, b Value) int {
	if a.Scale == b.Scale {
		return a.Int.Cmp(b.Int)
	}
	sign := a.Int.Sign()
	x, y, _ := aligned(a, b)
	return cmp.Or(cmp.Compare(sign, b.Int.Sign()), sign*x.cmp(y))
}

// NumericToFloat returns the float nearest to n / 10^scale.
func NumericToFloat(n Int128, scale int) float64 {
	if scale == 0 {
		return n.Float64()
	}
	// Both operands are exact floats, so that the division rounds once.
	if m := n.Abs(); m.High == 0 && m.Low <= 1<<53 && scale <= 22 {
		return float64(n.Int64()) / math.Pow10(scale)
	}
	var buffer [48]byte
	text := strconv.AppendInt(append(n.Append(buffer[:0]), 'e'), int64(-scale), 10)
	f, _ := strconv.ParseFloat(string(text), 64) // Always well formed and in range.
	return f
}
