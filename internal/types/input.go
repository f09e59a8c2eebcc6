package types

import (
	"bytes"
	"fmt"
	"math"
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// ParseText is that of the zero Clock.
func ParseText(t Type, text []byte) (Value, error) { return Clock{}.ParseText(t, text) }

// ParseText reads a value as PostgreSQL does, and holds it to t's modifiers.
func (c Clock) ParseText(t Type, text []byte) (Value, error) {
	// This comes first since other messages quote the text.
	if err := CheckEncoding(text); err != nil {
		return Value{}, err
	}
	switch t.Kind {
	case Bool:
		return parseBool(text)
	case TinyInt, SmallInt, Int, BigInt, LargeInt:
		return parseInteger(t, text)
	case Real, Double:
		return parseFloat(t.Kind, text)
	case Decimal, Numeric:
		return parseDecimal(t, text)
	case Date, Timestamp, TimestampTZ, Time, Interval:
		return c.parseTemporal(t, text)
	case UUID:
		return parseUUID(text)
	case Bytea:
		return parseBytea(text)
	case Bitmap, HLL, AggState:
		return parseSketch(t, text)
	case JSON, JSONB, Array, Record:
		return c.parseNested(t, text)
	case OID, XID:
		return parseOID(t.Kind, text)
	case InternalChar:
		return InternalCharValue(InternalCharByte(text)), nil
	case NodeTree:
		return Value{}, sqlerr.New(sqlerr.FeatureNotSupported, "cannot accept a value of type %s", t)
	case ACLItem:
		return parseACLItem(text)
	case Void:
		return Value{}, nil
	case Int2Vector, OIDVector:
		return parseVector(t, text)
	default:
		if t.IsReference() {
			return c.parseReference(t.Kind, text)
		}
		text, err := t.FitText(text)
		return TextValue(string(text)), err
	}
}

// CheckEncoding refuses text that is not UTF-8, or that has a NUL.
func CheckEncoding(text []byte) error {
	if utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		return nil
	}
	for {
		r, size := utf8.DecodeRune(text)
		if r == 0 || r == utf8.RuneError && size == 1 {
			break
		}
		text = text[size:]
	}
	// The message shows as many bytes as the first one promises.
	promised := bits.LeadingZeros8(^text[0])
	if promised < 2 || promised > utf8.UTFMax {
		promised = 1
	}
	shown := fmt.Sprintf("% #x", text[:min(promised, len(text))])
	return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": %s`, shown)
}

// FitText returns valid text as a type of characters holds it. Only spaces may be cut off, except from a Name.
func (t Type) FitText(text []byte) ([]byte, error) {
	if t.Kind == Name {
		return cutName(text), nil
	}
	if t.Kind == Char && t.Length > 0 {
		text = bytes.TrimRight(text, " ")
	}
	if t.Length == 0 || len(text) <= int(t.Length) {
		return text, nil
	}
	end := 0
	for characters := int32(0); characters < t.Length && end < len(text); characters++ {
		_, size := utf8.DecodeRune(text[end:])
		end += size
	}
	if len(bytes.TrimLeft(text[end:], " ")) > 0 {
		return nil, sqlerr.New(sqlerr.StringTooLong, "value too long for type %s", t)
	}
	return text[:end], nil
}

// boolWords may be cut down to their first few letters.
var boolWords = [...]struct {
	word     string
	shortest int
	value    bool
}{
	{"true", 1, true}, {"false", 1, false}, {"1", 1, true}, {"0", 1, false},
	{"yes", 1, true}, {"no", 1, false}, {"on", 2, true}, {"off", 2, false},
}

func parseBool(text []byte) (Value, error) {
	s := trimSpace(text)
	for _, w := range boolWords {
		if len(s) >= w.shortest && len(s) <= len(w.word) && isWord(s, w.word[:len(s)]) {
			return BoolValue(w.value), nil
		}
	}
	return Value{}, invalidSyntax(Bool, text)
}

func invalidSyntax(kind Kind, text []byte) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type %s: "%s"`, kind, text)
}

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }
func isSpace(c byte) bool  { return c == ' ' || c-'\t' <= '\r'-'\t' }

// digitValue returns what a digit counts in any base up to 36, and more than that for another byte.
func digitValue(c byte) byte {
	switch {
	case isDigit(c):
		return c - '0'
	case isLetter(c):
		return c | 0x20 - 'a' + 10
	default:
		return math.MaxUint8
	}
}

func isWord(text []byte, word string) bool {
	return len(text) == len(word) && strings.EqualFold(string(text), word)
}

func trimSpace(text []byte) []byte {
	_, text = span(text, isSpace)
	for len(text) > 0 && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

// span splits text before the first byte that is not in a class.
func span(text []byte, in func(byte) bool) (head, rest []byte) {
	n := 0
	for n < len(text) && in(text[n]) {
		n++
	}
	return text[:n], text[n:]
}

// cutByte removes c from the start of text, if it is there.
func cutByte(text []byte, c byte) ([]byte, bool) {
	if len(text) > 0 && text[0] == c {
		return text[1:], true
	}
	return text, false
}

func cutSign(text []byte) (rest []byte, negative bool) {
	if rest, found := cutByte(text, '+'); found {
		return rest, false
	}
	return cutByte(text, '-')
}

// atoi reads digits, and stops counting at a number that is too large for any use of it.
func atoi(digits []byte) int {
	n := 0
	for _, c := range digits {
		n = min(n*10+int(c-'0'), math.MaxInt32)
	}
	return n
}
