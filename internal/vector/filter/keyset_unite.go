package filter

import (
	"math/bits"
	"slices"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// Unite returns a set that passes the keys of all the parts, which have one type. Each should have been prepared for the keys of all.
func Unite(parts []*KeySet) *KeySet {
	all := &KeySet{t: parts[0].t, isListed: true}
	parts = slices.DeleteFunc(slices.Clone(parts), func(part *KeySet) bool { return !part.bounds.HasValue })
	for _, part := range parts {
		all.bounds.Widen(all.t, &part.bounds)
		all.isListed, all.keys = all.isListed && part.isListed, max(all.keys, part.keys)
	}
	for i := 0; all.isListed && i < len(parts); i++ {
		all.listed = append(all.listed, parts[i].listed...)
	}
	if len(parts) == 0 || slices.ContainsFunc(parts, func(part *KeySet) bool { return part.set == nil && !part.isListed }) {
		return all
	}
	low, high := all.bounds.Min, all.bounds.Max
	if slices.ContainsFunc(parts, func(part *KeySet) bool { return part.set != nil && !part.set.isBitmap() }) {
		low, high = types.Null, types.Null // A Bloom filter does not give its keys back.
	}
	all.set = NewKeySet(all.t, all.keys, low, high).set
	for i := 0; all.set != nil && i < len(parts); i++ {
		all.set.take(parts[i])
	}
	return all
}

func (s *Set) take(part *KeySet) {
	switch from := part.set; {
	case from == nil:
		listed := vector.New(part.t)
		for row, value := range part.listed {
			listed.Append(value)
			s.add(listed, []int32{int32(row)})
		}
	case from.isBitmap():
		for at, word := range from.words {
			for ; word != 0; word &= word - 1 {
				s.addInt(from.low + int64(64*at+bits.TrailingZeros64(word)))
			}
		}
	default:
		// A hash picks its word by its place in the range of all hashes, so each word there stands for a few here.
		here, there := len(s.words), len(from.words)
		for at, word := range from.words {
			for i := at * here / there; i*there < (at+1)*here; i++ {
				s.words[i] |= word
			}
		}
	}
}

func (s *Set) addInt(n int64) {
	if s.isBitmap() {
		s.words[uint64(n-s.low)/64] |= 1 << (uint64(n-s.low) % 64)
		return
	}
	word, pattern := s.place(vector.HashInt(n))
	*word |= pattern
}
