package index

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/storage/encoding"
)

// A zone map is flags, then two bounds if it has a value.
//
//	| 1 if a value, plus 2 if a NULL(1) | min | max |
//
//	integer  | low 64 bits(z) | high 64 bits, xor the low's sign(z) | scale(1), for a Numeric |
//	float    | IEEE binary64 bits(z) |
//	text     | bytes(s) |
const (
	zoneHasValue = 1
	zoneHasNull  = 2
)

// zoneTextBytes is the length to which text bounds are clipped. It keeps an
// index small beside its pages, yet reaches past the start that URLs share.
const zoneTextBytes = 64

// ZoneOf returns the zone of v's rows.
func ZoneOf(v *vector.Vector) filter.Zone {
	switch class := v.Type.Class(); {
	case class == types.Textual:
		return textZone(v)
	case class == types.Floating:
		return floatZone(v)
	case !v.IsWide() && v.Type.Kind != types.Numeric:
		return narrowZone(v)
	}
	var z filter.Zone
	for row := range v.Len() {
		value := v.Value(row)
		z.Widen(v.Type, &filter.Zone{Min: value, Max: value, HasValue: !value.Null, HasNull: value.Null})
	}
	return z
}

func narrowZone(v *vector.Vector) (z filter.Zone) {
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	if !v.HasNulls() {
		low, high = kernel.Bounds(v.Ints)
	}
	for row, null := range v.Nulls {
		if null {
			z.HasNull = true
		} else {
			low, high = min(low, v.Ints[row]), max(high, v.Ints[row])
		}
	}
	z.Min, z.Max, z.HasValue = types.IntValue(low), types.IntValue(high), low <= high
	return z
}

func floatZone(v *vector.Vector) (z filter.Zone) {
	low, high := math.NaN(), math.Inf(-1)
	for row, f := range v.Floats {
		if v.IsNull(row) {
			z.HasNull = true
			continue
		}
		// NaN is the greatest float.
		if z.HasValue = true; f < low || math.IsNaN(low) {
			low = f
		}
		if f > high || math.IsNaN(f) {
			high = f
		}
	}
	z.Min, z.Max = types.FloatValue(low), types.FloatValue(high)
	return z
}

func textZone(v *vector.Vector) (z filter.Zone) {
	var low, high []byte
	for row := range v.Len() {
		switch text := v.Text(row); {
		case v.IsNull(row):
			z.HasNull = true
		case !z.HasValue:
			low, high, z.HasValue = text, text, true
		case bytes.Compare(text, high) > 0:
			high = text
		case bytes.Compare(text, low) < 0:
			low = text
		}
	}
	z.Min, z.Max = types.TextValue(string(low[:min(len(low), zoneTextBytes)])), types.TextValue(clippedAbove(high))
	return z
}

// clippedAbove returns a short text that is not below text.
func clippedAbove(text []byte) string {
	for last := zoneTextBytes - 1; last < len(text)-1; last++ {
		if text[last] < 0xff {
			return string(append(text[:last:last], text[last]+1))
		}
	}
	return string(text)
}

func appendZone(dst []byte, t types.Type, z *filter.Zone) []byte {
	var flags byte
	if z.HasNull {
		flags = zoneHasNull
	}
	if !z.HasValue {
		return append(dst, flags)
	}
	return appendBound(appendBound(append(dst, flags|zoneHasValue), t, z.Min), t, z.Max)
}

func appendBound(dst []byte, t types.Type, v types.Value) []byte {
	switch t.Class() {
	case types.Floating:
		return binary.AppendVarint(dst, int64(math.Float64bits(v.Float)))
	case types.Textual:
		return encoding.AppendSized(dst, v.Text)
	}
	dst = binary.AppendVarint(binary.AppendVarint(dst, v.Int.Int64()), v.Int.High^v.Int.Int64()>>63)
	if t.Kind == types.Numeric {
		dst = append(dst, v.Scale)
	}
	return dst
}

func readZone(f *encoding.Fields, t types.Type) filter.Zone {
	flags := f.Count(zoneHasValue | zoneHasNull)
	z := filter.Zone{HasValue: flags&zoneHasValue != 0, HasNull: flags&zoneHasNull != 0}
	if z.HasValue {
		z.Min, z.Max = readBound(f, t), readBound(f, t)
	}
	return z
}

func readBound(f *encoding.Fields, t types.Type) types.Value {
	switch t.Class() {
	case types.Floating:
		return types.FloatValue(math.Float64frombits(uint64(f.Signed())))
	case types.Textual:
		return types.TextValue(string(f.Sized()))
	}
	v := types.IntValue(f.Signed())
	v.Int.High ^= f.Signed()
	if t.Kind == types.Numeric {
		v.Scale = uint8(f.Count(types.MaxDigits))
	}
	return v
}
