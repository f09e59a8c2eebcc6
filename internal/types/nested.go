package types

import (
	"unsafe"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types/jsonb"
)

// Borrowed returns a textual value that shares bytes, and so lasts only until they change.
func Borrowed(bytes []byte) Value {
	return Value{Text: unsafe.String(unsafe.SliceData(bytes), len(bytes))}
}

// Bytes returns a textual value's own bytes, which must not be changed.
func (v Value) Bytes() []byte { return unsafe.Slice(unsafe.StringData(v.Text), len(v.Text)) }

func (c Clock) parseNested(t Type, text []byte) (Value, error) {
	var held []byte
	var err error
	switch t.Kind {
	case JSON:
		return TextValue(string(text)), jsonb.Validate(text)
	case JSONB:
		held, err = jsonb.Parse(make([]byte, 0, len(text)), text)
	case Array:
		held, err = c.parseArray(t.Element(), text)
	default:
		err = sqlerr.New(sqlerr.FeatureNotSupported, "input of anonymous composite types is not implemented")
	}
	return Borrowed(held), err
}

func (c Clock) appendNested(dst []byte, t Type, v Value) []byte {
	switch t.Kind {
	case JSONB:
		return jsonb.Value(v.Bytes()).AppendText(dst)
	case Array:
		return c.appendArray(dst, t.Element(), ReadArray(v.Bytes()))
	case Record:
		return c.appendRecord(dst, ReadRecord(v.Bytes()))
	default:
		return append(dst, v.Text...)
	}
}

// quoteFrom puts the text from start on in double quotes. Its quotes and
// backslashes get a backslash before them, or are doubled.
func quoteFrom(text []byte, start int, doubled bool) []byte {
	end := len(text)
	text = append(text, '"')
	for _, c := range text[start:end] {
		switch {
		case c != '"' && c != '\\':
		case doubled:
			text = append(text, c)
		default:
			text = append(text, '\\')
		}
		text = append(text, c)
	}
	return append(append(text[:start], text[end:]...), '"')
}
