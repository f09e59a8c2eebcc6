// Package variant splits JSON documents into typed columns, one for each frequent path, and the rest,
// and reads documents and paths from those. It is a part of the engine and may change.
//
// The rest of a document is that document without the members that columns have taken. Objects are
// never taken, so even an empty one is still there. A value is in its path's column or in the rest, never in both.
package variant

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
	"github.com/troupe-db/troupe/internal/vector"
)

// Kind is what a page of a path holds. The numbers are stored.
type Kind uint8

// The kinds. A Decimal may have no digits after the point, and a page of only such is stored as Integer.
const (
	String Kind = iota
	Integer
	Decimal
	Boolean
	Array
	// Kinds counts them, and is the kind of a value that no column holds.
	Kinds
)

// Type returns that of the page's vector.
func (k Kind) Type() types.Type {
	return types.Of([...]types.Kind{types.Text, types.BigInt, types.Numeric, types.Bool, types.JSONB}[k])
}

// Strays says what the rest holds at a path, in the rows of one of its pages. The numbers are stored.
type Strays uint8

// Each may come with those before it.
const (
	NoStrays Strays = iota
	// NullStrays are JSON's null, which is SQL's as text or after a cast.
	NullStrays
	SmallStrays
	// AnyStrays may be too large to hold for a whole page at once.
	AnyStrays
)

// classify returns the kind of column that holds v and, for a number or a boolean, how it does.
func classify(v jsonb.Value) (kind Kind, n int64, scale uint8) {
	switch v.Kind() {
	case jsonb.String:
		return String, 0, 0
	case jsonb.Array:
		return Array, 0, 0
	case jsonb.False:
		return Boolean, 0, 0
	case jsonb.True:
		return Boolean, 1, 0
	case jsonb.Number:
		if n, scale, ok := scaled(v.Scalar()); ok {
			return Decimal, n, scale
		}
	}
	return Kinds, 0, 0
}

// scaled returns a number's digits as an integer, and how many follow the point, if they fit and print the same again.
func scaled(text []byte) (n int64, scale uint8, ok bool) {
	text, negative := bytes.CutPrefix(text, []byte("-"))
	places := 0
	for i, c := range text {
		switch digit := int64(c - '0'); {
		case c == '.' && places == 0:
			places = len(text) - i - 1
		case digit > 9 || n > (math.MaxInt64-digit)/10:
			return 0, 0, false
		default:
			n = 10*n + digit
		}
	}
	if negative {
		n = -n
	}
	return n, uint8(places), places <= types.MaxDigits && (n != 0 || !negative)
}

// appendNumber appends the jsonb value of an Integer or a Decimal.
func appendNumber(dst []byte, n int64, scale uint8) []byte {
	if dst = append(dst, byte(jsonb.Number)); scale == 0 {
		return strconv.AppendInt(dst, n, 10)
	}
	return types.AppendText(dst, Decimal.Type(), types.Value{Int: types.Int128Of(n), Scale: scale})
}

// appendValue appends the jsonb value that a row of a page holds.
func (k Kind) appendValue(dst []byte, page *vector.Vector, row int) []byte {
	switch k {
	case String:
		return append(append(dst, byte(jsonb.String)), page.Text(row)...)
	case Integer:
		return appendNumber(dst, page.Ints[row], 0)
	case Decimal:
		return appendNumber(dst, page.Ints[row], page.Scales[row])
	case Boolean:
		return append(dst, byte(jsonb.False)+byte(page.Ints[row]&1))
	default:
		return append(dst, page.Text(row)...)
	}
}

// PadNulls appends NULLs until v has that many rows. It is many times as fast as AppendNull, which rare paths need.
func PadNulls(v *vector.Vector, rows int) {
	had := v.Len()
	if had == rows {
		return
	}
	v.Nulls = padded(padded(v.Nulls, had, false), rows, true)
	switch v.Type.Class() {
	case types.Textual:
		v.Offsets = padded(v.Offsets, rows+1, uint32(len(v.Bytes)))
	case types.Floating:
		v.Floats = padded(v.Floats, rows, 0)
	default:
		if v.Ints = padded(v.Ints, rows, 0); v.IsWide() {
			v.Widen()
		}
		if v.Type.Kind == types.Numeric {
			v.Scales = padded(v.Scales, rows, 0)
		}
	}
}

func padded[T bool | uint8 | uint32 | uint64 | int64 | float64](s []T, length int, filler T) []T {
	had := len(s)
	s = slices.Grow(s, length-had)[:length]
	for i := had; i < length; i++ {
		s[i] = filler
	}
	return s
}
