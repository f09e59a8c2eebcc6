package format

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types/jsonb"
)

// jsonPlace says where a block stands in its stream.
type jsonPlace struct {
	// bracketed is set if the framing is byBrackets.
	bracketed bool
	// inArray is for the start of head, the start of Data and its end. Each is just after an element
	// of an outermost array, or else between two outermost values.
	inArray [3]bool
	// indent counts the characters of the block's first line that come before it.
	indent int
}

// jsonSplitter cuts JSON at newlines or at closing brackets, as the start of the stream suggests.
type jsonSplitter struct {
	options Options
	framing jsonFraming
	// carry is what follows the last cut. It starts after indent characters of line, and perhaps within an array.
	carry   []byte
	line    int64
	indent  int
	inArray bool
	// The state at the end of the stream so far, kept only for brackets. stripping says that the outermost value is an array of rows.
	depth                      int
	quoted, escaped, stripping bool
}

// The framing is told from so many bytes, and so many values among them.
const (
	framingBytes  = 16 << 10
	framingValues = 16
)

// framingOf tells the framing from the start of a stream, since senders often name the wrong one.
// Lines are preferred, so that a malformed first line is not taken for the start of a long value.
func (j *JSONOptions) framingOf(data []byte) jsonFraming {
	s, whole := jsonScanner{data: data[:min(len(data), framingBytes)]}, len(data) < framingBytes
	start := s.gap(0)
	first, _, ended := bytes.Cut(s.data[start:], []byte{'\n'})
	switch first = bytes.TrimSpace(first); {
	case j.framing == byBrackets, string(first) == "{", string(first) == "[":
		return byBrackets
	case s.at(start) == '[' && j.stripsInput() && (j.framing != byLine || !ended):
		return byBrackets
	}
	for n := range framingValues {
		end := s.skip(start, 0)
		if end < 0 {
			// A first value that is sound as far as it goes may be a document that is long, or cut short.
			spans := bytes.IndexByte(bytes.TrimSpace(s.data[start:]), '\n') >= 0
			if n == 0 && ^end == len(s.data) && (whole && j.framing != byLine || !whole && spans) {
				return byBrackets
			}
			break
		}
		if bytes.IndexByte(s.data[start:end], '\n') >= 0 || !whole && !ended {
			return byBrackets
		}
		start = s.gap(end)
	}
	return byLine
}

func (s *jsonSplitter) Split(chunk []byte) (Block, error) {
	if s.framing == unknownFraming {
		if s.carry = append(s.carry, chunk...); len(s.carry) < framingBytes {
			return Block{}, nil
		}
		s.framing, chunk, s.carry = s.options.JSON.framingOf(s.carry), s.carry, nil
	}
	split := min(len(chunk), headBytes)
	head := s.lastCut(chunk, 0, split, jsonCut{inArray: s.inArray})
	last := s.lastCut(chunk, split, len(chunk), head)
	if s.framing == byLine && s.endsInMarker(chunk[:last.end]) {
		last.end = 0 // Only Finish knows that nothing follows it.
	}
	switch {
	case s.depth > jsonb.MaxDepth+1:
		return Block{}, s.locate(jsonTooDeep(), s.line+countLines(s.carry)+countLines(chunk[:last.end]))
	case last.end == 0 && len(s.carry)+len(chunk) > maxRowBytes:
		return Block{}, s.locate(s.tooLong(), s.line)
	case last.end == 0:
		s.carry = append(s.carry, chunk...)
		return Block{}, nil
	}
	b := s.block(chunk[:last.end], last.inArray)
	switch {
	case len(s.carry) == 0:
	case 0 < head.end && head.end < last.end && len(s.carry) <= headBytes:
		b.head, b.Data, b.json.inArray[1] = append(s.carry, chunk[:head.end]...), chunk[head.end:last.end], head.inArray
	default:
		b.Data = append(s.carry, b.Data...)
	}
	s.carry, s.line, s.inArray = bytes.Clone(chunk[last.end:]), s.line+countLines(b.head)+countLines(b.Data), last.inArray
	s.indent = indentAfter(indentAfter(s.indent, b.head), b.Data)
	return b, nil
}

// endsInMarker reports whether the carry and some lines after it may end in the marker that psql sends after a script's rows.
func (s *jsonSplitter) endsInMarker(lines []byte) bool {
	const room = len(endMarker + "\r\n")
	tail := slices.Concat(s.carry[max(len(s.carry)-room, 0):], lines[max(len(lines)-room, 0):])
	return s.options.Origin == ByCopy && bytes.HasSuffix(trimLineEnds(tail), []byte(endMarker))
}

