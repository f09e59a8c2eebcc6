package format

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
)

// field says where a value's text is: data[start:end] as a rule, and
// decoded[^start:^end] if it had to be rewritten. Only the first kind has a
// length that is not negative, so that one test keeps the rest out of fast paths.
type field struct{ start, end int32 }

var nullField = field{start: 1}

func (f field) length() int { return int(f.end - f.start) }

// scanner finds the fields of rows, a tile of rows at a time. It never changes data.
type scanner struct {
	options Options
	width   int // fields in a row
	// newline is the first byte of a line end.
	newline byte

	data []byte
	// fields are the tile's, row after row, and rowStarts are its rows' offsets and one more.
	fields    []field
	rowStarts []int32
	decoded   []byte
}

// tileFields is about how many fields are found before they are converted.
// They and their text stay in the CPU's nearest caches.
const tileFields = 2048

func newScanner(o Options, width int) scanner {
	rows := max(tileFields/width, 1)
	s := newRowScanner(o, width)
	s.fields, s.rowStarts = make([]field, rows*width), make([]int32, rows+1)
	return s
}

// newRowScanner returns a scanner that has no room for a tile.
func newRowScanner(o Options, width int) scanner {
	o = o.settled()
	return scanner{options: o, width: width, newline: o.lineEnd[0]}
}

// text returns the value of a field that is not NULL.
func (s *scanner) text(f field) []byte {
	if f.start < 0 {
		return s.decoded[^f.start:^f.end]
	}
	return s.data[f.start:f.end]
}

const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
	lowBits  = 0x7f * eachByte
)

// marks returns a bit for each of the first 64 bytes that is a delimiter, an
// opener, or no greater than CR. Both arguments have their byte eight times.
func marks(data []byte, delimiters, openers uint64) uint64 {
	if len(data) < 64 {
		// A newline stands in for the end.
		var padded [64]byte
		padded[copy(padded[:], data)] = '\n'
		return marks64(&padded, delimiters, openers)
	}
	return marks64((*[64]byte)(data), delimiters, openers)
}

func marks64(b *[64]byte, delimiters, openers uint64) uint64 {
	le := binary.LittleEndian
	return marks8(le.Uint64(b[0:]), delimiters, openers) | marks8(le.Uint64(b[8:]), delimiters, openers)<<8 |
		marks8(le.Uint64(b[16:]), delimiters, openers)<<16 | marks8(le.Uint64(b[24:]), delimiters, openers)<<24 |
		marks8(le.Uint64(b[32:]), delimiters, openers)<<32 | marks8(le.Uint64(b[40:]), delimiters, openers)<<40 |
		marks8(le.Uint64(b[48:]), delimiters, openers)<<48 | marks8(le.Uint64(b[56:]), delimiters, openers)<<56
}

func marks8(word, delimiters, openers uint64) uint64 {
	// Each sum carries into the high bit of the bytes that do not match.
	low := word & lowBits
	others := (low ^ delimiters + lowBits) & (low ^ openers + lowBits) & (low + (0x7f-'\r')*eachByte)
	return (^(others | word) & highBits) * 0x0002040810204081 >> 56 // The product gathers the high bits.
}

// scanTile finds the fields of the rows from an offset on, and returns how
// many rows it took. It stops before a row that is malformed, or a later one
// that is the end marker.
func (s *scanner) scanTile(from int) int {
	s.decoded, s.rowStarts[0] = s.decoded[:0], int32(from)
	if s.options.Kind == Delimited {
		return s.scanDelimited(from)
	}
	return s.scanMarks(from)
}

