package types

import "strings"

// Unit is a field of a time or an interval.
type Unit uint8

// The units up to Millennium are lengths of time, in ascending order.
const (
	NoUnit Unit = iota
	Microsecond
	Millisecond
	Second
	Minute
	Hour
	Day
	Week
	Month
	Quarter
	Year
	Decade
	Century
	Millennium
	Timezone
	TimezoneHour
	TimezoneMinute
	DayOfWeek
	ISODayOfWeek
	DayOfYear
	ISOYear
	Julian
	Epoch
)

// unitLetters is how much of a unit's name PostgreSQL reads.
const unitLetters = 10

var unitsByName = func() map[string]Unit {
	byName := map[string]Unit{}
	for unit, names := range [...]string{
		Microsecond: "microseconds us usec usecs usecond useconds", Millisecond: "milliseconds ms msec msecs msecond mseconds",
		Second: "second seconds s sec secs", Minute: "minute minutes m min mins", Hour: "hour hours h hr hrs",
		Day: "day days d", Week: "week weeks w", Month: "month months mon mons", Quarter: "quarter qtr",
		Year: "year years y yr yrs", Decade: "decade decades dec decs", Century: "century centuries c cent",
		Millennium: "millennium millennia mil mils", Timezone: "timezone", TimezoneHour: "timezone_hour",
		TimezoneMinute: "timezone_minute", DayOfWeek: "dow", ISODayOfWeek: "isodow", DayOfYear: "doy", ISOYear: "isoyear",
		Julian: "julian j jd", Epoch: "epoch",
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name[:min(len(name), unitLetters)]] = Unit(unit)
		}
	}
	return byName
}()

// UnitNamed returns the unit of a name in any case, or NoUnit.
func UnitNamed(name []byte) Unit {
	var buffer [unitLetters]byte
	return unitsByName[string(lowerInto(buffer[:], name))]
}

// lowerInto returns as much of text as buffer holds, with its ASCII letters in lower case.
func lowerInto(buffer, text []byte) []byte {
	buffer = buffer[:copy(buffer, text)]
	for i, c := range buffer {
		if isLetter(c) {
			buffer[i] = c | 0x20
		}
	}
	return buffer
}

var unitSizes = [...]Span{
	Microsecond: {Micros: 1}, Millisecond: {Micros: 1000}, Second: {Micros: MicrosPerSecond}, Minute: {Micros: MicrosPerMinute},
	Hour: {Micros: MicrosPerHour}, Day: {Days: 1}, Week: {Days: 7}, Month: {Months: 1}, Quarter: {Months: 3},
	Year: {Months: 12}, Decade: {Months: 120}, Century: {Months: 1200}, Millennium: {Months: 12000},
}

// IsLength reports whether u is a length of time.
func (u Unit) IsLength() bool { return u >= Microsecond && u <= Millennium }

// Size returns one of a unit that is a length. Only one of its parts is not zero.
func (u Unit) Size() Span { return unitSizes[u] }

// Truncate drops what is smaller than a unit, which is a length other than a week.
func (s Span) Truncate(u Unit) Span {
	switch size := u.Size(); {
	case s.Infinite() != 0:
	case size.Months != 0:
		s = Span{Months: s.Months - s.Months%size.Months}
	case size.Days != 0:
		s.Micros = 0
	default:
		s.Micros -= s.Micros % size.Micros
	}
	return s
}
