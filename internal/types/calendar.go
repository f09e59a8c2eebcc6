package types

import (
	"math"
	"time"
)

// The calendar is the Gregorian one, extended backwards. Year 0 is 1 BC.

const (
	// There are no leap seconds.
	MicrosPerSecond = 1_000_000
	MicrosPerMinute = 60 * MicrosPerSecond
	MicrosPerHour   = 60 * MicrosPerMinute
	MicrosPerDay    = 24 * MicrosPerHour

	// UnixEpochDay is the Date of 1970-01-01.
	UnixEpochDay = -10957
	// Infinity is the Date or Timestamp after all others.
	Infinity = math.MaxInt64
	// NegInfinity is the Date or Timestamp before all others.
	NegInfinity = math.MinInt64

	// PostgreSQL's ranges.
	firstDay         = -2451545   // 4714-11-24 BC
	lastDay          = 2145031948 // 5874897-12-31
	lastTimestampDay = 106751982  // 294276-12-31

	// The arithmetic below starts years in March, which puts leap days last,
	// and counts from a year so early that no division sees a negative number.
	daysPer400Years = 146097
	originYear      = 2000 - 400*20_000
	originDay       = 31 + 29 - daysPer400Years*20_000
)

// DateOf returns the Date of a day of the calendar.
func DateOf(year, month, day int) int64 {
	if month <= 2 {
		year, month = year-1, month+12
	}
	years := uint64(year - originYear)
	days := years*365 + years/4 - years/100 + years/400 + (153*uint64(month-3)+2)/5
	return originDay + int64(days) + int64(day-1)
}

// CivilDate returns the day of the calendar of a finite Date.
func CivilDate(days int64) (year, month, day int) {
	quarters := 4*uint64(days-originDay) + 3
	century := quarters / daysPer400Years
	quarters = quarters%daysPer400Years | 3
	dayOfYear := quarters % 1461 / 4
	year = originYear + int(100*century+quarters/1461)
	sinceMarch := (5*dayOfYear + 2) / 153
	month, day = int(sinceMarch)+3, int(dayOfYear-(153*sinceMarch+2)/5)+1
	if month > 12 {
		return year + 1, month - 12, day
	}
	return year, month, day
}

// DaysInMonth returns the length of a month.
func DaysInMonth(year, month int) int {
	switch {
	case month != 2:
		return 30 + (month+month>>3)&1
	case year%4 == 0 && (year%100 != 0 || year%400 == 0):
		return 29
	default:
		return 28
	}
}

// IsDayOfCalendar reports whether there is such a day, in a year that DateOf can take.
func IsDayOfCalendar(year, month, day int) bool {
	return year > originYear && month >= 1 && month <= 12 && day >= 1 && day <= DaysInMonth(year, month)
}

// TimestampOf returns the Timestamp that a wall clock in t's zone shows.
func TimestampOf(t time.Time) int64 {
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	return DateOf(year, int(month), day)*MicrosPerDay + clockMicros(hour, minute, second) + int64(t.Nanosecond()/1000)
}

func clockMicros(hour, minute, second int) int64 {
	return int64((hour*60+minute)*60+second) * MicrosPerSecond
}
