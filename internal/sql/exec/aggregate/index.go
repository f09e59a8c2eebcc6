package aggregate

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/troupe-db/troupe/internal/sql/exec/aggregate/state"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	// A slot is 0, or a tag of 32 bits above its group's number plus one.
	// A slot's place follows from those bits alone, so growing reads no key.
	groupMask = 1<<32 - 1

	// A table is split long before these limits, unless its hashes are nearly the same.
	maxGroups   = 1 << 29
	maxKeyBytes = math.MaxInt32

	// Up to cachedSlots an index stays in the CPU's cache. What a probe
	// costs there is mispredicted branches, so it is kept sparser.
	cachedSlots = 1 << 15
	leastSlots  = 16
)

// index numbers keys as it meets them, and while they are few in just that order. It is an open-addressed
// hash table with linear probing, over keys that are kept as columns.
type index struct {
	keys  *vector.Batch
	slots []uint64
	// probed is set while a slot may be taken, and mayRepeat while some keys have none.
	probed, mayRepeat bool
	// touched gives the loads that warm the cache somewhere to go.
	touched uint64
}

func (x *index) len() int { return x.keys.Len }

// find returns the group of each of rows, adding those that are new. The list is in s.
func (x *index) find(columns []*vector.Vector, rows []int32, hashes []uint64, s *scratch) ([]int32, error) {
	x.makeRoom(len(rows))
	x.probed = true
	s.groups = operator.Resized(s.groups, len(rows))
	if s.fresh = operator.Resized(s.fresh, len(rows)); x.len() < manyGroups {
		s.fresh = x.probe(rows, hashes, s.groups, s.fresh)
	} else {
		s.fresh = x.probeInRounds(rows, hashes, s)
	}
	x.store(columns, s.fresh)
	for c, v := range columns {
		if stored := x.keys.Columns[c]; len(x.slots) > cachedSlots && len(stored.Bytes) > 0 {
			x.touched += touchTexts(stored, s.groups)
		}
		s.doubtful = appendDiffering(s.doubtful[:0], x.keys.Columns[c], s.groups, v, rows)
		for _, i := range s.doubtful {
			s.groups[i] = x.findExactly(columns, rows[i:i+1], hashes[i])
		}
	}
	tooLarge := x.len() > maxGroups
	for _, stored := range x.keys.Columns {
		tooLarge = tooLarge || len(stored.Bytes) > maxKeyBytes
	}
	if tooLarge {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "the keys of the groups are too many or too long")
	}
	return s.groups, nil
}

// add gives each of rows a new group, which find will not know of. The list is in s.
func (x *index) add(columns []*vector.Vector, rows []int32, s *scratch) []int32 {
	s.groups = operator.Sequence(s.groups, x.len(), x.len()+len(rows))
	x.store(columns, rows)
	x.mayRepeat = true
	return s.groups
}

// reset forgets the keys, and keeps the buffers.
func (x *index) reset() {
	x.keys.Reset()
	if x.probed {
		clear(x.slots)
	}
	x.probed, x.mayRepeat = false, false
}

// tagOf draws on all of a hash's bits. Its top ones will not do: they pick the partition, so they are
// the same throughout a merge, and for long stretches of rows that come from another grouping.
func tagOf(hash uint64) uint64 { return hash * 0x9E3779B97F4A7C15 &^ groupMask }

// shift turns a tag into the place of its first slot.
func (x *index) shift() uint { return uint(bits.LeadingZeros64(uint64(len(x.slots)-1))) & 63 }

// probe gives each row the first group that has its tag, or a new one.
// It returns, in fresh, the rows that got new ones.
func (x *index) probe(rows []int32, hashes []uint64, groups, fresh []int32) []int32 {
	slots, shift := x.slots, x.shift()
	groups = groups[:len(hashes)]
	added := 0
	for i, hash := range hashes {
		tag := tagOf(hash)
		at := tag >> shift
		for slots[at] != 0 && slots[at]^tag > groupMask {
			at = (at + 1) & uint64(len(slots)-1)
		}
		if slots[at] == 0 {
			fresh[added] = rows[i]
			added++
			slots[at] = tag | uint64(x.len()+added)
		}
		groups[i] = int32(slots[at]) - 1
	}
	return fresh[:added]
}

