package timefmt

import (
	"cmp"
	"time"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// ReadDate returns the Date that text has, for a connection in a zone.
func (t *Template) ReadDate(text []byte, current *time.Location) (int64, error) {
	r := reader{text: text, rest: text, currentZone: current}
	m := r.moment(t)
	if r.err != nil {
		return 0, r.err
	}
	return types.CheckDate(m.Date)
}

// ReadInstant returns the TimestampTZ that text has, for a connection in a zone with those offsets.
func (t *Template) ReadInstant(text []byte, current *time.Location, offsets *types.Offsets) (n int64, err error) {
	r := reader{text: text, rest: text, currentZone: current}
	switch m := r.moment(t); {
	case r.err != nil:
		return 0, r.err
	case r.offsetSign != 0:
		east := int64(r.offsetSign * (r.values[zoneHours]*60 + r.values[zoneMinutes]))
		n, err = types.TimestampAt(m.Date, m.Micros-east*types.MicrosPerMinute)
	case r.statedZone != nil:
		stated := types.Clock{Zone: r.statedZone}.Offsets()
		n, err = stated.Instant(m.Date, m.Micros)
	default:
		n, err = offsets.Instant(m.Date, m.Micros)
	}
	if err != nil || r.precision == 0 {
		return n, err
	}
	rounded, err := types.RoundTemporal(types.Type{Kind: types.TimestampTZ, Precision: uint8(r.precision)}, types.Int128Of(n))
	return rounded.Int64(), err
}

func (r *reader) moment(t *Template) types.Moment {
	r.read(t.nodes)
	micros, inRange := r.clock()
	date := r.date()
	r.checkRange(inRange)
	if uint(r.values[zoneHours]) > 15 || uint(r.values[zoneMinutes]) > 59 {
		r.fail(sqlerr.InvalidTimeZoneDisplacement, `time zone displacement out of range: "%s"`, r.text)
	}
	return types.Moment{Date: date, Micros: micros}
}

func (r *reader) checkRange(ok bool) {
	if !ok {
		r.fail(sqlerr.DatetimeOutOfRange, `date/time field value out of range: "%s"`, r.text)
	}
}

func (r *reader) clock() (micros int64, inRange bool) {
	v, total := &r.values, r.values[secondOfDay]
	hours, minutes, seconds := cmp.Or(v[hour24], total/3600), cmp.Or(v[minute], total/60%60), cmp.Or(v[second], total%60)
	if r.twelveHours {
		if hours < 1 || hours > 12 {
			r.fail(sqlerr.InvalidDatetimeFormat, `hour "%d" is invalid for the 12-hour clock`, hours)
		}
		hours = hours%12 + 12*v[meridiem]
	}
	rest := v[fraction]*1000 + v[roundedFraction]
	inRange = uint(hours) < 24 && uint(minutes) < 60 && uint(seconds) < 60 && uint(rest) < types.MicrosPerSecond
	return int64((hours*60+minutes)*60+seconds)*types.MicrosPerSecond + int64(rest), inRange
}

// year counts astronomically, and is 1 BC if the text has none.
func (r *reader) year() int {
	sign := 1 - 2*r.values[era]
	y, c := r.values[year], sign*r.values[century]
	switch {
	case c == 0 || y != 0 && r.yearDigits > 2:
		y *= sign
	case y == 0 && c > 0:
		return c*100 - 99
	case y == 0:
		return c*100 + 1
	case c > 0:
		y = (c-1)*100 + cmp.Or(y%100, 100)
	default:
		y = (c+1)*100 - cmp.Or(y%100, 100)
	}
	if y < 0 {
		return y + 1
	}
	return y
}

func (r *reader) date() int64 {
	v := &r.values
	y, m, d, ordinal := r.year(), 1, 1, v[dayOfYear]
	if r.checkRange(types.IsDayOfCalendar(y, 1, 1)); r.err != nil {
		return 0
	}
	if v[julianDay] != 0 {
		y, m, d = types.CivilDate(max(int64(v[julianDay]), -1) - types.Moment{}.JulianDay())
	}
	if week := v[weekOfYear]; week != 0 && r.isoDate {
		y, m, d = types.CivilDate(types.FirstISOMonday(y) + int64((week-1)*7+(cmp.Or(v[weekday], 2)+5)%7))
	} else if week != 0 {
		ordinal = (week-1)*7 + 1
	}
	if m, d = cmp.Or(v[month], m), cmp.Or(v[day], d); v[weekOfMonth] != 0 {
		d = (v[weekOfMonth]-1)*7 + 1
	}
	if ordinal != 0 && (m <= 1 || d <= 1) {
		if y == 0 && v[era] == 0 {
			r.fail(sqlerr.InvalidDatetimeFormat, "cannot calculate day of year without year information")
		}
		if r.isoDate {
			return types.FirstISOMonday(y) + int64(ordinal-1)
		}
		inYear, ordinalMonth, ordinalDay := types.CivilDate(types.DateOf(y, 1, ordinal))
		if r.checkRange(inYear == y); m <= 1 {
			m = ordinalMonth
		}
		if d <= 1 {
			d = ordinalDay
		}
	}
	r.checkRange(types.IsDayOfCalendar(y, m, d))
	return types.DateOf(y, m, d)
}
