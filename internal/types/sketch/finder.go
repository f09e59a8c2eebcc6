package sketch

// findingStride is the most words that a Finder reads for one member.
const findingStride = 4

// Finder looks up many members in one Bitmap, whose bytes it shares.
type Finder struct {
	bitmap Bitmap
	// Every findingStride-th word has its index here, and the position of the word after it.
	indexes []int64
	starts  []uint32
}

// FinderBytes returns the most memory that the Finder of a Bitmap takes. A word has two bytes at least.
func FinderBytes(b Bitmap) int { return (8 + 4) * finderMarks(b) }

func finderMarks(b Bitmap) int { return len(b)/2/findingStride + 1 }

// NewFinder reads all of b, which must not change afterwards.
func NewFinder(b Bitmap) *Finder {
	f := &Finder{bitmap: b, indexes: make([]int64, 0, finderMarks(b)), starts: make([]uint32, 0, finderMarks(b))}
	for r, words := b.read(), 0; r.bits != 0; words++ {
		if words%findingStride == 0 {
			f.indexes, f.starts = append(f.indexes, r.index), append(f.starts, uint32(len(b)-len(r.rest)))
		}
		r.next()
	}
	return f
}

// markBelow finds the last that is below an index. It takes no branch on them, since half would be mispredicted.
func (f *Finder) markBelow(index int64) (at int) {
	for size := len(f.indexes); size > 1; size -= size / 2 {
		at += size / 2 & int((f.indexes[at+size/2]-index)>>63)
	}
	return at
}

// Has reports whether m is a member.
func (f *Finder) Has(m Member) bool {
	var r reader
	if len(f.indexes) == 0 || m.index <= f.indexes[0] {
		r = f.bitmap.read()
	} else {
		at := f.markBelow(m.index)
		r = reader{word{index: f.indexes[at]}, f.bitmap[f.starts[at]:]}
		r.next()
	}
	for r.bits != 0 && r.index < m.index {
		r.next()
	}
	return r.index == m.index && r.bits>>m.bit&1 != 0
}
