package secondary

import (
	"encoding/binary"
	"math/bits"

	"github.com/troupe-db/troupe/internal/vector/keys"
)

// termTable numbers distinct terms in the order that they come. It is open-addressed, and at most two thirds full.
type termTable struct {
	terms keys.Block
	slots []slot
}

// slot holds a short name of a term, so that finding it reads nothing else; or the term's hash.
type slot struct {
	low  uint64
	high uint32
	// label has the term's number plus one above the size of its name, or above `hashed`. It is 0 in an empty slot.
	label uint32
}

const (
	leastSlots    = 256
	maxShortBytes = 12
	sizeBits      = 4
	hashed        = 1<<sizeBits - 1
)

func (s *slot) id() uint32 { return s.label>>sizeBits - 1 }

func (s *slot) home() uint64 {
	high, low := bits.Mul64(s.low^0x2d358dccaa6c78a5, uint64(s.high)<<sizeBits^uint64(s.label&hashed)^0x9e3779b97f4a7c15)
	return high ^ low
}

// intern returns a term's number.
func (t *termTable) intern(term []byte) uint32 {
	if 3*t.terms.Len() >= 2*len(t.slots) {
		t.grow()
	}
	sought, mask := slot{low: keys.Hash(term), label: hashed}, uint64(len(t.slots)-1)
	for i := sought.home(); ; i++ {
		switch s := &t.slots[i&mask]; {
		case s.label == 0:
			t.terms.Append(term)
			s.low, s.label = sought.low, uint32(t.terms.Len())<<sizeBits|hashed
			return s.id()
		case s.low == sought.low && s.label&hashed == hashed && string(t.terms.At(int(s.id()))) == string(term):
			return s.id()
		}
	}
}

// internShort is intern for a term that always comes by a name of at most maxShortBytes. If it is new, the caller appends it to t.terms.
func (t *termTable) internShort(name []byte) (id uint32, isNew bool) {
	if 3*t.terms.Len() >= 2*len(t.slots) {
		t.grow()
	}
	size := uint(len(name))
	if cap(name) < maxShortBytes {
		name = append(make([]byte, 0, maxShortBytes), name...)
	}
	// Masks take the place of branches on the size, which no CPU could predict.
	padded, masks := name[:maxShortBytes], &shortMasks[size]
	sought := slot{binary.LittleEndian.Uint64(padded) & masks.low, binary.LittleEndian.Uint32(padded[8:]) & masks.high, uint32(size)}
	for i, mask := sought.home(), uint64(len(t.slots)-1); ; i++ {
		switch s := &t.slots[i&mask]; {
		case s.label == 0:
			s.low, s.high, s.label = sought.low, sought.high, uint32(t.terms.Len()+1)<<sizeBits|sought.label
			return s.id(), true
		case s.low == sought.low && s.high == sought.high && s.label&hashed == sought.label:
			return s.id(), false
		}
	}
}

// internNumber is intern for the term of a number, which is its own name if it is short.
func (t *termTable) internNumber(term []byte) uint32 {
	if len(term) > maxShortBytes {
		return t.intern(term)
	}
	id, isNew := t.internShort(term)
	if isNew {
		t.terms.Append(term)
	}
	return id
}

var shortMasks = func() (masks [maxShortBytes + 1]slot) {
	for size := range masks {
		masks[size] = slot{low: 1<<(8*size) - 1, high: 1<<(8*max(size-8, 0)) - 1}
	}
	return masks
}()

func (t *termTable) grow() {
	old := t.slots
	t.slots = make([]slot, max(2*len(old), leastSlots))
	mask := uint64(len(t.slots) - 1)
	for _, s := range old {
		if s.label != 0 {
			i := s.home()
			for t.slots[i&mask].label != 0 {
				i++
			}
			t.slots[i&mask] = s
		}
	}
}

func (t *termTable) reset() {
	t.terms.Reset()
	clear(t.slots)
}

// usedBytes depends only on the terms, and not on what the buffers held before.
func (t *termTable) usedBytes() int {
	// An offset, and two slots.
	const bytesPerTerm = 4 + 2*16
	return len(t.terms.Bytes) + bytesPerTerm*t.terms.Len()
}

func (t *termTable) sizeBytes() int64 { return t.terms.SizeBytes() + sizeOf(t.slots) }
