package timefmt

import (
	"bytes"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types/zone"
)

// reader matches text to a template, as loosely as PostgreSQL does.
type reader struct {
	text, rest []byte
	err        error
	// exact is FX: spaces are not skipped.
	exact bool
	// skipped counts the characters that were passed over beyond those which the template has.
	skipped int

	// values has what was read for each field. As in PostgreSQL, a zero is as good as nothing.
	values                  [zoneMinutes + 1]int
	yearDigits, precision   int
	twelveHours             bool
	isoDate, gregorianDate  bool
	offsetSign              int
	currentZone, statedZone *time.Location
}

func (r *reader) fail(state sqlerr.State, format string, args ...any) {
	if r.err == nil {
		r.err = sqlerr.New(state, format, args...)
	}
}

func (r *reader) invalid(n *node, length int) {
	r.fail(sqlerr.InvalidDatetimeFormat, `invalid value "%s" for "%s"`, bytes.ToValidUTF8(r.rest[:min(length, len(r.rest))], nil), n.text)
}

func isSpace(c byte) bool  { return c == ' ' || c-'\t' <= '\r'-'\t' }
func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

func isSeparator(c byte) bool {
	return isSpace(c) || c > ' ' && c < 0x7f && !isLetter(c) && !isDigit(c)
}

// leading returns how many bytes at the start of text are in a class.
func leading(text []byte, in func(byte) bool) (n int) {
	for n < len(text) && in(text[n]) {
		n++
	}
	return n
}

func (r *reader) skipSpaces() int {
	n := leading(r.rest, isSpace)
	r.rest = r.rest[n:]
	return n
}

func (r *reader) skipCharacter() {
	_, size := utf8.DecodeRune(r.rest)
	r.rest = r.rest[size:]
}

func (r *reader) next(among string) bool {
	return len(r.rest) > 0 && strings.IndexByte(among, r.rest[0]) >= 0
}

func (r *reader) read(nodes []node) {
	for i := 0; i < len(nodes) && len(r.rest) > 0 && r.err == nil; i++ {
		n := &nodes[i]
		if !r.exact && n.field != fixedMode && (n.field != literal || i == 0) {
			r.skipped += r.skipSpaces()
		}
		if n.field == literal {
			r.readLiteral(n)
			continue
		}
		// A number has a fixed width only where another follows at once.
		abuts := i+1 < len(nodes) && (nodes[i+1].field.isNumber() || nodes[i+1].field == zoneMinutes || isDigit(nodes[i+1].text[0]))
		r.readField(n, abuts && !n.fill && n.ordinal == "")
		if !r.exact {
			r.skipped = r.skipSpaces()
		}
	}
}

func (r *reader) readLiteral(n *node) {
	switch {
	case r.exact:
		r.skipCharacter()
	case !n.quoted && isSeparator(n.text[0]):
		if len(r.rest) > 0 && isSeparator(r.rest[0]) {
			r.skipCharacter()
		} else {
			r.skipped--
		}
	case r.skipped > 0:
		r.skipped--
	default:
		r.skipCharacter()
	}
}

func (r *reader) set(n *node, f field, value int) {
	if r.values[f] != 0 && r.values[f] != value {
		r.fail(sqlerr.InvalidDatetimeFormat, `conflicting values for "%s" field in formatting string`, n.text)
	}
	r.values[f] = value
}

func (r *reader) readField(n *node, fixed bool) {
	switch n.field {
	case isoYear, isoWeek, isoWeekday, dayOfISOYear:
		r.isoDate = true
	case year, yearWithComma, month, monthName, romanMonth, weekOfYear, weekOfMonth, dayOfYear, day, weekday:
		r.gregorianDate = true
	}
	if r.isoDate && r.gregorianDate {
		r.fail(sqlerr.InvalidDatetimeFormat, "invalid combination of date conventions")
	}
	r.twelveHours = r.twelveHours || n.field == hour12 || n.field == meridiem
	switch n.field {
	case fixedMode:
		r.exact = true
	case meridiem, era:
		r.set(n, n.field, r.readName(n))
	case monthName, romanMonth:
		r.set(n, month, r.readName(n)+1)
	case dayName:
		r.set(n, weekday, r.readName(n)+1)
	case zoneName, zoneOffset, zoneHours, zoneMinutes:
		r.readZone(n, fixed)
	default:
		if r.readNumberField(n, fixed); n.ordinal != "" {
			r.skipCharacter()
			r.skipCharacter()
		}
	}
}

