package types

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/troupe-db/troupe/internal/types/sketch"
)

// State is the sketch.Union of AggStates of one signature, oldest first. Adding never fails:
// a sum that has outgrown its type is an error of the query that asks for it.
type State struct {
	// Rows counts those that the function does not ignore. It stops at math.MaxInt64.
	Rows int64
	// Sum and Squares are the totals of exact numbers, at Scale and at twice that.
	Sum, Squares big.Int
	Scale        int
	// FloatSum and Spread are those of floats. Spread is the sum of their squared distances from the mean.
	FloatSum, Spread float64

	stored Signature
	// kept has the arguments of the rows that the function keeps. A sum keeps its first row.
	kept   items
	sketch sketch.Union
	// term is scratch.
	term big.Int
}

// Add adds the rows of a state after the others.
func (s *State) Add(held []byte) {
	stored, rows, more := readStateHeader(held)
	if s.stored = stored; rows == 0 {
		return
	}
	switch form := stored.form(); {
	case form == keepsBitmap || form == keepsHLL:
		if s.sketch == nil {
			s.sketch = NewUnion(stored.Args[0])
		}
		s.sketch.Add(more.next())
	case form == keepsSum || form == keepsSpread:
		if s.addTotals(rows, more); s.Rows == 0 {
			s.kept = append(s.kept, more...)
		}
	case form == keepsAll || s.Rows == 0:
		s.kept = append(s.kept, more...)
	case form == keepsLeast && s.compare(more) > 0, form == keepsGreatest && s.compare(more) < 0:
		s.kept = append(s.kept[:0], more...)
	case form == keepsAnd || form == keepsOr || form == keepsXor:
		s.addBits(more)
	}
	s.Rows += min(rows, math.MaxInt64-s.Rows)
}

// compare orders the kept row and another by their last arguments.
func (s *State) compare(other items) int {
	own, last := s.kept, s.stored.width()-1
	if last > 0 {
		own.next()
		other.next()
	}
	t := Of(s.stored.Args[last])
	return Compare(t, own.value(t), other.value(t))
}

func (s *State) addBits(other items) {
	own, t := s.kept, Of(BigInt)
	a, b := own.value(t).Int.Int64(), other.value(t).Int.Int64()
	switch s.stored.form() {
	case keepsAnd:
		a &= b
	case keepsOr:
		a |= b
	default:
		a ^= b
	}
	s.kept = appendValueItem(s.kept[:0], t, IntValue(a))
}

func (s *State) addTotals(rows int64, more items) {
	t, spreads := Of(s.stored.Args[0]), s.stored.form() == keepsSpread
	switch {
	case t.Class() == Floating:
		sum, spread := more.value(t).Float, 0.0
		if rows == 1 && (math.IsInf(sum, 0) || math.IsNaN(sum)) {
			spread = math.NaN()
		} else if rows > 1 && spreads {
			spread = more.value(t).Float
		}
		s.addFloats(float64(rows), sum, spread)
	case rows == 1:
		v := more.value(t)
		v.Int.ToBig(&s.term)
		if s.addTerm(int(v.Scale)); spreads {
			s.Squares.Add(&s.Squares, s.term.Mul(&s.term, &s.term))
		}
	default:
		scale := int(more.next()[0])
		more.readBig(&s.term)
		if s.addTerm(scale); spreads {
			more.readBig(&s.term)
			s.Squares.Add(&s.Squares, raised(&s.term, 2*(s.Scale-scale)))
		}
	}
}

// addTerm adds s.term, which has a scale, to the sum. It leaves all at the greater scale.
func (s *State) addTerm(scale int) {
	if scale > s.Scale {
		raised(&s.Sum, scale-s.Scale)
		raised(&s.Squares, 2*(scale-s.Scale))
		s.Scale = scale
	}
	s.Sum.Add(&s.Sum, raised(&s.term, s.Scale-scale))
}

// raised multiplies n by a power of ten.
func raised(n *big.Int, digits int) *big.Int {
	if digits == 0 {
		return n
	}
	return n.Mul(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(digits)), nil))
}

// addFloats combines spreads by the formula of Chan, Golub and LeVeque.
func (s *State) addFloats(rows, sum, spread float64) {
	if s.Rows == 0 {
		s.FloatSum, s.Spread = sum, spread
		return
	}
	before := float64(s.Rows)
	gap := s.FloatSum/before - sum/rows
	s.FloatSum, s.Spread = s.FloatSum+sum, s.Spread+spread+gap*gap*before*rows/(before+rows)
}

// AppendTo appends the state of all the rows, or nothing if no state has been added.
func (s *State) AppendTo(dst []byte) []byte {
	if s.stored.Func == 0 {
		return dst
	}
	dst = s.stored.appendHeader(dst, s.Rows)
	t, spreads := Of(s.stored.Args[0]), s.stored.form() == keepsSpread
	switch {
	case s.Rows > 0 && t.IsSketch():
		return appendItem(dst, s.sketch.AppendTo(nil))
	case !s.stored.hasTotals(s.Rows):
		return append(dst, s.kept...)
	case t.Class() == Floating:
		if dst = appendValueItem(dst, t, FloatValue(s.FloatSum)); spreads {
			dst = appendValueItem(dst, t, FloatValue(s.Spread))
		}
	default:
		if dst = appendBigItem(appendItem(dst, []byte{byte(s.Scale)}), &s.Sum); spreads {
			dst = appendBigItem(dst, &s.Squares)
		}
	}
	return dst
}

// Values yields the arguments of each row that is kept, one after another, with their positions. They are Borrowed.
// For a sketch or a bitwise function it yields what the rows make together. A sum has such values only if it has one row.
func (s *State) Values(yield func(position int, v Value) bool) {
	if s.Rows > 0 && s.sketch != nil {
		yield(0, Borrowed(s.sketch.AppendTo(nil)))
	}
	for rest, i := s.kept, 0; len(rest) > 0 && yield(i, rest.value(Of(s.stored.Args[i]))); {
		i = (i + 1) % s.stored.width()
	}
}

// Reset empties s for more states of the same signature.
func (s *State) Reset() {
	s.Rows, s.Scale, s.stored, s.kept = 0, 0, Signature{}, s.kept[:0]
	s.Sum.SetInt64(0)
	if s.Squares.SetInt64(0); s.sketch != nil {
		s.sketch.Reset()
	}
}

// SizeBytes returns the memory that its buffers take.
func (s *State) SizeBytes() int {
	size := cap(s.kept) + bits.UintSize/8*(cap(s.Sum.Bits())+cap(s.Squares.Bits())+cap(s.term.Bits()))
	if s.sketch != nil {
		size += s.sketch.SizeBytes()
	}
	return size
}
