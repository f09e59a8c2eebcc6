package sketch

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
)

// Bitmap is a stored set of integers. It is cut into words of 64 members, and lists in order those that have any:
//
//	+--------------+---------------+---------+---------------+---------+--
//	| version (1B) | step (varint) | members | step (varint) | members | …
//	+--------------+---------------+---------+---------------+---------+--
//
// A step is the word's index less that of the one before it, or less 0. Up to 8 members take a byte each:
// the low 6 bits, and 0x40 if another follows. More are 0x80 and then the word in 8 little-endian bytes.
type Bitmap []byte

const (
	bitmapVersion = 1
	moreFollow    = 0x40
	wholeWord     = 0x80
	listedMembers = 8
	// The words reach from the least signed integer of 64 bits to the greatest unsigned one.
	firstIndex = -1 << 57
	lastIndex  = 1<<58 - 1
)

// EmptyBitmap is the one without members.
const EmptyBitmap = "\x01"

// Member is an integer from -2^63 to 2^64 - 1.
type Member struct {
	index int64
	bit   uint8
}

// Signed returns a member.
func Signed(n int64) Member { return Member{n >> 6, uint8(n & 63)} }

// Unsigned returns a member.
func Unsigned(n uint64) Member { return Member{int64(n >> 6), uint8(n & 63)} }

// IsNegative tells how to read Bits.
func (m Member) IsNegative() bool { return m.index < 0 }

// Bits returns the low 64 bits of the member's two's complement.
func (m Member) Bits() uint64 { return uint64(m.index)<<6 | uint64(m.bit) }

// AppendDecimal appends the member's digits.
func (m Member) AppendDecimal(dst []byte) []byte {
	if m.IsNegative() {
		return strconv.AppendInt(dst, int64(m.Bits()), 10)
	}
	return strconv.AppendUint(dst, m.Bits(), 10)
}

// word has a bit for each member from 64 times its index on.
type word struct {
	index int64
	bits  uint64
}

// reader is at one word of a Bitmap. Past the last, or at bytes that are no word, it has no bits.
type reader struct {
	word
	rest []byte
}

func (b Bitmap) read() reader {
	r := reader{rest: b[min(1, len(b)):]}
	r.next()
	return r
}

func (r *reader) next() {
	step, size := binary.Varint(r.rest)
	if r.bits = 0; size <= 0 {
		return
	}
	rest := r.rest[size:]
	if r.index += step; len(rest) > 8 && rest[0] == wholeWord {
		r.bits, r.rest = binary.LittleEndian.Uint64(rest[1:]), rest[9:]
		return
	}
	for i, member := range rest {
		if r.bits |= 1 << (member & 63); member&moreFollow == 0 {
			r.rest = rest[i+1:]
			return
		}
	}
	r.bits = 0
}

// A dense word is whole, and comes right after the one before it: nextIndex is the varint of 1.
const nextIndex, denseBytes = 2, 10

func startsDense(rest []byte) bool {
	return len(rest) >= denseBytes && rest[0] == nextIndex && rest[1] == wholeWord
}

func denseBits(rest []byte) uint64 { return binary.LittleEndian.Uint64(rest[2:]) }

// Writer appends a Bitmap.
type Writer struct {
	dst []byte
	// written is the index of the last word in dst, and open the word that Add is filling.
	written int64
	open    word
}

// NewWriter returns one that appends to dst.
func NewWriter(dst []byte) Writer { return Writer{dst: append(dst, bitmapVersion)} }

// Add takes members in ascending order.
func (w *Writer) Add(m Member) {
	if m.index != w.open.index {
		w.put(w.open)
		w.open = word{index: m.index}
	}
	w.open.bits |= 1 << m.bit
}

// Finish returns the bytes.
func (w *Writer) Finish() []byte {
	w.put(w.open)
	return w.dst
}

func (w *Writer) put(next word) {
	if next.bits == 0 {
		return
	}
	w.dst, w.written = binary.AppendVarint(w.dst, next.index-w.written), next.index
	if bits.OnesCount64(next.bits) > listedMembers {
		w.dst = binary.LittleEndian.AppendUint64(append(w.dst, wholeWord), next.bits)
		return
	}
	for left := next.bits; left != 0; left &= left - 1 {
		w.dst = append(w.dst, moreFollow|byte(bits.TrailingZeros64(left)))
	}
	w.dst[len(w.dst)-1] &^= moreFollow
}

