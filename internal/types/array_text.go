package types

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// AppendBounds appends dimensions as [1:2][1:3].
func AppendBounds(dst []byte, dims []Dim) []byte {
	for _, dim := range dims {
		dst = strconv.AppendInt(append(dst, '['), int64(dim.Lower), 10)
		dst = append(strconv.AppendInt(append(dst, ':'), int64(dim.Upper()), 10), ']')
	}
	return dst
}

func (c Clock) appendArray(dst []byte, element Type, a ArrayView) []byte {
	if slices.ContainsFunc(a.Dims(), func(dim Dim) bool { return dim.Lower != 1 }) {
		dst = append(AppendBounds(dst, a.Dims()), '=')
	}
	return appendBracketed(dst, a.Dims(), 0, "{}", ",", func(dst []byte, i int) []byte {
		if a.IsNull(i) {
			return append(dst, "NULL"...)
		}
		start := len(dst)
		dst = c.AppendText(dst, element, a.Value(element, i))
		if text := dst[start:]; len(text) == 0 || isWord(text, "null") || bytes.ContainsAny(text, "{},\"\\ \t\n\v\f\r") {
			return QuoteElement(dst, start)
		}
		return dst
	})
}

// QuoteElement puts the text from start on in quotes, as an array's text has them.
func QuoteElement(text []byte, start int) []byte { return quoteFrom(text, start, false) }

// appendBracketed appends the nth block of the given dimensions, with a separator
// between its parts and a comma within them.
func appendBracketed(dst []byte, dims []Dim, nth int, brackets, separator string, element func([]byte, int) []byte) []byte {
	if len(dims) == 0 {
		return append(dst, brackets...)
	}
	dst = append(dst, brackets[0])
	length := int(dims[0].Length)
	for i := range length {
		if i > 0 {
			dst = append(dst, separator...)
		}
		if len(dims) == 1 {
			dst = element(dst, nth*length+i)
		} else {
			dst = appendBracketed(dst, dims[1:], nth*length+i, brackets, ",", element)
		}
	}
	return append(dst, brackets[1])
}

// arrayParser reads an array's text.
type arrayParser struct {
	clock      Clock
	element    Type
	text, rest []byte
	builder    ArrayBuilder
	scratch    []byte
	// dims has a Length of -1 where none is known yet.
	dims []Dim
	// hasRank is set once bounds or an element have shown how many dimensions there are.
	hasRank, hasBounds bool
}

func (c Clock) parseArray(element Type, text []byte) ([]byte, error) {
	p := arrayParser{clock: c, element: element, text: text, rest: text}
	if err := p.bounds(); err != nil {
		return nil, err
	}
	if !p.take('{') {
		return nil, p.malformed(`Array value must start with "{" or dimension information.`)
	}
	if err := p.block(0); err != nil {
		return nil, err
	}
	if len(trimSpace(p.rest)) > 0 {
		return nil, p.malformed("Junk after closing right brace.")
	}
	return p.builder.AppendShaped(nil, p.dims)
}

func (p *arrayParser) malformed(detail string) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, `malformed array literal: "%s"`, p.text).WithDetail("%s", detail)
}

func (p *arrayParser) misshapen() error {
	if p.hasBounds {
		return p.malformed("Specified array dimensions do not match array contents.")
	}
	return p.malformed("Multidimensional arrays must have sub-arrays with matching dimensions.")
}

func (p *arrayParser) unexpected() error {
	if len(p.rest) == 0 {
		return p.malformed("Unexpected end of input.")
	}
	if p.rest[0] == '{' || p.rest[0] == '}' || p.rest[0] == ',' {
		return p.malformed(`Unexpected "` + string(p.rest[:1]) + `" character.`)
	}
	return p.malformed("Incorrectly quoted array element.")
}

// take skips spaces, and then c if it comes next.
func (p *arrayParser) take(c byte) (found bool) {
	_, p.rest = span(p.rest, isSpace)
	p.rest, found = cutByte(p.rest, c)
	return found
}

