package types

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// PostgreSQL's limits on the text of an interval.
const (
	maxIntervalBytes  = 256
	maxIntervalFields = 25
)

// spanReader sums the fields of an interval. Each part must stay within its size at every step.
type spanReader struct {
	years, months, days, micros int64
	// seen has a bit for each Unit, which may be stated only once.
	seen uint32
	fault
}

const (
	secondUnits = 1<<Microsecond | 1<<Millisecond | 1<<Second
	clockUnits  = secondUnits | 1<<Minute | 1<<Hour
)

// ParseInterval reads the text of INTERVAL text first TO last, where last is the unit of
// a bare number, and the smallest that is kept. Without such fields, both are Second.
func ParseInterval(text []byte, first, last Unit) (Span, error) {
	var buffer [maxIntervalBytes]byte
	var r spanReader
	s := lowerInto(buffer[:], trimSpace(text))
	switch string(bytes.TrimLeft(s, "@ ")) {
	case "infinity", "+infinity":
		return infiniteSpan, nil
	case "-infinity":
		return negInfiniteSpan, nil
	}
	if len(text) > 1 && text[0] == 'P' {
		r.readISO(text[1:])
	} else {
		r.require(len(s) < len(buffer), badSyntax)
		r.readFields(s, first, last)
	}
	switch r.fault {
	case badSyntax:
		return Span{}, badSyntax.error(Interval, text)
	case badField:
		return Span{}, sqlerr.New(sqlerr.IntervalFieldOverflow, `interval field value out of range: "%s"`, text)
	}
	sum := Span{int32(r.years*12 + r.months), int32(r.days), r.micros}
	if int64(sum.Months) != r.years*12+r.months {
		return Span{}, errIntervalRange
	}
	if last != Second {
		sum = sum.Truncate(last)
	}
	return sum, nil
}

func (r *spanReader) claim(units uint32) {
	r.require(r.seen&units == 0, badSyntax)
	r.seen |= units
}

// spanField is a word, or else a number or a clock's time.
type spanField struct {
	text             []byte
	signed, negative bool
}

func (r *spanReader) split(fields []spanField, s []byte) []spanField {
	for len(s) > 0 && r.fault == noFault {
		var f spanField
		switch c := s[0]; {
		case isLetter(c):
			f.text, s = span(s, isLetter)
			// PostgreSQL takes the likes of 1day2hours for a zone's name, unless the word also has a meaning in dates.
			r.require(len(s) == 0 || !bytes.ContainsAny(s[:1], "-/.") &&
				(len(f.text) == 1 && f.text[0] != 'w' || string(f.text) == "mon" || !isDigit(s[0]) && s[0] != '+'), badSyntax)
		case c == '+' || c == '-':
			_, s = span(s[1:], isSpace)
			r.require(len(s) > 0 && isDigit(s[0]), badSyntax)
			f.signed, f.negative = true, c == '-'
			fallthrough
		case isDigit(c) || c == '.':
			f.text, s = span(s, func(c byte) bool { return isDigit(c) || c == ':' || c == '.' || c == '-' || c == '/' })
		default:
			r.require(isSpace(c) || c > ' ' && c < 0x7f, badSyntax)
			s = s[1:]
			continue
		}
		r.require(len(fields) < maxIntervalFields, badSyntax)
		fields = append(fields, f)
	}
	return fields
}

