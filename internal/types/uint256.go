package types

import (
	"cmp"
	"math/bits"
)

// uint256 is an unsigned integer, low word first. It holds the exact
// intermediate results of decimal arithmetic, which never overflow it.
type uint256 [4]uint64

// powersOfTen has every power that a uint256 holds.
var powersOfTen = func() (powers [78]uint256) {
	powers[0] = uint256{1}
	for n := 1; n < len(powers); n++ {
		powers[n] = powers[n-1].mul(uint256{10})
	}
	return powers
}()

func (a Int128) magnitude() uint256 {
	a = a.Abs()
	return uint256{a.Low, uint64(a.High)}
}

func (x uint256) int128() Int128 { return Int128{Low: x[0], High: int64(x[1])} }

// words returns the number of words up to the highest that is not zero.
func (x uint256) words() int {
	n := len(x)
	for n > 0 && x[n-1] == 0 {
		n--
	}
	return n
}

// digits returns the number of decimal digits, of which zero has none.
func (x uint256) digits() int {
	top := max(x.words()-1, 0)
	n := (64*top + bits.Len64(x[top])) * 1233 >> 12 // 1233/4096 is just under log10(2).
	if x.cmp(powersOfTen[n]) >= 0 {
		n++
	}
	return n
}

func (x uint256) cmp(y uint256) int {
	i := len(x) - 1
	for i > 0 && x[i] == y[i] {
		i--
	}
	return cmp.Compare(x[i], y[i])
}

func (x uint256) add(y uint256) uint256 {
	var carry uint64
	for i := range x {
		x[i], carry = bits.Add64(x[i], y[i], carry)
	}
	return x
}

func (x uint256) sub(y uint256) uint256 {
	var borrow uint64
	for i := range x {
		x[i], borrow = bits.Sub64(x[i], y[i], borrow)
	}
	return x
}

func (x uint256) mul(y uint256) (product uint256) {
	for j := range y.words() {
		var carry uint64
		for i := 0; i+j < len(product); i++ {
			high, low := bits.Mul64(x[i], y[j])
			low, first := bits.Add64(low, carry, 0)
			low, second := bits.Add64(low, product[i+j], 0)
			product[i+j], carry = low, high+first+second
		}
	}
	return product
}

// scaled returns x * 10^n.
func (x uint256) scaled(n int) uint256 { return x.mul(powersOfTen[n]) }

// rounded returns x / 10^n, with halves rounded up.
func (x uint256) rounded(n int) uint256 {
	q, r := x.quoRem(powersOfTen[n])
	if r.cmp(powersOfTen[n].sub(r)) >= 0 {
		return q.add(uint256{1})
	}
	return q
}

// quoRem is long division, a word at a time. y must not be zero.
func (x uint256) quoRem(y uint256) (q, r uint256) {
	n := y.words()
	if n <= 1 {
		for i := x.words() - 1; i >= 0; i-- {
			q[i], r[0] = bits.Div64(r[0], x[i], y[0])
		}
		return q, r
	}
	// With the divisor's top bit set, a guess from the top words is at most two too high.
	shift := bits.LeadingZeros64(y[n-1])
	rest, divisor := x.shifted(shift), y.shifted(shift)
	for j := x.words() - n; j >= 0; j-- {
		window := rest[j : j+n+1]
		q[j] = 1<<64 - 1
		if window[n] < divisor[n-1] {
			q[j], _ = bits.Div64(window[n], window[n-1], divisor[n-1])
		}
		var carry, negative uint64
		for i := range window {
			high, low := bits.Mul64(divisor[i], q[j])
			low, overflow := bits.Add64(low, carry, 0)
			window[i], negative = bits.Sub64(window[i], low, negative)
			carry = high + overflow
		}
		for ; negative != 0; negative -= carry {
			q[j]--
			carry = 0
			for i := range window {
				window[i], carry = bits.Add64(window[i], divisor[i], carry)
			}
		}
	}
	for i := range r {
		r[i] = rest[i]>>shift | rest[i+1]<<(64-shift)
	}
	return q, r
}

// shifted returns x << shift, for a shift under 64.
func (x uint256) shifted(shift int) (wide [5]uint64) {
	for i, word := range x {
		wide[i] |= word << shift
		wide[i+1] = word >> (64 - shift)
	}
	return wide
}
