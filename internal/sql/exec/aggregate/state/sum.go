package state

import (
	"math"

	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

func newSum(t types.Type) state {
	switch {
	case t.Class() == types.Floating:
		// -0 is the one float that changes nothing that it is added to.
		return &floatSum{flat[float64]{empty: math.Copysign(0, -1)}}
	case t.Kind == types.Numeric:
		return &numericSum{}
	case t.Kind == types.Interval:
		return &intervalSum{}
	default:
		return &intSum{scale: t.Scale}
	}
}

// intSum sums integers and Decimals. A sum is carry * 2^64 + low, both signed.
// That cannot overflow, so only the result has to fit, whatever the order of the rows.
type intSum struct {
	scale uint8
	low   flat[int64]
	carry sparse[types.Int128]
}

func (s *intSum) grow(slots int) {
	s.low.grow(slots)
	s.carry.grow(slots)
}

func (s *intSum) reset() {
	s.low.reset()
	s.carry.reset()
}

func (s *intSum) save(dst []byte, from, to int) []byte {
	return s.carry.save(s.low.save(dst, from, to), from, to)
}

func (s *intSum) load(src []byte, slots int) []byte {
	return s.carry.load(s.low.load(src, slots), slots)
}

func (s *intSum) sizeBytes() int64 { return s.low.sizeBytes() + s.carry.sizeBytes() }

func (s *intSum) addCarry(slot int32, carry types.Int128) {
	if carry != (types.Int128{}) {
		cell := &s.carry.use()[slot]
		*cell, _ = cell.Add(carry)
	}
}

func (s *intSum) add(slot int32, n types.Int128) {
	old, x := s.low.cells[slot], n.Int64()
	sum := old + x
	s.low.cells[slot] = sum
	// Reading n's low word as signed took 2^64 from it if its top bit is set.
	carry, _ := types.Int128Of(n.High).Add(types.Int128Of(int64(n.Low>>63) + wrapOf(old, x, sum)))
	s.addCarry(slot, carry)
}

// wrapOf returns how many times 2^64 was lost in adding a and b to get sum.
func wrapOf(a, b, sum int64) int64 {
	if (a^sum)&(b^sum) >= 0 {
		return 0
	}
	return b>>63 | 1
}

func (s *intSum) scatter(slots, rows []int32, args []*vector.Vector) error {
	v := args[0]
	for done := 0; done < len(rows); done++ {
		if !v.IsWide() {
			if done += addUntilOverflow(s.low.cells, slots[done:], v.Ints, rows[done:]); done == len(rows) {
				break
			}
		}
		s.add(slots[done], v.Int128(int(rows[done])))
	}
	return nil
}

// addUntilOverflow returns how many rows it added. It makes no call, so it stays in registers.
//
//go:noinline
func addUntilOverflow(sums []int64, slots []int32, values []int64, rows []int32) int {
	slots = slots[:len(rows)]
	for i, row := range rows {
		cell, x := &sums[slots[i]], values[row]
		sum := *cell + x
		if (*cell^sum)&(x^sum) < 0 {
			return i
		}
		*cell = sum
	}
	return len(rows)
}

func (s *intSum) fold(slot int32, rows []int32, args []*vector.Vector) error {
	switch v := args[0]; {
	case v.IsWide():
		for _, row := range rows {
			s.add(slot, v.Int128(int(row)))
		}
	case len(rows) == len(v.Ints):
		s.add(slot, kernel.Sum(v.Ints))
	default:
		s.add(slot, sumRows(v.Ints, rows))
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

func (s *intSum) merge(slots, rows []int32, from state) error {
	other := from.(*intSum)
	for done := 0; done < len(rows); done++ {
		if !other.carry.isUsed() {
			if done += addUntilOverflow(s.low.cells, slots[done:], other.low.cells, rows[done:]); done == len(rows) {
				break
			}
		} else {
			s.addCarry(slots[done], other.carry.cells[rows[done]])
		}
		s.add(slots[done], types.Int128Of(other.low.cells[rows[done]]))
	}
	return nil
}

// total returns a slot's sum, and whether it fits in 128 bits.
func (s *intSum) total(slot int) (types.Int128, bool) {
	sum := types.Int128Of(s.low.cells[slot])
	if !s.carry.isUsed() {
		return sum, true
	}
	high, _ := s.carry.cells[slot].Add(types.Int128Of(sum.High))
	sum.High = high.Int64()
	return sum, high.IsInt64()
}

func (s *intSum) appendResults(out *vector.Vector, call *expr.Aggregate, from int, counts []int64) error {
	if call.Func == expr.Sum && !s.carry.isUsed() {
		// The type of every such sum holds 64 bits.
		appendInts(out, s.low.cells[from:][:len(counts)])
		return nil
	}
	low, high := out.Type.IntRange()
	for i, count := range counts {
		sum, fits := s.total(from + i)
		if !fits || call.Func == expr.Sum && (sum.Cmp(low) < 0 || sum.Cmp(high) > 0) {
			return out.Type.RangeError()
		}
		if err := appendSumOrAverage(out, call.Func, types.Value{Int: sum, Scale: s.scale}, count); err != nil {
			return err
		}
	}
	return nil
}

func appendSumOrAverage(out *vector.Vector, f expr.AggregateFunc, sum types.Value, count int64) (err error) {
	if f == expr.Avg {
		if sum, err = types.DivNumeric(sum, types.IntValue(count)); err != nil {
			return err
		}
	}
	out.Append(sum)
	return nil
}

// number is a Numeric without the pointer that a types.Value has.
type number struct {
	n     types.Int128
	scale uint8
}

// numberAt returns a row of any exact type.
func numberAt(v *vector.Vector, row int32) number {
	if len(v.Scales) > 0 {
		return number{v.Int128(int(row)), v.Scales[row]}
	}
	return number{v.Int128(int(row)), v.Type.Scale}
}

func (x number) value() types.Value { return types.Value{Int: x.n, Scale: x.scale} }

// numericSum sums Numerics. A sum has the largest scale of its terms.
type numericSum struct{ flat[number] }

func (s *numericSum) add(slot int32, x number) error {
	sum, err := types.AddNumeric(s.cells[slot].value(), x.value())
	s.cells[slot] = number{sum.Int, sum.Scale}
	return err
}

func (s *numericSum) scatter(slots, rows []int32, args []*vector.Vector) (err error) {
	for i := 0; i < len(rows) && err == nil; i++ {
		err = s.add(slots[i], numberAt(args[0], rows[i]))
	}
	return err
}

func (s *numericSum) merge(slots, rows []int32, from state) (err error) {
	sums := from.(*numericSum).cells
	for i := 0; i < len(rows) && err == nil; i++ {
		err = s.add(slots[i], sums[rows[i]])
	}
	return err
}

func (s *numericSum) appendResults(out *vector.Vector, call *expr.Aggregate, from int, counts []int64) (err error) {
	for i := 0; i < len(counts) && err == nil; i++ {
		err = appendSumOrAverage(out, call.Func, s.cells[from+i].value(), counts[i])
	}
	return err
}

type intervalSum struct{ flat[types.Span] }

func (s *intervalSum) scatter(slots, rows []int32, args []*vector.Vector) (err error) {
	for i := 0; i < len(rows) && err == nil; i++ {
		s.cells[slots[i]], err = s.cells[slots[i]].Add(types.SpanOf(args[0].Int128(int(rows[i]))))
	}
	return err
}

func (s *intervalSum) merge(slots, rows []int32, from state) (err error) {
	sums := from.(*intervalSum).cells
	for i := 0; i < len(rows) && err == nil; i++ {
		s.cells[slots[i]], err = s.cells[slots[i]].Add(sums[rows[i]])
	}
	return err
}

func (s *intervalSum) appendResults(out *vector.Vector, call *expr.Aggregate, from int, counts []int64) (err error) {
	for i := 0; i < len(counts) && err == nil; i++ {
		result := s.cells[from+i]
		if call.Func == expr.Avg {
			result, err = result.Div(float64(counts[i]))
		}
		out.AppendInt128(result.Int128())
	}
	return err
}

// floatSum sums in double precision. The sum of Reals is rounded once, at the end.
type floatSum struct{ flat[float64] }

func floatOverflow() error { return types.Of(types.Double).RangeError() }

func isInf(f float64) bool { return math.Abs(f) > math.MaxFloat64 }

// overflowed reports whether finite terms had an infinite sum.
func overflowed(a, b, sum float64) bool { return isInf(sum) && !isInf(a) && !isInf(b) }

func (s *floatSum) scatter(slots, rows []int32, args []*vector.Vector) error {
	return s.scatterFloats(slots, rows, args[0].Floats)
}

func (s *floatSum) scatterFloats(slots, rows []int32, values []float64) error {
	sums, slots := s.cells, slots[:len(rows)]
	for i, row := range rows {
		cell, x := &sums[slots[i]], values[row]
		sum := *cell + x
		if overflowed(*cell, x, sum) {
			return floatOverflow()
		}
		*cell = sum
	}
	return nil
}

// fold adds in the order of the rows, so that one lane rounds as PostgreSQL does.
func (s *floatSum) fold(slot int32, rows []int32, args []*vector.Vector) error {
	sum, values := s.cells[slot], args[0].Floats
	for _, row := range rows {
		next := sum + values[row]
		if overflowed(sum, values[row], next) {
			return floatOverflow()
		}
		sum = next
	}
	s.cells[slot] = sum
	return nil
}

func (s *floatSum) merge(slots, rows []int32, from state) error {
	return s.scatterFloats(slots, rows, from.(*floatSum).cells)
}

func (s *floatSum) appendResults(out *vector.Vector, call *expr.Aggregate, from int, counts []int64) (err error) {
	for i := 0; i < len(counts) && err == nil; i++ {
		err = appendFloatSum(out, call.Func, s.cells[from+i], counts[i])
	}
	return err
}

func appendFloatSum(out *vector.Vector, f expr.AggregateFunc, result float64, count int64) error {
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
	return nil
}
