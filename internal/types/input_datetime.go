package types

import (
	"bytes"
	"math"
	"strconv"
	"time"

	"github.com/troupe-db/troupe/internal/types/zone"
)

// parts is a set of the things that a date and time may state, each only once.
type parts uint16

const (
	yearPart parts = 1 << iota
	monthPart
	dayPart
	clockPart
	zonePart
	eraPart
	meridiemPart
	weekdayPart

	dateParts = yearPart | monthPart | dayPart
)

// datetime gathers a date and time from left to right, under PostgreSQL's
// DateStyle "ISO, MDY": a bare number is the first part that is still missing.
type datetime struct {
	statement Clock
	// timeOnly is set for a Time, where a bare number is the time of day.
	timeOnly bool

	has parts
	fault

	year, month, day, dayOfYear  int
	hour, minute, second, micros int

	shortYear, namedMonth, bc, pm bool

	// A zonePart is a zone, or else seconds east of UTC.
	zone      *time.Location
	east      int64
	zoneError error
}

// require records the first fault.
func (f *fault) require(ok bool, otherwise fault) {
	if !ok && *f == noFault {
		*f = otherwise
	}
}

func (d *datetime) claim(p parts) {
	d.require(d.has&p == 0, badSyntax)
	d.has |= p
}

func (d *datetime) hasAll(p parts) bool { return d.has&p == p }

// readField reads the first field of s, which is in lower case, and returns the rest.
func (d *datetime) readField(s []byte) []byte {
	switch c := s[0]; {
	case isDigit(c):
		return d.readDigits(s)
	case isLetter(c):
		return d.readLetters(s)
	case c == '+' || c == '-':
		return d.readOffset(s)
	default:
		d.require(isSpace(c) || c > ' ' && c < 0x7f && c != '.', badSyntax)
		return s[1:]
	}
}

// readDigits reads a field that starts with a digit.
func (d *datetime) readDigits(s []byte) []byte {
	digits, rest := span(s, isDigit)
	var next byte
	if len(rest) > 0 {
		next = rest[0]
	}
	switch {
	case next == ':':
		return d.readClock(s)
	case next == '.' && (d.has&dateParts != 0 || d.timeOnly):
		d.require(len(digits) > 2, badSyntax)
		d.setPackedClock(digits)
		return d.readFraction(rest)
	case next == '-' && (d.hasAll(monthPart|dayPart) || d.timeOnly && bytes.IndexByte(rest, ' ') < 0):
		d.setPackedClock(digits)
	case next == '-' || next == '/' || next == '.':
		named := len(rest) > 1 && isLetter(rest[1])
		field, rest := span(s, func(c byte) bool { return isDigit(c) || c == next || named && isLetter(c) })
		d.setDate(field)
		return rest
	case d.hasAll(dateParts) || d.timeOnly:
		d.setPackedClock(digits)
	case len(digits) >= 6:
		d.setPackedDate(digits)
	default:
		d.setNumber(digits)
	}
	return rest
}

// setDate takes a whole date whose parts are joined by punctuation.
func (d *datetime) setDate(field []byte) {
	// A month's name goes first, since it decides what the numbers are.
	_, name := span(field, func(c byte) bool { return !isLetter(c) })
	if name, rest := span(name, isLetter); len(name) > 0 {
		word := datetimeWords[string(name)]
		d.require(word.part == monthPart && !bytes.ContainsAny(rest, "abcdefghijklmnopqrstuvwxyz"), badSyntax)
		d.claim(monthPart)
		d.month, d.namedMonth = word.value, true
	}
	for len(field) > 0 {
		var digits []byte
		if digits, field = span(field, isDigit); len(digits) > 0 {
			d.setNumber(digits)
		} else {
			field = field[1:]
		}
	}
	d.require(d.has&^zonePart == dateParts, badSyntax)
}

// setNumber takes a year, a month or a day.
func (d *datetime) setNumber(digits []byte) {
	n, long := atoi(digits), len(digits) > 2
	d.require(n < math.MaxInt32, badField)
	switch has := d.has & dateParts; {
	case has == yearPart && len(digits) == 3 && n >= 1 && n <= 366:
		d.claim(monthPart | dayPart)
		d.month, d.day, d.dayOfYear = 1, 1, n
	case has == monthPart|dayPart, long && (has == 0 || has == monthPart && d.namedMonth):
		d.claim(yearPart)
		d.year, d.shortYear = n, !long
	case has&monthPart == 0:
		d.claim(monthPart)
		d.month = n
	default:
		d.claim(dayPart)
		d.day = n
	}
}

