package state

import (
	"encoding/binary"
	"math/big"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// exactSums is the sum of some values at a scale, and that of their squares at twice the scale.
type exactSums struct {
	values, squares big.Int
	scale           int
}

// powersOfTen reaches the scale of any quotient of squares.
var powersOfTen = func() (powers [8 * types.MaxDigits]*big.Int) {
	powers[0] = big.NewInt(1)
	for n := 1; n < len(powers); n++ {
		powers[n] = new(big.Int).Mul(powers[n-1], big.NewInt(10))
	}
	return powers
}()

// setWords sets z to at most three words, the lowest first.
func setWords(z *big.Int, words ...uint64) {
	var buffer [24]byte
	for i, word := range words {
		binary.BigEndian.PutUint64(buffer[16-8*i:], word)
	}
	z.SetBytes(buffer[:])
}

func (e *exactSums) raiseScale(scale int) {
	if more := scale - e.scale; more > 0 {
		e.values.Mul(&e.values, powersOfTen[more])
		e.squares.Mul(&e.squares, powersOfTen[2*more])
		e.scale = scale
	}
}

// appendSpread appends the variance or the standard deviation of so many values. As in PostgreSQL,
// the variance is one rounded division, and the deviation is the root of that, at the same scale.
func (e *exactSums) appendSpread(out *vector.Vector, f expr.AggregateFunc, count int64) error {
	freedom := count - int64(asInt(isSample(f)))
	if freedom == 0 {
		out.AppendNull()
		return nil
	}
	var top, bottom big.Int
	top.Sub(top.Mul(big.NewInt(count), &e.squares), bottom.Mul(&e.values, &e.values))
	if top.Sign() == 0 {
		out.Append(types.Value{})
		return nil
	}
	bottom.Mul(big.NewInt(count), big.NewInt(freedom))
	topWeight, topGroup := leadingGroup(&top, 2*e.scale)
	bottomWeight, bottomGroup := leadingGroup(&bottom, 0)
	scale := max(16-4*(topWeight-bottomWeight-asInt(topGroup <= bottomGroup)), 2*e.scale)
	result := roundedQuotient(top.Mul(&top, powersOfTen[scale-2*e.scale]), &bottom)
	if isDeviation(f) {
		// The root of four times as much has one more binary place, by which to round.
		result.Sqrt(result.Lsh(result.Mul(result, powersOfTen[scale]), 2))
		result.Rsh(result.Add(result, powersOfTen[0]), 1)
	}
	for scale > types.MaxDigits || result.Cmp(powersOfTen[types.MaxDigits]) >= 0 {
		excess := max(digitsOf(result), scale) - types.MaxDigits
		if scale -= excess; scale < 0 {
			return out.Type.RangeError()
		}
		result = roundedQuotient(result, powersOfTen[excess])
	}
	n, _ := types.Int128OfBig(result)
	out.Append(types.Value{Int: n, Scale: uint8(scale)})
	return nil
}

// roundedQuotient sets a, which is not negative, to a / b with halves rounded up.
func roundedQuotient(a, b *big.Int) *big.Int {
	return a.Quo(a.Add(a, new(big.Int).Rsh(b, 1)), b)
}

func digitsOf(n *big.Int) int {
	digits := n.BitLen() * 1233 >> 12 // 1233/4096 is just under log10(2).
	for n.Cmp(powersOfTen[digits]) >= 0 {
		digits++
	}
	return digits
}

// leadingGroup returns the first digit in base 10,000 of a positive n / 10^scale, and the
// power that it counts. From those PostgreSQL picks a quotient's scale, for about 16 digits.
func leadingGroup(n *big.Int, scale int) (weight int, group int64) {
	weight = (digitsOf(n) - 1 - scale) >> 2
	below := 4*weight + scale
	if below < 0 {
		return weight, n.Int64() * powersOfTen[-below].Int64()
	}
	return weight, new(big.Int).Quo(n, powersOfTen[below]).Int64()
}
