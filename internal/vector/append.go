package vector

import (
	"slices"

	"github.com/troupe-db/troupe/internal/types"
)

// The methods of this file add rows to a vector that has no Dict. Offsets are
// 32 bits wide, so callers keep one vector's text under 4 GiB.

// Append adds one value.
func (v *Vector) Append(value types.Value) {
	switch {
	case value.Null:
		v.AppendNull()
	case v.Type.Class() == types.Floating:
		v.AppendFloat(value.Float)
	case v.Type.Class() == types.Textual:
		appendText(v, value.Text)
	default:
		v.AppendInt128(value.Int)
		if v.Type.Kind == types.Numeric {
			v.Scales = append(v.Scales, value.Scale)
		}
	}
}

// AppendNull adds a NULL.
func (v *Vector) AppendNull() {
	v.Append(types.Value{})
	v.Nulls = padded(v.Nulls, v.Len())
	v.Nulls[len(v.Nulls)-1] = true
}

// AppendInt128 adds an integral value. A Numeric's caller also appends its scale.
func (v *Vector) AppendInt128(n types.Int128) {
	if v.IsWide() || !n.IsInt64() {
		v.Widen()
		v.High = append(v.High, n.High)
	}
	v.Ints = append(v.Ints, n.Int64())
	v.appendNotNull()
}

// AppendFloat adds a floating value.
func (v *Vector) AppendFloat(f float64) {
	v.Floats = append(v.Floats, f)
	v.appendNotNull()
}

// AppendText adds a copy of text.
func (v *Vector) AppendText(text []byte) { appendText(v, text) }

func appendText[T string | []byte](v *Vector, text T) {
	v.startOffsets()
	v.Bytes = append(v.Bytes, text...)
	v.Offsets = append(v.Offsets, uint32(len(v.Bytes)))
	v.appendNotNull()
}

func (v *Vector) startOffsets() {
	if len(v.Offsets) == 0 {
		v.Offsets = append(v.Offsets, uint32(len(v.Bytes)))
	}
}

func (v *Vector) appendNotNull() {
	if v.HasNulls() {
		v.Nulls = append(v.Nulls, false)
	}
}

// Widen gives every row an entry in High.
func (v *Vector) Widen() {
	for _, n := range v.Ints[len(v.High):] {
		v.High = append(v.High, n>>63)
	}
}

// AppendRange adds the rows [from, to) of src, which is of the same class.
func (v *Vector) AppendRange(src *Vector, from, to int) {
	if from == to {
		return
	}
	before := v.Len()
	switch v.Type.Class() {
	case types.Floating:
		v.Floats = append(v.Floats, src.Floats[from:to]...)
	case types.Textual:
		v.appendTextRange(src, from, to)
	default:
		if src.IsWide() {
			v.Widen()
			v.High = append(v.High, src.High[from:to]...)
		}
		v.Ints = append(v.Ints, src.Ints[from:to]...)
		v.Scales = append(v.Scales, window(src.Scales, from, to)...)
	}
	if src.HasNulls() {
		v.Nulls = append(padded(v.Nulls, before), src.Nulls[from:to]...)
	}
	v.completeOptional()
}

func (v *Vector) appendTextRange(src *Vector, from, to int) {
	v.startOffsets()
	if src.Dict != nil {
		appendEntries(v, src.Dict, src.Ints[from:to])
		return
	}
	shift := uint32(len(v.Bytes)) - src.Offsets[from]
	v.Bytes = append(v.Bytes, src.Bytes[src.Offsets[from]:src.Offsets[to]]...)
	var ends []uint32
	v.Offsets, ends = extended(v.Offsets, to-from)
	for i, end := range src.Offsets[from+1 : to+1] {
		ends[i] = end + shift
	}
}

// AppendRows adds the given rows of src, which is of the same class, in the given order.
func (v *Vector) AppendRows(src *Vector, rows []int32) {
	if len(rows) == 0 {
		return
	}
	before := v.Len()
	switch v.Type.Class() {
	case types.Floating:
		v.Floats = gather(v.Floats, src.Floats, rows)
	case types.Textual:
		v.appendTextRows(src, rows)
	default:
		if src.IsWide() {
			v.Widen()
			v.High = gather(v.High, src.High, rows)
		}
		v.Ints = gather(v.Ints, src.Ints, rows)
		if len(src.Scales) > 0 {
			v.Scales = gather(v.Scales, src.Scales, rows)
		}
	}
	if src.HasNulls() {
		v.Nulls = gather(padded(v.Nulls, before), src.Nulls, rows)
	}
	v.completeOptional()
}

func (v *Vector) appendTextRows(src *Vector, rows []int32) {
	v.startOffsets()
	if src.Dict == nil {
		appendEntries(v, src, rows)
		return
	}
	for _, row := range rows {
		v.Bytes = append(v.Bytes, src.Text(int(row))...)
		v.Offsets = append(v.Offsets, uint32(len(v.Bytes)))
	}
}

func appendEntries[Index int32 | int64](v, plain *Vector, entries []Index) {
	offsets, ends := extended(v.Offsets, len(entries))
	bytes := v.Bytes
	for i, entry := range entries {
		bytes = append(bytes, plain.Bytes[plain.Offsets[entry]:plain.Offsets[entry+1]]...)
		ends[i] = uint32(len(bytes))
	}
	v.Offsets, v.Bytes = offsets, bytes
}

// completeOptional extends the optional slices that v has over rows whose source lacked them.
func (v *Vector) completeOptional() {
	if v.HasNulls() {
		v.Nulls = padded(v.Nulls, v.Len())
	}
	if v.IsWide() {
		v.Widen()
	}
}

func padded(nulls []bool, length int) []bool {
	return append(nulls, make([]bool, length-len(nulls))...)
}

// extended lengthens s by n unset entries, and returns those too.
func extended[T any](s []T, n int) (all, added []T) {
	all = slices.Grow(s, n)[:len(s)+n]
	return all, all[len(s):]
}

func gather[T any](dst, src []T, rows []int32) []T {
	dst, added := extended(dst, len(rows))
	added = added[:len(rows)]
	for i, row := range rows {
		added[i] = src[row]
	}
	return dst
}
