package variant

import (
	"math/bits"

	"github.com/troupe-db/troupe/internal/vector"
)

// Branch is a path, and what the columns at and beneath it hold in some rows.
type Branch struct {
	Key []byte
	// Values is nil if the path's own column has none there.
	Kind   Kind
	Values *vector.Vector
	// Children are in the order of an object's keys. live are those that have Values, or lead to some.
	Children, live []*Branch

	// present is empty unless the live are sparse. Then it has, row after row, a bit for each that may have something there.
	present []uint64
	listed  []*Branch
}

// minAbsent is how many of the live the mean row must lack, for a list of the others to pay.
const minAbsent = 8

// Relink must follow a change of Values at or beneath b, which have so many rows. It reports whether there are any.
func (b *Branch) Relink(rows int) bool {
	b.live, b.present = b.live[:0], b.present[:0]
	absent := 0
	for _, child := range b.Children {
		if !child.Relink(rows) {
			continue
		}
		if b.live = append(b.live, child); len(child.live) == 0 {
			absent += child.Values.CountNulls()
		}
	}
	if absent >= minAbsent*rows {
		b.markPresent(rows)
	}
	return b.Values != nil || len(b.live) > 0
}

func (b *Branch) words() int { return (len(b.live) + 63) / 64 }

func (b *Branch) markPresent(rows int) {
	words := b.words()
	b.present = padded(b.present, rows*words, 0)
	for i, child := range b.live {
		var nulls []bool
		if len(child.live) == 0 {
			nulls = child.Values.Nulls
		}
		for row := range rows {
			if row >= len(nulls) || !nulls[row] {
				b.present[row*words+i/64] |= 1 << (i % 64)
			}
		}
	}
}

// liveIn returns at least those of the live that have something in a row. They hold until its next call.
func (b *Branch) liveIn(row int) []*Branch {
	if len(b.present) == 0 {
		return b.live
	}
	b.listed = b.listed[:0]
	for i, word := range b.present[row*b.words():][:b.words()] {
		for ; word != 0; word &= word - 1 {
			b.listed = append(b.listed, b.live[64*i+bits.TrailingZeros64(word)])
		}
	}
	return b.listed
}

func (b *Branch) has(row int) bool { return b.Values != nil && !b.Values.IsNull(row) }
