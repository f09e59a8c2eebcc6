package format

import (
	"bytes"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	// maxRowBytes bounds what an unclosed quote can make a load hold in memory.
	maxRowBytes = 64 << 20
	// headBytes is how much of a chunk is copied to complete the row that the chunk before began.
	headBytes = 4 << 10
)

// textSplitter cuts the formats of COPY, and Delimited.
type textSplitter struct {
	options Options
	// carry is the start of a row that has not ended, and line is its number.
	carry []byte
	line  int64
	// The state at the end of the stream so far: within quotes, just after an
	// escape character, and past the end marker.
	quoted, escaped, ended bool
	// midField says that a quote would be data, as it is in Delimited once a field has begun without one.
	midField bool
	// scanned is how much of carry the state covers, where rows are cut byte by byte.
	scanned int
	preamble
	// In the binary format, started is set past the header, and fault follows the last good row.
	started bool
	fault   error
}

func newTextSplitter(o Options) *textSplitter {
	o = o.settled()
	return &textSplitter{options: o, line: 1, preamble: newPreamble(&o)}
}

func (s *textSplitter) Split(chunk []byte) (Block, error) {
	if s.options.Kind == Binary {
		return s.splitBinary(chunk)
	}
	if s.ended {
		return Block{}, s.checkAfterMarker(chunk)
	}
	chunk, err := s.skipStart(chunk)
	if err != nil || len(chunk) == 0 {
		return Block{}, err
	}
	var b Block
	if o := &s.options; len(o.lineEnd) == 1 && (len(o.separator) == 1 || o.Quote == 0) {
		b = s.cut(chunk)
	} else {
		b = s.cutByteByByte(chunk)
	}
	if len(b.Data) == 0 && len(s.carry) > maxRowBytes {
		return Block{}, s.locate(rowTooLong(s.carry, s.quoted))
	}
	return s.dropHeader(b)
}

// cut returns the rows that end in chunk, where a single byte ends them.
func (s *textSplitter) cut(chunk []byte) Block {
	cut := min(len(chunk), headBytes)
	headEnd := s.lastRowEnd(chunk[:cut])
	end := headEnd
	if n := s.lastRowEnd(chunk[cut:]); n > 0 {
		end = cut + n
	}
	if end == 0 {
		s.carry = append(s.carry, chunk...)
		return Block{}
	}
	b := Block{Data: chunk[:end], FirstLine: s.line}
	switch {
	case len(s.carry) == 0:
	case headEnd > 0 && len(s.carry) <= headBytes && !isBlank(chunk[headEnd:end]):
		b.head, b.Data = append(s.carry, chunk[:headEnd]...), chunk[headEnd:end]
	default:
		b.Data = append(s.carry, b.Data...)
	}
	s.carry = bytes.Clone(chunk[end:])
	s.line += s.options.lineEnds(b.head) + s.options.lineEnds(b.Data)
	if s.ended = s.options.Origin == ByCopy && b.endsWithMarker(); s.ended {
		s.line -= countLines(b.Data[len(trimLineEnds(b.Data)):]) // Back to the marker's, for errors.
	}
	return b
}

// Finish leaves an unclosed quote in the last row for the Parser to report.
func (s *textSplitter) Finish() (Block, error) {
	if s.options.Kind == Binary {
		return Block{}, s.finishBinary()
	}
	if s.ended {
		return Block{}, s.checkAfterMarker(nil)
	}
	if s.skipLines > 0 {
		return Block{}, s.checkSkipped(s.carry, s.line)
	}
	b := Block{Data: s.carry, FirstLine: s.line}
	s.carry = nil
	return s.dropHeader(b)
}

func (s *textSplitter) checkAfterMarker(chunk []byte) error {
	if isBlank(s.carry) && isBlank(chunk) {
		return nil
	}
	return s.locate(dataAfterMarker())
}

func (s *textSplitter) locate(err *sqlerr.Error) error {
	return s.options.locate(err, "", s.line, "")
}

// lastRowEnd takes the state past piece. It returns the offset after the last
// newline that ends a row, or 0.
func (s *textSplitter) lastRowEnd(piece []byte) int {
	switch {
	case s.options.Kind == Text:
		return s.lastUnescapedNewline(piece)
	case s.options.Quote == 0:
		return bytes.LastIndexByte(piece, s.options.lineEnd[0]) + 1
	case s.options.Kind == CSV && s.options.Escape == s.options.Quote:
		return s.lastNewlineByParity(piece)
	default:
		return s.lastNewlineBetweenQuotes(piece)
	}
}

