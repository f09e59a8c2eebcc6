package timefmt

import (
	"bytes"

	"github.com/troupe-db/troupe/internal/types"
)

// spelledOut holds the three formats that Doris also takes in Java's style.
var spelledOut = map[string][]byte{
	"yyyyMMdd": []byte("%Y%m%d"), "yyyy-MM-dd": []byte("%Y-%m-%d"), "yyyy-MM-dd HH:mm:ss": []byte("%Y-%m-%d %T"),
}

// The meanings of %T and %r.
var clock24, clock12 = []byte("%H:%i:%s"), []byte("%I:%i:%s %p")

var meridiems = []string{"AM", "PM"}

func withPercents(format []byte) []byte {
	if len(format) > 0 && format[0] == 'y' && spelledOut[string(format)] != nil {
		return spelledOut[string(format)]
	}
	return format
}

// AppendPercent appends a time in a format of date_format.
func AppendPercent(dst, format []byte, m types.Moment) []byte {
	s := showMoment(m)
	return s.appendPercent(dst, withPercents(format))
}

func (s *shown) appendPercent(dst, format []byte) []byte {
	for i := 0; i < len(format); i++ {
		if format[i] != '%' || i+1 == len(format) {
			dst = append(dst, format[i])
			continue
		}
		i++
		switch letter := format[i]; letter {
		case 'a':
			dst = append(dst, shortDayNames[s.Weekday()]...)
		case 'W':
			dst = append(dst, dayNames[s.Weekday()]...)
		case 'b':
			dst = append(dst, shortMonthNames[s.month-1]...)
		case 'M':
			dst = append(dst, monthNames[s.month-1]...)
		case 'p':
			dst = append(dst, meridiems[s.Hour()/12]...)
		case 'D':
			dst = appendOrdinal(appendPadded(dst, s.day, 1), s.day, false)
		case 'T':
			dst = s.appendPercent(dst, clock24)
		case 'r':
			dst = s.appendPercent(dst, clock12)
		default:
			if n, width := s.percentNumber(letter); width > 0 {
				dst = appendPadded(dst, n, width)
			} else {
				dst = append(dst, letter)
			}
		}
	}
	return dst
}

// percentNumber returns no width for a letter that is not a number's.
func (s *shown) percentNumber(letter byte) (n int64, width int) {
	switch sunday := (types.Moment{Date: s.Date - s.Weekday()}); letter {
	case 'Y':
		return s.year, 4
	case 'y':
		return types.FloorMod(s.year, 100), 2
	case 'm':
		return s.month, 2
	case 'c':
		return s.month, 1
	case 'd':
		return s.day, 2
	case 'e':
		return s.day, 1
	case 'j':
		return s.DayOfYear(), 3
	case 'w':
		return s.Weekday(), 1
	case 'H':
		return s.Hour(), 2
	case 'k':
		return s.Hour(), 1
	case 'h', 'I':
		return (s.Hour()+11)%12 + 1, 2
	case 'l':
		return (s.Hour()+11)%12 + 1, 1
	case 'i':
		return s.Minute(), 2
	case 's', 'S':
		return s.Second(), 2
	case 'f':
		return s.Micros % types.MicrosPerSecond, 6
	case 'U':
		return (s.Date - firstSunday(int(s.year)) + 7) / 7, 2
	case 'u':
		return (s.Date - types.FirstISOMonday(int(s.year)) + 7) / 7, 2
	case 'V':
		return (sunday.DayOfYear() + 6) / 7, 2
	case 'X':
		return sunday.Year(), 4
	case 'v':
		return s.ISOWeek(), 2
	case 'x':
		return s.ISOYear(), 4
	default:
		return 0, 0
	}
}

func firstSunday(year int) int64 {
	seventh := types.Moment{Date: types.DateOf(year, 1, 7)}
	return seventh.Date - seventh.Weekday()
}

// percentReader matches text to a format of str_to_date.
type percentReader struct {
	rest   []byte
	failed bool

	year, month, day, dayOfYear  int
	hour, minute, second, micros int
	// weekday counts from 1 on Sunday, and meridiem from 1 for AM.
	week, weekday, meridiem           int
	hasYear, twelveHours, mondayWeeks bool
}

