package state

import (
	"math"

	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// newExtreme returns the state that keeps the first of args where the last is least or greatest.
func newExtreme(k kind, args []types.Type) state {
	direction, ints := -1, intExtreme{words: words{flat[int64]{empty: math.MaxInt64}}}
	if k == expr.Max {
		direction, ints.flip = 1, -1
	}
	switch t := args[0]; {
	case len(args) > 1 || t.Class() == types.Textual:
		return newPick(args, direction)
	case t.Class() == types.Floating:
		return &floatExtreme{ints}
	case mayBeWide(t):
		return newPick(args, direction)
	default:
		return &ints
	}
}

// intExtreme is min or max of integers that fit in 64 bits. It keeps the
// least value^flip: flipping every bit reverses the order, which makes it max.
type intExtreme struct {
	words
	flip int64
}

func (e *intExtreme) scatter(slots, rows []int32, args []*vector.Vector) error {
	scatterLeast(e.cells, slots, args[0].Ints, rows, e.flip)
	return nil
}

func scatterLeast(least []int64, slots []int32, values []int64, rows []int32, flip int64) {
	slots = slots[:len(rows)]
	for i, row := range rows {
		cell := &least[slots[i]]
		*cell = min(*cell, values[row]^flip)
	}
}

func (e *intExtreme) fold(slot int32, rows []int32, args []*vector.Vector) error {
	least, values, flip := e.cells[slot], args[0].Ints, e.flip
	if len(rows) == len(values) {
		low, high := kernel.Bounds(values)
		least = min(least, low^flip, high^flip)
	} else {
		for _, row := range rows {
			least = min(least, values[row]^flip)
		}
	}
	e.cells[slot] = least
	return nil
}

func (e *intExtreme) merge(slots, rows []int32, from state) error {
	scatterLeast(e.cells, slots, from.(*intExtreme).cells, rows, 0)
	return nil
}

func (e *intExtreme) appendResults(out *vector.Vector, _ *expr.Aggregate, from int, counts []int64) error {
	appendInts(out, e.cells[from:][:len(counts)])
	for i := len(out.Ints) - len(counts); i < len(out.Ints); i++ {
		out.Ints[i] ^= e.flip
	}
	return nil
}

// floatExtreme is min or max of floats, which it keeps as integers of the same order.
type floatExtreme struct{ intExtreme }

// mirrored turns a float's bits into an integer of the same order, and back.
func mirrored(bits int64) int64 { return bits ^ bits>>63&math.MaxInt64 }

func rankOf(f float64) int64 {
	if math.IsNaN(f) {
		return math.MaxInt64 // This too is a NaN.
	}
	return mirrored(int64(math.Float64bits(f)))
}

func (e *floatExtreme) scatter(slots, rows []int32, args []*vector.Vector) error {
	for i, row := range rows {
		cell := &e.cells[slots[i]]
		*cell = min(*cell, rankOf(args[0].Floats[row])^e.flip)
	}
	return nil
}

func (e *floatExtreme) fold(slot int32, rows []int32, args []*vector.Vector) error {
	least, values := e.cells[slot], args[0].Floats
	for _, row := range rows {
		least = min(least, rankOf(values[row])^e.flip)
	}
	e.cells[slot] = least
	return nil
}

func (e *floatExtreme) merge(slots, rows []int32, from state) error {
	return e.intExtreme.merge(slots, rows, &from.(*floatExtreme).intExtreme)
}

func (e *floatExtreme) appendResults(out *vector.Vector, _ *expr.Aggregate, from int, counts []int64) error {
	for _, least := range e.cells[from:][:len(counts)] {
		out.AppendFloat(math.Float64frombits(uint64(mirrored(least ^ e.flip))))
	}
	return nil
}