// probeInRounds is probe for many keys, among which no branch could foretell a new one or a collision.
// Each round tries one slot for every row that has no group yet.
func (x *index) probeInRounds(rows []int32, hashes []uint64, s *scratch) (fresh []int32) {
	slots, shift := x.slots, x.shift()
	s.seeking = operator.Resized(s.seeking, len(hashes))
	seeking := s.seeking[:len(hashes)]
	for i, hash := range hashes {
		seeking[i] = tagOf(hash) | uint64(i)
	}
	if len(slots) > cachedSlots {
		x.touched = touchSlots(slots, seeking, shift)
	}
	count := uint64(x.len())
	for distance := uint64(0); len(seeking) > 0; distance++ {
		seeking, count = trySlots(slots, seeking, s.groups, shift, distance, count)
	}
	// A new group's key is that of its first row.
	known, fresh := int32(x.len()), operator.Resized(s.fresh, int(count)-x.len()+1)
	for i := len(rows) - 1; i >= 0 && len(fresh) > 1; i-- {
		fresh[min(uint32(s.groups[i]-known), uint32(len(fresh)-1))] = rows[i]
	}
	return fresh[:len(fresh)-1]
}

// touchSlots loads each tag's first slot. With no branch between them, the misses overlap.
//
//go:noinline
func touchSlots(slots, tags []uint64, shift uint) (touched uint64) {
	for _, tag := range tags {
		touched += slots[tag>>(shift&63)]
	}
	return touched
}

// trySlots takes tags, each above its position in groups, and returns those that met another. count is that of the groups.
//
//go:noinline
func trySlots(slots, seeking []uint64, groups []int32, shift uint, distance, count uint64) ([]uint64, uint64) {
	left := 0
	for _, seeker := range seeking {
		at := &slots[(seeker>>(shift&63)+distance)&uint64(len(slots)-1)]
		isEmpty := uint64(asInt(*at == 0))
		count += isEmpty
		slot := *at | (seeker&^groupMask|count)&-isEmpty
		*at, groups[uint32(seeker)], seeking[left] = slot, int32(slot)-1, seeker
		left += int(asInt(slot^seeker > groupMask))
	}
	return seeking[:left], count
}

// findExactly is find for one row, and trusts no tag.
func (x *index) findExactly(columns []*vector.Vector, row []int32, hash uint64) int32 {
	tag := tagOf(hash)
	at := tag >> x.shift()
	for ; x.slots[at] != 0; at = (at + 1) & uint64(len(x.slots)-1) {
		group, same := int32(x.slots[at])-1, x.slots[at]^tag <= groupMask
		for c, v := range columns {
			same = same && operator.SameKey(x.keys.Columns[c], int(group), v, int(row[0]))
		}
		if same {
			return group
		}
	}
	x.store(columns, row)
	x.slots[at] = tag | uint64(x.len())
	return int32(x.len() - 1)
}

// touchTexts loads the start of each group's text, so that the misses of the comparisons overlap.
func touchTexts(stored *vector.Vector, groups []int32) (touched uint64) {
	offsets, text := stored.Offsets, stored.Bytes
	for _, group := range groups {
		touched += uint64(text[min(int(offsets[group]), len(text)-1)])
	}
	return touched
}

// appendDiffering appends the positions at which a row of v is not the stored key of its group.
func appendDiffering(positions []int32, stored *vector.Vector, groups []int32, v *vector.Vector, rows []int32) []int32 {
	groups = groups[:len(rows)]
	nulls := stored.HasNulls() || v.HasNulls()
	switch {
	case !nulls && operator.IsNarrow(stored) && operator.IsNarrow(v):
		keys, values := stored.Ints, v.Ints
		for i, row := range rows {
			if keys[groups[i]] != values[row] {
				positions = append(positions, int32(i))
			}
		}
	case !nulls && v.Type.Class() == types.Textual:
		for i, row := range rows {
			if !bytes.Equal(stored.Text(int(groups[i])), v.Text(int(row))) {
				positions = append(positions, int32(i))
			}
		}
	default:
		for i, row := range rows {
			if !operator.SameKey(stored, int(groups[i]), v, int(row)) {
				positions = append(positions, int32(i))
			}
		}
	}
	return positions
}

func (x *index) store(columns []*vector.Vector, rows []int32) {
	if len(rows) == 0 {
		return
	}
	for c, stored := range x.keys.Columns {
		state.MakeRoom(stored, len(rows))
		stored.AppendRows(columns[c], rows)
	}
	x.keys.Len += len(rows)
}

// makeRoom grows the slots so that they can take so many more groups.
func (x *index) makeRoom(more int) {
	size := max(len(x.slots), leastSlots)
	for keys := x.len() + more; 5*size < 8*keys || size < min(3*keys, cachedSlots); {
		size *= 2
	}
	if size == len(x.slots) {
		return
	}
	old, slots := x.slots, make([]uint64, size)
	clear(slots) // A probe's read of a page that was never written would cost a second fault.
	x.slots = slots
	shift := x.shift()
	for _, slot := range old {
		if slot != 0 {
			at := slot >> shift
			for slots[at] != 0 {
				at = (at + 1) & uint64(size-1)
			}
			slots[at] = slot
		}
	}
}
