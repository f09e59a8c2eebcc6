package keys

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// The marker bytes that the package's comment draws.
const (
	nullFirst = 0x00
	nullLast  = 0xFF

	intZero     = 0x11
	intSmallMax = 0xDD
	intPositive = intZero + intSmallMax

	textEnd        = 0x01
	textEscapeLow  = 0x02
	textEscapeHigh = 0xFE

	numericNegative     = 0x7F
	numericZero         = 0x80
	numericPositive     = 0x81
	numericExponentBias = 0x40

	canonicalNaN = 0x7FF8000000000000
)

// AppendValue appends one column's part of a key, in the zero Order.
func AppendValue(dst []byte, t types.Type, v types.Value) []byte {
	switch {
	case v.Null:
		return appendNull(dst, t, nullFirst)
	case t.Class() == types.Floating:
		return appendFloat(dst, v.Float)
	case t.Class() == types.Textual:
		return appendText(dst, []byte(v.Text))
	case t.Kind == types.Numeric:
		return appendNumeric(dst, v.Int, v.Scale)
	default:
		return appendInt128(dst, v.Int)
	}
}

// encodeColumn replaces b's keys by the parts of the rows [from, to) of v.
func (b *Block) encodeColumn(v *vector.Vector, order Order, from, to int) {
	ends := b.start(to - from)
	if !v.HasNulls() {
		b.Bytes = appendRun(b.Bytes, v, from, ends)
	} else {
		// A NULL is written so that flipping a descending column leaves it where it belongs.
		var null byte = nullFirst
		if order.NullsLast != order.Descending {
			null = nullLast
		}
		for row := from; row < to; {
			run := slices.Index(v.Nulls[row:to], true)
			if run < 0 {
				run = to - row
			}
			b.Bytes = appendRun(b.Bytes, v, row, ends[row-from:][:run])
			for row += run; row < to && v.Nulls[row]; row++ {
				b.Bytes = appendNull(b.Bytes, v.Type, null)
				ends[row-from] = uint32(len(b.Bytes))
			}
		}
	}
	if order.Descending {
		flip(b.Bytes)
	}
	b.checkSize()
}

// appendRun appends the parts of len(ends) rows that are not NULL, and notes where they end.
func appendRun(dst []byte, v *vector.Vector, from int, ends []uint32) []byte {
	to := from + len(ends)
	switch {
	case from == to:
	case v.Type.Class() == types.Floating:
		dst = slices.Grow(dst, 8*len(ends))
		for i, f := range v.Floats[from:to] {
			dst = appendFloat(dst, f)
			ends[i] = uint32(len(dst))
		}
	case v.Type.Class() == types.Textual:
		dst = appendTexts(dst, v, from, ends)
	case v.Type.Kind == types.Numeric:
		for i := range ends {
			dst = appendNumeric(dst, v.Int128(from+i), v.Scales[from+i])
			ends[i] = uint32(len(dst))
		}
	case v.IsWide():
		for i := range ends {
			dst = appendInt128(dst, v.Int128(from+i))
			ends[i] = uint32(len(dst))
		}
	default:
		dst = appendInts(dst, v.Ints[from:to], ends)
	}
	return dst
}

func appendNull(dst []byte, t types.Type, marker byte) []byte {
	if t.Class() == types.Floating {
		dst = append(dst, marker)
	}
	return append(dst, marker)
}

// appendInt128 defines the part of an integer.
func appendInt128(dst []byte, n types.Int128) []byte {
	if n.High == 0 && n.Low <= intSmallMax {
		return append(dst, intZero+byte(n.Low))
	}
	sign := uint64(n.High >> 63)
	size := max(byteLen(n.Low^sign), 1)
	if high := uint64(n.High) ^ sign; high != 0 {
		size = 8 + byteLen(high)
	}
	marker := intPositive + size
	if sign != 0 {
		marker = intZero - size
	}
	var payload [16]byte
	binary.BigEndian.PutUint64(payload[:], uint64(n.High))
	binary.BigEndian.PutUint64(payload[8:], n.Low)
	return append(append(dst, byte(marker)), payload[16-size:]...)
}