// scanMarks is scanTile where single bytes end fields and lines. It stops at a bare CR too.
func (s *scanner) scanMarks(from int) (rows int) {
	newline := s.newline
	data, fields, delimiter, opener := s.data, s.fields, s.options.Delimiter, s.options.opener()
	nullLength := len(s.options.Null)
	if strings.IndexByte(s.options.Null, opener) >= 0 {
		nullLength = -1 // No plain field can match.
	}
	// pending has the marks yet to be seen among the 64 bytes from base.
	start, base, pending := from, from-64, uint64(0)
	for n, rowEnd := 0, s.width; n < rowEnd; {
		for pending == 0 {
			base += 64
			pending = marks(data[base:], uint64(delimiter)*eachByte, uint64(opener)*eachByte)
		}
		end := base + bits.TrailingZeros64(pending)
		pending &= pending - 1
		c := s.at(end)
		switch {
		case c == delimiter || c == newline || c == '\r':
			fields[n] = field{int32(start), int32(end)}
			if end-start == nullLength {
				fields[n] = s.plainField(start, end, n+s.width-rowEnd)
			}
		case c == opener:
			var closed bool
			if fields[n], end, closed = s.readField(start, end, n+s.width-rowEnd); !closed {
				return rows
			}
			c = s.at(end)
			base, pending = skipMarks(base, pending, end+1)
		default:
			continue
		}
		if n, start = n+1, end+1; c == delimiter {
			continue
		}
		if start = s.nextRow(end); n < rowEnd || start < 0 || start-int(s.rowStarts[rows]) > maxRowBytes {
			return rows
		}
		rows++
		s.rowStarts[rows] = int32(start)
		if n < len(fields) && start < len(data) && !s.isMarker(start) {
			rowEnd += s.width
			base, pending = skipMarks(base, pending, start)
		}
	}
	return rows
}

// skipMarks forgets the marks before an offset.
func skipMarks(base int, pending uint64, offset int) (int, uint64) {
	if offset-base >= 64 {
		return offset - 64, 0
	}
	return base, pending & (^uint64(0) << ((offset - base) & 63))
}

// at returns a byte of the data, which ends as if in a newline.
func (s *scanner) at(i int) byte {
	if uint(i) < uint(len(s.data)) {
		return s.data[i]
	}
	return s.newline
}

// nextRow returns the offset after the line end at i, or -1 if there is none.
func (s *scanner) nextRow(i int) int {
	switch {
	case i >= len(s.data):
		return len(s.data)
	case s.data[i] == s.newline && (len(s.options.lineEnd) == 1 || hasPrefix(s.data[i:], s.options.lineEnd)):
		return i + len(s.options.lineEnd)
	case s.data[i] == '\r' && s.options.lineEnd == "\n" && s.at(i+1) == '\n' && (i+1 < len(s.data) || s.options.Kind == Delimited):
		return min(i+2, len(s.data))
	default:
		return -1
	}
}

func (s *scanner) isMarker(i int) bool {
	return s.data[i] == endMarker[0] && s.options.Origin == ByCopy && s.at(i+1) == endMarker[1] && s.nextRow(i+len(endMarker)) >= 0
}

func (s *scanner) endsField(c byte) bool { return c == s.options.Delimiter || c == '\n' || c == '\r' }

// plainField returns the nth field of a row, which has no opener.
func (s *scanner) plainField(start, end, n int) field {
	if string(s.data[start:end]) == s.options.Null && !forced(s.options.ForceNotNull, n) {
		return nullField
	}
	return field{int32(start), int32(end)}
}

// readField reads the nth field of a row, which is plain from start up to an
// opener. It returns the offset of the byte that ends the field. It is not
// closed if a quote is left open, or if it has an end marker.
func (s *scanner) readField(start, opener, n int) (f field, end int, closed bool) {
	switch s.options.Kind {
	case Text:
		return s.readEscaped(start, opener)
	case Delimited:
		f, end, flaw := s.readDelimited(start)
		return f, end, flaw == flawless
	}
	f, end, closed = s.readQuoted(start, opener)
	if forced(s.options.ForceNull, n) && string(s.text(f)) == s.options.Null {
		f = nullField
	}
	return f, end, closed
}

func (s *scanner) readQuoted(start, i int) (f field, end int, closed bool) {
	data, quote, escape := s.data, s.options.Quote, s.options.Escape
	// Most quotes enclose a whole field that needs no rewriting.
	if length := bytes.IndexByte(data[i+1:], quote); i == start && length >= 0 {
		last := i + 1 + length
		if s.endsField(s.at(last+1)) && (escape == quote || bytes.IndexByte(data[i+1:last], escape) < 0) {
			return field{int32(i + 1), int32(last)}, last + 1, true
		}
	}
	out, quoted := append(s.decoded, data[start:i]...), false
	for ; i < len(data) && (quoted || !s.endsField(data[i])); i++ {
		switch c := data[i]; {
		case quoted && c == escape && (s.at(i+1) == quote || s.at(i+1) == escape):
			i++
			out = append(out, data[i])
		case c == quote:
			quoted = !quoted
		default:
			out = append(out, c)
		}
	}
	return s.keepDecoded(out), i, !quoted
}