// indentAfter returns how many characters the last line has, once text is added to one that has so many.
func indentAfter(indent int, text []byte) int {
	if bytes.IndexByte(text, '\n') >= 0 {
		indent, text = 0, text[bytes.LastIndexByte(text, '\n')+1:]
	}
	return indent + utf8.RuneCount(bytes.TrimPrefix(text, []byte(byteOrderMark)))
}

// Finish leaves a value that is cut short for the Parser to report.
func (s *jsonSplitter) Finish() (Block, error) {
	if s.options.Origin == ByCopy && s.block(s.carry, false).endsWithMarker() {
		s.carry = bytes.TrimSuffix(trimLineEnds(s.carry), []byte(endMarker))
	}
	if s.framing == unknownFraming {
		s.framing = s.options.JSON.framingOf(s.carry)
	} else if s.line == 1 && countLines(s.carry) == 0 && s.options.JSON.framing != byLine {
		s.framing = byBrackets // The only line is a document, however long.
	}
	if len(s.carry) == 0 && s.inArray {
		return Block{}, s.options.locate(jsonCutShort(), "", s.line, positionAfter(s.indent))
	}
	return s.block(s.carry, false), nil
}

func (s *jsonSplitter) block(data []byte, endsInArray bool) Block {
	return Block{Data: data, FirstLine: s.line, json: jsonPlace{s.framing == byBrackets, [3]bool{s.inArray, s.inArray, endsInArray}, s.indent}}
}

func (s *jsonSplitter) locate(err *sqlerr.Error, line int64) error {
	return s.options.locate(err, "", line, "")
}

func (s *jsonSplitter) tooLong() *sqlerr.Error {
	switch err := rowTooLong(nil, s.quoted); {
	case len(s.options.JSON.root) > 0:
		return err.WithHint("The limit holds for each value that json_root looks into. Send its rows as an outermost array, or one to a line.")
	case s.framing == byLine:
		return err.WithHint("If the line has many rows, set read_json_by_line to false.")
	default:
		return err
	}
}

// jsonCut is an offset at which a block may end.
type jsonCut struct {
	end     int
	inArray bool
}

// lastCut takes the state past chunk[from:to], and returns the last cut in that, or else the one that it is given.
func (s *jsonSplitter) lastCut(chunk []byte, from, to int, cut jsonCut) jsonCut {
	if s.framing == byBrackets {
		return s.lastClosing(chunk[:to], from, cut)
	}
	if i := bytes.LastIndexByte(chunk[from:to], '\n'); i >= 0 {
		cut.end = from + i + 1
	}
	return cut
}

// lastClosing cuts after an outermost value, or an element of an array of rows. It stops at a bracket that is too deep.
func (s *jsonSplitter) lastClosing(chunk []byte, i int, cut jsonCut) jsonCut {
	for ; i < len(chunk) && s.depth <= jsonb.MaxDepth+1; i++ {
		if s.escaped {
			s.escaped = false
			continue
		}
		var odd bool
		i, odd = nextBracket(chunk, i)
		if s.quoted = s.quoted != odd; i == len(chunk) {
			break
		}
		switch c := chunk[i]; {
		case c == '"':
			s.quoted = !s.quoted
		case s.quoted:
			s.escaped = c == '\\'
		case c == '{' || c == '[':
			if s.depth++; s.depth == 1 {
				s.stripping = c == '[' && s.options.JSON.stripsInput()
			}
		case c == '}' || c == ']':
			if s.depth = max(s.depth-1, 0); s.depth == 0 || s.depth == 1 && s.stripping {
				cut = jsonCut{i + 1, s.depth == 1}
			}
		}
	}
	return cut
}

// nextBracket passes over bytes that are neither brackets nor backslashes, though not the last few.
// It reports whether an odd number of them were quotes.
func nextBracket(data []byte, i int) (_ int, odd bool) {
	var quotes uint64
	for ; i+8 <= len(data); i += 8 {
		word := binary.LittleEndian.Uint64(data[i : i+8])
		low := word & lowBits
		here := ^(low ^ '"'*eachByte + lowBits | word) & highBits
		// With the bit of letter case set, brackets and backslashes are { and the bytes above it.
		if stops := (low | 0x20*eachByte + (0x80-'{')*eachByte) &^ word & highBits; stops != 0 {
			quotes ^= here & (stops&-stops - 1)
			i += bits.TrailingZeros64(stops) / 8
			break
		}
		quotes ^= here
	}
	return i, bits.OnesCount64(quotes)%2 == 1
}