// setPackedDate takes yyyymmdd or yymmdd.
func (d *datetime) setPackedDate(digits []byte) {
	d.claim(dateParts)
	n := len(digits) - 4
	d.year, d.month, d.day, d.shortYear = atoi(digits[:n]), atoi(digits[n:n+2]), atoi(digits[n+2:]), n == 2
}

// setPackedClock takes hhmmss or hhmm.
func (d *datetime) setPackedClock(digits []byte) {
	d.claim(clockPart)
	if d.require(len(digits) == 4 || len(digits) == 6, badSyntax); d.fault == noFault {
		d.hour, d.minute, d.second = atoi(digits[:2]), atoi(digits[2:4]), atoi(digits[4:])
	}
}

// readClock reads h:m, h:m:s, h:m:s.f or m:s.f.
func (d *datetime) readClock(s []byte) []byte {
	var numbers [3]int
	count, s := readColonParts(s, &numbers)
	if count == 2 && len(s) > 0 && s[0] == '.' {
		numbers = [3]int{0, numbers[0], numbers[1]}
	}
	d.hour, d.minute, d.second = numbers[0], numbers[1], numbers[2]
	s = d.readFraction(s)
	d.require(len(s) == 0 || s[0] != ':', badSyntax)
	d.require(d.hour <= 24 && d.minute < 60 && d.second <= 60 && d.clock() <= MicrosPerDay, badField)
	d.claim(clockPart)
	return s
}

func readColonParts(s []byte, numbers *[3]int) (count int, rest []byte) {
	for more := true; more; {
		var digits []byte
		digits, s = span(s, isDigit)
		numbers[count] = atoi(digits)
		if count++; count == len(numbers) {
			break
		}
		s, more = cutByte(s, ':')
	}
	return count, s
}

func (d *datetime) readFraction(s []byte) []byte {
	fraction, rest := cutFraction(s)
	d.micros = int(roundedMicros(fraction))
	return rest
}

// cutFraction reads a point and its digits, if s starts with one. Going through a float rounds as PostgreSQL does.
func cutFraction(s []byte) (fraction float64, rest []byte) {
	rest, found := cutByte(s, '.')
	if !found {
		return 0, s
	}
	digits, rest := span(rest, isDigit)
	fraction, _ = strconv.ParseFloat(string(s[:1+len(digits)]), 64) // Zero for a bare point.
	return fraction, rest
}

func roundedMicros(seconds float64) int64 { return int64(math.RoundToEven(seconds * MicrosPerSecond)) }

// ParseOffset reads an offset such as +05:30, and returns its seconds east of UTC.
func ParseOffset(text []byte) (east int64, ok bool) {
	var d datetime
	rest := d.readOffset(text)
	return d.east, d.fault == noFault && len(rest) == 0 && !isDigit(text[0])
}

// readOffset reads a sign and the hours east of UTC, perhaps with minutes and seconds.
func (d *datetime) readOffset(s []byte) []byte {
	s, west := cutSign(s)
	_, s = span(s, isSpace)
	d.require(len(s) > 0 && isDigit(s[0]), badSyntax)
	var numbers [3]int
	count, rest := readColonParts(s, &numbers)
	if count == 1 && len(s)-len(rest) > 2 {
		numbers[0], numbers[1] = numbers[0]/100, numbers[0]%100
	}
	d.require(numbers[0] <= 15 && numbers[1] < 60 && numbers[2] < 60, badOffset)
	d.claim(zonePart)
	if d.east = int64(numbers[0]*3600 + numbers[1]*60 + numbers[2]); west {
		d.east = -d.east
	}
	return rest
}

