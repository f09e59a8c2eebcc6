// Package numfmt writes and reads numbers by the templates of to_char and to_number, in the C locale.
package numfmt

import (
	"strings"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// keywords are the patterns, in upper or lower case. Longer ones come first.
var keywords = [...]string{"EEEE", "FM", "MI", "PL", "PR", "RN", "SG", "SP", "TH", "0", "9", ",", ".", "B", "C", "D", "G", "L", "S", "V"}

// element is a pattern, in upper case, or else a character that stands for itself.
type element struct {
	keyword, written string
}

// Template is a parsed format.
type Template struct {
	elements []element
	// whole and fraction count the digits before and after the point, and shift those after V.
	whole, fraction, shift int
	// Zeros are written from the digit numbered zerosFrom, counting from 1, and kept up to zerosTo.
	zerosFrom, zerosTo int
	// signAfter counts the digits before S.
	signAfter int

	point, shifted, compact, roman, scientific bool
	// anchored is S, bracketed PR, minus MI or SG, and plus PL or SG.
	anchored, bracketed, minus, plus bool
	// signFirst is set if S stands before the digits.
	signFirst bool
}

// Parse reads a format.
func Parse(format string) (*Template, error) {
	t := &Template{}
	for quoted := false; format != ""; {
		e := element{}
		switch keyword := keywordAt(format); {
		case format[0] == '"':
			quoted, format = !quoted, format[1:]
			continue
		case format[0] == '\\' && len(format) > 1 && (quoted || format[1] == '"'):
			format = format[1:]
		case !quoted && keyword != "":
			e.keyword = keyword
			if fault := t.note(keyword); fault != "" {
				return nil, sqlerr.New(sqlerr.SyntaxError, "%s", fault)
			}
		}
		_, size := utf8.DecodeRuneInString(format)
		size = max(size, len(e.keyword))
		e.written, format = format[:size], format[size:]
		t.elements = append(t.elements, e)
	}
	if t.roman && (t.point || t.shifted || t.zerosFrom > 0 || t.placesSign()) {
		return nil, sqlerr.New(sqlerr.SyntaxError, `"RN" is incompatible with other formats`)
	}
	return t, nil
}

func keywordAt(format string) string {
	for _, keyword := range keywords {
		if strings.HasPrefix(format, keyword) || strings.HasPrefix(format, strings.ToLower(keyword)) {
			return keyword
		}
	}
	return ""
}

func (t *Template) placesSign() bool { return t.anchored || t.bracketed || t.minus || t.plus }

func (t *Template) has(keyword string) bool {
	for _, e := range t.elements {
		if e.keyword == keyword {
			return true
		}
	}
	return false
}

// note takes in a pattern, and returns what is wrong with it there.
func (t *Template) note(keyword string) (fault string) {
	if t.scientific {
		return `"EEEE" must be the last pattern used`
	}
	switch keyword {
	case "9", "0":
		if t.bracketed {
			return `"` + keyword + `" must be ahead of "PR"`
		}
		t.noteDigit(keyword == "0")
	case ".", "D":
		if t.point || t.shifted {
			return `a decimal point cannot follow another, or "V"`
		}
		t.point = true
	case "V":
		if t.shifted = true; t.point {
			return `cannot use "V" and decimal point together`
		}
	case "S":
		if t.placesSign() {
			return `cannot use "S" and another sign together`
		}
		t.anchored, t.signFirst, t.signAfter = true, !t.point, t.whole
	case "PR":
		if t.anchored || t.minus || t.plus {
			return `cannot use "PR" and another sign together`
		}
		t.bracketed = true
	case "MI", "PL", "SG":
		if t.anchored {
			return `cannot use "S" and "` + keyword + `" together`
		}
		t.minus, t.plus = t.minus || keyword != "PL", t.plus || keyword != "MI"
	case "FM":
		t.compact = true
	case "RN":
		if t.roman {
			return `cannot use "RN" twice`
		}
		t.roman = true
	case "EEEE":
		if t.scientific = true; t.compact || t.roman || t.shifted || t.placesSign() || t.has("B") {
			return `"EEEE" is incompatible with other formats`
		}
	}
	return ""
}

func (t *Template) noteDigit(zero bool) {
	switch {
	case t.shifted && !zero:
		t.shift++
	case t.point:
		t.fraction++
	default:
		if t.whole++; zero && t.zerosFrom == 0 {
			t.zerosFrom = t.whole
		}
	}
	if zero {
		t.zerosTo = t.whole + t.fraction
	}
}

var romanNumerals = [...]struct {
	letters string
	value   int
}{
	{"M", 1000}, {"CM", 900}, {"D", 500}, {"CD", 400}, {"C", 100}, {"XC", 90},
	{"L", 50}, {"XL", 40}, {"X", 10}, {"IX", 9}, {"V", 5}, {"IV", 4}, {"I", 1},
}

const (
	maxRoman = 3999
	// romanWidth is that of the longest numeral.
	romanWidth = 15
)

func toRoman(n int) (text string) {
	if n < 1 || n > maxRoman {
		return strings.Repeat("#", romanWidth)
	}
	for _, numeral := range romanNumerals {
		text += strings.Repeat(numeral.letters, n/numeral.value)
		n %= numeral.value
	}
	return text
}
