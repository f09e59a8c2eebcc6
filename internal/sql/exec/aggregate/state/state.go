// Package state computes aggregate functions in numbered slots, such as the
// groups of a table or the frames of a window. The slots of a function are flat
// columns, which can be fed rows, merged in order, saved, and read many times.
package state

import (
	"slices"
	"unsafe"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// state is what one or more functions keep for each slot. Lists of rows ascend,
// so one as long as its vector names every row. They name no row that the function ignores.
type state interface {
	// grow adds empty slots, up to so many in all.
	grow(slots int)
	// reset drops every slot.
	reset()
	// scatter adds each of rows to its slot.
	scatter(slots, rows []int32, args []*vector.Vector) error
	// merge adds the slots rows of a state of the same kind, which may be this one, to slots, one after another.
	merge(slots, rows []int32, from state) error
	// appendResults appends a value for each slot from a given one on.
	// Counts says how many rows each was given, which is at least one.
	appendResults(out *vector.Vector, call *expr.Aggregate, from int, counts []int64) error
	// save appends the slots [from, to) in a form that only this program reads.
	save(dst []byte, from, to int) []byte
	// load replaces the slots by so many that were saved, and returns the bytes after them.
	load(src []byte, slots int) []byte
	sizeBytes() int64
}

// folder is a state that has a quicker way to add many rows to one slot.
type folder interface {
	fold(slot int32, rows []int32, args []*vector.Vector) error
}

// weigher is a state whose results may be long.
type weigher interface {
	resultBytes(slot int) int
}

// kind tells apart the states of the same arguments. It is the name of one of the functions that read it.
type kind = expr.AggregateFunc

// kindOf returns the state that a function reads, or Count if it needs none.
func kindOf(f expr.AggregateFunc) kind {
	switch f {
	case expr.RegrCount:
		return expr.Count
	case expr.Avg:
		return expr.Sum
	case expr.BoolAnd, expr.MinBy:
		return expr.Min
	case expr.BoolOr, expr.MaxBy:
		return expr.Max
	case expr.VarSamp, expr.StddevPop, expr.StddevSamp:
		return expr.VarPop
	case expr.CovarPop, expr.CovarSamp, expr.RegrAvgX, expr.RegrAvgY, expr.RegrIntercept, expr.RegrR2,
		expr.RegrSlope, expr.RegrSXX, expr.RegrSXY, expr.RegrSYY:
		return expr.Corr
	case expr.StringAgg, expr.JSONAgg, expr.JSONBAgg, expr.JSONObjectAgg, expr.JSONBObjectAgg, expr.Percentile, expr.Median:
		return expr.ArrayAgg
	case expr.BitmapUnionCount, expr.BitmapUnionInt, expr.BitmapAgg:
		return expr.BitmapUnion
	case expr.HLLUnionAgg, expr.ApproxCountDistinct:
		return expr.HLLUnion
	}
	if base, combinator := f.Combined(); combinator != "" {
		return base + expr.UnionSuffix
	}
	return f
}

func newState(k kind, args []types.Type) state {
	switch t := args[0]; k {
	case expr.Sum:
		return newSum(t)
	case expr.Min, expr.Max:
		return newExtreme(k, args)
	case expr.AnyValue:
		return newPick(args, 0)
	case expr.BitAnd, expr.BitOr, expr.BitXor:
		return newBitwise(k)
	case expr.VarPop:
		return newMoments(t)
	case expr.Corr:
		return &regression{}
	case expr.ArrayAgg:
		return newList(args)
	case expr.PercentileApprox:
		return &digests{}
	default:
		return newSketches(k, t)
	}
}

func mayBeWide(t types.Type) bool {
	_, high := t.IntRange()
	return !high.IsInt64()
}

// flat is a cell for each slot. A cell holds no pointer.
type flat[Cell comparable] struct {
	cells []Cell
	empty Cell
}

func (f *flat[Cell]) grow(slots int) {
	before := len(f.cells)
	f.cells = extended(f.cells, slots)
	// Bytes tell -0 from 0.
	if slices.ContainsFunc(bytesOf(unsafe.Slice(&f.empty, 1)), func(b byte) bool { return b != 0 }) {
		for i := before; i < slots; i++ {
			f.cells[i] = f.empty
		}
	}
}

func (f *flat[Cell]) reset() { f.cells = f.cells[:0] }

func (f *flat[Cell]) save(dst []byte, from, to int) []byte {
	return append(dst, bytesOf(f.cells[from:to])...)
}

func (f *flat[Cell]) load(src []byte, slots int) []byte {
	f.cells = slices.Grow(f.cells[:0], slots)[:slots]
	return src[copy(bytesOf(f.cells), src):]
}

func (f *flat[Cell]) sizeBytes() int64 { return int64(cap(f.cells)) * int64(unsafe.Sizeof(f.empty)) }

// sparse is a flat whose cells are mostly zero. It has none until one is asked for.
type sparse[Cell comparable] struct {
	flat[Cell]
	slots int
}

func (s *sparse[Cell]) isUsed() bool { return len(s.cells) > 0 }

func (s *sparse[Cell]) use() []Cell {
	s.cells = extended(s.cells, s.slots)
	return s.cells
}

func (s *sparse[Cell]) grow(slots int) {
	if s.slots = slots; s.isUsed() {
		s.use()
	}
}

func (s *sparse[Cell]) reset() { s.cells, s.slots = s.cells[:0], 0 }

func (s *sparse[Cell]) save(dst []byte, from, to int) []byte {
	if !s.isUsed() {
		return append(dst, 0)
	}
	return s.flat.save(append(dst, 1), from, to)
}

func (s *sparse[Cell]) load(src []byte, slots int) []byte {
	s.slots = slots
	return s.flat.load(src[1:], slots*int(src[0]))
}

// extended lengthens s with zeros. It makes far fewer copies of a long slice than append would.
func extended[T any](s []T, length int) []T {
	if length <= cap(s) {
		clear(s[len(s):length])
		return s[:length]
	}
	longer := make([]T, length, max(length, 2*len(s)))
	// Fresh memory that is read before it is written takes two page faults, and the second stops every core.
	clear(longer[copy(longer, s):])
	return longer
}

func bytesOf[T any](s []T) []byte {
	var one T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(one)))
}

func asInt(b bool) int {
	if b {
		return 1
	}
	return 0
}
