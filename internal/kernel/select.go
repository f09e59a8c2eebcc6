package kernel

import (
	"math/bits"
	"slices"
)

// A mask is a set of rows: row i is bit i%64 of word i/64.

// MaskWords returns the length of a mask of that many rows.
func MaskWords(rows int) int { return (rows + 63) / 64 }

// FillMask makes the first words of mask hold all that many rows, and returns those words.
func FillMask(mask []uint64, rows int) []uint64 {
	mask = mask[:MaskWords(rows)]
	for i := range mask {
		mask[i] = ^uint64(0)
	}
	if rows%64 != 0 {
		mask[len(mask)-1] = 1<<(rows%64) - 1
	}
	return mask
}

// CountMask returns the number of rows in mask.
func CountMask(mask []uint64) int {
	count := 0
	for _, word := range mask {
		count += bits.OnesCount64(word)
	}
	return count
}

// ClearMask removes the rows [from, to) from mask.
func ClearMask(mask []uint64, from, to int) {
	for from < to {
		n := min(to-from, 64-from%64)
		mask[from/64] &^= ^uint64(0) >> (64 - n) << (from % 64)
		from += n
	}
}

// MatchRange removes from mask each row of values that lies outside [low, high].
func MatchRange(mask []uint64, values []int64, low, high int64) {
	if low > high {
		ClearMask(mask, 0, len(values))
		return
	}
	mask = mask[:MaskWords(len(values))]
	span := uint64(high - low)
	for done := matchRangeFast(mask, values, low, span); done < len(values); done += 64 {
		var outside uint64
		for i, v := range values[done:min(done+64, len(values))] {
			outside |= uint64(oneIf(uint64(v-low) > span)) << (i & 63)
		}
		mask[done/64] &^= outside
	}
}

// MatchBitmap removes from mask each row of values that is not in a bitmap of
// the `span` integers from low on. The bitmap has one more bit, which is 0.
func MatchBitmap(mask []uint64, values []int64, bitmap []uint64, low int64, span uint64) {
	mask, bitmap = mask[:MaskWords(len(values))], bitmap[:span/64+1]
	for done := matchBitmapFast(mask, values, bitmap, low, span); done < len(values); done += 64 {
		var inside uint64
		for i, v := range values[done:min(done+64, len(values))] {
			bit := min(uint64(v-low), span)
			inside |= bitmap[bit/64] >> (bit % 64) & 1 << (i & 63)
		}
		mask[done/64] &= inside
	}
}

// AppendMask appends the rows of mask to out, each plus first.
// It allocates only if out lacks room for those rows and Slack.
func AppendMask(out []int32, mask []uint64, first int32) []int32 {
	count := CountMask(mask)
	out = slices.Grow(out, count+Slack)
	if appendMaskFast(out[len(out):cap(out)], mask, first) {
		return out[:len(out)+count]
	}
	for _, word := range mask {
		for ; word != 0; word &= word - 1 {
			out = append(out, first+int32(bits.TrailingZeros64(word)))
		}
		first += 64
	}
	return out
}

// SelectRange returns, in out's buffer, the rows with low <= value <= high.
// With cap(out) >= len(values)+Slack it allocates nothing.
func SelectRange(values []int64, low, high int64, out []int32) []int32 {
	const chunkRows = 2048
	var words [chunkRows / 64]uint64
	out = out[:0]
	for first := 0; first < len(values); first += chunkRows {
		chunk := values[first:min(first+chunkRows, len(values))]
		mask := FillMask(words[:], len(chunk))
		MatchRange(mask, chunk, low, high)
		out = AppendMask(out, mask, int32(first))
	}
	return out
}

// RefineRange is SelectRange among the rows of sel. It needs cap(out) >= len(sel),
// and out may be sel. It has no assembly: a gather is no faster than these loads.
func RefineRange(values []int64, sel []int32, low, high int64, out []int32) []int32 {
	if low > high {
		return out[:0]
	}
	out = out[:len(sel)]
	span, kept := uint64(high-low), 0
	for _, row := range sel {
		out[kept] = row
		kept += oneIf(uint64(values[row]-low) <= span)
	}
	return out[:kept]
}