func (s *textSplitter) lastUnescapedNewline(piece []byte) int {
	i := bytes.LastIndexByte(piece, '\n')
	for i >= 0 && endsInEscape(piece[:i], '\\', s.escaped) {
		i = bytes.LastIndexByte(piece[:i], '\n')
	}
	s.escaped = endsInEscape(piece, '\\', s.escaped)
	return i + 1
}

// lastNewlineByParity works backwards from the end: where quotes escape
// themselves, a row ends after an even number of them.
func (s *textSplitter) lastNewlineByParity(piece []byte) int {
	quote := []byte{s.options.Quote}
	s.quoted = s.quoted != (bytes.Count(piece, quote)%2 == 1)
	for quoted := s.quoted; ; {
		i := bytes.LastIndexByte(piece, '\n')
		if i < 0 {
			return 0
		}
		if quoted = quoted != (bytes.Count(piece[i:], quote)%2 == 1); !quoted {
			return i + 1
		}
		piece = piece[:i]
	}
}

// lastNewlineBetweenQuotes hops from one quote to the next.
func (s *textSplitter) lastNewlineBetweenQuotes(piece []byte) int {
	o, newline := &s.options, s.options.lineEnd[0]
	// bound is the end of the last stretch without quotes that has a newline.
	for from, bound := 0, 0; ; {
		length := bytes.IndexByte(piece[from:], o.Quote)
		stretch := piece[from:]
		if length >= 0 {
			stretch = stretch[:length]
		}
		if s.quoted {
			s.escaped = endsInEscape(stretch, o.Escape, s.escaped)
		} else if len(stretch) > 0 {
			last := stretch[len(stretch)-1]
			s.midField = o.Kind == Delimited && last != o.Delimiter && last != newline
			if last == newline || len(stretch) > 1 && bytes.IndexByte(stretch, newline) >= 0 {
				bound = from + len(stretch)
			}
		}
		if length < 0 {
			return bytes.LastIndexByte(piece[:bound], newline) + 1
		}
		s.quoted, s.escaped = s.escaped || !s.quoted && !s.midField, false
		from += length + 1
	}
}

// cutByteByByte is cut for a separator or a line end of several bytes. Where
// one may overlap itself, only a reading from the left tells where it starts.
func (s *textSplitter) cutByteByByte(chunk []byte) Block {
	o, data, end := &s.options, append(s.carry, chunk...), 0
	b, i := Block{FirstLine: s.line}, s.scanned
	delimiter, newline := o.Delimiter, o.lineEnd[0]
scan:
	for ; i < len(data); i++ {
		switch c := data[i]; {
		case s.quoted:
			s.quoted, s.escaped = s.escaped || c != o.Quote, !s.escaped && c == o.Escape && c != o.Quote
		case c == o.Quote && o.Quote != 0:
			s.quoted = !s.midField
		case c != delimiter && c != newline:
			for s.midField = true; i+1 < len(data) && data[i+1] != delimiter && data[i+1] != newline; {
				i++
			}
		case hasPrefix(data[i:], o.separator):
			i, s.midField = i+len(o.separator)-1, false
		case hasPrefix(data[i:], o.lineEnd):
			i, s.midField = i+len(o.lineEnd)-1, false
			s.line, end = s.line+o.lineEnds(data[end:i+1]), i+1
		case isPrefix(data[i:], o.separator) || isPrefix(data[i:], o.lineEnd):
			break scan // The next chunk decides.
		default:
			s.midField = true
		}
	}
	if b.Data, s.carry, s.scanned = data[:end], data[end:], i-end; end > 0 {
		s.carry = bytes.Clone(s.carry)
	}
	return b
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

func isPrefix(text []byte, of string) bool {
	return len(text) < len(of) && string(text) == of[:len(text)]
}

// endsInEscape reports whether the byte after text is escaped, given whether its first is.
func endsInEscape(text []byte, escape byte, startsEscaped bool) bool {
	run := 0
	for run < len(text) && text[len(text)-1-run] == escape {
		run++
	}
	return (run%2 == 1) != (run == len(text) && startsEscaped)
}

func (b Block) endsWithMarker() bool {
	before, found := bytes.CutSuffix(trimLineEnds(b.Data), []byte(endMarker))
	if b.FirstLine == 1 && b.head == nil {
		before = bytes.TrimPrefix(before, []byte(byteOrderMark))
	}
	return found && (len(before) == 0 || before[len(before)-1] == '\n')
}

func trimLineEnds(text []byte) []byte { return bytes.TrimRight(text, "\r\n") }

func isBlank(text []byte) bool { return len(trimLineEnds(text)) == 0 }

func countLines(text []byte) int64 { return int64(bytes.Count(text, []byte{'\n'})) }