// readFields reads the styles of PostgreSQL and of the SQL standard. It goes backwards, since a unit follows its number.
func (r *spanReader) readFields(s []byte, first, last Unit) {
	var buffer [maxIntervalFields]spanField
	fields := r.split(buffer[:0], s)
	unit, awaitsNumber := last, false
	ago := len(fields) > 0 && string(fields[len(fields)-1].text) == "ago"
	if ago {
		fields, unit = fields[:len(fields)-1], NoUnit
	}
	for _, f := range slices.Backward(fields) {
		switch {
		case r.fault != noFault:
			return
		case isLetter(f.text[0]):
			r.require(!awaitsNumber, badSyntax)
			unit, awaitsNumber = UnitNamed(f.text), true
			r.require(unit != NoUnit, badSyntax)
		case bytes.IndexByte(f.text, ':') >= 0:
			r.readClock(f, first == Minute && last == Second)
			unit, awaitsNumber = Day, false
		default:
			if unit, awaitsNumber = r.readNumber(f, unit), false; unit == Hour {
				unit = Day
			}
		}
	}
	r.require(r.seen != 0 && !awaitsNumber, badSyntax)
	if ago {
		r.require(min(r.years, r.months, r.days) > math.MinInt32 && r.micros > math.MinInt64, badField)
		r.years, r.months, r.days, r.micros = -r.years, -r.months, -r.days, -r.micros
	}
}

// cutInteger reads the digits, if any, that s starts with.
func (r *spanReader) cutInteger(s []byte, negative bool) (n int64, rest []byte) {
	digits, rest := span(s, isDigit)
	for _, c := range digits {
		if negative {
			n = r.plus(int64('0')-int64(c), n, 10)
		} else {
			n = r.plus(int64(c)-'0', n, 10)
		}
	}
	return n, rest
}

// readNumber takes a count of a unit, or years-months. It returns the unit that was counted.
func (r *spanReader) readNumber(f spanField, unit Unit) Unit {
	sign := int64(1)
	if f.negative {
		sign = -1
	}
	n, rest := r.cutInteger(f.text, f.negative)
	if after, found := cutByte(rest, '-'); found {
		var months int64
		months, rest = r.cutInteger(after, false)
		r.require(months < 12, badField)
		r.require(len(rest) == 0, badSyntax)
		n, unit = r.plus(sign*months, n, 12), Month
	}
	fraction, rest := cutFraction(rest)
	if r.require(len(rest) == 0 && unit.IsLength() && unit != Quarter, badSyntax); r.fault != noFault {
		return unit
	}
	r.add(n, float64(sign)*fraction, unit)
	if unit == Second && fraction != 0 {
		r.claim(secondUnits)
	} else {
		r.claim(1 << unit)
	}
	return unit
}

// readClock takes h:m, h:m:s, h:m:s.f or m:s.f, and m:s for h:m if there are no hours.
func (r *spanReader) readClock(f spanField, noHours bool) {
	var clock spanReader
	var seconds int64
	hours, rest := clock.cutInteger(f.text, false)
	rest, found := cutByte(rest, ':')
	minutes, rest := clock.cutInteger(rest, false)
	if after, hasSeconds := cutByte(rest, ':'); hasSeconds {
		seconds, rest = clock.cutInteger(after, false)
	} else if noHours || len(rest) > 0 {
		hours, minutes, seconds = 0, hours, minutes
	}
	fraction, rest := cutFraction(rest)
	clock.require(found && len(rest) == 0, badSyntax)
	clock.require(minutes < 60 && seconds <= 60, badField)
	// As in PostgreSQL, this replaces a fraction of a day that is written after it.
	r.micros = clock.plus(clockMicros(0, int(minutes), int(seconds))+roundedMicros(fraction), hours, MicrosPerHour)
	if f.negative {
		r.micros = -r.micros
	}
	if f.signed {
		clock.fault = min(clock.fault, badSyntax)
	}
	r.require(clock.fault == noFault, clock.fault)
	r.claim(clockUnits)
}

// plus returns sum + n*size.
func (r *spanReader) plus(sum, n, size int64) int64 {
	product, _ := Int128Of(n).Mul(Int128Of(size))
	total, _ := product.Add(Int128Of(sum))
	r.require(product.IsInt64() && total.IsInt64(), badField)
	return total.Int64()
}

