package sniff

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// Pattern is a spelling of dates in strptime's terms. A time of day may follow one that has none.
type Pattern string

const isoDate Pattern = "%Y-%m-%d"

var (
	// plainDates are read one way only. Nobody puts the month first between points.
	plainDates = []Pattern{isoDate, "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%b %d %Y"}
	// rivalDates can read the same text as different days.
	rivalDates = []Pattern{"%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y", "%y/%m/%d"}
)

// ParsePattern checks the pattern of an option.
func ParsePattern(text string) (Pattern, error) {
	const known = "YymdbBHIMSfpz"
	text = strings.NewReplacer("%-", "%", "%F", string(isoDate), "%T", "%H:%M:%S", "%e", "%d", "%g", "%f", "%n", "%f").Replace(text)
	var letters string
	for _, part := range strings.Split(text, "%")[1:] {
		if part == "" || !strings.Contains(known, part[:1]) {
			return "", sqlerr.Unsupported(`the field "%%%.1s" of a date's format`, part).WithHint("The fields are %%%s.", strings.Join(strings.Split(known, ""), " %"))
		}
		letters += part[:1]
	}
	if !strings.ContainsAny(letters, "Yy") || !strings.ContainsAny(letters, "mbB") || !strings.Contains(letters, "d") {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, `the format "%s" lacks a year, a month or a day`, text).WithHint("An example is '%%d/%%m/%%Y'.")
	}
	return Pattern(text), nil
}

// moment is a date, a time of day, or both.
type moment struct {
	year, month, day, hour, minute, second, micros int
	eastMinutes                                    int
	hasClock, hasZone                              bool
}

func (m moment) days() int64 { return types.DateOf(m.year, m.month, m.day) }

func (m moment) clock() int64 {
	return int64((m.hour*60+m.minute)*60+m.second)*types.MicrosPerSecond + int64(m.micros)
}

// iso spells a moment that has a date as SQL does.
func (m moment) iso() []byte {
	text := fmt.Appendf(nil, "%04d-%02d-%02d %02d:%02d:%02d.%06d", m.year, m.month, m.day, m.hour, m.minute, m.second+m.micros/1e6, m.micros%1e6)
	if m.hasZone {
		text = fmt.Appendf(text, "%+05d", m.eastMinutes/60*100+m.eastMinutes%60)
	}
	return text
}

// momentScanner fails for good at the first text that is not what was asked for.
type momentScanner struct {
	moment
	rest   []byte
	failed bool
}

func (p Pattern) scan(text []byte) (moment, bool) {
	s := momentScanner{rest: text}
	if p == isoDate && s.acceptISO() {
		p = ""
	}
	for i := 0; i < len(p) && !s.failed; i++ {
		if p[i] == '%' {
			i++
			s.field(p[i])
		} else {
			s.require(s.accept(p[i]))
		}
	}
	if !s.failed && !s.hasClock && len(s.rest) > 0 {
		s.accept(',')
		s.require(s.accept(' ') || s.accept('T'))
		s.timeOfDay()
		if len(s.rest) > 0 {
			s.accept(' ')
			s.zone()
		}
	}
	return s.moment, !s.failed && len(s.rest) == 0 && (s.day <= 28 || s.day <= types.DaysInMonth(s.year, s.month))
}

// acceptISO reads at once the commonest spelling of a date, with the time to the second if nothing follows that.
func (s *momentScanner) acceptISO() bool {
	const dateBytes, wholeBytes = len("2001-02-03"), len("2001-02-03 04:05:06")
	text := s.rest
	if len(text) < dateBytes || text[4] != '-' || text[7] != '-' {
		return false
	}
	s.year, s.month, s.day = 100*twoDigits(text[0:])+twoDigits(text[2:]), twoDigits(text[5:]), twoDigits(text[8:])
	if s.year < 1 || s.month < 1 || s.month > 12 || s.day < 1 {
		return false
	}
	if s.rest = text[dateBytes:]; len(text) == wholeBytes && (text[10] == ' ' || text[10] == 'T') && text[13] == ':' && text[16] == ':' {
		if hour, minute, second := twoDigits(text[11:]), twoDigits(text[14:]), twoDigits(text[17:]); uint(hour) < 24 && uint(minute) < 60 && uint(second) < 60 {
			s.hour, s.minute, s.second, s.hasClock, s.rest = hour, minute, second, true, nil
		}
	}
	return true
}

