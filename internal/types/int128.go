package types

import (
	"cmp"
	"encoding/binary"
	"math/big"
	"math/bits"
	"strconv"
)

// Int128 is a signed integer in two's complement. Checked arithmetic keeps
// within ±(2^127 - 1), so that Neg and Abs never overflow.
type Int128 struct {
	Low  uint64
	High int64
}

var (
	maxInt128 = Int128{Low: 1<<64 - 1, High: 1<<63 - 1}
	minInt128 = Int128{High: -1 << 63}
)

// Int128Of widens n.
func Int128Of(n int64) Int128 { return Int128{Low: uint64(n), High: n >> 63} }

// Pow10 returns 10^n for n from 0 to MaxDigits.
func Pow10(n int) Int128 {
	power := &powersOfTen[:MaxDigits+1][n]
	return Int128{Low: power[0], High: int64(power[1])}
}

// IsInt64 reports whether Int64 loses nothing.
func (a Int128) IsInt64() bool { return a.High == int64(a.Low)>>63 }

// Int64 returns the low 64 bits.
func (a Int128) Int64() int64 { return int64(a.Low) }

// Float64 returns the nearest float.
func (a Int128) Float64() float64 {
	m := a.Abs()
	shift := bits.Len64(uint64(m.High))
	top := uint64(m.High)<<(64-shift) | m.Low>>shift
	if m.Low<<(64-shift) != 0 {
		top |= 1 // The bits shifted out still break a tie.
	}
	f := float64(top)
	if shift > 0 {
		f *= 2 * float64(uint64(1)<<(shift-1))
	}
	if a.High < 0 {
		return -f
	}
	return f
}

// Add returns a + b, and whether it fits.
func (a Int128) Add(b Int128) (Int128, bool) {
	low, carry := bits.Add64(a.Low, b.Low, 0)
	sum := Int128{Low: low, High: a.High + b.High + int64(carry)}
	return sum, (a.High^sum.High)&(b.High^sum.High) >= 0 && sum != minInt128
}

// Sub returns a - b, and whether it fits.
func (a Int128) Sub(b Int128) (Int128, bool) {
	low, borrow := bits.Sub64(a.Low, b.Low, 0)
	difference := Int128{Low: low, High: a.High - b.High - int64(borrow)}
	return difference, (a.High^b.High)&(a.High^difference.High) >= 0 && difference != minInt128
}

// Mul returns a * b, and whether it fits.
func (a Int128) Mul(b Int128) (Int128, bool) {
	x, y := a.Abs(), b.Abs()
	if y.High != 0 {
		x, y = y, x
	}
	high, low := bits.Mul64(x.Low, y.Low)
	excess, cross := bits.Mul64(uint64(x.High), y.Low)
	high, carry := bits.Add64(high, cross, 0)
	product := Int128{Low: low, High: int64(high)}
	return product.negIf(a.High^b.High < 0), y.High == 0 && excess|carry|high>>63 == 0
}

// QuoRem divides as Go does: q is truncated, and r has a's sign. b must not be zero.
func (a Int128) QuoRem(b Int128) (q, r Int128) {
	if x, y := a.Abs(), b.Abs(); y.High == 0 {
		q.High = int64(uint64(x.High) / y.Low)
		q.Low, r.Low = bits.Div64(uint64(x.High)%y.Low, x.Low, y.Low)
	} else {
		quotient, remainder := a.magnitude().quoRem(b.magnitude())
		q, r = quotient.int128(), remainder.int128()
	}
	return q.negIf(a.High^b.High < 0), r.negIf(a.High < 0)
}

// Neg returns -a.
func (a Int128) Neg() Int128 {
	low, borrow := bits.Sub64(0, a.Low, 0)
	return Int128{Low: low, High: -a.High - int64(borrow)}
}

// Abs returns |a|.
func (a Int128) Abs() Int128 { return a.negIf(a.High < 0) }

func (a Int128) negIf(negative bool) Int128 {
	if negative {
		return a.Neg()
	}
	return a
}

// Sign returns -1, 0 or 1.
func (a Int128) Sign() int { return a.Cmp(Int128{}) }

// Cmp returns -1, 0 or 1 as a is less than, equal to or greater than b.
func (a Int128) Cmp(b Int128) int {
	if a.High != b.High {
		return cmp.Compare(a.High, b.High)
	}
	return cmp.Compare(a.Low, b.Low)
}

// Append appends a in decimal.
func (a Int128) Append(dst []byte) []byte {
	if a.IsInt64() {
		return strconv.AppendInt(dst, a.Int64(), 10)
	}
	const lowDigits = 18
	q, r := a.QuoRem(Pow10(lowDigits))
	return appendPadded(q.Append(dst), r.Abs().Low, lowDigits)
}

// appendPadded appends n with zeros before it, in at least width digits.
func appendPadded(dst []byte, n uint64, width int) []byte {
	for ; width > 1 && n < powersOfTen[width-1][0]; width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendUint(dst, n, 10)
}

// ToBig sets z to n.
func (n Int128) ToBig(z *big.Int) {
	if n.IsInt64() {
		z.SetInt64(n.Int64())
		return
	}
	var buffer [16]byte
	binary.BigEndian.PutUint64(buffer[:], uint64(n.Abs().High))
	binary.BigEndian.PutUint64(buffer[8:], n.Abs().Low)
	if z.SetBytes(buffer[:]); n.High < 0 {
		z.Neg(z)
	}
}

// Int128OfBig also reports whether n is a LargeInt.
func Int128OfBig(n *big.Int) (Int128, bool) {
	if n.BitLen() > 127 {
		return Int128{}, false
	}
	var buffer [16]byte
	n.FillBytes(buffer[:])
	magnitude := Int128{High: int64(binary.BigEndian.Uint64(buffer[:])), Low: binary.BigEndian.Uint64(buffer[8:])}
	if n.Sign() < 0 {
		return magnitude.Neg(), true
	}
	return magnitude, true
}
