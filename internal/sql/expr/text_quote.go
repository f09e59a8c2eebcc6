package expr

import (
	"bytes"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

func quotingFunctions() []function {
	const text = types.Text
	return []function{
		define("quote_ident", text, mapText(appendIdentifier), text).neverFailing(),
		define("quote_literal", text, mapText(appendLiteral), anyAsText).neverFailing(),
		define("quote_nullable", text, quoteNullable, anyAsText).takingNulls().neverFailing(),
		define("format", text, formatText, text).takingNulls(),
		define("format", text, formatText, text, anyAsIs).repeatingLast().takingNulls(),
	}
}

func appendIdentifier(dst, name []byte) []byte { return append(dst, parse.QuoteName(string(name))...) }

// appendLiteral writes a string that reads the same whatever standard_conforming_strings is.
func appendLiteral(dst, text []byte) []byte {
	if bytes.IndexByte(text, '\\') >= 0 {
		dst = append(dst, 'E')
	}
	dst = append(dst, '\'')
	for _, c := range text {
		if dst = append(dst, c); c == '\'' || c == '\\' {
			dst = append(dst, c)
		}
	}
	return append(dst, '\'')
}

func quoteNullable(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		if s.args[0].isNull(row) {
			return append(dst, "NULL"...), nil
		}
		return appendLiteral(dst, s.args[0].textAt(row)), nil
	})
}

func formatText(s *step) error {
	return s.eachText(func(dst []byte, row int32) (_ []byte, err error) {
		if s.args[0].isNull(row) {
			s.setNull(row)
			return dst, nil
		}
		t := textTemplate{step: s, row: row, rest: s.args[0].textAt(row), next: 1}
		for found := true; found && err == nil; {
			var plain []byte
			plain, t.rest, found = bytes.Cut(t.rest, []byte{'%'})
			if dst = append(dst, plain...); found {
				dst, err = t.appendSpecified(dst)
			}
		}
		return dst, err
	})
}

// textTemplate reads the first argument of format, whose specifiers are %[n$][-][width|*[n$]]type.
type textTemplate struct {
	*step
	row  int32
	rest []byte
	// next is the argument that a specifier takes unless it names one.
	next int64
}

func badArgument(format string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}

func (t *textTemplate) accept(c byte) bool {
	found := len(t.rest) > 0 && t.rest[0] == c
	t.rest = t.rest[oneIf(found):]
	return found
}

// number returns -1 if there are no digits.
func (t *textTemplate) number() (int64, error) {
	digits := t.rest[:len(t.rest)-len(bytes.TrimLeft(t.rest, "0123456789"))]
	if t.rest = t.rest[len(digits):]; len(digits) == 0 {
		return -1, nil
	}
	n, err := strconv.ParseInt(string(digits), 10, 32)
	if err != nil {
		return 0, outOfRange("number is out of range")
	}
	return n, nil
}

// position reads n$, or else reads nothing and returns -1.
func (t *textTemplate) position() (int64, error) {
	before := t.rest
	n, err := t.number()
	if n < 0 || !t.accept('$') {
		t.rest = before
		return -1, err
	}
	if n == 0 {
		return 0, badArgument("format specifies argument 0, but arguments are numbered from 1")
	}
	return n, nil
}

func (t *textTemplate) take(position int64) (*operand, error) {
	if position > 0 {
		t.next = position
	}
	if t.next++; t.next > int64(len(t.args)) {
		return nil, badArgument("too few arguments for format()")
	}
	return t.args[t.next-1], nil
}

// width is negative for a field whose padding follows it.
func (t *textTemplate) width() (width int64, err error) {
	padsRight := false
	for t.accept('-') {
		padsRight = true
	}
	if t.accept('*') {
		width, err = t.widthFromArgument()
	} else {
		width, err = t.number()
		width = max(width, 0)
	}
	if padsRight {
		width = min(width, -width)
	}
	return width, err
}

func (t *textTemplate) widthFromArgument() (int64, error) {
	position, err := t.position()
	if err != nil {
		return 0, err
	}
	arg, err := t.take(position)
	if err != nil || arg.isNull(t.row) {
		return 0, err
	}
	width, err := types.ParseText(types.Of(types.Int), t.appendOutput(nil, arg, t.row))
	if width.Int.Int64() == math.MinInt32 {
		return 0, outOfRange("number is out of range")
	}
	return width.Int.Int64(), err
}

func (t *textTemplate) appendSpecified(dst []byte) ([]byte, error) {
	if t.accept('%') {
		return append(dst, '%'), nil
	}
	position, err := t.position()
	if err != nil {
		return nil, err
	}
	width, err := t.width()
	if err != nil {
		return nil, err
	}
	verb, size := utf8.DecodeRune(t.rest)
	switch t.rest = t.rest[size:]; {
	case size == 0:
		return nil, badArgument("unterminated format() type specifier")
	case verb != 's' && verb != 'I' && verb != 'L':
		return nil, badArgument(`unrecognized format() type specifier "%c"`, verb)
	}
	arg, err := t.take(position)
	if err != nil {
		return nil, err
	}
	field, err := t.field(verb, arg)
	if err != nil {
		return nil, err
	}
	lacking := max(max(width, -width)-int64(utf8.RuneCount(field)), 0)
	if width < 0 {
		dst, field = append(dst, field...), nil
	}
	dst, err = t.appendCycled(dst, []byte{' '}, lacking)
	return append(dst, field...), err
}

func (t *textTemplate) field(verb rune, arg *operand) ([]byte, error) {
	switch null := arg.isNull(t.row); {
	case null && verb == 'I':
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier")
	case null && verb == 'L':
		return []byte("NULL"), nil
	case null:
		return nil, nil
	}
	switch t.text = t.appendOutput(t.text[:0], arg, t.row); verb {
	case 'I':
		return appendIdentifier(nil, t.text), nil
	case 'L':
		return appendLiteral(nil, t.text), nil
	default:
		return t.text, nil
	}
}
