package format

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"

	"github.com/troupe-db/troupe/internal/types/jsonb"
)

// jsonScanner checks the syntax of JSON, though not its encoding. It never changes data.
//
// Its methods take the offset at which something starts, and return the one after its end. A
// negative result is the complement of the offset of a fault, which is len(data) if data ends too soon.
type jsonScanner struct {
	data []byte
}

// at returns a byte of the data, which ends as if in a NUL.
func (s *jsonScanner) at(i int) byte {
	if uint(i) < uint(len(s.data)) {
		return s.data[i]
	}
	return 0
}

func (s *jsonScanner) space(i int) int {
	const spaces uint64 = 1<<' ' | 1<<'\t' | 1<<'\r' | 1<<'\n'
	for uint(i) < uint(len(s.data)) && spaces>>s.data[i]&1 != 0 {
		i++
	}
	return i
}

// gap passes what may stand between outermost values. Files that were joined have byte order marks there.
func (s *jsonScanner) gap(i int) int {
	for i = s.space(i); s.at(i) == byteOrderMark[0] && bytes.HasPrefix(s.data[i:], []byte(byteOrderMark)); {
		i = s.space(i + len(byteOrderMark))
	}
	return i
}

// skip passes a value that lies within so many others.
func (s *jsonScanner) skip(i, depth int) int {
	switch s.at(i) {
	case '"':
		end, _ := s.quoted(i)
		return end
	case '{', '[':
		return s.skipNested(i, depth)
	case 't':
		return s.word(i, "true")
	case 'f':
		return s.word(i, "false")
	case 'n':
		return s.word(i, "null")
	default:
		return s.number(i)
	}
}

func (s *jsonScanner) skipNested(i, depth int) int {
	if depth == jsonb.MaxDepth {
		return ^i
	}
	closer := s.data[i] + '}' - '{' // Likewise for an array.
	if i = s.space(i + 1); s.at(i) == closer {
		return i + 1
	}
	for {
		if closer == '}' {
			if _, i = s.key(i); i < 0 {
				return i
			}
		}
		if i = s.skip(i, depth+1); i < 0 {
			return i
		}
		switch i = s.space(i); s.at(i) {
		case ',':
			i = s.space(i + 1)
		case closer:
			return i + 1
		default:
			return ^i
		}
	}
}

// key passes a key, its colon and the space up to its value. The key keeps its quotes.
func (s *jsonScanner) key(i int) (key []byte, next int) {
	if s.at(i) != '"' {
		return nil, ^i
	}
	end, _ := s.quoted(i)
	if end < 0 {
		return nil, end
	}
	if next = s.space(end); s.at(next) != ':' {
		return nil, ^next
	}
	return s.data[i:end], s.space(next + 1)
}

func (s *jsonScanner) word(i int, word string) int {
	for n := range len(word) {
		if s.at(i+n) != word[n] {
			return ^(i + n)
		}
	}
	return i + len(word)
}

// stringStops returns the high bit of word's first quote, backslash or control character, and perhaps of later bytes.
func stringStops(word uint64) uint64 {
	// The flipped bit puts the quote just above the control characters.
	return ((word ^ 2*eachByte - 0x21*eachByte) | (word ^ '\\'*eachByte - eachByte)) &^ word & highBits
}

// quoted passes a string, and reports whether it has an escape.
func (s *jsonScanner) quoted(i int) (end int, escaped bool) {
	data := s.data
	for i++; ; {
		for ; i+8 <= len(data); i += 8 {
			if stops := stringStops(binary.LittleEndian.Uint64(data[i : i+8])); stops != 0 {
				i += bits.TrailingZeros64(stops) >> 3
				break
			}
		}
		switch c := s.at(i); {
		case c == '"':
			return i + 1, escaped
		case c == '\\':
			if i, escaped = s.escape(i), true; i < 0 {
				return i, true
			}
		case c < ' ':
			return ^i, escaped
		default:
			i++
		}
	}
}

func (s *jsonScanner) escape(i int) int {
	switch s.at(i + 1) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 2
	case 'u':
		end := i + len(`\u0000`)
		for i += 2; i < end; i++ {
			if digitValue(s.at(i)) >= 16 {
				return ^i
			}
		}
		return end
	default:
		return ^(i + 1)
	}
}

func (s *jsonScanner) number(i int) int {
	if s.at(i) == '-' {
		i++
	}
	end := s.digits(i)
	if end > i+1 && s.data[i] == '0' {
		return ^(i + 1)
	}
	if s.at(end) == '.' {
		end = s.digits(end + 1)
	}
	if s.at(end)|0x20 == 'e' {
		if end++; s.at(end) == '+' || s.at(end) == '-' {
			end++
		}
		end = s.digits(end)
	}
	return end
}

// digits passes one or more.
func (s *jsonScanner) digits(start int) int {
	data, i := s.data, start
	if i+8 <= len(data) {
		n := bits.TrailingZeros64(nonDigits(binary.LittleEndian.Uint64(data[i:i+8])^'0'*eachByte)) >> 3
		if i += n; n&7 != 0 {
			return i
		}
	}
	for s.at(i)-'0' <= 9 {
		i++
	}
	if i == start {
		return ^i
	}
	return i
}

// elements yields the start and the end of each element of an array that is known to be well formed.
func (s *jsonScanner) elements(array int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for i := s.space(array + 1); s.data[i] != ']'; {
			end := s.skip(i, 0)
			if !yield(i, end) {
				return
			}
			if i = s.space(end); s.data[i] == ',' {
				i = s.space(i + 1)
			}
		}
	}
}
