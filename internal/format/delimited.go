package format

import (
	"bytes"
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/types"
)

// Delimited differs from CSV in these ways. Its separator and line end may be any bytes, and a bare
// CR is data. Only a field that starts with the quote is enclosed, and only spaces may follow its closing one.
// An empty field is NULL in any column that is not of characters, and an empty line is never a row.

// delimitedOptions are those that only Set gives.
type delimitedOptions struct {
	// separator stands in for Delimiter, and lineEnd for LF and CRLF, unless they are empty.
	separator, lineEnd      string
	trimQuotes, emptyIsNull bool
	// A file with a header is taken to be quoted as usual, unless enclose is given. Then
	// quoteIsImplied, and a field such as "Weird Al" Yankovic is data rather than an error.
	quoteIsGiven, quoteIsImplied bool
}

// settled fills in the options that follow from others.
func (o Options) settled() Options {
	o.separator, o.lineEnd = cmp.Or(o.separator, string([]byte{o.Delimiter})), cmp.Or(o.lineEnd, "\n")
	o.Delimiter = o.separator[0]
	if o.Kind != Delimited {
		return o
	}
	if o.Origin == ByLoad && o.Header != NoHeader {
		o.SkipLines = 0 // As in Doris, it counts the header.
		if !o.quoteIsGiven && !o.inDelimiters('"') {
			o.Quote, o.quoteIsImplied = '"', true
		}
	}
	o.Escape = cmp.Or(o.Escape, o.Quote)
	return o
}

func (o *Options) inDelimiters(c byte) bool { return strings.IndexByte(o.separator+o.lineEnd, c) >= 0 }

// delimitersAreText reports whether a row is valid text exactly if each of its fields is.
func (o *Options) delimitersAreText() bool {
	isText := func(s string) bool { return utf8.ValidString(s) && strings.IndexByte(s, 0) < 0 }
	return isText(o.separator) && isText(o.lineEnd)
}

func (o *Options) lineEnds(text []byte) int64 { return int64(bytes.Count(text, []byte(o.lineEnd))) }

func (s *scanner) isNull(f field, t types.Type) bool {
	return f == nullField || f.length() == 0 && s.options.Kind == Delimited && !t.IsText()
}

// scanDelimited is scanTile. It leaves to marks what they can find, and stops before an empty line.
func (s *scanner) scanDelimited(from int) (rows int) {
	o := &s.options
	if len(o.separator) == 1 && o.Delimiter < utf8.RuneSelf && len(o.lineEnd) == 1 && s.newline <= '\r' && s.width > 1 && o.Delimiter != '\r' {
		if rows = s.scanMarks(from); rows > 0 {
			s.trim(s.fields[:rows*s.width])
			return rows
		}
	}
	for rows+1 < len(s.rowStarts) && s.nextRow(from) < 0 {
		r := s.readDelimitedRow(from, s.fields[rows*s.width:][:0])
		if r.flaw != flawless || r.count != s.width || r.next-from > maxRowBytes {
			break
		}
		rows, from = rows+1, r.next
		s.rowStarts[rows] = int32(from)
	}
	return rows
}

// readDelimitedRow appends the row's fields to an empty slice.
func (s *scanner) readDelimitedRow(from int, fields []field) row {
	r := row{start: from}
	for start := from; ; {
		f, end, flaw := s.readDelimited(start)
		if r.count++; r.count <= s.width {
			fields = append(fields, f)
		}
		if r.flaw, r.next = cmp.Or(r.flaw, flaw), s.nextRow(end); r.next >= 0 {
			s.trim(fields)
			r.text, r.fields = s.data[from:end], fields
			return r
		}
		start = end + len(s.options.separator)
	}
}

// readDelimited reads a field, and returns the offset of the separator or the line end after it.
func (s *scanner) readDelimited(start int) (field, int, flaw) {
	data, quote, escape := s.data, s.options.Quote, s.options.Escape
	if quote == 0 || start == len(data) || data[start] != quote {
		end := s.fieldEnd(start)
		return s.plainField(start, end, 0), end, flawless
	}
	// The value so far is what out adds to s.decoded, and then the data from rest up to i.
	out, rest, i := s.decoded, start+1, start+1
	for {
		length := bytes.IndexByte(data[i:], quote)
		if length < 0 {
			return field{}, len(data), unclosed
		}
		next := i + length
		if escape != quote && bytes.IndexByte(data[i:next], escape) >= 0 {
			for ; i < next; i++ {
				if data[i] == escape && (data[i+1] == escape || data[i+1] == quote) {
					out, rest, i = append(out, data[rest:i]...), i+1, i+1
				}
			}
			if i > next {
				continue // The quote was escaped.
			}
		}
		if i = next; s.at(i+1) != quote {
			break
		}
		out, rest, i = append(out, data[rest:i]...), i+1, i+2
	}
	end := s.fieldEnd(i + 1)
	switch goesOn := end > i+1 && len(bytes.TrimLeft(data[i+1:end], " ")) > 0; {
	case goesOn && s.options.quoteIsImplied && s.fieldEnd(start) == end:
		return field{int32(start), int32(end)}, end, flawless
	case goesOn:
		return field{}, end, textAfterQuote
	case rest == start+1:
		return field{int32(rest), int32(i)}, end, flawless
	default:
		return s.keepDecoded(append(out, data[rest:i]...)), end, flawless
	}
}

// fieldEnd returns the offset of the first separator or line end from i on.
func (s *scanner) fieldEnd(i int) int {
	data, separator, first, newline := s.data, s.options.separator, s.options.Delimiter, s.newline
	for ; i < len(data); i++ {
		if c := data[i]; c == first && (len(separator) == 1 || hasPrefix(data[i:], separator)) || (c == newline || c == '\r') && s.nextRow(i) >= 0 {
			break
		}
	}
	return i
}

// trim applies trim_double_quotes and empty_field_as_null. Quotes that enclose has removed are not removed twice.
func (s *scanner) trim(fields []field) {
	quotes, empties := s.options.trimQuotes && s.options.Quote != '"', s.options.emptyIsNull
	if !quotes && !empties {
		return
	}
	for i, f := range fields {
		if f == nullField {
			continue
		}
		switch text := s.text(f); {
		case !quotes || len(text) < 2 || text[0] != '"' || text[len(text)-1] != '"':
		case len(text) == 2:
			fields[i] = field{}
		case f.start < 0:
			fields[i] = field{f.start - 1, f.end + 1}
		default:
			fields[i] = field{f.start + 1, f.end - 1}
		}
		if empties && fields[i].length() == 0 {
			fields[i] = nullField
		}
	}
}
