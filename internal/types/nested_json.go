package types

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/troupe-db/troupe/internal/types/jsonb"
)

// AppendJSON appends any value, NULL too, as to_json does.
func (c Clock) AppendJSON(dst []byte, t Type, v Value) []byte {
	return c.AppendSeparatedJSON(dst, t, v, ",")
}

// AppendSeparatedJSON is AppendJSON with a separator between the outermost parts of an array or a record.
func (c Clock) AppendSeparatedJSON(dst []byte, t Type, v Value, separator string) []byte {
	switch t = t.AsArray(); {
	case v.Null:
		return append(dst, "null"...)
	case t.Kind == Bool:
		return strconv.AppendBool(dst, v.Int.Low != 0)
	case t.Kind == JSON, t.Kind == JSONB, t.IsNumber() && !math.IsNaN(v.Float) && !math.IsInf(v.Float, 0):
		return c.AppendText(dst, t, v)
	case t.Kind == Array:
		a := ReadArray(v.Bytes())
		return appendBracketed(dst, a.Dims(), 0, "[]", separator, func(dst []byte, i int) []byte {
			return c.AppendJSON(dst, t.Element(), a.Value(t.Element(), i))
		})
	case t.Kind == Record:
		r := ReadRecord(v.Bytes())
		return appendBracketed(dst, []Dim{{Length: int32(r.Len())}}, 0, "{}", separator, func(dst []byte, i int) []byte {
			t, v := r.Field(i)
			return c.AppendJSON(append(jsonb.AppendQuoted(dst, r.Name(i)), ':'), t, v)
		})
	default:
		return c.AppendJSONKey(dst, t, v)
	}
}

// AppendJSONKey appends, as a JSON string, a value that is neither NULL nor nested.
func (c Clock) AppendJSONKey(dst []byte, t Type, v Value) []byte {
	if t.Kind == Text || t.Kind == Varchar {
		return jsonb.AppendQuoted(dst, v.Bytes())
	}
	start := len(dst)
	dst = c.AppendJSONString(dst, t, v)
	end := len(dst)
	dst = jsonb.AppendQuoted(dst, dst[start:end])
	return append(dst[:start], dst[end:]...)
}

// AppendJSONString appends the characters of the string that AppendJSONKey does.
func (c Clock) AppendJSONString(dst []byte, t Type, v Value) []byte {
	if t.Kind == Bool {
		return c.AppendJSON(dst, t, v)
	}
	start := len(dst)
	dst = c.AppendText(dst, t, v)
	if t.Kind != Timestamp && t.Kind != TimestampTZ {
		return dst
	}
	// JSON has ISO 8601's T, and always the minutes of a zone.
	text := bytes.TrimSuffix(dst[start:], []byte(" BC"))
	if space := bytes.IndexByte(text, ' '); space >= 0 {
		text[space] = 'T'
		if sign := text[len(text)-len("+00")]; sign == '+' || sign == '-' {
			return slices.Insert(dst, start+len(text), ':', '0', '0')
		}
	}
	return dst
}