func (s *scanner) readEscaped(start, i int) (f field, end int, closed bool) {
	data, dropped := s.data, 0
	out := append(s.decoded, data[start:i]...)
	for i < len(data) && !s.endsField(data[i]) {
		c, size := data[i], 1
		if c == '\\' {
			if i+1 == len(data) {
				dropped = 1 // A backslash with nothing after it.
				break
			}
			if data[i+1] == endMarker[1] {
				return field{}, i, false
			}
			c, size = unescape(data[i:])
		}
		out, i = append(out, c), i+size
	}
	if string(data[start:i]) == s.options.Null {
		s.decoded = out[:len(s.decoded)]
		return nullField, i + dropped, true
	}
	return s.keepDecoded(out), i + dropped, true
}

// keepDecoded returns the field that out adds to s.decoded.
func (s *scanner) keepDecoded(out []byte) field {
	start := len(s.decoded)
	if s.decoded = out; start == len(out) {
		return field{}
	}
	return field{^int32(start), ^int32(len(out))}
}

// unescape reads the escape sequence at the start of text.
func unescape(text []byte) (c byte, size int) {
	if i := strings.IndexByte(escapeLetters, text[1]); i >= 0 {
		return escapeControls[i], 2
	}
	base, first := byte(8), 1
	if text[1] == 'x' {
		base, first = 16, 2
	}
	for size = first; size < min(len(text), 4) && digitValue(text[size]) < base; size++ {
		c = c*base + digitValue(text[size])
	}
	if size == first {
		return text[1], 2
	}
	return c, size
}

// digitValue returns the value of a hexadecimal digit, or 16.
func digitValue(c byte) byte {
	if c-'0' <= 9 {
		return c - '0'
	}
	return min((c|0x20)-'a', 6) + 10
}

// row is a line that is looked at alone: the header, or one that is wrong.
type row struct {
	// text is without its line end. The row takes the data from start up to next.
	text        []byte
	start, next int
	// fields has no more than the expected number of them, and count has no such bound.
	fields []field
	count  int
	flaw   flaw
}

func (r row) isBlank() bool {
	return r.count == 1 && r.flaw == flawless && len(bytes.TrimSpace(r.text)) == 0
}

// flaw is why a field has no proper end.
type flaw uint8

const (
	flawless flaw = iota
	unclosed
	bareCR
	textAfterQuote
)

// readRow reads a row of any shape, a byte at a time. Its fields take the place of the tile's.
func (s *scanner) readRow(from int) row {
	s.decoded = s.decoded[:0]
	if s.options.Kind == Delimited {
		return s.readDelimitedRow(from, s.fields[:0])
	}
	r := s.readToControl(from)
	// The row goes on past a bare CR.
	if r.flaw == bareCR {
		skipper := scanner{options: s.options, newline: s.newline, data: s.data}
		for rest := r; rest.flaw == bareCR; r.next = rest.next {
			rest = skipper.readToControl(rest.start + len(rest.text) + 1)
		}
	}
	return r
}

// readToControl reads the fields of COPY up to a line end or a bare CR.
func (s *scanner) readToControl(from int) row {
	r := row{fields: s.fields[:0]}
	for start, opener := from, s.options.opener(); ; {
		end := start
		for s.at(end) != opener && !s.endsField(s.at(end)) {
			end++
		}
		f, closed := s.plainField(start, end, r.count), true
		if s.at(end) == opener {
			f, end, closed = s.readField(start, end, r.count)
		}
		if r.count++; r.count <= s.width {
			r.fields = append(r.fields, f)
		}
		if start = end + 1; closed && s.at(end) == s.options.Delimiter {
			continue
		}
		r.text, r.start, r.next = s.data[from:end], from, s.nextRow(end)
		switch {
		case !closed:
			r.flaw = unclosed
		case r.next < 0:
			r.flaw = bareCR
		}
		return r
	}
}