// ReadPercent reads a time in a format of str_to_date. Spaces do not count, and either of the two may end first.
func ReadPercent(text, format []byte) (m types.Moment, ok bool) {
	r := percentReader{rest: text, week: -1}
	r.read(withPercents(format))
	if r.twelveHours {
		r.failed = r.failed || r.hour < 1 || r.hour > 12
		r.hour = r.hour%12 + r.meridiem/2*12
	}
	switch {
	case r.dayOfYear > 0:
		r.year, r.month, r.day = types.CivilDate(types.DateOf(r.year, 1, r.dayOfYear))
	case r.week >= 0 && r.weekday > 0 && r.mondayWeeks:
		r.year, r.month, r.day = types.CivilDate(types.FirstISOMonday(r.year) + int64((r.week-1)*7+(r.weekday+5)%7))
	case r.week >= 0 && r.weekday > 0:
		r.year, r.month, r.day = types.CivilDate(firstSunday(r.year) + int64((r.week-1)*7+r.weekday-1))
	}
	if r.failed || !r.hasYear || !types.IsDayOfCalendar(r.year, r.month, r.day) ||
		r.week > 53 || r.weekday > 7 || r.hour > 23 || r.minute > 59 || r.second > 59 {
		return m, false
	}
	micros := int64((r.hour*60+r.minute)*60+r.second)*types.MicrosPerSecond + int64(r.micros)
	return types.Moment{Date: types.DateOf(r.year, r.month, r.day), Micros: micros}, true
}

func (r *percentReader) read(format []byte) {
	for i := 0; i < len(format) && !r.failed; i++ {
		switch r.rest = r.rest[leading(r.rest, isSpace):]; {
		case len(r.rest) == 0:
			return
		case isSpace(format[i]):
		case format[i] == '%' && i+1 < len(format):
			i++
			r.readField(format[i])
		default:
			r.expect(format[i])
		}
	}
}

func (r *percentReader) expect(c byte) {
	rest, found := bytes.CutPrefix(r.rest, []byte{c})
	r.rest, r.failed = rest, !found
}

func (r *percentReader) number(width int) (n int) {
	digits := min(leading(r.rest, isDigit), width)
	for _, c := range r.rest[:digits] {
		n = n*10 + int(c-'0')
	}
	r.rest, r.failed = r.rest[digits:], digits == 0
	return n
}

// name counts from 1.
func (r *percentReader) name(names []string) (index int) {
	index, r.rest = cutName(r.rest, names)
	r.failed = index < 0
	return index + 1
}

func (r *percentReader) readField(letter byte) {
	switch before := len(r.rest); letter {
	case 'Y', 'X', 'x':
		if r.year, r.hasYear = r.number(4), true; before-len(r.rest) <= 2 {
			r.year = nearestYear(r.year)
		}
	case 'y':
		r.year, r.hasYear = nearestYear(r.number(2)), true
	case 'm', 'c':
		r.month = r.number(2)
	case 'M':
		r.month = r.name(monthNames)
	case 'b':
		r.month = r.name(shortMonthNames)
	case 'd', 'e':
		r.day = r.number(2)
	case 'D':
		r.day = r.number(2)
		r.rest = r.rest[min(leading(r.rest, isLetter), 2):]
	case 'j':
		r.dayOfYear = r.number(3)
	case 'U', 'V', 'u', 'v':
		r.week, r.mondayWeeks = r.number(2), letter >= 'a'
	case 'W':
		r.weekday = r.name(dayNames)
	case 'a':
		r.weekday = r.name(shortDayNames)
	case 'w':
		r.weekday = r.number(1) + 1
	case 'H', 'k':
		r.hour = r.number(2)
	case 'h', 'I', 'l':
		r.hour, r.twelveHours = r.number(2), true
	case 'p':
		r.meridiem = r.name(meridiems)
		r.failed = r.failed || !r.twelveHours
	case 'i':
		r.minute = r.number(2)
	case 's', 'S':
		r.second = r.number(2)
	case 'f':
		digits := r.number(6)
		r.micros = digits * int(powersOfTen[6-(before-len(r.rest))])
	case 'T':
		r.read(clock24)
	case 'r':
		r.read(clock12)
	case '%':
		r.expect('%')
	default:
		r.failed = true
	}
}
