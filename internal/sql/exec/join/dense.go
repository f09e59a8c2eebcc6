package join

import (
	"math/bits"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/vector"
)

// denseIndex finds one integer key without hashing. A key's code is its distance from the
// lowest, and each code has a bit. The rank of a set bit is the place of its key's first row in
// heads. So a miss reads only two bits' worth of memory, and sorted keys read it in order.
//
//	word i: | bits set in the words before (32) | codes 32i+31 … 32i (32) |
type denseIndex struct {
	low int64
	// absent is the first code past the keys, and is never set. That of NULL follows it.
	absent     uint64
	nullsEqual bool
	words      []uint64
	// heads is nil if only the keys are wanted.
	heads []int32
}

// suitsDense reports whether rows whose keys lie within span of each other take no more
// room than in a hash table, or little enough to stay in the CPU's cache.
func suitsDense(rows int, span uint64) bool {
	const perRow, perRowIfCached, cached, most = 64, 4096, 8 << 20, 1 << 31
	return span < min(perRow*uint64(rows), most) || span < min(perRowIfCached*uint64(rows), cached)
}

func newDenseIndex(low int64, span uint64, nullsEqual bool) *denseIndex {
	return &denseIndex{low: low, absent: span + 1, nullsEqual: nullsEqual, words: make([]uint64, (span+2)/32+1)}
}

// values returns integers by row, such that a row's code is min(value-low, limit).
func (d *denseIndex) values(f *finder, v *vector.Vector, rows []int32) (values []int64, limit uint64) {
	if !v.HasNulls() && !v.IsWide() {
		return v.Ints, d.absent
	}
	f.values = operator.Resized(f.values, len(v.Ints))
	for _, row := range rows {
		code := min(uint64(v.Ints[row]-d.low), d.absent)
		switch isNull := v.IsNull(int(row)); {
		case isNull && d.nullsEqual:
			code = d.absent + 1
		case isNull || !v.Int128(int(row)).IsInt64():
			code = d.absent
		}
		f.values[row] = d.low + int64(code)
	}
	return f.values, d.absent + 1
}

// add sets the bits of v's rows beside other lanes, and returns how many rows can match.
func (d *denseIndex) add(f *finder, v *vector.Vector) (added int) {
	values, _ := d.values(f, v, operator.Rows(&vector.Batch{Len: len(v.Ints)}))
	// Neighbours often share a word, and then one atomic write.
	var at, pending uint64
	for _, value := range values {
		code := uint64(value - d.low)
		if code == d.absent {
			continue
		}
		if code>>5 != at {
			setBits(&d.words[at], pending)
			at, pending = code>>5, 0
		}
		pending |= 1 << (code & 31)
		added++
	}
	setBits(&d.words[at], pending)
	return added
}

func setBits(word *uint64, set uint64) {
	if atomic.LoadUint64(word)&set != set {
		atomic.OrUint64(word, set)
	}
}

// rank completes some words, given how many bits are set before them, and returns how many are by their end.
func rank(words []uint64, before int) int {
	for i, word := range words {
		words[i] = word | uint64(before)<<32
		before += bits.OnesCount64(word)
	}
	return before
}

func (d *denseIndex) place(code uint64) int {
	word := d.words[code>>5]
	return int(word>>32) + bits.OnesCount32(uint32(word)&(1<<(code&31)-1))
}

// link puts v's rows, which are the table's from first on, at the front of their chains, beside other lanes.
func (d *denseIndex) link(f *finder, v *vector.Vector, first int, next []int32) {
	values, _ := d.values(f, v, operator.Rows(&vector.Batch{Len: len(v.Ints)}))
	for i := len(values) - 1; i >= 0; i-- {
		switch code, stored := uint64(values[i]-d.low), int32(first+i+1); {
		case code == d.absent:
		case next == nil:
			d.heads[d.place(code)] = stored
		default:
			next[first+i] = atomic.SwapInt32(&d.heads[d.place(code)], stored)
		}
	}
}

func (d *denseIndex) find(f *finder, v *vector.Vector, rows []int32) (count int) {
	values, limit := d.values(f, v, rows)
	count = selectSet(d.words, values, d.low, limit, rows, f.rows)
	if d.heads != nil {
		heads := f.heads[:count]
		for i, row := range f.rows[:count] {
			heads[i] = d.heads[d.place(uint64(values[row]-d.low))] - 1
		}
	}
	return count
}

// selectSet lists the rows whose bits are set, and takes no branch that depends on them.
func selectSet(words []uint64, values []int64, low int64, limit uint64, rows, found []int32) (count int) {
	for _, row := range rows {
		code := uint64(values[row] - low)
		// The compiler makes a branch of min where a load depends on it.
		_, isBeyond := bits.Sub64(limit, code, 0)
		code ^= (code ^ limit) & -isBeyond
		found[count] = row
		count += int(words[code>>5] >> (code & 31) & 1)
	}
	return count
}
