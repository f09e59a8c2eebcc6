package segment

import "github.com/RoaringBitmap/roaring/v2"

// windowRows is the span of a Roaring container. No batch straddles two.
const windowRows = 1 << 16

// deadRows takes marked rows out of batches. It spreads the bitmap into a mask
// one window at a time, so that a batch costs the same however many are dead.
type deadRows struct {
	bitmap *roaring.Bitmap
	// end is the row at which words cease to hold.
	end     int
	isEmpty bool
	words   [windowRows / 64]uint64
}

// remove takes the dead out of the mask of a batch that starts at row `from`, in a scan that ends at `to`.
func (d *deadRows) remove(mask []uint64, from, to int) {
	if d.bitmap == nil {
		return
	}
	if from >= d.end {
		d.spread(from, min(to, from-from%windowRows+windowRows))
	}
	if !d.isEmpty {
		removeDead(mask, d.words[:], from%windowRows)
	}
}

// removeDead takes out of a batch's mask the rows of a longer one, in which the batch starts at row `from`.
func removeDead(mask, dead []uint64, from int) {
	words, shift := dead[from/64:], uint(from%64)
	for i := range mask {
		if mask[i] &^= words[i] >> shift; shift > 0 && i+1 < len(words) {
			mask[i] &^= words[i+1] << (64 - shift)
		}
	}
}

func (d *deadRows) spread(from, to int) {
	if d.end, d.isEmpty = to, !d.bitmap.IntersectsWithInterval(uint64(from), uint64(to)); d.isEmpty {
		return
	}
	window := roaring.New()
	window.AddRange(uint64(from), uint64(to))
	clear(d.words[:])
	roaring.AddOffset64(roaring.And(window, d.bitmap), -int64(from-from%windowRows)).WriteDenseTo(d.words[:])
}
