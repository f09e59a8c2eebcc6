package kernel

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// Packed values are unsigned differences from a base, each of `width` bits (0
// to 64). Value i takes the bits from i*width on, and bit j is bit j%8 of byte
// j/8. This is a stored format. Readers run faster if the slice goes on past
// the last value that they need.

// PackedBytes returns the size of count packed values.
func PackedBytes(count, width int) int { return (count*width + 7) / 8 }

// Pack appends values to dst. Each, less base, must fit in width bits.
func Pack(dst []byte, values []int64, width int, base int64) []byte {
	if width == 0 {
		return dst
	}
	size := PackedBytes(len(values), width)
	dst = slices.Grow(dst, size+8)
	out := dst[len(dst) : len(dst)+size+8]
	var word uint64
	filled, at := uint(0), 0
	for _, v := range values {
		delta := uint64(v - base)
		word |= delta << (filled & 63)
		if filled += uint(width); filled >= 64 {
			binary.LittleEndian.PutUint64(out[at:], word)
			at, filled = at+8, filled-64
			word = delta >> (uint(width) - filled)
		}
	}
	binary.LittleEndian.PutUint64(out[at:], word)
	return dst[:len(dst)+size]
}

// Unpack fills dst with the packed values from index first on, each plus base.
func Unpack(dst []int64, packed []byte, first, width int, base int64) {
	// Only every eighth value is sure to start on a byte.
	head := min(-first&7, len(dst))
	unpackGo(dst[:head], packed, first, width, base)
	if dst, first = dst[head:], first+head; len(dst) > 0 {
		done := unpackFast(dst, packed[first/8*width:], width, base)
		unpackGo(dst[done:], packed, first+done, width, base)
	}
}

// wordWidth is the widest value that one 8-byte load holds at any bit offset.
const wordWidth = 57

// Width returns the bits in which to pack values from low to high. It passes
// over the few widths below 64 that are slow to unpack.
func Width(low, high int64) int {
	if width := bits.Len64(uint64(high - low)); width <= wordWidth {
		return width
	}
	return 64
}

func unpackGo(dst []int64, packed []byte, first, width int, base int64) {
	if width == 64 {
		packed = packed[8*first:]
		for i := range dst {
			dst[i] = base + int64(binary.LittleEndian.Uint64(packed[8*i:]))
		}
		return
	}
	ones, bit := lowBits(width), first*width
	for i := range dst {
		if at := bit >> 3; at+8 <= len(packed) && width <= wordWidth {
			dst[i] = base + int64(binary.LittleEndian.Uint64(packed[at:])>>(bit&7)&ones)
		} else {
			dst[i] = base + int64(straddling(packed, bit, width))
		}
		bit += width
	}
}

// UnpackRows sets dst[i] to the packed value at index rows[i]+shift plus base.
func UnpackRows(dst []int64, rows []int32, packed []byte, shift, width int, base int64) {
	ones, dst := lowBits(width), dst[:len(rows)]
	for i, row := range rows {
		bit := (int(row) + shift) * width
		if at := bit >> 3; at+8 <= len(packed) && width <= wordWidth {
			dst[i] = base + int64(binary.LittleEndian.Uint64(packed[at:])>>(bit&7)&ones)
		} else {
			dst[i] = base + int64(straddling(packed, bit, width))
		}
	}
}

// straddling reads a value that may span nine bytes, or lie in the last seven.
func straddling(packed []byte, bit, width int) uint64 {
	var nine [9]byte
	if at := bit >> 3; at+9 <= len(packed) {
		nine = [9]byte(packed[at:])
	} else {
		copy(nine[:], packed[at:PackedBytes(1, bit+width)])
	}
	shift := uint(bit & 7)
	return (binary.LittleEndian.Uint64(nine[:])>>shift | uint64(nine[8])<<(64-shift)) & lowBits(width)
}

func lowBits(width int) uint64 { return 1<<uint(width) - 1 }

// MatchPacked removes from mask each of the first count packed values that lies outside [low, high].
func MatchPacked(mask []uint64, packed []byte, count, width int, low, high uint64) {
	if high = min(high, lowBits(width)); low > high {
		ClearMask(mask, 0, count)
		return
	}
	if high-low == lowBits(width) {
		return
	}
	mask = mask[:MaskWords(count)]
	if done := matchPackedFast(mask, packed, count, width, low, high-low); done < count {
		matchUnpacking(mask, packed, done, count, width, low, high)
	}
}

func matchUnpacking(mask []uint64, packed []byte, from, to, width int, low, high uint64) {
	// With this base, signed order is the order of the unsigned differences.
	const base = math.MinInt64
	var buffer [256]int64
	for ; from < to; from += len(buffer) {
		values := buffer[:min(len(buffer), to-from)]
		Unpack(values, packed, from, width, base)
		MatchRange(mask[from/64:], values, base+int64(low), base+int64(high))
	}
}
