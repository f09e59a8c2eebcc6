package sketch

import (
	"cmp"
	"math/bits"
	"slices"
)

// Set is a Union of Bitmaps. Its words are in no order, so that adding one costs the same wherever it lies.
type Set struct {
	indexes numbering
	bits    []uint64
}

func (s *Set) bitsAt(index int64) *uint64 {
	at := s.indexes.place(uint64(index))
	if at == len(s.bits) {
		s.bits = append(s.bits, 0)
	}
	return &s.bits[at]
}

// Insert adds one member.
func (s *Set) Insert(m Member) { *s.bitsAt(m.index) |= 1 << m.bit }

// Add adds the members of a Bitmap.
func (s *Set) Add(held []byte) { s.Apply(Or, held) }

// Apply changes the set by a Bitmap. The operation is Or or Xor.
func (s *Set) Apply(o Operation, b Bitmap) {
	for r := b.read(); r.bits != 0; r.next() {
		have := s.bitsAt(r.index)
		*have = o.apply(*have, r.bits)
	}
}

// ApplySet is Apply of another set.
func (s *Set) ApplySet(o Operation, other *Set) {
	if len(s.bits) == 0 {
		s.indexes.copyFrom(&other.indexes)
		s.bits = append(s.bits, other.bits...)
		return
	}
	for at, index := range other.indexes.keys {
		have := s.bitsAt(int64(index))
		*have = o.apply(*have, other.bits[at])
	}
}

// Count returns the number of members.
func (s *Set) Count() (count int64) {
	for _, members := range s.bits {
		count += int64(bits.OnesCount64(members))
	}
	return count
}

// AppendTo appends the set's Bitmap.
func (s *Set) AppendTo(dst []byte) []byte {
	var few [4 * scannedKeys]word
	words := slices.Grow(few[:0], len(s.bits))
	for at, index := range s.indexes.keys {
		words = append(words, word{int64(index), s.bits[at]})
	}
	slices.SortFunc(words, func(a, b word) int { return cmp.Compare(a.index, b.index) })
	w := NewWriter(dst)
	for _, next := range words {
		w.put(next)
	}
	return w.dst
}

// Reset empties the set.
func (s *Set) Reset() {
	s.indexes.reset()
	s.bits = s.bits[:0]
}

// SizeBytes returns the memory that its buffers take.
func (s *Set) SizeBytes() int { return s.indexes.sizeBytes() + 8*cap(s.bits) }
