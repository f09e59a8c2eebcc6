package expr

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

func textFunctions() []function {
	return slices.Concat(characterFunctions(), editingFunctions(), quotingFunctions(), byteFunctions(), numberFormatFunctions())
}

// characterFunctions measure text, search it, take parts of it and change its case.
func characterFunctions() []function {
	const text, integer = types.Text, types.Int
	lower := define("lower", text, mapText(appendLower), text).neverFailing()
	upper := define("upper", text, mapText(appendUpper), text).neverFailing()
	length := define("length", integer, countCharacters, text).neverFailing()
	strpos := define("strpos", integer, position(0, 1), text, text).neverFailing()
	startsWith := define("starts_with", types.Bool, hasPrefix, text, text).neverFailing()
	all := []function{
		length, length.named("char_length"), length.named("character_length"),
		define("octet_length", integer, measure(byteCount), text).neverFailing(),
		define("octet_length", integer, measure(byteCount), types.Char).neverFailing().withPadding(),
		define("bit_length", integer, measure(bitCount), text).neverFailing(),
		define("ascii", integer, measure(firstCodePoint), text).neverFailing(),
		define("chr", text, character, integer),
		lower, lower.named("lcase"), upper, upper.named("ucase"),
		define("initcap", text, mapText(appendCapitalized), text).neverFailing(),
		define("casefold", text, mapText(appendFolded), text).neverFailing(),
		strpos, strpos.named("position"), strpos.named("instr"),
		define("locate", integer, position(1, 0), text, text).neverFailing(),
		define("locate", integer, position(1, 0), text, text, integer).neverFailing(),
		startsWith, startsWith.asOperator("^@"),
		define("left", text, left, text, integer).neverFailing(),
		define("right", text, right, text, integer).neverFailing(),
		define("split_part", text, splitPart, text, text, integer).totalIf(isPositive),
	}
	for _, kind := range []types.Kind{text, types.Bytea} {
		for _, name := range []string{"substr", "substring"} {
			all = append(all,
				define(name, kind, substring, kind, integer).neverFailing(),
				define(name, kind, substring, kind, integer, integer).totalIf(isNotNegative),
			)
		}
		for _, fn := range []function{
			define("btrim", kind, trim(true, true), kind, kind),
			define("ltrim", kind, trim(true, false), kind, kind),
			define("rtrim", kind, trim(false, true), kind, kind),
		} {
			if all = append(all, fn.neverFailing()); kind == text {
				all = append(all, define(fn.name, text, fn.body, text).neverFailing())
			}
		}
	}
	return all
}

// withPadding is for a function whose first argument is a CHAR(n) that it must see as it prints.
func (fn function) withPadding() function {
	fn.build = func(b Builder, fn *function, args []Expr) (Expr, error) {
		args[0] = b.convert(args[0], bpchar)
		err := fn.coerce(b, args, false)
		return b.call(fn, declaredType(fn.result), args...), err
	}
	return fn
}

// charOffset returns where the first n characters of text end.
func charOffset(text []byte, n int64) int {
	for offset, c := range text {
		if n -= int64(oneIf(utf8.RuneStart(c))); n < 0 {
			return offset
		}
	}
	return len(text)
}

// charOffsetFromEnd returns where the last n characters of text start.
func charOffsetFromEnd(text []byte, n int64) int {
	offset := len(text)
	for ; n > 0 && offset > 0; n-- {
		_, size := utf8.DecodeLastRune(text[:offset])
		offset -= size
	}
	return offset
}

// offsetOf returns where the first n units of a value end: bytes of a bytea, or else characters.
func (o *operand) offsetOf(value []byte, n int64) int {
	if o.Type.Kind == types.Bytea {
		return int(max(min(n, int64(len(value))), 0))
	}
	return charOffset(value, n)
}

// unitsIn counts the bytes of a bytea, or else the characters.
func (o *operand) unitsIn(value []byte) int64 {
	if o.Type.Kind == types.Bytea {
		return int64(len(value))
	}
	return int64(utf8.RuneCount(value))
}

func measure(length func([]byte) int) func(*step) error {
	return func(s *step) error {
		out := s.outInts()
		for _, row := range s.live() {
			out[row] = int64(length(s.args[0].textAt(row)))
		}
		return nil
	}
}

// countCharacters needs only the offsets of text that is all ASCII, which one pass over its buffer tells.
func countCharacters(s *step) error {
	arg := s.args[0]
	if arg.Dict != nil || arg.isConst() || len(s.rows) <= s.length/4 || !kernel.IsASCII(arg.Bytes[arg.Offsets[0]:arg.Offsets[s.length]]) {
		return measure(utf8.RuneCount)(s)
	}
	out, offsets := s.outInts(), arg.Offsets
	for _, row := range s.live() {
		out[row] = int64(offsets[row+1] - offsets[row])
	}
	return nil
}

func byteCount(text []byte) int { return len(text) }

func bitCount(text []byte) int { return 8 * len(text) }

func firstCodePoint(text []byte) int {
	char, size := utf8.DecodeRune(text)
	return int(char) * oneIf(size > 0)
}

func character(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		switch char := rune(s.args[0].intAt(row)); {
		case char < 0:
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "character number must be positive")
		case char == 0:
			return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "null character not permitted")
		case !utf8.ValidRune(char):
			return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "requested character not valid for encoding: %d", char)
		default:
			return utf8.AppendRune(dst, char), nil
		}
	})
}

func appendLower(dst, text []byte) []byte { return appendMapped(dst, text, unicode.ToLower) }

func appendUpper(dst, text []byte) []byte { return appendMapped(dst, text, unicode.ToUpper) }

