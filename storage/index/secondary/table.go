package secondary

import (
	"github.com/troupe-db/troupe/internal/vector/keys"
)

// termTable numbers distinct terms in the order that they come. It is open-addressed, and at most half full.
type termTable struct {
	terms keys.Block
	// A slot has the low half of its term's hash above the term's number plus one, or is 0.
	slots []uint64
}

const leastSlots = 256

// intern returns a term's number.
func (t *termTable) intern(term []byte) uint32 {
	if 2*t.terms.Len() >= len(t.slots) {
		t.grow()
	}
	hash, mask := keys.Hash(term)<<32, uint64(len(t.slots)-1)
	for i := hash >> 32 & mask; ; i = (i + 1) & mask {
		switch slot := t.slots[i]; {
		case slot == 0:
			t.terms.Append(term)
			t.slots[i] = hash | uint64(t.terms.Len())
			return uint32(t.terms.Len() - 1)
		case (slot^hash)>>32 == 0 && string(t.terms.At(int(uint32(slot)-1))) == string(term):
			return uint32(slot) - 1
		}
	}
}

func (t *termTable) grow() {
	old := t.slots
	t.slots = make([]uint64, max(2*len(old), leastSlots))
	mask := uint64(len(t.slots) - 1)
	for _, slot := range old {
		if slot != 0 {
			i := slot >> 32 & mask
			for t.slots[i] != 0 {
				i = (i + 1) & mask
			}
			t.slots[i] = slot
		}
	}
}

func (t *termTable) reset() {
	t.terms.Reset()
	clear(t.slots)
}

// usedBytes depends only on the terms, and not on what the buffers held before.
func (t *termTable) usedBytes() int {
	const bytesPerTerm = 4 + 3*8
	return len(t.terms.Bytes) + bytesPerTerm*t.terms.Len()
}

func (t *termTable) sizeBytes() int64 { return t.terms.SizeBytes() + sizeOf(t.slots) }
