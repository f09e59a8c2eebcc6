// Package vector holds columns of values in flat, pointer-free slices: the
// form in which rows travel between storage, operators and the wire.
package vector

import (
	"bytes"
	"unicode/utf8"
	"unsafe"

	"github.com/troupe-db/troupe/internal/types"
)

// Vector is one column of a batch. The type's class says which slices hold it.
// An optional slice is either empty or has one entry for each row.
type Vector struct {
	Type types.Type

	// Nulls is optional. What a NULL row holds in the other slices means
	// nothing, but is safe to read.
	Nulls []bool

	// Ints holds integral values, or the codes of text that has a Dict.
	Ints []int64
	// High is optional. With it, a row is the 128-bit integer High:Ints.
	// Without it, even a wide type runs at the speed of 64 bits.
	High []int64
	// Scales has an entry for each row of a Numeric, and none otherwise.
	Scales []uint8

	Floats []float64

	// Row i of text without a Dict is Bytes[Offsets[i]:Offsets[i+1]].
	// Offsets need not start at 0, and may be empty when there are no rows.
	Offsets []uint32
	Bytes   []byte

	// Dict, if set, is plain text without NULLs that Ints indexes. It never
	// changes, so work on its entries can be remembered by its address.
	Dict *Vector
}

// New returns an empty vector.
func New(t types.Type) *Vector { return &Vector{Type: t} }

// Len returns the number of rows.
func (v *Vector) Len() int {
	switch {
	case v.Type.Class() == types.Floating:
		return len(v.Floats)
	case v.isPlainText():
		return max(len(v.Offsets)-1, 0)
	default:
		return len(v.Ints)
	}
}

func (v *Vector) isPlainText() bool { return v.Type.Class() == types.Textual && v.Dict == nil }

// HasNulls reports whether a row may be NULL.
func (v *Vector) HasNulls() bool { return len(v.Nulls) > 0 }

// CountNulls returns how many rows are NULL.
func (v *Vector) CountNulls() int {
	return bytes.Count(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(v.Nulls))), len(v.Nulls)), []byte{1})
}

// IsWide reports whether a row may need more than 64 bits.
func (v *Vector) IsWide() bool { return len(v.High) > 0 }

// IsNull reports whether a row is NULL.
func (v *Vector) IsNull(row int) bool { return len(v.Nulls) > 0 && v.Nulls[row] }

// Int128 returns a row of an integral vector.
func (v *Vector) Int128(row int) types.Int128 {
	if v.IsWide() {
		return types.Int128{Low: uint64(v.Ints[row]), High: v.High[row]}
	}
	return types.Int128Of(v.Ints[row])
}

// Text returns a row of a textual vector. The bytes are the vector's own.
func (v *Vector) Text(row int) []byte {
	if v.Dict != nil {
		v, row = v.Dict, int(v.Ints[row])
	}
	return v.Bytes[v.Offsets[row]:v.Offsets[row+1]]
}

// IsValidText reports whether every row of text without a Dict is UTF-8 and has no NUL.
func (v *Vector) IsValidText() bool {
	if len(v.Offsets) == 0 {
		return true
	}
	end := v.Offsets[len(v.Offsets)-1]
	for _, start := range v.Offsets {
		if start < end && !utf8.RuneStart(v.Bytes[start]) {
			return false
		}
	}
	return types.CheckEncoding(v.Bytes[v.Offsets[0]:end]) == nil
}

// Value returns a copy of a row.
func (v *Vector) Value(row int) types.Value {
	switch {
	case v.IsNull(row):
		return types.Null
	case v.Type.Class() == types.Floating:
		return types.FloatValue(v.Floats[row])
	case v.Type.Class() == types.Textual:
		return types.TextValue(string(v.Text(row)))
	case v.Type.Kind == types.Numeric:
		return types.Value{Int: v.Int128(row), Scale: v.Scales[row]}
	default:
		return types.Value{Int: v.Int128(row)}
	}
}

// Slice returns a read-only view of the rows [from, to). Appending to v later
// does not disturb it, even from another goroutine.
func (v *Vector) Slice(from, to int) *Vector {
	return &Vector{
		Type:    v.Type,
		Nulls:   window(v.Nulls, from, to),
		Ints:    window(v.Ints, from, to),
		High:    window(v.High, from, to),
		Scales:  window(v.Scales, from, to),
		Floats:  window(v.Floats, from, to),
		Offsets: window(v.Offsets, from, to+1),
		Bytes:   v.Bytes[:len(v.Bytes):len(v.Bytes)],
		Dict:    v.Dict,
	}
}

func window[T any](s []T, from, to int) []T {
	if len(s) == 0 {
		return nil
	}
	return s[from:to:to]
}

// Reset empties v and keeps its buffers, which must be its own.
func (v *Vector) Reset() {
	v.Nulls, v.Ints, v.High, v.Scales = v.Nulls[:0], v.Ints[:0], v.High[:0], v.Scales[:0]
	v.Floats, v.Offsets, v.Bytes, v.Dict = v.Floats[:0], v.Offsets[:0], v.Bytes[:0], nil
}

// UsedBytes is SizeBytes without the room for more rows.
func (v *Vector) UsedBytes() int64 {
	return int64(len(v.Nulls) + len(v.Scales) + len(v.Bytes) + 4*len(v.Offsets) +
		8*(len(v.Ints)+len(v.High)+len(v.Floats)))
}

// SizeBytes returns the memory that v's buffers take, without its Dict.
func (v *Vector) SizeBytes() int64 {
	return int64(cap(v.Nulls) + cap(v.Scales) + cap(v.Bytes) + 4*cap(v.Offsets) +
		8*(cap(v.Ints)+cap(v.High)+cap(v.Floats)))
}