func (r *spanReader) plus32(sum, n int64, size int32) int64 {
	total := r.plus(sum, n, int64(size))
	r.require(total == int64(int32(total)) && total-sum == int64(int32(total-sum)), badField)
	return total
}

// add takes n and a fraction of a unit. That of a year is rounded to months, and the others spill downwards.
func (r *spanReader) add(n int64, fraction float64, unit Unit) {
	size := unit.Size()
	switch {
	case unit >= Year:
		r.years = r.plus32(r.years, n, size.Months/12)
		r.months = r.plus32(r.months, int64(math.RoundToEven(fraction*float64(size.Months/12)*12)), 1)
		return
	case unit == Month:
		r.months, size.Days = r.plus32(r.months, n, 1), DaysPerMonth
	case unit >= Day:
		r.days = r.plus32(r.days, n, size.Days)
	default:
		r.micros = r.plus(r.micros, n, size.Micros)
	}
	if size.Days != 0 {
		var days float64
		days, fraction = math.Modf(fraction * float64(size.Days))
		r.days, size.Micros = r.plus32(r.days, int64(days), 1), MicrosPerDay
	}
	micros, rest := math.Modf(fraction * float64(size.Micros))
	if math.Abs(rest) > 0.5 {
		micros += math.Copysign(1, rest)
	}
	r.micros = r.plus(r.micros, int64(micros), 1)
}

// isoHalf is the date or the time of an ISO 8601 duration.
type isoHalf struct {
	// designators are the letters for units, whose first three are also those of the forms without letters.
	designators string
	units       []Unit
	separator   byte
	// packedDigits is the length of the form that has no separator either.
	packedDigits int
}

var (
	isoDate = isoHalf{"YMDW", []Unit{Year, Month, Day, Week}, '-', 8}
	isoTime = isoHalf{"HMS", []Unit{Hour, Minute, Second}, ':', 6}
)

// readISO reads what follows the P of 1Y2M3DT4H5M6S, 0001-02-03T04:05:06 or 00010203T040506.
func (r *spanReader) readISO(s []byte) {
	date, clock, _ := bytes.Cut(s, []byte("T"))
	r.readISOHalf(date, isoDate)
	r.readISOHalf(clock, isoTime)
}

func (r *spanReader) readISOHalf(s []byte, half isoHalf) {
	for position, designated := 0, false; len(s) > 0 && r.fault == noFault; {
		digits, _ := span(bytes.TrimPrefix(s, []byte("-")), isDigit)
		n, fraction, rest := r.cutISONumber(s)
		switch {
		case len(rest) > 0 && rest[0] != half.separator:
			i := slices.Index([]byte(half.designators), rest[0])
			if r.require(i >= 0 && position == 0, badSyntax); i >= 0 {
				r.add(n, fraction, half.units[i])
			}
			designated = true
		case designated || position > 2 || len(rest) == 1:
			r.require(false, badSyntax)
		case position == 0 && len(rest) == 0 && len(digits) == half.packedDigits:
			r.add(n/10000, 0, half.units[0])
			r.add(n/100%100, 0, half.units[1])
			r.add(n%100, fraction, half.units[2])
		default:
			r.add(n, fraction, half.units[position])
			position++
		}
		s = rest[min(1, len(rest)):]
	}
}

func (r *spanReader) cutISONumber(s []byte) (n int64, fraction float64, rest []byte) {
	const exactBelow = 1e15
	rest, _ = cutByte(s, '-')
	_, rest = span(rest, func(c byte) bool { return isDigit(c) || c == '.' })
	if len(rest) > 0 && rest[0]|0x20 == 'e' {
		rest, _ = cutSign(rest[1:])
		_, rest = span(rest, isDigit)
	}
	f, err := strconv.ParseFloat(string(s[:len(s)-len(rest)]), 64)
	r.require(err == nil, badSyntax)
	r.require(math.Abs(f) <= exactBelow, badField)
	whole, fraction := math.Modf(f)
	return int64(whole), fraction, rest
}
