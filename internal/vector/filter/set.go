package filter

import (
	"math"
	"math/bits"
	"slices"

	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	// maxSetBits keeps a set near the CPU. A larger one is no quicker to ask than the join's own table.
	maxSetBits = 1 << 27
	// A bitmap may take bitmapBitsPerKey at any size, and sparseBitsPerKey while it fits in the second cache.
	bitmapBitsPerKey = 32
	sparseBitsPerKey = 4096
	cachedBits       = 1 << 23
	// bloomBitsPerKey passes about one other value in a hundred.
	bloomBitsPerKey = 16
)

// Set holds some keys. It is either an exact bitmap of integers, or a Bloom filter
// whose blocks are single words and which seems to hold a few other values too.
type Set struct {
	words []uint64
	// A bitmap has a bit for each of the `span` integers from low on, and then one that is 0. A Bloom filter has no span.
	low  int64
	span uint64
}

// newBitmap returns nil if the keys are too far apart.
func newBitmap(keys int, low, high int64) *Set {
	limit := min(max(bitmapBitsPerKey*keys, min(sparseBitsPerKey*keys, cachedBits)), maxSetBits)
	if low > high || uint64(high-low) >= uint64(limit) {
		return nil
	}
	span := uint64(high-low) + 1
	return &Set{words: make([]uint64, span/64+1), low: low, span: span}
}

// newBloom returns nil if there are too many keys.
func newBloom(keys int) *Set {
	if keys > maxSetBits/bloomBitsPerKey {
		return nil
	}
	return &Set{words: make([]uint64, keys*bloomBitsPerKey/64+1)}
}

func (s *Set) isBitmap() bool { return s.span > 0 }

func (s *Set) isFull() bool { return s.isBitmap() && uint64(kernel.CountMask(s.words)) == s.span }

// place returns a hash's word of a Bloom filter, and its four bits there.
func (s *Set) place(hash uint64) (word *uint64, pattern uint64) {
	at, _ := bits.Mul64(hash, uint64(len(s.words)))
	return &s.words[at], 1<<(hash>>14&63) | 1<<(hash>>20&63) | 1<<(hash>>26&63) | 1<<(hash>>32&63)
}

func (s *Set) holdsHash(hash uint64) bool {
	word, pattern := s.place(hash)
	return *word&pattern == pattern
}

func (s *Set) holdsInt(n int64) bool {
	bit := min(uint64(n-s.low), s.span)
	return s.words[bit/64]>>(bit%64)&1 != 0
}

func (s *Set) add(v *vector.Vector, rows []int32) {
	if s.isBitmap() {
		for _, row := range rows {
			bit := uint64(v.Ints[row] - s.low)
			s.words[bit/64] |= 1 << (bit % 64)
		}
		return
	}
	for _, row := range rows {
		word, pattern := s.place(v.Hash(int(row)))
		*word |= pattern
	}
}

// keep filters rows in place. What it says of a NULL means nothing.
func (s *Set) keep(v *vector.Vector, rows []int32) []int32 {
	switch ints := v.Ints; {
	case s.isBitmap() && isNarrow(v):
		return keep(rows, func(row int32) bool { return s.holdsInt(ints[row]) })
	case s.isBitmap():
		return keep(rows, func(row int32) bool { return v.High[row] == ints[row]>>63 && s.holdsInt(ints[row]) })
	case isNarrow(v):
		return keep(rows, func(row int32) bool { return s.holdsHash(vector.HashInt(ints[row])) })
	default:
		return keep(rows, func(row int32) bool { return s.holdsHash(v.Hash(int(row))) })
	}
}

// mayHoldWithin reports false only if the set holds no value of a zone.
func (s *Set) mayHoldWithin(low, high types.Value) bool {
	if !s.isBitmap() || !low.Int.IsInt64() || !high.Int.IsInt64() {
		return true
	}
	from, to := max(low.Int.Int64(), s.low), min(high.Int.Int64(), s.low+int64(s.span-1))
	if from > to {
		return false
	}
	first, last := uint64(from-s.low), uint64(to-s.low)
	head, tail := s.words[first/64]>>(first%64)<<(first%64), uint64(math.MaxUint64)>>(63-last%64)
	if first/64 == last/64 {
		return head&tail != 0
	}
	return head != 0 || s.words[last/64]&tail != 0 ||
		slices.ContainsFunc(s.words[first/64+1:last/64], func(word uint64) bool { return word != 0 })
}

// Match removes from a mask of v's rows those that fail c. scratch has room for all the rows and kernel.Slack.
func (c *Condition) Match(mask []uint64, v *vector.Vector, scratch []int32) {
	// Testing a row by itself costs about as much as this many together.
	const sparseness = 6
	count := kernel.CountMask(mask)
	if c.Test == Member && c.Set.isBitmap() && isNarrow(v) && count >= v.Len()/sparseness {
		kernel.MatchBitmap(mask, v.Ints, c.Set.words, c.Set.low, c.Set.span)
		for row, null := range v.Nulls {
			if null {
				mask[row>>6] &^= 1 << (row & 63)
			}
		}
		return
	}
	var sel []int32
	if count < v.Len() {
		sel = kernel.AppendMask(scratch[:0], mask, 0)
	}
	clear(mask)
	for _, row := range c.Select(v, sel, scratch) {
		mask[row>>6] |= 1 << (row & 63)
	}
}
