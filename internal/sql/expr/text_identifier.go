package expr

import (
	"bytes"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/types"
)

// parseIdent splits a qualified name. Unless it is strict, it ignores what follows the last part.
func parseIdent(s *step) error {
	const spaces = " \t\n\v\f\r"
	return s.eachArray(func(dst []byte, row int32, b *types.ArrayBuilder) ([]byte, error) {
		text := s.args[0].textAt(row)
		rest, ok := text, true
		for dotted := true; dotted && ok && b.Err() == nil; {
			s.text, rest = cutIdentifier(s.text[:0], bytes.TrimLeft(rest, spaces))
			b.AddText(s.text)
			rest, dotted = bytes.CutPrefix(bytes.TrimLeft(rest, spaces), []byte{'.'})
			ok = len(s.text) > 0 && (dotted || len(rest) == 0 || !s.args[1].isTrue(row))
		}
		if !ok {
			return nil, badArgument(`string is not a valid identifier: "%s"`, text)
		}
		return b.AppendTo(dst)
	})
}

// cutIdentifier appends the name that text starts with, if there is one, to an empty buffer.
func cutIdentifier(name, text []byte) (_, rest []byte) {
	for quote := []byte{'"'}; bytes.HasPrefix(text, quote); name = append(name, quote...) {
		part, after, closed := bytes.Cut(text[1:], quote)
		if !closed {
			return name[:0], text
		}
		if name, text = append(name, part...), after; !bytes.HasPrefix(text, quote) {
			return name, text
		}
	}
	for i, c := range text {
		switch {
		case c >= 'A' && c <= 'Z':
			c += 'a' - 'A'
		case c >= 'a' && c <= 'z', c == '_', c >= utf8.RuneSelf, i > 0 && (c >= '0' && c <= '9' || c == '$'):
		default:
			return name, text[i:]
		}
		name = append(name, c)
	}
	return name, nil
}

// nameSubscript is name[i]: a byte, counted from 0, of 64 that end in zeros.
var nameSubscript = &function{name: "subscript", total: true, body: func(s *step) error {
	return s.eachValue(func(row int32) (types.Value, error) {
		switch name, i := s.args[0].textAt(row), s.args[1].intAt(row); {
		case i < 0 || i > types.MaxNameBytes:
			return types.Null, nil
		case i >= int64(len(name)):
			return types.InternalCharValue(0), nil
		default:
			return types.InternalCharValue(name[i]), nil
		}
	})
}}
