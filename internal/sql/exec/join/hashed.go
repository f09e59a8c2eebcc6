package join

import (
	"math/bits"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/vector"
)

// hashIndex finds keys of any types, by open addressing. It has a slot for each different key,
// and is at most half full. A hash's high bits pick the slot, and its low bits are the tag.
//
//	slot: | tag (32) | the first row with the key, plus 1 (32) |
type hashIndex struct {
	keys  []*vector.Vector
	slots []uint64
	shift uint
}

func newHashIndex(keys []*vector.Vector, rows int) *hashIndex {
	width := bits.Len(uint(2*rows - 1))
	// A small table can afford to be emptier, and then most misses end at the first slot.
	const cachedWidth, spareWidth = 15, 2
	width = max(width, min(width+spareWidth, cachedWidth))
	return &hashIndex{keys: keys, slots: make([]uint64, 1<<width), shift: uint(64 - width)}
}

func rowOf(slot uint64) int32 { return int32(uint32(slot)) - 1 }

func hasTag(slot, hash uint64) bool { return uint32(slot>>32) == uint32(hash) }

// firstSlots reads each hash's slot in a loop without branches, so that the cache misses overlap.
func (h *hashIndex) firstSlots(f *finder, hashes []uint64) []uint64 {
	f.slots = operator.Resized(f.slots, len(hashes))
	first, slots, shift := f.slots[:len(hashes)], h.slots, h.shift&63
	for i, hash := range hashes {
		first[i] = atomic.LoadUint64(&slots[hash>>shift])
	}
	return first
}

// add puts rows at the front of their chains beside other lanes, and returns how many keys
// are new. Without next, a key keeps only one of its rows.
func (h *hashIndex) add(f *finder, rows, next []int32) (added int) {
	hashes := f.hasher.Hash(h.keys, rows)
	h.firstSlots(f, hashes)
	mask := uint64(len(h.slots) - 1)
	for i := len(rows) - 1; i >= 0; i-- {
		row, hash := rows[i], hashes[i]
		for at := hash >> h.shift; ; {
			slot := atomic.LoadUint64(&h.slots[at])
			if slot != 0 && !(hasTag(slot, hash) && h.holds(rowOf(slot), h.keys, row)) {
				at = (at + 1) & mask
				continue
			}
			if slot != 0 && next == nil {
				break
			}
			if !atomic.CompareAndSwapUint64(&h.slots[at], slot, hash<<32|uint64(row+1)) {
				continue
			}
			if slot == 0 {
				added++
			} else {
				next[row] = rowOf(slot) + 1
			}
			break
		}
	}
	return added
}

// holds reports whether a build row has the same keys as some other row.
func (h *hashIndex) holds(build int32, keys []*vector.Vector, row int32) bool {
	for i, v := range keys {
		if !operator.SameKey(v, int(row), h.keys[i], int(build)) {
			return false
		}
	}
	return true
}

// find trusts the tags, and then checks a column at a time. Only if one has lied does it go row by row.
func (h *hashIndex) find(f *finder, keys []*vector.Vector, rows []int32) (count int) {
	hashes := f.hasher.Hash(keys, rows)
	count = h.findTags(f, hashes, rows)
	for i, v := range keys {
		if !allSame(v, f.rows[:count], h.keys[i], f.heads[:count]) {
			return h.findExactly(f, hashes, keys, rows)
		}
	}
	return count
}

// findTags moves all rows on by a slot at a time, since a loop for each row would end on a branch that cannot be predicted.
func (h *hashIndex) findTags(f *finder, hashes []uint64, rows []int32) (count int) {
	latest := h.firstSlots(f, hashes)
	unsettled := listUnsettled(latest, hashes, f.rows)
	for distance := uint64(1); len(unsettled) > 0; distance++ {
		unsettled = h.moveOn(unsettled, distance, latest, hashes)
	}
	found, heads, rows := f.rows, f.heads, rows[:len(latest)]
	for i, slot := range latest {
		found[count], heads[count] = rows[i], rowOf(slot)
		count += oneIf(slot != 0)
	}
	return count
}

// goesOn is 1 if a slot holds a key with another tag.
func goesOn(slot, hash uint64) int { return oneIf(slot != 0) & oneIf(!hasTag(slot, hash)) }

func listUnsettled(slots, hashes []uint64, unsettled []int32) []int32 {
	count := 0
	for i, slot := range slots[:len(hashes)] {
		unsettled[count] = int32(i)
		count += goesOn(slot, hashes[i])
	}
	return unsettled[:count]
}

func (h *hashIndex) moveOn(unsettled []int32, distance uint64, latest, hashes []uint64) []int32 {
	slots, shift, count := h.slots, h.shift&63, 0
	for _, i := range unsettled {
		hash := hashes[i]
		slot := slots[(hash>>shift+distance)&uint64(len(slots)-1)]
		latest[i], unsettled[count] = slot, i
		count += goesOn(slot, hash)
	}
	return unsettled[:count]
}

func (h *hashIndex) findExactly(f *finder, hashes []uint64, keys []*vector.Vector, rows []int32) (count int) {
	for i, hash := range hashes {
		for at := hash >> h.shift; h.slots[at] != 0; at = (at + 1) & uint64(len(h.slots)-1) {
			if slot := h.slots[at]; hasTag(slot, hash) && h.holds(rowOf(slot), keys, rows[i]) {
				f.rows[count], f.heads[count] = rows[i], rowOf(slot)
				count++
				break
			}
		}
	}
	return count
}

func allSame(a *vector.Vector, aRows []int32, b *vector.Vector, bRows []int32) bool {
	bRows = bRows[:len(aRows)]
	if operator.IsNarrow(a) && operator.IsNarrow(b) && !a.HasNulls() && !b.HasNulls() {
		var differing int64
		for i, row := range aRows {
			differing |= a.Ints[row] ^ b.Ints[bRows[i]]
		}
		return differing == 0
	}
	for i, row := range aRows {
		if !operator.SameKey(a, int(row), b, int(bRows[i])) {
			return false
		}
	}
	return true
}
