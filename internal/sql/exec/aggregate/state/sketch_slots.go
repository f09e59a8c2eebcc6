package state

import (
	"encoding/binary"
	"unsafe"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types/sketch"
	"github.com/troupe-db/troupe/internal/vector"
)

// gatherer unites the rows of one slot. Its zero value has no rows, and may append no bytes.
type gatherer[Cell any] interface {
	*Cell
	sketch.Union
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
	// appendSingle appends the sketch of one row, and needs no receiver.
	appendSingle(dst []byte, v *vector.Vector, row int32) ([]byte, error)
}

// queue lists a few short sketches, each after a byte of its length. It has room for the HLLs of three rows.
type queue struct {
	size  uint8
	bytes [31]byte
}

func (q *queue) push(held []byte) (fits bool) {
	if 1+len(held) > len(q.bytes)-int(q.size) {
		return false
	}
	q.bytes[q.size] = uint8(len(held))
	q.size += uint8(1 + copy(q.bytes[q.size+1:], held))
	return true
}

func (q *queue) each(yield func(held []byte) bool) {
	for rest := q.bytes[:q.size]; len(rest) > 0 && yield(rest[1:][:rest[0]]); {
		rest = rest[1+rest[0]:]
	}
}

// sketchSlot has its rows in the queue until they outgrow that, and then in the cell. So a tiny group allocates nothing.
type sketchSlot[Cell any] struct {
	queue
	cell *Cell
}

// sketches is the state of functions that gather their rows into one sketch.
type sketches[Cell any, P gatherer[Cell]] struct {
	slots []sketchSlot[Cell]
	// heldBytes is what the cells and their buffers take.
	heldBytes int
	scratch   []byte
	// spare stands in for the cell of a slot that has none, while its result is made.
	spare Cell
}

func (s *sketches[Cell, P]) grow(slots int) { s.slots = extended(s.slots, slots) }

func (s *sketches[Cell, P]) reset() {
	clear(s.slots)
	s.slots, s.heldBytes = s.slots[:0], 0
}

// cellOf gives a slot its cell, if it has none yet.
func (s *sketches[Cell, P]) cellOf(slot *sketchSlot[Cell]) P {
	if slot.cell == nil {
		slot.cell = new(Cell)
		for held := range slot.each {
			P(slot.cell).Add(held)
		}
		slot.size = 0
		s.heldBytes += int(unsafe.Sizeof(*slot.cell)) + P(slot.cell).SizeBytes()
	}
	return slot.cell
}

func (s *sketches[Cell, P]) add(slot *sketchSlot[Cell], held []byte) {
	if slot.cell == nil && slot.push(held) {
		return
	}
	cell := s.cellOf(slot)
	before := cell.SizeBytes()
	cell.Add(held)
	s.heldBytes += cell.SizeBytes() - before
}

func (s *sketches[Cell, P]) scatter(slots, rows []int32, args []*vector.Vector) (err error) {
	for i := 0; i < len(rows) && err == nil; i++ {
		err = s.fold(slots[i], rows[i:i+1], args)
	}
	return err
}

func (s *sketches[Cell, P]) fold(at int32, rows []int32, args []*vector.Vector) (err error) {
	slot, v := &s.slots[at], args[0]
	switch {
	case v.Type.IsSketch():
		for _, row := range rows {
			s.add(slot, v.Text(int(row)))
		}
	case slot.cell == nil && len(rows) == 1:
		if s.scratch, err = any(P(nil)).(inserter).appendSingle(s.scratch[:0], v, rows[0]); err == nil {
			s.add(slot, s.scratch)
		}
	default:
		cell := s.cellOf(slot)
		before := cell.SizeBytes()
		err = any(cell).(inserter).insert(v, rows)
		s.heldBytes += cell.SizeBytes() - before
	}
	return err
}

func (s *sketches[Cell, P]) merge(slots, rows []int32, from state) error {
	others := from.(*sketches[Cell, P]).slots
	for i, row := range rows {
		switch slot, other := &s.slots[slots[i]], &others[row]; {
		case other.cell != nil:
			cell := s.cellOf(slot)
			before := cell.SizeBytes()
			cell.absorb(other.cell, &s.scratch)
			s.heldBytes += cell.SizeBytes() - before
		case slot.cell == nil && slot.size == 0:
			slot.queue = other.queue
		default:
			for held := range other.each {
				s.add(slot, held)
			}
		}
	}
	return nil
}

func (s *sketches[Cell, P]) appendResults(out *vector.Vector, call *expr.Aggregate, from int, counts []int64) (err error) {
	_, combinator := call.Func.Combined()
	for at := from; at < from+len(counts) && err == nil; at++ {
		cell := P(s.slots[at].cell)
		if cell == nil {
			cell = &s.spare
			cell.Reset()
			for held := range s.slots[at].each {
				cell.Add(held)
			}
		}
		if combinator == expr.MergeSuffix || !call.Result.IsSketch() {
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

func (s *sketches[Cell, P]) resultBytes(at int) int {
	if cell := s.slots[at].cell; cell != nil {
		return P(cell).SizeBytes()
	}
	return int(s.slots[at].size)
}

// savedCell stands where a saved queue has its size.
const savedCell = 0xff

func (s *sketches[Cell, P]) save(dst []byte, from, to int) []byte {
	for at := from; at < to; at++ {
		if slot := &s.slots[at]; slot.cell == nil {
			dst = append(append(dst, slot.size), slot.bytes[:slot.size]...)
		} else {
			start := len(dst) + 1
			dst = P(slot.cell).AppendTo(binary.LittleEndian.AppendUint32(append(dst, savedCell), 0))
			binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
		}
	}
	return dst
}

func (s *sketches[Cell, P]) load(src []byte, slots int) []byte {
	s.reset()
	s.grow(slots)
	for at := range s.slots {
		slot, size := &s.slots[at], src[0]
		if src = src[1:]; size != savedCell {
			slot.size, src = size, src[copy(slot.bytes[:size], src):]
			continue
		}
		held := src[4:][:binary.LittleEndian.Uint32(src)]
		if src = src[4+len(held):]; len(held) > 0 {
			s.add(slot, held)
		}
	}
	return src
}

func (s *sketches[Cell, P]) sizeBytes() int64 {
	return int64(cap(s.slots)*int(unsafe.Sizeof(sketchSlot[Cell]{})) + s.heldBytes + cap(s.scratch))
}
