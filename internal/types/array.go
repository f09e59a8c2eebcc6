package types

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// An array without elements is no bytes. Any other is stored as
//
//	+-----------+------------------------------------------+------+----------+
//	| form (1B) | length (uvarint), lower bound (varint) … | ends | elements |
//	+-----------+------------------------------------------+------+----------+
//
// with a length and a lower bound for each dimension. The form's
// low four bits count the dimensions, and its high four give the width of an
// end: 1, 2 or 4 bytes, little-endian. Each element, in row-major order, has an
// end: twice the offset at which it stops, plus one if it is NULL.
//
// An integral element is little-endian two's complement in as few bytes as hold
// it, none for 0, after a byte of scale if it is a Numeric. A floating one is
// the 8 bytes of its float64, and a textual one is its bytes. A CHAR(n) may have
// its padding, which then counts towards the limit as it does when it prints.

const (
	// MaxArrayDims is PostgreSQL's limit.
	MaxArrayDims = 6
	// MaxArrayElements and MaxArrayBytes keep one value well within a query's memory.
	MaxArrayElements = 1 << 25
	MaxArrayBytes    = 256 << 20
)

// ArrayTooLarge returns the error for an array past either limit.
func ArrayTooLarge() error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "array size exceeds the maximum allowed (%d elements, %d MiB)",
		MaxArrayElements, MaxArrayBytes>>20)
}

// TooManyDims returns the error for an array past MaxArrayDims.
func TooManyDims() error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "number of array dimensions exceeds the maximum allowed (%d)", MaxArrayDims)
}

// Dim is one dimension of an array.
type Dim struct{ Length, Lower int32 }

// Upper returns the last subscript.
func (d Dim) Upper() int32 { return d.Lower + d.Length - 1 }

// ArrayView reads an array in place.
type ArrayView struct {
	ends, elements []byte
	dims           [MaxArrayDims]Dim
	rank           int
	width, count   int
}

// ReadArray returns a view of an Array's bytes.
func ReadArray(held []byte) (a ArrayView) {
	if len(held) == 0 {
		return a
	}
	a.rank, a.width, a.count, held = int(held[0]&0xf), int(held[0]>>4), 1, held[1:]
	for i := range a.rank {
		length, n := binary.Uvarint(held)
		lower, m := binary.Varint(held[n:])
		a.dims[i], a.count, held = Dim{int32(length), int32(lower)}, a.count*int(length), held[n+m:]
	}
	a.ends, a.elements = held[:a.count*a.width], held[a.count*a.width:]
	return a
}

// Len returns the number of elements.
func (a *ArrayView) Len() int { return a.count }

// Dims returns the dimensions, of which an empty array has none.
func (a *ArrayView) Dims() []Dim { return a.dims[:a.rank] }

func (a *ArrayView) end(i int) int {
	switch {
	case i < 0:
		return 0
	case a.width == 1:
		return int(a.ends[i])
	case a.width == 2:
		return int(binary.LittleEndian.Uint16(a.ends[2*i:]))
	default:
		return int(binary.LittleEndian.Uint32(a.ends[4*i:]))
	}
}

// IsNull reports whether an element, counted from 0 in row-major order, is NULL.
func (a *ArrayView) IsNull(i int) bool { return a.ends[i*a.width]&1 != 0 }

// Text returns an element's bytes, which for a textual type are its value.
func (a *ArrayView) Text(i int) []byte { return a.elements[a.end(i-1)>>1 : a.end(i)>>1] }

// Value returns an element, whose type is t. A textual one is Borrowed.
func (a *ArrayView) Value(t Type, i int) Value {
	if a.IsNull(i) {
		return Null
	}
	return heldValue(t, a.Text(i))
}

// heldValue reads the bytes of an element.
func heldValue(t Type, held []byte) (v Value) {
	switch {
	case t.Kind == Char && t.Length > 0:
		return Borrowed(bytes.TrimRight(held, " "))
	case t.Class() == Textual:
		return Borrowed(held)
	case t.Class() == Floating:
		return FloatValue(math.Float64frombits(binary.LittleEndian.Uint64(held)))
	case t.Kind == Numeric:
		v.Scale, held = held[0], held[1:]
	}
	if len(held) > 0 {
		v.Int = Int128Of(int64(int8(held[len(held)-1])))
	}
	for i := len(held) - 2; i >= 0; i-- {
		v.Int = Int128{High: v.Int.High<<8 | int64(v.Int.Low>>56), Low: v.Int.Low<<8 | uint64(held[i])}
	}
	return v
}

// ArrayBuilder gathers the elements of an array. Past the limits it takes no
// more, and appending the array fails. The zero ArrayBuilder is empty.
type ArrayBuilder struct {
	ends     []uint32
	elements []byte
	tooLarge bool
}

// Reset empties b and keeps its buffers.
func (b *ArrayBuilder) Reset() { *b = ArrayBuilder{ends: b.ends[:0], elements: b.elements[:0]} }

// Len returns the number of elements.
func (b *ArrayBuilder) Len() int { return len(b.ends) }

// Err returns the error that appending the array will, if it has passed a limit.
func (b *ArrayBuilder) Err() error {
	if b.tooLarge {
		return ArrayTooLarge()
	}
	return nil
}

