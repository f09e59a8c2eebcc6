package state

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// newMoments returns the state of variances and standard deviations.
func newMoments(t types.Type) state {
	switch {
	case t.Class() == types.Floating:
		return &floatMoments{}
	case mayBeWide(t):
		return &wideMoments{}
	default:
		return &narrowMoments{scale: t.Scale}
	}
}

func isSample(f expr.AggregateFunc) bool { return f == expr.VarSamp || f == expr.StddevSamp }

func isDeviation(f expr.AggregateFunc) bool { return f == expr.StddevPop || f == expr.StddevSamp }

// narrowMoments keeps the exact sums of 64-bit values and of their squares.
type narrowMoments struct {
	flat[narrowSums]
	scale uint8
	exact exactSums
}

type narrowSums struct {
	values types.Int128
	// squares has its low word first.
	squares [3]uint64
}

func (s *narrowSums) add(other narrowSums) {
	s.values, _ = s.values.Add(other.values)
	var carry uint64
	s.squares[0], carry = bits.Add64(s.squares[0], other.squares[0], 0)
	s.squares[1], carry = bits.Add64(s.squares[1], other.squares[1], carry)
	s.squares[2] += other.squares[2] + carry
}

func (m *narrowMoments) scatter(slots, rows []int32, args []*vector.Vector) error {
	for i, row := range rows {
		x := types.Int128Of(args[0].Ints[row])
		high, low := bits.Mul64(x.Abs().Low, x.Abs().Low)
		m.cells[slots[i]].add(narrowSums{x, [3]uint64{low, high}})
	}
	return nil
}

func (m *narrowMoments) merge(slots, rows []int32, from state) error {
	sums := from.(*narrowMoments).cells
	for i, row := range rows {
		m.cells[slots[i]].add(sums[row])
	}
	return nil
}

func (m *narrowMoments) appendResults(out *vector.Vector, call *expr.Aggregate, from int, counts []int64) (err error) {
	for i := 0; i < len(counts) && err == nil; i++ {
		sums := &m.cells[from+i]
		sums.values.ToBig(&m.exact.values)
		setWords(&m.exact.squares, sums.squares[:]...)
		m.exact.scale = int(m.scale)
		err = m.exact.appendSpread(out, call.Func, counts[i])
	}
	return err
}

// wideMoments is narrowMoments for values of 128 bits, whose scales may differ.
type wideMoments struct {
	flat[wideSums]
	total, term exactSums
}

// wideSums holds an exactSums. Brought to the largest scale, a value has 254 bits, and a count adds 63.
type wideSums struct {
	values   [320 / bits.UintSize]big.Word
	squares  [576 / bits.UintSize]big.Word
	negative bool
	scale    uint8
}

func (s *wideSums) readInto(e *exactSums) {
	e.values.SetBits(append(e.values.Bits()[:0], s.values[:]...))
	e.squares.SetBits(append(e.squares.Bits()[:0], s.squares[:]...))
	if e.scale = int(s.scale); s.negative {
		e.values.Neg(&e.values)
	}
}

// addTerm adds m.term to a slot.
func (m *wideMoments) addTerm(slot int32) {
	cell, total, term := &m.cells[slot], &m.total, &m.term
	cell.readInto(total)
	total.raiseScale(term.scale)
	term.raiseScale(total.scale)
	total.values.Add(&total.values, &term.values)
	total.squares.Add(&total.squares, &term.squares)
	*cell = wideSums{negative: total.values.Sign() < 0, scale: uint8(total.scale)}
	copy(cell.values[:], total.values.Bits())
	copy(cell.squares[:], total.squares.Bits())
}

func (m *wideMoments) scatter(slots, rows []int32, args []*vector.Vector) error {
	for i, row := range rows {
		x := numberAt(args[0], row)
		x.n.ToBig(&m.term.values)
		m.term.squares.Mul(&m.term.values, &m.term.values)
		m.term.scale = int(x.scale)
		m.addTerm(slots[i])
	}
	return nil
}

func (m *wideMoments) merge(slots, rows []int32, from state) error {
	sums := from.(*wideMoments).cells
	for i, row := range rows {
		sums[row].readInto(&m.term)
		m.addTerm(slots[i])
	}
	return nil
}

func (m *wideMoments) appendResults(out *vector.Vector, call *expr.Aggregate, from int, counts []int64) (err error) {
	for i := 0; i < len(counts) && err == nil; i++ {
		m.cells[from+i].readInto(&m.total)
		err = m.total.appendSpread(out, call.Func, counts[i])
	}
	return err
}

// spread is the count and the sum of some floats, and the sum of their squared distances from their mean.
// It is kept by the method of Youngs and Cramer. Conversions keep a compiler from fusing operations, which would round otherwise.
type spread struct{ count, sum, squares float64 }

// include counts x and adds it to the sum. It returns x's distance from the new mean, times the count.
func (s *spread) include(x float64) float64 {
	s.count++
	s.sum += x
	if s.count == 1 && (isInf(x) || math.IsNaN(x)) {
		s.squares = math.NaN()
	}
	return float64(x*s.count) - s.sum
}

// checkFinite makes an infinite term's squares NaN, and fails if finite terms have overflowed.
func (s *spread) checkFinite(oldSum, x float64) error {
	if !isInf(s.sum) && !isInf(s.squares) {
		return nil
	}
	if !isInf(oldSum) && !isInf(x) {
		return floatOverflow()
	}
	s.squares = math.NaN()
	return nil
}

func (s *spread) mean() float64 { return s.sum / s.count }

// absorb adds another spread, where neither is empty.
func (s *spread) absorb(other spread) error {
	gap, count := s.mean()-other.mean(), s.count+other.count
	next := spread{count, s.sum + other.sum, s.squares + other.squares + s.count*other.count*gap*gap/count}
	if overflowed(s.sum, other.sum, next.sum) || overflowed(s.squares, other.squares, next.squares) {
		return floatOverflow()
	}
	*s = next
	return nil
}

type floatMoments struct{ flat[spread] }

func (m *floatMoments) scatter(slots, rows []int32, args []*vector.Vector) error {
	for i, row := range rows {
		s, x := &m.cells[slots[i]], args[0].Floats[row]
		before := *s
		if gap := s.include(x); before.count > 0 {
			s.squares += gap * gap / (s.count * before.count)
		}
		if err := s.checkFinite(before.sum, x); err != nil {
			return err
		}
	}
	return nil
}

func (m *floatMoments) merge(slots, rows []int32, from state) (err error) {
	spreads := from.(*floatMoments).cells
	for i := 0; i < len(rows) && err == nil; i++ {
		if s, other := &m.cells[slots[i]], spreads[rows[i]]; s.count == 0 {
			*s = other
		} else if other.count > 0 {
			err = s.absorb(other)
		}
	}
	return err
}

func (m *floatMoments) appendResults(out *vector.Vector, call *expr.Aggregate, from int, counts []int64) error {
	for _, s := range m.cells[from:][:len(counts)] {
		s.appendResult(out, call.Func)
	}
	return nil
}

func (s spread) appendResult(out *vector.Vector, f expr.AggregateFunc) {
	switch freedom := s.count - float64(asInt(isSample(f))); {
	case freedom == 0:
		out.AppendNull()
	case isDeviation(f):
		out.AppendFloat(math.Sqrt(s.squares / freedom))
	default:
		out.AppendFloat(s.squares / freedom)
	}
}
