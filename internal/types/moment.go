package types

// Moment is what a calendar and a clock show: a finite Date, and the microseconds into it.
type Moment struct{ Date, Micros int64 }

// MomentOf splits a finite Timestamp.
func MomentOf(n int64) Moment { return Moment{FloorDiv(n, MicrosPerDay), FloorMod(n, MicrosPerDay)} }

// Year counts astronomically: 0 is 1 BC.
func (m Moment) Year() int64 {
	year, _, _ := CivilDate(m.Date)
	return int64(year)
}

// Month counts from 1.
func (m Moment) Month() int64 {
	_, month, _ := CivilDate(m.Date)
	return int64(month)
}

// Quarter counts from 1.
func (m Moment) Quarter() int64 { return (m.Month() + 2) / 3 }

// Day returns the day of the month.
func (m Moment) Day() int64 {
	_, _, day := CivilDate(m.Date)
	return int64(day)
}

// DayOfYear counts from 1.
func (m Moment) DayOfYear() int64 { return m.Date - DateOf(int(m.Year()), 1, 1) + 1 }

// Weekday counts from 0 on Sunday.
func (m Moment) Weekday() int64 { return FloorMod(m.Date+6, 7) }

// ISOWeekday counts from 1 on Monday.
func (m Moment) ISOWeekday() int64 { return FloorMod(m.Date+5, 7) + 1 }

// thursday returns the day that decides to which year an ISO week belongs.
func (m Moment) thursday() Moment { return Moment{Date: m.Date - m.ISOWeekday() + 4} }

// ISOWeek counts from 1.
func (m Moment) ISOWeek() int64 { return (m.thursday().DayOfYear() + 6) / 7 }

// ISOYear returns the Year to which the ISOWeek belongs.
func (m Moment) ISOYear() int64 { return m.thursday().Year() }

// JulianDay counts from 0 on the first Date.
func (m Moment) JulianDay() int64 { return m.Date - firstDay }

// Hour counts from 0.
func (m Moment) Hour() int64 { return m.Micros / MicrosPerHour }

// Minute counts from 0.
func (m Moment) Minute() int64 { return m.Micros / MicrosPerMinute % 60 }

// Second counts from 0.
func (m Moment) Second() int64 { return m.Micros / MicrosPerSecond % 60 }

// Truncate returns the start of the unit, which is a length, that m is in.
func (m Moment) Truncate(u Unit) Moment {
	switch u {
	case Second: // The usual divisors are constants, which makes dividing cheap.
		return Moment{m.Date, m.Micros - m.Micros%MicrosPerSecond}
	case Minute:
		return Moment{m.Date, m.Micros - m.Micros%MicrosPerMinute}
	case Hour:
		return Moment{m.Date, m.Micros - m.Micros%MicrosPerHour}
	case Microsecond, Millisecond:
		return Moment{m.Date, m.Micros - m.Micros%u.Size().Micros}
	case Day:
		return Moment{Date: m.Date}
	case Week:
		return Moment{Date: m.Date - m.ISOWeekday() + 1}
	}
	year, month, day := CivilDate(m.Date)
	switch u {
	case Month:
		return Moment{Date: m.Date - int64(day) + 1}
	case Quarter:
		return Moment{Date: DateOf(year, month-(month-1)%3, 1)}
	case Decade:
		year -= int(FloorMod(int64(year), 10))
	case Century, Millennium:
		year -= int(FloorMod(int64(year-1), int64(u.Size().Months/12)))
	}
	return Moment{Date: DateOf(year, 1, 1)}
}

// FirstISOMonday returns the Date on which an ISO year starts.
func FirstISOMonday(year int) int64 { return Moment{Date: DateOf(year, 1, 4)}.Truncate(Week).Date }