// twoDigits returns a number far below 0 for anything else.
func twoDigits(text []byte) int {
	if !isDigit(text[0]) || !isDigit(text[1]) {
		return math.MinInt16
	}
	return int(text[0]-'0')*10 + int(text[1]-'0')
}

func scanTime(text []byte) (moment, bool) {
	s := momentScanner{rest: text}
	s.timeOfDay()
	return s.moment, !s.failed && len(s.rest) == 0
}

func (s *momentScanner) require(ok bool) { s.failed = s.failed || !ok }

func (s *momentScanner) accept(c byte) bool {
	if len(s.rest) == 0 || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *momentScanner) acceptWord(word string) bool {
	if len(s.rest) < len(word) || !isWord(s.rest[:len(word)], word) {
		return false
	}
	s.rest = s.rest[len(word):]
	return true
}

// number reads from fewest to most digits, whose value must be from low to high.
func (s *momentScanner) number(fewest, most, low, high int) (value int) {
	n := 0
	for ; n < most && n < len(s.rest) && isDigit(s.rest[n]); n++ {
		value = value*10 + int(s.rest[n]-'0')
	}
	s.rest = s.rest[n:]
	s.require(n >= fewest && value >= low && value <= high)
	return value
}

func (s *momentScanner) field(letter byte) {
	switch letter {
	case 'Y':
		s.year = s.number(4, 4, 1, 9999)
	case 'y':
		// As in PostgreSQL, from 1970 to 2069.
		s.year = 1970 + (s.number(2, 2, 0, 99)+30)%100
	case 'm':
		s.month = s.number(1, 2, 1, 12)
	case 'd':
		s.day = s.number(1, 2, 1, 31)
	case 'b', 'B':
		s.monthName()
	case 'H', 'I':
		s.hour, s.hasClock = s.number(1, 2, 0, 23), true
	case 'M':
		s.minute = s.number(2, 2, 0, 59)
	case 'S':
		s.second = s.number(2, 2, 0, 59)
	case 'f':
		s.fraction()
	case 'p':
		s.require(s.meridiem())
	case 'z':
		s.zone()
	}
}

func (s *momentScanner) monthName() {
	for month := time.January; month <= time.December; month++ {
		if s.acceptWord(month.String()) || month == time.September && s.acceptWord("Sept") || s.acceptWord(month.String()[:3]) {
			s.month = int(month)
			return
		}
	}
	s.failed = true
}

func (s *momentScanner) timeOfDay() {
	s.field('H')
	s.require(s.accept(':'))
	s.field('M')
	if s.accept(':') {
		if s.field('S'); s.accept('.') || s.accept(',') {
			s.fraction()
		}
	}
	if before := s.rest; len(before) > 1 {
		if s.rest = bytes.TrimLeft(before, " "+narrowSpace); !s.meridiem() {
			s.rest = before
		}
	}
}

// fraction rounds to microseconds.
func (s *momentScanner) fraction() {
	const nanoDigits = 9
	before := len(s.rest)
	nanos := s.number(1, nanoDigits, 0, 1e9)
	for range nanoDigits - (before - len(s.rest)) {
		nanos *= 10
	}
	s.micros = (nanos + 500) / 1000
}

func (s *momentScanner) meridiem() bool {
	isAfternoon := s.acceptWord("pm")
	if !isAfternoon && !s.acceptWord("am") {
		return false
	}
	s.require(s.hour <= 12)
	if s.hour %= 12; isAfternoon {
		s.hour += 12
	}
	return true
}

func (s *momentScanner) zone() {
	if s.hasZone = true; s.accept('Z') || s.acceptWord("UTC") || s.acceptWord("GMT") {
		return
	}
	isWest := s.accept('-')
	s.require(isWest || s.accept('+'))
	if s.eastMinutes = 60 * s.number(2, 2, 0, 15); s.accept(':') || len(s.rest) > 0 && isDigit(s.rest[0]) {
		s.eastMinutes += s.number(2, 2, 0, 59)
	}
	if isWest {
		s.eastMinutes = -s.eastMinutes
	}
}