// appendInts is appendInt128 for a run of narrow values, a word at a time.
func appendInts(dst []byte, values []int64, ends []uint32) []byte {
	const widest = 9
	at := len(dst)
	dst = slices.Grow(dst, widest*len(values))[:at+widest*len(values)]
	ends = ends[:len(values)]
	for i, n := range values {
		size := byteLen(uint64(n^n>>63) | 1)
		marker := intPositive + size
		if n < 0 {
			marker = intZero - size
		}
		if uint64(n) <= intSmallMax {
			marker, size = intZero+int(n), 0
		}
		part := dst[at : at+widest]
		part[0] = byte(marker)
		binary.BigEndian.PutUint64(part[1:], uint64(n)<<(uint(64-8*size)&63))
		at += 1 + size
		ends[i] = uint32(at)
	}
	return dst[:at]
}

func byteLen(n uint64) int { return (bits.Len64(n) + 7) >> 3 }

func appendFloat(dst []byte, f float64) []byte {
	word := math.Float64bits(f)
	if f == 0 {
		word = 0
	} else if math.IsNaN(f) {
		word = canonicalNaN
	}
	return binary.BigEndian.AppendUint64(dst, word^(uint64(int64(word)>>63)|1<<63))
}

func appendText(dst, text []byte) []byte {
	if !needsEscape(text) {
		return append(append(dst, text...), textEnd)
	}
	for _, c := range text {
		if c <= textEscapeLow {
			dst = append(dst, textEscapeLow)
		} else if c >= textEscapeHigh {
			dst = append(dst, textEscapeHigh)
		}
		dst = append(dst, c)
	}
	return append(dst, textEnd)
}

// appendTexts is appendText for a run, which it searches for escapes all at once if it can.
func appendTexts(dst []byte, v *vector.Vector, from int, ends []uint32) []byte {
	var span []byte
	if v.Dict != nil {
		span = v.Dict.Bytes
	} else {
		span = v.Bytes[v.Offsets[from]:v.Offsets[from+len(ends)]]
		dst = slices.Grow(dst, len(span)+len(ends))
	}
	// A large dictionary costs more to search than the rows that use it.
	if v.Dict != nil && len(span) > 32*len(ends) || needsEscape(span) {
		for i := range ends {
			dst = appendText(dst, v.Text(from+i))
			ends[i] = uint32(len(dst))
		}
		return dst
	}
	for i := range ends {
		dst = append(append(dst, v.Text(from+i)...), textEnd)
		ends[i] = uint32(len(dst))
	}
	return dst
}

func needsEscape(text []byte) bool {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	var found uint64
	for ; len(text) >= 8; text = text[8:] {
		// Subtracting n from each byte borrows from its top bit only if some byte is below n.
		word := binary.LittleEndian.Uint64(text)
		found |= (word-ones*(textEscapeLow+1))&^word | (^word-ones*(0x100-textEscapeHigh))&word
	}
	for _, c := range text {
		if c <= textEscapeLow || c >= textEscapeHigh {
			return true
		}
	}
	return found&tops != 0
}

func appendNumeric(dst []byte, n types.Int128, scale uint8) []byte {
	if n == (types.Int128{}) {
		return append(dst, numericZero)
	}
	var buffer [types.MaxDigits + 2]byte
	digits, marker := n.Append(buffer[:0]), byte(numericPositive)
	if n.High < 0 {
		digits, marker = digits[1:], numericNegative
	}
	dst = append(dst, marker)
	magnitude := len(dst)
	dst = appendInt128(dst, types.Int128Of(int64(len(digits)-int(scale)+numericExponentBias)))
	digits = bytes.TrimRight(digits, "0")
	for i := 0; i < len(digits); i += 2 {
		pair := 10 * (digits[i] - '0')
		if i+1 < len(digits) {
			pair += digits[i+1] - '0'
		}
		dst = append(dst, 2*pair+1)
	}
	dst[len(dst)-1]--
	if n.High < 0 {
		flip(dst[magnitude:])
	}
	return dst
}

func flip(b []byte) {
	for ; len(b) >= 8; b = b[8:] {
		binary.LittleEndian.PutUint64(b, ^binary.LittleEndian.Uint64(b))
	}
	for i := range b {
		b[i] = ^b[i]
	}
}