func (p *arrayParser) bounds() error {
	for p.take('[') {
		if len(p.dims) == MaxArrayDims {
			return TooManyDims()
		}
		lower, found := int64(1), false
		upper, err := p.bound()
		if p.rest, found = cutByte(p.rest, ':'); found && err == nil {
			lower = upper
			upper, err = p.bound()
		}
		if err != nil {
			return err
		}
		switch p.rest, found = cutByte(p.rest, ']'); {
		case !found:
			return p.malformed(`Missing "]" after array dimensions.`)
		case upper < lower:
			return sqlerr.New(sqlerr.ArraySubscriptError, "upper bound cannot be less than lower bound")
		case upper-lower >= MaxArrayElements:
			return ArrayTooLarge()
		}
		p.dims, p.hasRank, p.hasBounds = append(p.dims, Dim{int32(upper - lower + 1), int32(lower)}), true, true
	}
	if p.hasBounds && !p.take('=') {
		return p.malformed(`Missing "=" after array dimensions.`)
	}
	return nil
}

func (p *arrayParser) bound() (int64, error) {
	unsigned, _ := cutSign(p.rest)
	digits, rest := span(unsigned, isDigit)
	if len(digits) == 0 {
		return 0, p.malformed(`"[" must introduce explicitly-specified array dimensions.`)
	}
	n, err := strconv.ParseInt(string(p.rest[:len(p.rest)-len(rest)]), 10, 32)
	if p.rest = rest; err != nil {
		return 0, sqlerr.New(sqlerr.ProgramLimitExceeded, "array bound is out of integer range")
	}
	return n, nil
}

// block reads what follows an opening brace, through its closing one.
func (p *arrayParser) block(level int) error {
	switch {
	case level == MaxArrayDims:
		return TooManyDims()
	case level == len(p.dims) && p.hasRank:
		return p.misshapen()
	case level == len(p.dims):
		p.dims = append(p.dims, Dim{-1, 1})
	}
	var length int32
	for ; !p.take('}'); length++ {
		var err error
		switch {
		case length > 0 && !p.take(','):
			err = p.unexpected()
		case p.take('{'):
			err = p.block(level + 1)
		default:
			err = p.item(level)
		}
		if err != nil {
			return err
		}
	}
	if known := p.dims[level].Length; known >= 0 && known != length {
		return p.misshapen()
	}
	p.dims[level].Length = length
	return nil
}

func (p *arrayParser) item(level int) error {
	isNull, ok := p.word()
	if !ok {
		return p.unexpected()
	}
	if p.hasRank = true; level+1 != len(p.dims) {
		return p.misshapen()
	}
	if isNull {
		p.builder.AddNull()
		return p.builder.Err()
	}
	v, err := p.clock.ParseText(p.element, p.scratch)
	if err != nil {
		return err
	}
	p.builder.Add(p.element, v)
	return p.builder.Err()
}

// word reads an element's text into scratch, up to the comma or brace after it.
func (p *arrayParser) word() (isNull, ok bool) {
	quoted := p.take('"')
	escaped, kept := false, 0
	for p.scratch = p.scratch[:0]; len(p.rest) > 0; p.rest = p.rest[1:] {
		switch c := p.rest[0]; {
		case c == '\\' && len(p.rest) > 1:
			p.rest, escaped = p.rest[1:], true
		case quoted && c == '"':
			_, p.rest = span(p.rest[1:], isSpace)
			return false, len(p.rest) > 0 && (p.rest[0] == ',' || p.rest[0] == '}')
		case quoted:
		case c == ',' || c == '}':
			p.scratch = p.scratch[:kept]
			return !escaped && isWord(p.scratch, "null"), kept > 0
		case c == '{' || c == '"':
			return false, false
		case isSpace(c):
			p.scratch = append(p.scratch, c)
			continue
		}
		p.scratch = append(p.scratch, p.rest[0])
		kept = len(p.scratch)
	}
	return false, false
}