// readLetters reads a field that starts with a letter.
func (d *datetime) readLetters(s []byte) []byte {
	name, rest := span(s, isLetter)
	word, known := datetimeWords[string(name)]
	if len(rest) > 0 && (bytes.ContainsAny(rest[:1], "-/.") || !known && (rest[0] == '+' || isDigit(rest[0]))) {
		field, rest := span(s, func(c byte) bool { return isLetter(c) || isDigit(c) || bytes.IndexByte([]byte("+-/.:_"), c) >= 0 })
		if d.hasAll(monthPart|dayPart) || d.timeOnly {
			d.setZone(string(field))
		} else {
			d.setDate(field)
		}
		return rest
	}
	switch {
	case !known:
		d.setZoneWord(string(name))
	case string(name) == "t":
		_, rest = span(rest, isSpace)
		d.require((d.hasAll(dateParts) || d.timeOnly) && len(rest) > 0 && isDigit(rest[0]), badSyntax)
	case string(name) == "j":
		var digits []byte
		digits, rest = span(rest, isDigit)
		d.require(len(digits) > 0, badSyntax)
		d.setDay(firstDay + int64(atoi(digits)))
	case string(name) == "allballs": // Midnight in UTC, which is the zero of both parts.
	case word.part&dateParts == dateParts:
		d.setPresent(word)
	case word.part == monthPart:
		if d.has&(monthPart|dayPart) == monthPart && !d.namedMonth && d.month >= 1 && d.month <= 31 {
			d.has ^= monthPart | dayPart // The number before the name was the day.
			d.day = d.month
		}
		d.month, d.namedMonth = word.value, true
	case word.part == eraPart:
		d.bc = word.value == 1
	case word.part == meridiemPart:
		d.pm = word.value == 1
	}
	d.claim(word.part)
	return rest
}

// setZone takes a zone's name that has punctuation or digits.
func (d *datetime) setZone(name string) {
	if d.zone = zone.Named(name); d.zone == nil {
		d.zoneError = zone.NotRecognized(name)
		d.require(false, badZone)
	}
	d.claim(zonePart)
}

// setZoneWord takes a word that can only be a zone's abbreviation or name.
func (d *datetime) setZoneWord(word string) {
	if d.zone = zone.Abbreviated(word, d.statement.Zone); d.zone == nil {
		d.zone = zone.Named(word)
	}
	d.require(d.zone != nil, badSyntax)
	d.claim(zonePart)
}

// setPresent takes now, or a day that is counted from today.
func (d *datetime) setPresent(word datetimeWord) {
	d.require(!d.statement.Now.IsZero(), noPresent)
	offsets, now := d.statement.Offsets(), TimestampOf(d.statement.Now.UTC())
	local := offsets.Local(now)
	d.setDay(FloorDiv(local, MicrosPerDay) + int64(word.value))
	if word.part&clockPart != 0 {
		d.micros, d.east = int(FloorMod(local, MicrosPerDay)), offsets.At(now)
	}
}

func (d *datetime) setDay(date int64) {
	if d.year, d.month, d.day = CivilDate(date); d.year <= 0 {
		d.year, d.bc = 1-d.year, true
	}
}

func (d *datetime) clock() int64 { return clockMicros(d.hour, d.minute, d.second) + int64(d.micros) }

// resolve checks the parts against one another, and returns the date and the time of day.
func (d *datetime) resolve() (days, micros int64) {
	switch {
	case d.shortYear && !d.bc && d.year < 70:
		d.year += 2000
	case d.shortYear && !d.bc:
		d.year += 1900
	}
	d.require(d.has&yearPart == 0 || d.year > 0, badField)
	if d.bc {
		d.year = 1 - d.year
	}
	d.require(d.has&monthPart == 0 || d.month >= 1 && d.month <= 12, badMonthOrDay)
	d.require(d.has&dayPart == 0 || d.day >= 1 && d.day <= 31, badMonthOrDay)
	d.require(d.hasAll(dateParts) || d.timeOnly && d.has&dateParts == 0, badSyntax)
	d.require(d.hasAll(clockPart) || !d.timeOnly, badSyntax)
	d.require(d.day <= DaysInMonth(d.year, d.month) && d.dayOfYear <= 337+DaysInMonth(d.year, 2), badField)
	d.require(d.minute < 60 && d.second <= 60 && d.clock() <= MicrosPerDay, badField)
	if d.hasAll(meridiemPart) {
		d.require(d.hour <= 12, badField)
		if d.hour %= 12; d.pm {
			d.hour += 12
		}
	}
	// A year before the origin of DateOf is far out of every range already.
	return DateOf(max(d.year, originYear+1), d.month, max(d.day, d.dayOfYear)), d.clock()
}
