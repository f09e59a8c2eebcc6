package state

import (
	"encoding/binary"
	"unsafe"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/sketch"
	"github.com/troupe-db/troupe/internal/vector"
)

// newSketches returns the state of a function of bitmaps, HLLs or stored states.
func newSketches(k kind, arg types.Type) state {
	switch {
	case k == expr.BitmapUnion:
		return &sketches[bitmapUnion, *bitmapUnion]{}
	case k == expr.GroupBitmapXor:
		return &sketches[bitmapXor, *bitmapXor]{}
	case k == expr.BitmapIntersect:
		return &sketches[bitmapIntersection, *bitmapIntersection]{}
	case k == expr.HLLUnion:
		return &sketches[hllUnion, *hllUnion]{}
	case arg.Kind == types.AggState:
		return &sketches[stateUnion, *stateUnion]{}
	default:
		panic("state: no state for " + string(k))
	}
}

// gatherer is what sketches has in a slot. Its zero value has no rows, and may append no bytes.
type gatherer[Cell any] interface {
	*Cell
	Add(held []byte)
	AppendTo(dst []byte) []byte
	SizeBytes() int
	// absorb changes nothing in other.
	absorb(other *Cell, scratch *[]byte)
}

// finisher is a gatherer that has results other than the sketch itself.
type finisher interface {
	finish(out *vector.Vector, call *expr.Aggregate) error
}

// inserter is a gatherer that also takes integers.
type inserter interface {
	insert(v *vector.Vector, rows []int32) error
}

// sketches is the state of functions that gather their rows into one sketch.
type sketches[Cell any, P gatherer[Cell]] struct {
	cells []Cell
	// heldBytes is what the cells' buffers take.
	heldBytes int
	scratch   []byte
}

func (s *sketches[Cell, P]) grow(slots int) { s.cells = extended(s.cells, slots) }

func (s *sketches[Cell, P]) reset() {
	clear(s.cells)
	s.cells, s.heldBytes = s.cells[:0], 0
}

func (s *sketches[Cell, P]) scatter(slots, rows []int32, args []*vector.Vector) (err error) {
	for i := 0; i < len(rows) && err == nil; i++ {
		err = s.fold(slots[i], rows[i:i+1], args)
	}
	return err
}

func (s *sketches[Cell, P]) fold(slot int32, rows []int32, args []*vector.Vector) (err error) {
	cell, v := P(&s.cells[slot]), args[0]
	before := cell.SizeBytes()
	if v.Type.IsSketch() {
		for _, row := range rows {
			cell.Add(v.Text(int(row)))
		}
	} else {
		err = any(cell).(inserter).insert(v, rows)
	}
	s.heldBytes += cell.SizeBytes() - before
	return err
}

func (s *sketches[Cell, P]) merge(slots, rows []int32, from state) error {
	others := from.(*sketches[Cell, P]).cells
	for i, row := range rows {
		cell := P(&s.cells[slots[i]])
		before := cell.SizeBytes()
		cell.absorb(&others[row], &s.scratch)
		s.heldBytes += cell.SizeBytes() - before
	}
	return nil
}

func (s *sketches[Cell, P]) appendResults(out *vector.Vector, call *expr.Aggregate, from int, counts []int64) (err error) {
	_, combinator := call.Func.Combined()
	for slot := from; slot < from+len(counts) && err == nil; slot++ {
		if cell := P(&s.cells[slot]); combinator == expr.MergeSuffix || !call.Result.IsSketch() {
			err = any(cell).(finisher).finish(out, call)
		} else {
			s.scratch = cell.AppendTo(s.scratch[:0])
			err = appendLong(out, s.scratch)
		}
	}
	return err
}

// appendLong appends a result that only memory has bounded.
func appendLong(out *vector.Vector, text []byte) error {
	if len(text) > maxHeldBytes {
		return holdsTooMuch()
	}
	out.AppendText(text)
	return nil
}

func (s *sketches[Cell, P]) resultBytes(slot int) int { return P(&s.cells[slot]).SizeBytes() }

func (s *sketches[Cell, P]) save(dst []byte, from, to int) []byte {
	for slot := from; slot < to; slot++ {
		start := len(dst)
		dst = P(&s.cells[slot]).AppendTo(binary.LittleEndian.AppendUint32(dst, 0))
		binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	}
	return dst
}

func (s *sketches[Cell, P]) load(src []byte, slots int) []byte {
	s.reset()
	s.grow(slots)
	for slot := range s.cells {
		cell, held := P(&s.cells[slot]), src[4:][:binary.LittleEndian.Uint32(src)]
		if src = src[4+len(held):]; len(held) > 0 {
			cell.Add(held)
			s.heldBytes += cell.SizeBytes()
		}
	}
	return src
}

func (s *sketches[Cell, P]) sizeBytes() int64 {
	var cell Cell
	return int64(cap(s.cells)*int(unsafe.Sizeof(cell)) + s.heldBytes + cap(s.scratch))
}

type bitmapUnion struct{ sketch.Set }

func (u *bitmapUnion) insert(v *vector.Vector, rows []int32) error {
	for _, row := range rows {
		member, err := expr.MemberAt(v, int(row))
		if err != nil {
			return err
		}
		u.Insert(member)
	}
	return nil
}

func (u *bitmapUnion) absorb(other *bitmapUnion, _ *[]byte) { u.ApplySet(sketch.Or, &other.Set) }

func (u *bitmapUnion) finish(out *vector.Vector, _ *expr.Aggregate) error {
	out.Append(types.IntValue(u.Count()))
	return nil
}

type bitmapXor struct{ sketch.Set }

func (x *bitmapXor) Add(held []byte) { x.Apply(sketch.Xor, held) }

func (x *bitmapXor) absorb(other *bitmapXor, _ *[]byte) { x.ApplySet(sketch.Xor, &other.Set) }

// bitmapIntersection only shrinks, so it stays in its stored form. It has no bytes before its first row.
type bitmapIntersection struct{ held, spare []byte }

func (x *bitmapIntersection) Add(held []byte) {
	if len(x.held) == 0 {
		x.held = append(x.held, held...)
	} else if len(held) > 0 {
		x.held, x.spare = sketch.And.Append(x.spare[:0], x.held, held), x.held
	}
}

func (x *bitmapIntersection) AppendTo(dst []byte) []byte { return append(dst, x.held...) }

func (x *bitmapIntersection) SizeBytes() int { return cap(x.held) + cap(x.spare) }

func (x *bitmapIntersection) absorb(other *bitmapIntersection, _ *[]byte) { x.Add(other.held) }

// hllUnion takes for integers the hashes of approx_count_distinct.
type hllUnion struct{ sketch.Counter }

func (u *hllUnion) insert(v *vector.Vector, rows []int32) error {
	for _, row := range rows {
		u.Insert(uint64(v.Ints[row]))
	}
	return nil
}

func (u *hllUnion) absorb(other *hllUnion, _ *[]byte) { u.Merge(&other.Counter) }

func (u *hllUnion) finish(out *vector.Vector, _ *expr.Aggregate) error {
	out.Append(types.IntValue(u.Count()))
	return nil
}