// AppendSingle appends the Bitmap of one member.
func AppendSingle(dst []byte, m Member) []byte {
	return append(binary.AppendVarint(append(dst, bitmapVersion), m.index), m.bit)
}

// IsBitmap reports whether any bytes are a Bitmap just as a Writer makes it.
func IsBitmap(held []byte) bool {
	w, least := NewWriter(make([]byte, 0, len(held))), int64(firstIndex)
	for r := Bitmap(held).read(); r.bits != 0; r.next() {
		if r.index < least || r.index > lastIndex {
			return false
		}
		w.put(r.word)
		least = r.index + 1
	}
	return bytes.Equal(w.dst, held)
}

// Members yields them in ascending order.
func (b Bitmap) Members(yield func(Member) bool) {
	for r := b.read(); r.bits != 0; r.next() {
		for left := r.bits; left != 0; left &= left - 1 {
			if !yield(Member{r.index, uint8(bits.TrailingZeros64(left))}) {
				return
			}
		}
	}
}

// Count returns the number of members.
func (b Bitmap) Count() (count int64) {
	for r := b.read(); r.bits != 0; r.next() {
		count += int64(bits.OnesCount64(r.bits))
		rest := r.rest
		for ; startsDense(rest); rest = rest[denseBytes:] {
			count += int64(bits.OnesCount64(denseBits(rest)))
		}
		r.rest = rest
	}
	return count
}

// Rank returns the number of members below m, and whether m is one too.
func (b Bitmap) Rank(m Member) (below int64, found bool) {
	r := b.read()
	for ; r.bits != 0 && r.index < m.index; r.next() {
		below += int64(bits.OnesCount64(r.bits))
	}
	if r.index != m.index {
		return below, false
	}
	return below + int64(bits.OnesCount64(r.bits&(1<<m.bit-1))), r.bits>>m.bit&1 != 0
}

// AppendSlice appends the Bitmap of at most limit members, after the least skipped ones.
func (b Bitmap) AppendSlice(dst []byte, skipped, limit int64) []byte {
	w := NewWriter(dst)
	for r := b.read(); r.bits != 0 && limit > 0; r.next() {
		dropped, rest := splitBits(r.bits, skipped)
		kept, _ := splitBits(rest, limit)
		skipped, limit = skipped-int64(bits.OnesCount64(dropped)), limit-int64(bits.OnesCount64(kept))
		w.put(word{r.index, kept})
	}
	return w.dst
}

// splitBits parts the lowest so many bits that are set from the others.
func splitBits(all uint64, count int64) (low, high uint64) {
	if count >= int64(bits.OnesCount64(all)) {
		return all, 0
	}
	for high = all; count > 0; count-- {
		high &= high - 1
	}
	return all &^ high, high
}

// Operation makes one set of two.
type Operation uint8

// The operations.
const (
	And Operation = iota
	Or
	Xor
	AndNot
)

func (o Operation) apply(a, b uint64) uint64 {
	switch o {
	case And:
		return a & b
	case Or:
		return a | b
	case Xor:
		return a ^ b
	default:
		return a &^ b
	}
}

// uniteDense goes on from the word that was just written, where both readers are, for as long as both are dense.
func (w *Writer) uniteDense(x, y *reader) {
	dst, a, b := w.dst, x.rest, y.rest
	for ; startsDense(a) && startsDense(b); a, b = a[denseBytes:], b[denseBytes:] {
		dst = binary.LittleEndian.AppendUint64(append(dst, nextIndex, wholeWord), denseBits(a)|denseBits(b))
	}
	w.written += int64((len(x.rest) - len(a)) / denseBytes)
	w.dst, x.rest, y.rest, x.index, y.index = dst, a, b, w.written, w.written
}

// Append appends the Bitmap that the operation makes of two others.
func (o Operation) Append(dst []byte, a, b Bitmap) []byte {
	w, x, y := NewWriter(dst), a.read(), b.read()
	for x.bits != 0 && (y.bits != 0 || o != And) || y.bits != 0 && (o == Or || o == Xor) {
		switch {
		case y.bits == 0 || x.bits != 0 && x.index < y.index:
			w.put(word{x.index, o.apply(x.bits, 0)})
			x.next()
		case x.bits == 0 || y.index < x.index:
			w.put(word{y.index, o.apply(0, y.bits)})
			y.next()
		default:
			if w.put(word{x.index, o.apply(x.bits, y.bits)}); o == Or {
				w.uniteDense(&x, &y)
			}
			x.next()
			y.next()
		}
	}
	return w.dst
}
