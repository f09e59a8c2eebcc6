package expr

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

func textFunctions() []function {
	const text, integer = types.Text, types.Int
	concat := define("concat", text, concatenate, anyAsIs)
	concat.variadic, concat.seesNulls = true, true
	all := []function{
		concat,
		defineOperator("||", text, concatenate, text, text),
		defineOperator("||", text, concatenate, text, anyAsText),
		defineOperator("||", text, concatenate, anyAsText, text),
		define("octet_length", integer, measure(func(text []byte) int { return len(text) }), text),
		define("lower", text, changeCase(unicode.LowerCase), text),
		define("upper", text, changeCase(unicode.UpperCase), text),
		define("strpos", integer, position, text, text),
		define("position", integer, position, text, text),
		define("replace", text, replace, text, text, text),
		define("left", text, left, text, integer),
		define("right", text, right, text, integer),
		define("substr", text, substring, text, integer),
		define("substr", text, substring, text, integer, integer),
		define("substring", text, substring, text, integer),
		define("substring", text, substring, text, integer, integer),
		// Without these, a quoted pattern would be misread as a position.
		define("substring", text, substringByPattern, text, text),
		define("substring", text, substringByPattern, text, text, text),
		define("btrim", text, trim(true, true), text),
		define("btrim", text, trim(true, true), text, text),
		define("ltrim", text, trim(true, false), text),
		define("ltrim", text, trim(true, false), text, text),
		define("rtrim", text, trim(false, true), text),
		define("rtrim", text, trim(false, true), text, text),
	}
	for _, name := range []string{"length", "char_length", "character_length"} {
		all = append(all, define(name, integer, measure(utf8.RuneCount), text))
	}
	return all
}

// charOffset returns where the first n characters of text end.
func charOffset(text []byte, n int64) int {
	offset := 0
	for ; n > 0 && offset < len(text); n-- {
		_, size := utf8.DecodeRune(text[offset:])
		offset += size
	}
	return offset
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

func concatenate(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		for _, arg := range s.args {
			switch {
			case arg.isNull(row):
			case arg.Type.Class() == types.Textual && len(dst)+len(arg.textAt(row)) > maxTextBytes:
				return nil, textTooLong()
			default:
				dst = s.appendOutput(dst, arg, row)
			}
		}
		return dst, nil
	})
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

func changeCase(letterCase int) func(*step) error {
	return func(s *step) error {
		return s.eachText(func(dst []byte, row int32) ([]byte, error) {
			return appendMapped(dst, s.args[0].textAt(row), letterCase), nil
		})
	}
}

func appendMapped(dst, text []byte, letterCase int) []byte {
	for len(text) > 0 {
		char, size := utf8.DecodeRune(text)
		if letterCase == unicode.LowerCase {
			char = unicode.ToLower(char)
		} else {
			char = unicode.ToUpper(char)
		}
		dst, text = utf8.AppendRune(dst, char), text[size:]
	}
	return dst
}

func position(s *step) error {
	out := s.outInts()
	for _, row := range s.live() {
		out[row] = 0
		if before, _, found := bytes.Cut(s.args[0].textAt(row), s.args[1].textAt(row)); found {
			out[row] = int64(utf8.RuneCount(before)) + 1
		}
	}
	return nil
}

func replace(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		text, old, with := s.args[0].textAt(row), s.args[1].textAt(row), s.args[2].textAt(row)
		if len(old) == 0 {
			return append(dst, text...), nil
		}
		if len(with) > len(old) && len(dst)+len(text)+bytes.Count(text, old)*(len(with)-len(old)) > maxTextBytes {
			return nil, textTooLong()
		}
		for {
			before, after, found := bytes.Cut(text, old)
			if dst = append(dst, before...); !found {
				return dst, nil
			}
			dst, text = append(dst, with...), after
		}
	})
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

func substring(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		text, start := s.args[0].textAt(row), s.args[1].intAt(row)
		text = text[charOffset(text, start-1):]
		if len(s.args) == 3 {
			count := s.args[2].intAt(row)
			if count < 0 {
				return nil, sqlerr.New(sqlerr.SubstringError, "negative substring length not allowed")
			}
			text = text[:charOffset(text, count+min(start-1, 0))]
		}
		return append(dst, text...), nil
	})
}

func substringByPattern(*step) error {
	return sqlerr.Unsupported("substring with a regular expression")
}

func trim(leading, trailing bool) func(*step) error {
	space := []byte{' '}
	return func(s *step) error {
		return s.eachText(func(dst []byte, row int32) ([]byte, error) {
			text, unwanted := s.args[0].textAt(row), space
			if len(s.args) == 2 {
				unwanted = s.args[1].textAt(row)
			}
			isUnwanted := func(char rune) bool { return bytes.ContainsRune(unwanted, char) }
			if leading {
				text = bytes.TrimLeftFunc(text, isUnwanted)
			}
			if trailing {
				text = bytes.TrimRightFunc(text, isUnwanted)
			}
			return append(dst, text...), nil
		})
	}
}