// cutName returns the index of the longest of names that text starts with, in any case, or -1.
func cutName(text []byte, names []string) (index int, rest []byte) {
	index, rest = -1, text
	for i, name := range names {
		if len(name) <= len(text) && len(text)-len(name) < len(rest) && strings.EqualFold(string(text[:len(name)]), name) {
			index, rest = i, text[len(name):]
		}
	}
	return index, rest
}

func (r *reader) readName(n *node) (index int) {
	if index, r.rest = cutName(r.rest, n.names); index < 0 {
		r.invalid(n, leading(r.rest, func(c byte) bool { return !isSpace(c) }))
	}
	return index
}

// readNumber returns a number, and how many bytes it and the spaces before it took.
func (r *reader) readNumber(n *node, fixed bool) (value, length int) {
	spaces := r.skipSpaces()
	text, sign := r.rest, 0
	if fixed {
		text = text[:min(n.width, len(text))]
	}
	if r.next("+-") {
		sign = 1
	}
	end := sign + leading(text[sign:], isDigit)
	if fixed && len(text) < n.width {
		r.fail(sqlerr.InvalidDatetimeFormat, `source string too short for "%s" formatting field`, n.text)
	}
	if end == sign || fixed && end < n.width {
		r.invalid(n, n.width)
	}
	for _, c := range text[sign:end] {
		value = min(value*10+int(c-'0'), math.MaxInt32+1)
	}
	if value > math.MaxInt32 {
		r.fail(sqlerr.DatetimeOutOfRange, `value for "%s" in source string is out of range`, n.text)
	}
	if r.next("-") {
		value = -value
	}
	r.rest = r.rest[end:]
	return value, spaces + end
}

func (r *reader) readNumberField(n *node, fixed bool) {
	value, length := r.readNumber(n, fixed && n.field != yearWithComma)
	switch n.field {
	case quarter: // It says too little about a date.
	case hour12:
		r.set(n, hour24, value)
	case fraction, roundedFraction:
		if n.field == roundedFraction {
			r.precision = n.width
		}
		// Milliseconds and microseconds add up, so each has a place of its own.
		if n.field == fraction && n.width == 3 {
			r.set(n, fraction, value*int(powersOfTen[max(3-length, 0)]))
		} else {
			r.set(n, roundedFraction, value*int(powersOfTen[max(6-length, 0)]))
		}
	case yearWithComma:
		if !r.next(",") {
			r.invalid(n, 1)
		}
		r.skipCharacter()
		units, _ := r.readNumber(&node{pattern: &pattern{width: 3}, text: n.text}, leading(r.rest, isDigit) > 3)
		r.set(n, year, value*1000+units)
		r.yearDigits = 4
	case year, isoYear:
		if r.yearDigits = n.width; n.width < 4 && length < 4 {
			value = nearestYear(value)
		}
		r.set(n, year, value)
	case isoWeekday:
		r.set(n, weekday, min(value, 7)%7+1)
	case isoWeek:
		r.set(n, weekOfYear, value)
	case dayOfISOYear:
		r.set(n, dayOfYear, value)
	default:
		r.set(n, n.field, value)
	}
}

// nearestYear completes the last digits of a year to the one nearest to 2020.
func nearestYear(digits int) int {
	switch {
	case digits >= 70 && digits < 100:
		return digits + 1900
	case digits < 520:
		return digits + 2000
	default:
		return digits + 1000
	}
}

func (r *reader) readZone(n *node, fixed bool) {
	const longestAbbreviation = 10
	if n.field == zoneName {
		for size := min(leading(r.rest, isLetter), longestAbbreviation); size > 0; size-- {
			if location := zone.Abbreviated(strings.ToLower(string(r.rest[:size])), r.currentZone); location != nil {
				r.statedZone, r.offsetSign, r.rest = location, 0, r.rest[size:]
				return
			}
		}
	}
	switch {
	case n.field == zoneMinutes:
		r.offsetSign |= 1
		minutes, _ := r.readNumber(n, fixed)
		r.set(n, zoneMinutes, minutes)
		return
	case r.next("-"), !r.next("+ ") && r.skipped > 0 && r.text[len(r.text)-len(r.rest)-1] == '-':
		// The minus may have been taken for a separator.
		r.offsetSign = -1
	default:
		r.offsetSign = 1
	}
	if r.next("+- ") {
		r.skipCharacter()
	}
	hours, _ := r.readNumber(n, fixed)
	if r.set(n, zoneHours, hours); n.field != zoneHours && r.next(":") {
		r.skipCharacter()
		minutes, _ := r.readNumber(n, fixed)
		r.set(n, zoneMinutes, minutes)
	}
}
