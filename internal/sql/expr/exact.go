package expr

import (
	"math"

	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/types"
)

// Integers and decimals are added, subtracted and multiplied by loops that
// check nothing, once the bounds of the operands prove that no row overflows.
// A column's bounds cost one SIMD pass and a result's follow from them.

// interval is the integers from low to high.
type interval struct{ low, high int64 }

// intRange is the integers that a type holds.
type intRange struct{ low, high types.Int128 }

func rangeOf(t types.Type) intRange {
	low, high := t.IntRange()
	return intRange{low, high}
}

func (r intRange) holds(n types.Int128) bool { return n.Cmp(r.low) >= 0 && n.Cmp(r.high) <= 0 }

// exactArithmetic computes a op b, where op is +, - or *, within the range of the step's type.
func (s *step) exactArithmetic(op byte, a, b *operand) error {
	out, limits := s.outInts(), rangeOf(s.call.t)
	narrow := !a.IsWide() && !b.IsWide()
	// Visiting a chosen row costs about three times as much as one in a straight run.
	dense := len(s.rows) > s.length/3 && !(a.isConst() && b.isConst())
	if narrow && dense && s.prove(op, a.wholeBounds(), b.wholeBounds(), limits) {
		computeAll(op, a, b, out)
		return nil
	}
	rows := s.live()
	if narrow && len(rows) > 0 && s.prove(op, a.boundsOf(rows), b.boundsOf(rows), limits) {
		computeRows(op, a, b, rows, out)
		return nil
	}
	for _, row := range rows {
		n, ok := compute128(op, a.int128At(row), b.int128At(row))
		if !ok || !limits.holds(n) {
			return s.call.t.RangeError()
		}
		s.setInt128(row, n)
	}
	return nil
}

func (o *operand) wholeBounds() interval {
	if !o.bounded {
		o.bounds.low, o.bounds.high = kernel.Bounds(o.Ints)
		o.bounded = true
	}
	return o.bounds
}

func (o *operand) boundsOf(rows []int32) interval {
	if o.isConst() {
		return o.wholeBounds()
	}
	values, low, high := o.Ints, int64(math.MaxInt64), int64(math.MinInt64)
	for _, row := range rows {
		low, high = min(low, values[row]), max(high, values[row])
	}
	return interval{low, high}
}

// prove reports whether every result fits both 64 bits and the limits, and if so notes their bounds.
func (s *step) prove(op byte, a, b interval, limits intRange) bool {
	bounds := interval{math.MaxInt64, math.MinInt64}
	for _, x := range [...]int64{a.low, a.high} {
		for _, y := range [...]int64{b.low, b.high} {
			corner, _ := compute128(op, types.Int128Of(x), types.Int128Of(y))
			if !corner.IsInt64() || !limits.holds(corner) {
				return false
			}
			bounds = interval{min(bounds.low, corner.Int64()), max(bounds.high, corner.Int64())}
		}
	}
	s.out.bounds, s.out.bounded = bounds, true
	return true
}

func compute128(op byte, x, y types.Int128) (types.Int128, bool) {
	switch op {
	case '+':
		return x.Add(y)
	case '-':
		return x.Sub(y)
	default:
		return x.Mul(y)
	}
}

func computeRows(op byte, a, b *operand, rows []int32, out []int64) {
	xs, xMask, ys, yMask := a.Ints, a.mask, b.Ints, b.mask
	switch op {
	case '+':
		for _, row := range rows {
			out[row] = xs[row&xMask] + ys[row&yMask]
		}
	case '-':
		for _, row := range rows {
			out[row] = xs[row&xMask] - ys[row&yMask]
		}
	default:
		for _, row := range rows {
			out[row] = xs[row&xMask] * ys[row&yMask]
		}
	}
}

func computeAll(op byte, a, b *operand, out []int64) {
	switch {
	case a.isConst() && op == '-':
		multiplyAdd(out, b.Ints, -1, a.Ints[0])
	case a.isConst():
		computeAll(op, b, a, out)
	case b.isConst() && op == '+':
		multiplyAdd(out, a.Ints, 1, b.Ints[0])
	case b.isConst() && op == '-':
		multiplyAdd(out, a.Ints, 1, -b.Ints[0])
	case b.isConst():
		multiplyAdd(out, a.Ints, b.Ints[0], 0)
	case op == '+':
		addMultiple(out, a.Ints, b.Ints, 1)
	case op == '-':
		addMultiple(out, a.Ints, b.Ints, -1)
	default:
		multiply(out, a.Ints, b.Ints)
	}
}

// The loops below are unrolled by hand because the compiler does not.

func multiplyAdd(out, xs []int64, factor, term int64) {
	i := 0
	for xs = xs[:len(out)]; i+4 <= len(out); i += 4 {
		o, x := (*[4]int64)(out[i:i+4]), (*[4]int64)(xs[i:i+4])
		o[0], o[1], o[2], o[3] = x[0]*factor+term, x[1]*factor+term, x[2]*factor+term, x[3]*factor+term
	}
	for ; i < len(out); i++ {
		out[i] = xs[i]*factor + term
	}
}

func addMultiple(out, xs, ys []int64, factor int64) {
	i := 0
	for xs, ys = xs[:len(out)], ys[:len(out)]; i+4 <= len(out); i += 4 {
		o, x, y := (*[4]int64)(out[i:i+4]), (*[4]int64)(xs[i:i+4]), (*[4]int64)(ys[i:i+4])
		o[0], o[1], o[2], o[3] = x[0]+y[0]*factor, x[1]+y[1]*factor, x[2]+y[2]*factor, x[3]+y[3]*factor
	}
	for ; i < len(out); i++ {
		out[i] = xs[i] + ys[i]*factor
	}
}

func multiply(out, xs, ys []int64) {
	i := 0
	for xs, ys = xs[:len(out)], ys[:len(out)]; i+4 <= len(out); i += 4 {
		o, x, y := (*[4]int64)(out[i:i+4]), (*[4]int64)(xs[i:i+4]), (*[4]int64)(ys[i:i+4])
		o[0], o[1], o[2], o[3] = x[0]*y[0], x[1]*y[1], x[2]*y[2], x[3]*y[3]
	}
	for ; i < len(out); i++ {
		out[i] = xs[i] * ys[i]
	}
}
