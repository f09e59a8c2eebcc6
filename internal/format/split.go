package format

import (
	"bytes"
	"fmt"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	// maxRowBytes bounds what an unclosed quote can make a load hold in memory.
	maxRowBytes = 64 << 20
	// headBytes is how much of a chunk is copied to complete the row that the chunk before began.
	headBytes = 4 << 10
)

// textSplitter cuts the formats of COPY.
type textSplitter struct {
	options Options
	// carry is the start of a row that has not ended, and line is its number.
	carry []byte
	line  int64
	// The state at the end of the stream so far: within quotes, just after an
	// escape character, and past the end marker.
	quoted, escaped, ended bool
	// In the binary format, started is set past the header, and fault follows the last good row.
	started bool
	fault   error
}

func (s *textSplitter) Split(chunk []byte) (Block, error) {
	if s.options.Kind == Binary {
		return s.splitBinary(chunk)
	}
	if s.ended {
		return Block{}, s.checkAfterMarker(chunk)
	}
	cut := min(len(chunk), headBytes)
	headEnd := s.lastRowEnd(chunk[:cut])
	end := headEnd
	if n := s.lastRowEnd(chunk[cut:]); n > 0 {
		end = cut + n
	}
	if end == 0 {
		if len(s.carry)+len(chunk) > maxRowBytes {
			return Block{}, s.locate(rowTooLong(s.carry, s.quoted))
		}
		s.carry = append(s.carry, chunk...)
		return Block{}, nil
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
	s.line += countLines(b.head) + countLines(b.Data)
	if s.ended = b.endsWithMarker(); s.ended {
		s.line -= countLines(b.Data[len(trimLineEnds(b.Data)):]) // Back to the marker's, for errors.
	}
	return b, nil
}

// Finish leaves an unclosed quote in the last row for the Parser to report.
func (s *textSplitter) Finish() (Block, error) {
	if s.options.Kind == Binary {
		return Block{}, s.finishBinary()
	}
	if s.ended {
		return Block{}, s.checkAfterMarker(nil)
	}
	b := Block{Data: s.carry, FirstLine: s.line}
	s.carry = nil
	return b, nil
}

func (s *textSplitter) checkAfterMarker(chunk []byte) error {
	if isBlank(s.carry) && isBlank(chunk) {
		return nil
	}
	return s.locate(dataAfterMarker())
}

func (s *textSplitter) locate(err *sqlerr.Error) error {
	err.Where = fmt.Sprintf("COPY, line %d", s.line)
	return err
}

// lastRowEnd takes the state past piece. It returns the offset after the last
// newline that ends a row, or 0.
func (s *textSplitter) lastRowEnd(piece []byte) int {
	switch {
	case s.options.Kind != CSV:
		return s.lastUnescapedNewline(piece)
	case s.options.Escape == s.options.Quote:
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
func (s *textSplitter) lastNewlineBetweenQuotes(piece []byte) (end int) {
	for from := 0; ; {
		stretch, _, found := bytes.Cut(piece[from:], []byte{s.options.Quote})
		if s.quoted {
			s.escaped = endsInEscape(stretch, s.options.Escape, s.escaped)
		} else if i := bytes.LastIndexByte(stretch, '\n'); i >= 0 {
			end = from + i + 1
		}
		if !found {
			return end
		}
		s.quoted, s.escaped = s.escaped || !s.quoted, false
		from += len(stretch) + 1
	}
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
