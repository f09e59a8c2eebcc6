package secondary

import (
	"math/bits"

	"github.com/troupe-db/troupe/internal/kernel"
)

// rowSet is a mask of a run's rows. It has a word to spare, for a batch that starts within one.
type rowSet []uint64

func emptySet(buffer rowSet, rows int) rowSet { return zeros(buffer, kernel.MaskWords(rows)+1) }

func (s rowSet) has(row int) bool { return s[row>>6]>>(row&63)&1 != 0 }

func (s rowSet) add(row int) { s[row>>6] |= 1 << (row & 63) }

func (s rowSet) fill(rows int) { kernel.FillMask(s, rows) }

func (s rowSet) unite(other rowSet) {
	for i, word := range other[:len(s)] {
		s[i] |= word
	}
}

func (s rowSet) intersect(other rowSet) {
	for i, word := range other[:len(s)] {
		s[i] &= word
	}
}

func (s rowSet) subtract(other rowSet) {
	for i, word := range other[:len(s)] {
		s[i] &^= word
	}
}

// next returns the first row from the given one on, or -1.
func (s rowSet) next(row int) int {
	if word := s[row>>6] >> (row & 63); word != 0 {
		return row + bits.TrailingZeros64(word)
	}
	for i := row>>6 + 1; i < len(s); i++ {
		if s[i] != 0 {
			return i<<6 + bits.TrailingZeros64(s[i])
		}
	}
	return -1
}

// word returns the 64 rows from the given one on.
func (s rowSet) word(row int) uint64 {
	shift := uint(row & 63)
	return s[row>>6]>>shift | s[row>>6+1]<<(64-shift)
}