func appendFolded(dst, text []byte) []byte {
	return appendMapped(dst, text, func(char rune) rune {
		// Letters such as the dotless i have a capital, but are no form of it.
		if unicode.SimpleFold(char) == char {
			return char
		}
		return unicode.ToLower(unicode.ToUpper(char))
	})
}

func appendCapitalized(dst, text []byte) []byte {
	inWord := false
	return appendMapped(dst, text, func(char rune) rune {
		change := unicode.ToUpper
		if inWord {
			change = unicode.ToLower
		}
		inWord = unicode.IsLetter(char) || char >= '0' && char <= '9'
		return change(char)
	})
}

func appendMapped(dst, text []byte, change func(rune) rune) []byte {
	for len(text) > 0 {
		char, size := utf8.DecodeRune(text)
		dst, text = utf8.AppendRune(dst, change(char)), text[size:]
	}
	return dst
}

// position searches one argument for another, from the place that a third may give.
func position(searched, sought int) func(*step) error {
	return func(s *step) error {
		arg, out := s.args[searched], s.outInts()
		for _, row := range s.live() {
			text, start := arg.textAt(row), int64(1)
			if len(s.args) == 3 {
				if start = s.args[2].intAt(row); start < 1 || start > arg.unitsIn(text)+1 {
					out[row] = 0
					continue
				}
			}
			before, _, found := kernel.Cut(text[arg.offsetOf(text, start-1):], s.args[sought].textAt(row))
			if out[row] = 0; found {
				out[row] = start + arg.unitsIn(before)
			}
		}
		return nil
	}
}

func hasPrefix(s *step) error {
	out := s.outInts()
	for _, row := range s.live() {
		out[row] = int64(oneIf(bytes.HasPrefix(s.args[0].textAt(row), s.args[1].textAt(row))))
	}
	return nil
}

func left(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		text, n := s.args[0].textAt(row), s.args[1].intAt(row)
		if n < 0 {
			return append(dst, text[:charOffsetFromEnd(text, -n)]...), nil
		}
		return append(dst, text[:charOffset(text, n)]...), nil
	})
}

func right(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		text, n := s.args[0].textAt(row), s.args[1].intAt(row)
		if n < 0 {
			return append(dst, text[charOffset(text, -n):]...), nil
		}
		return append(dst, text[charOffsetFromEnd(text, n):]...), nil
	})
}

func negativeLength() error {
	return sqlerr.New(sqlerr.SubstringError, "negative substring length not allowed")
}

func substring(s *step) error {
	arg := s.args[0]
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		text, start := arg.textAt(row), s.args[1].intAt(row)
		if start > 1 {
			text = text[arg.offsetOf(text, start-1):]
		}
		if len(s.args) == 3 {
			count := s.args[2].intAt(row)
			if count < 0 {
				return nil, negativeLength()
			}
			text = text[:arg.offsetOf(text, count+min(start-1, 0))]
		}
		return append(dst, text...), nil
	})
}

func splitPart(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		text, separator, n := s.args[0].textAt(row), s.args[1].textAt(row), s.args[2].intAt(row)
		switch {
		case n == 0:
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "field position must not be zero")
		case len(separator) == 0 && n*n == 1:
			return append(dst, text...), nil
		case len(separator) == 0:
			return dst, nil
		case n < 0:
			n += int64(kernel.Count(text, separator)) + 2
		}
		for found := true; found && n > 0; n-- {
			var field []byte
			if field, text, found = kernel.Cut(text, separator); n == 1 {
				return append(dst, field...), nil
			}
		}
		return dst, nil
	})
}

// charTable gives some characters a number above 0. It remembers the list that it was made from.
type charTable struct {
	list  []byte
	small [256]int32
	large map[rune]int32
}

// number gives each character of list, or each byte, its first position there, from 1.
func (t *charTable) number(list []byte, byBytes bool) {
	if bytes.Equal(t.list, list) {
		return
	}
	*t = charTable{list: append(t.list[:0], list...)}
	for place := int32(1); len(list) > 0; place++ {
		char, size := firstUnit(list, byBytes)
		switch list = list[size:]; {
		case t.find(char) > 0:
		case int(char) < len(t.small):
			t.small[char] = place
		case t.large == nil:
			t.large = map[rune]int32{char: place}
		default:
			t.large[char] = place
		}
	}
}

func (t *charTable) find(char rune) int32 {
	if int(char) < len(t.small) {
		return t.small[char]
	}
	return t.large[char]
}

func firstUnit(text []byte, isByte bool) (rune, int) {
	if isByte {
		return rune(text[0]), 1
	}
	return utf8.DecodeRune(text)
}

func lastUnit(text []byte, isByte bool) (rune, int) {
	if isByte {
		return rune(text[len(text)-1]), 1
	}
	return utf8.DecodeLastRune(text)
}

func trim(leading, trailing bool) func(*step) error {
	return func(s *step) error {
		unwanted, byBytes := kept[charTable](s), s.call.t.Kind == types.Bytea
		if len(s.args) == 1 {
			unwanted.number([]byte{' '}, byBytes)
		}
		return s.eachText(func(dst []byte, row int32) ([]byte, error) {
			text := s.args[0].textAt(row)
			if len(s.args) == 2 {
				unwanted.number(s.args[1].textAt(row), byBytes)
			}
			for leading && len(text) > 0 {
				char, size := firstUnit(text, byBytes)
				if unwanted.find(char) == 0 {
					break
				}
				text = text[size:]
			}
			for trailing && len(text) > 0 {
				char, size := lastUnit(text, byBytes)
				if unwanted.find(char) == 0 {
					break
				}
				text = text[:len(text)-size]
			}
			return append(dst, text...), nil
		})
	}
}