// SizeBytes returns the memory that b's buffers take.
func (b *ArrayBuilder) SizeBytes() int64 { return int64(4*cap(b.ends) + cap(b.elements)) }

// fits reports whether the limits allow so many more elements and bytes. If not, b takes no more.
func (b *ArrayBuilder) fits(count, size int) bool {
	b.tooLarge = b.tooLarge || len(b.ends)+count > MaxArrayElements || len(b.elements)+size > MaxArrayBytes
	return !b.tooLarge
}

func (b *ArrayBuilder) add(held []byte, null uint32) {
	if !b.fits(1, len(held)) {
		return
	}
	b.elements = append(b.elements, held...)
	b.ends = append(b.ends, uint32(len(b.elements))<<1|null)
}

// AddNull adds a NULL.
func (b *ArrayBuilder) AddNull() { b.add(nil, 1) }

// AddText adds a copy of a textual element.
func (b *ArrayBuilder) AddText(text []byte) { b.add(text, 0) }

// Add adds a copy of an element, whose type is t.
func (b *ArrayBuilder) Add(t Type, v Value) {
	var buffer [maxNumberBytes]byte
	switch {
	case v.Null:
		b.AddNull()
	case t.Kind == Char && t.Length > 0 && !b.tooLarge:
		start := len(b.elements)
		b.elements = t.Pad(append(b.elements, v.Text...), start)
		b.add(nil, 0)
	case t.Class() == Textual:
		b.AddText(v.Bytes())
	default:
		b.AddText(appendHeldNumber(buffer[:0], t, v))
	}
}

// maxNumberBytes is the most that appendHeldNumber uses.
const maxNumberBytes = 17

// appendHeldNumber appends the bytes of an element that is not textual.
func appendHeldNumber(dst []byte, t Type, v Value) []byte {
	switch {
	case t.Class() == Floating:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Float))
	case t.Kind == Numeric:
		return appendShortest(append(dst, v.Scale), v.Int)
	default:
		return appendShortest(dst, v.Int)
	}
}

func appendShortest(dst []byte, n Int128) []byte {
	if n == (Int128{}) {
		return dst
	}
	sign := uint64(n.High >> 63)
	significant := bits.Len64(n.Low ^ sign)
	if high := uint64(n.High) ^ sign; high != 0 {
		significant = 64 + bits.Len64(high)
	}
	whole := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, n.Low), uint64(n.High))
	return whole[:len(dst)+significant/8+1]
}

// AddRange adds the elements [from, to) of an array of the same type.
func (b *ArrayBuilder) AddRange(a *ArrayView, from, to int) {
	start, end := a.end(from-1)>>1, a.end(to-1)>>1
	if !b.fits(to-from, end-start) {
		return
	}
	shift := (len(b.elements) - start) << 1
	b.ends, b.elements = slices.Grow(b.ends, to-from), append(b.elements, a.elements[start:end]...)
	for i := from; i < to; i++ {
		b.ends = append(b.ends, uint32(a.end(i)+shift))
	}
}

// AddCopies adds an element so many times.
func (b *ArrayBuilder) AddCopies(t Type, v Value, count int) {
	if count == 0 {
		return
	}
	start := len(b.elements)
	b.Add(t, v)
	size := len(b.elements) - start
	if !b.fits(count-1, (count-1)*size) {
		return
	}
	b.ends, b.elements = slices.Grow(b.ends, count-1), slices.Grow(b.elements, (count-1)*size)
	for held, null := b.elements[start:], b.ends[len(b.ends)-1]&1; count > 1; count-- {
		b.add(held, null)
	}
}

// AppendTo appends the array, with one dimension that starts at 1.
func (b *ArrayBuilder) AppendTo(dst []byte) ([]byte, error) {
	return b.AppendShaped(dst, []Dim{{int32(b.Len()), 1}})
}

// AppendShaped appends the array, with dimensions whose lengths multiply to Len.
func (b *ArrayBuilder) AppendShaped(dst []byte, dims []Dim) ([]byte, error) {
	switch {
	case len(dims) > MaxArrayDims:
		return dst, TooManyDims()
	case b.tooLarge || b.Len() == 0:
		return dst, b.Err()
	}
	width := 4
	if last := b.ends[len(b.ends)-1]; last <= math.MaxUint8 {
		width = 1
	} else if last <= math.MaxUint16 {
		width = 2
	}
	dst = append(dst, byte(width<<4|len(dims)))
	for _, dim := range dims {
		if int64(dim.Lower)+int64(dim.Length) > math.MaxInt32 {
			return dst, sqlerr.New(sqlerr.ProgramLimitExceeded, "array lower bound is too large: %d", dim.Lower)
		}
		dst = binary.AppendVarint(binary.AppendUvarint(dst, uint64(dim.Length)), int64(dim.Lower))
	}
	dst = slices.Grow(dst, width*b.Len()+len(b.elements))
	for _, end := range b.ends {
		dst = binary.LittleEndian.AppendUint32(dst, end)[:len(dst)+width]
	}
	return append(dst, b.elements...), nil
}
