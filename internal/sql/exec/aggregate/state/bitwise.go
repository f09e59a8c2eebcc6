package state

import (
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/vector"
)

// bitwise is bit_and, bit_or or bit_xor.
type bitwise struct {
	words
	kind kind
}

func newBitwise(k kind) *bitwise {
	return &bitwise{words{flat[int64]{empty: -int64(asInt(k == expr.BitAnd))}}, k}
}

func (b *bitwise) combine(slots, rows []int32, values []int64) error {
	switch b.kind {
	case expr.BitAnd:
		for i, row := range rows {
			b.cells[slots[i]] &= values[row]
		}
	case expr.BitOr:
		for i, row := range rows {
			b.cells[slots[i]] |= values[row]
		}
	default:
		for i, row := range rows {
			b.cells[slots[i]] ^= values[row]
		}
	}
	return nil
}

func (b *bitwise) scatter(slots, rows []int32, args []*vector.Vector) error {
	return b.combine(slots, rows, args[0].Ints)
}

func (b *bitwise) merge(slots, rows []int32, from state) error {
	return b.combine(slots, rows, from.(*bitwise).cells)
}

func (b *bitwise) appendResults(out *vector.Vector, _ *expr.Aggregate, from int, counts []int64) error {
	appendInts(out, b.cells[from:][:len(counts)])
	return nil
}
