// Package sketch holds the values of BITMAP and HLL: their stored forms, and the unions that gather many into one.
//
// Both forms are canonical, so the bytes of a union do not depend on the order or the grouping of its parts.
// Only IsBitmap and IsHLL may be given bytes from outside.
package sketch

import (
	"math/bits"
	"slices"
)

// Union gathers stored values of one type, at a cost that goes by the value added and not by those before it.
type Union interface {
	// Add keeps nothing of held, except in a Borrower.
	Add(held []byte)
	// AppendTo appends the stored form of the union. It changes nothing, so threads may share it.
	AppendTo(dst []byte) []byte
	// Reset empties the union and keeps its buffers.
	Reset()
	// SizeBytes returns the memory that its buffers take.
	SizeBytes() int
}

// scannedKeys are so few that they need no hash table.
const scannedKeys = 8

// numbering lists different keys in the order in which they came. Passing them on in the order
// of a hash table would make a long cluster in the table that takes them.
type numbering struct {
	keys []uint64
	// slots is empty or an open-addressed table, at most half full, of positions counted from 1.
	slots []uint32
}

// place returns a key's position, which is the last if it is new.
func (n *numbering) place(key uint64) int {
	if len(n.slots) == 0 {
		if at := slices.Index(n.keys, key); at >= 0 {
			return at
		}
	} else if slot := n.slotOf(key); *slot != 0 {
		return int(*slot) - 1
	} else {
		*slot = uint32(len(n.keys) + 1)
	}
	if n.keys = append(n.keys, key); len(n.keys) > max(scannedKeys, len(n.slots)/2) {
		size := 2 << bits.Len(uint(len(n.keys)))
		n.slots = slices.Grow(n.slots[:0], size)[:size]
		clear(n.slots)
		for at, key := range n.keys {
			*n.slotOf(key) = uint32(at + 1)
		}
	}
	return len(n.keys) - 1
}

// slotOf returns the slot that has a key, or the empty one that would.
func (n *numbering) slotOf(key uint64) *uint32 {
	high, low := bits.Mul64(key, 0x9e3779b97f4a7c15)
	mask := uint64(len(n.slots) - 1)
	for at := (high ^ low) >> bits.LeadingZeros64(mask); ; at = (at + 1) & mask {
		if slot := &n.slots[at]; *slot == 0 || n.keys[*slot-1] == key {
			return slot
		}
	}
}

func (n *numbering) copyFrom(other *numbering) {
	n.keys, n.slots = append(n.keys[:0], other.keys...), append(n.slots[:0], other.slots...)
}

func (n *numbering) reset() { n.keys, n.slots = n.keys[:0], n.slots[:0] }

func (n *numbering) sizeBytes() int { return 8*cap(n.keys) + 4*cap(n.slots) }
