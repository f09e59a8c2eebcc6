package aggregate

import (
	"math"

	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// intSum sums integers and Decimals. A sum is carry * 2^64 + low, both signed.
// That cannot overflow, so only the result has to fit, whatever the order of the rows.
type intSum struct {
	scale uint8
	low   []int64
	// carry is nil until a sum leaves 64 bits.
	carry []types.Int128
}

func (s *intSum) grow(capacity int) {
	s.low = grown(s.low, capacity)
	if s.carry != nil {
		s.carry = grown(s.carry, capacity)
	}
}

func (s *intSum) sizeBytes() int64 { return int64(8*len(s.low) + 16*len(s.carry)) }

func (s *intSum) addCarry(group int32, carry types.Int128) {
	if carry == (types.Int128{}) {
		return
	}
	if s.carry == nil {
		s.carry = make([]types.Int128, len(s.low))
	}
	s.carry[group], _ = s.carry[group].Add(carry)
}

func (s *intSum) add(group int32, n types.Int128) {
	old, x := s.low[group], n.Int64()
	sum := old + x
	s.low[group] = sum
	// Reading n's low word as signed took 2^64 from it if its top bit is set.
	carry, _ := types.Int128Of(n.High).Add(types.Int128Of(int64(n.Low>>63) + wrapOf(old, x, sum)))
	s.addCarry(group, carry)
}

// wrapOf returns how many times 2^64 was lost in adding a and b to get sum.
func wrapOf(a, b, sum int64) int64 {
	if (a^sum)&(b^sum) >= 0 {
		return 0
	}
	return b>>63 | 1
}

func (s *intSum) scatter(groups, rows []int32, v *vector.Vector) error {
	if !v.IsWide() {
		s.scatterNarrow(groups, rows, v.Ints)
		return nil
	}
	for i, row := range rows {
		s.add(groups[i], v.Int128(int(row)))
	}
	return nil
}

func (s *intSum) scatterNarrow(groups, rows []int32, values []int64) {
	for {
		done := addUntilOverflow(s.low, groups, values, rows)
		if done == len(rows) {
			return
		}
		s.add(groups[done], types.Int128Of(values[rows[done]]))
		groups, rows = groups[done+1:], rows[done+1:]
	}
}

// addUntilOverflow returns how many rows it added. It makes no call, so it stays in registers.
func addUntilOverflow(sums []int64, groups []int32, values []int64, rows []int32) int {
	groups = groups[:len(rows)]
	for i, row := range rows {
		slot, x := &sums[groups[i]], values[row]
		sum := *slot + x
		if (*slot^sum)&(x^sum) < 0 {
			return i
		}
		*slot = sum
	}
	return len(rows)
}

func (s *intSum) fold(group int32, rows []int32, v *vector.Vector) error {
	switch {
	case v.IsWide():
		for _, row := range rows {
			s.add(group, v.Int128(int(row)))
		}
	case len(rows) == len(v.Ints):
		s.add(group, kernel.Sum(v.Ints))
	default:
		s.add(group, sumRows(v.Ints, rows))
	}
	return nil
}

// sumRows is kernel.Sum of some rows. The sum of the upper halves cannot
// overflow, and what the wrapped sum holds beyond it is that of the lower halves.
func sumRows(values []int64, rows []int32) types.Int128 {
	var wrapped, upper int64
	for ; len(rows) >= 4; rows = rows[4:] {
		a, b, c, d := values[rows[0]], values[rows[1]], values[rows[2]], values[rows[3]]
		wrapped += a + b + c + d
		upper += a>>32 + b>>32 + c>>32 + d>>32
	}
	for _, row := range rows {
		wrapped += values[row]
		upper += values[row] >> 32
	}
	sum, _ := types.Int128{Low: uint64(upper << 32), High: upper >> 32}.Add(types.Int128Of(wrapped - upper<<32))
	return sum
}

func (s *intSum) merge(groups, rows []int32, from state) error {
	other := from.(*intSum)
	s.scatterNarrow(groups, rows, other.low)
	if other.carry != nil {
		for i, row := range rows {
			s.addCarry(groups[i], other.carry[row])
		}
	}
	return nil
}

// total returns a group's sum, and whether it fits in 128 bits.
func (s *intSum) total(group int) (types.Int128, bool) {
	sum := types.Int128Of(s.low[group])
	if s.carry == nil {
		return sum, true
	}
	high, _ := s.carry[group].Add(types.Int128Of(sum.High))
	sum.High = high.Int64()
	return sum, high.IsInt64()
}

func (s *intSum) appendResults(out *vector.Vector, f expr.AggregateFunc, from int, counts []int64) error {
	if f == expr.Sum && s.carry == nil {
		// The type of every such sum holds 64 bits.
		out.Ints = append(out.Ints, s.low[from:][:len(counts)]...)
		return nil
	}
	low, high := out.Type.IntRange()
	for i, count := range counts {
		sum, fits := s.total(from + i)
		if !fits || f == expr.Sum && (sum.Cmp(low) < 0 || sum.Cmp(high) > 0) {
			return out.Type.RangeError()
		}
		if err := appendSumOrAverage(out, f, types.Value{Int: sum, Scale: s.scale}, count); err != nil {
			return err
		}
	}
	return nil
}

func appendSumOrAverage(out *vector.Vector, f expr.AggregateFunc, sum types.Value, count int64) (err error) {
	if f == expr.Avg && count > 0 {
		if sum, err = types.DivNumeric(sum, types.IntValue(count)); err != nil {
			return err
		}
	}
	out.Append(sum)
	return nil
}

// numericSum sums Numerics. A sum has the largest scale of its terms.
type numericSum struct{ sums []number }

func (s *numericSum) grow(capacity int) { s.sums = grown(s.sums, capacity) }

func (s *numericSum) sizeBytes() int64 { return int64(numberBytes * len(s.sums)) }

func (s *numericSum) add(group int32, x number) error {
	sum, err := types.AddNumeric(s.sums[group].value(), x.value())
	s.sums[group] = number{n: sum.Int, scale: sum.Scale}
	return err
}

func (s *numericSum) scatter(groups, rows []int32, v *vector.Vector) (err error) {
	for i := 0; i < len(rows) && err == nil; i++ {
		err = s.add(groups[i], numberAt(v, rows[i]))
	}
	return err
}

func (s *numericSum) fold(group int32, rows []int32, v *vector.Vector) (err error) {
	for i := 0; i < len(rows) && err == nil; i++ {
		err = s.add(group, numberAt(v, rows[i]))
	}
	return err
}

func (s *numericSum) merge(groups, rows []int32, from state) (err error) {
	sums := from.(*numericSum).sums
	for i := 0; i < len(rows) && err == nil; i++ {
		err = s.add(groups[i], sums[rows[i]])
	}
	return err
}

func (s *numericSum) appendResults(out *vector.Vector, f expr.AggregateFunc, from int, counts []int64) (err error) {
	for i := 0; i < len(counts) && err == nil; i++ {
		err = appendSumOrAverage(out, f, s.sums[from+i].value(), counts[i])
	}
	return err
}

// floatSum sums in double precision. The sum of Reals is rounded once, at the end.
type floatSum struct{ sums []float64 }

// Sums start at -0, the one float that changes nothing that it is added to.
func (s *floatSum) grow(capacity int) { s.sums = grownWith(s.sums, capacity, math.Copysign(0, -1)) }

func (s *floatSum) sizeBytes() int64 { return int64(8 * len(s.sums)) }

// overflowed reports whether finite terms had an infinite sum.
func overflowed(a, b, sum float64) bool {
	return math.Abs(sum) > math.MaxFloat64 && math.Abs(a) <= math.MaxFloat64 && math.Abs(b) <= math.MaxFloat64
}

func (s *floatSum) scatter(groups, rows []int32, v *vector.Vector) error {
	return s.scatterFloats(groups, rows, v.Floats)
}

func (s *floatSum) scatterFloats(groups, rows []int32, values []float64) error {
	sums, groups := s.sums, groups[:len(rows)]
	for i, row := range rows {
		slot, x := &sums[groups[i]], values[row]
		sum := *slot + x
		if overflowed(*slot, x, sum) {
			return types.Of(types.Double).RangeError()
		}
		*slot = sum
	}
	return nil
}

// fold adds in the order of the rows, so that one lane rounds as PostgreSQL does.
func (s *floatSum) fold(group int32, rows []int32, v *vector.Vector) error {
	sum, values := s.sums[group], v.Floats
	for _, row := range rows {
		next := sum + values[row]
		if overflowed(sum, values[row], next) {
			return types.Of(types.Double).RangeError()
		}
		sum = next
	}
	s.sums[group] = sum
	return nil
}

func (s *floatSum) merge(groups, rows []int32, from state) error {
	return s.scatterFloats(groups, rows, from.(*floatSum).sums)
}

func (s *floatSum) appendResults(out *vector.Vector, f expr.AggregateFunc, from int, counts []int64) error {
	for i, count := range counts {
		result := s.sums[from+i]
		switch {
		case f == expr.Avg && result == 0:
			result = 0 // PostgreSQL's average starts from +0.
		case f == expr.Avg:
			result /= float64(count)
		case out.Type.Kind == types.Real:
			rounded := float64(float32(result))
			if overflowed(result, 0, rounded) {
				return out.Type.RangeError()
			}
			result = rounded
		}
		out.AppendFloat(result)
	}
	return nil
}
