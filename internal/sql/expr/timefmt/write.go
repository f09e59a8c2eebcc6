package timefmt

import (
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// shown is a time or an interval, taken apart. The parts of an interval may be negative.
type shown struct {
	types.Moment
	year, month, day int64
	isSpan           bool
	// offsets is nil without a zone.
	offsets       *types.Offsets
	instant, east int64
}

func showMoment(m types.Moment) shown {
	year, month, day := types.CivilDate(m.Date)
	return shown{Moment: m, year: int64(year), month: int64(month), day: int64(day)}
}

// AppendTimestamp appends a finite Timestamp.
func (t *Template) AppendTimestamp(dst []byte, n int64) []byte {
	s := showMoment(types.MomentOf(n))
	return t.append(dst, &s)
}

// AppendInstant appends a finite TimestampTZ.
func (t *Template) AppendInstant(dst []byte, n int64, offsets *types.Offsets) []byte {
	s := showMoment(types.MomentOf(offsets.Local(n)))
	s.offsets, s.instant, s.east = offsets, n, offsets.At(n)
	return t.append(dst, &s)
}

// AppendSpan appends a finite interval.
func (t *Template) AppendSpan(dst []byte, span types.Span) ([]byte, error) {
	for _, n := range t.nodes {
		if n.field.needsCalendar() {
			return dst, sqlerr.New(sqlerr.InvalidDatetimeFormat, "invalid format specification for an interval value").
				WithHint("%s needs a day of the calendar.", n.text)
		}
	}
	// For the patterns of weeks, its parts count from the December before year 0.
	first, _ := types.AddMonths(types.DateOf(-1, 12, 1), span.Months)
	return t.append(dst, &shown{
		Moment: types.Moment{Date: first + int64(span.Days) - 1, Micros: span.Micros},
		year:   int64(span.Months / 12), month: int64(span.Months % 12), day: int64(span.Days), isSpan: true,
	}), nil
}

func (t *Template) append(dst []byte, s *shown) []byte {
	for i := range t.nodes {
		switch n := &t.nodes[i]; {
		case n.field == literal:
			dst = append(dst, n.text...)
		case n.field == quarter && s.month == 0:
		case n.field.isNumber():
			if dst = s.appendNumber(dst, n); n.ordinal != "" {
				dst = appendOrdinal(dst, s.number(n), n.ordinal == "TH")
			}
		case n.names != nil:
			dst = s.appendName(dst, n)
		case n.field != fixedMode:
			dst = s.appendZone(dst, n)
		}
	}
	return dst
}

var powersOfTen = [...]int64{1, 10, 100, 1e3, 1e4, 1e5, 1e6}

// written turns an astronomical year into one of its era.
func (s *shown) written(year int64) int64 {
	if s.isSpan {
		return year
	}
	return max(year, 1-year)
}

func (s *shown) dayOfYear() int64 {
	if s.isSpan {
		return (s.year*12+s.month)*types.DaysPerMonth + s.day
	}
	return s.DayOfYear()
}

func (s *shown) number(n *node) int64 {
	switch n.field {
	case hour12:
		if hour := s.Hour() % 12; hour != 0 {
			return hour
		}
		return 12
	case hour24:
		return s.Hour()
	case minute:
		return s.Minute()
	case second:
		return s.Second()
	case fraction, roundedFraction:
		return s.Micros % types.MicrosPerSecond / powersOfTen[6-n.width]
	case secondOfDay:
		return s.Micros / types.MicrosPerSecond
	case year, isoYear, yearWithComma:
		count := s.year
		if n.field == isoYear {
			count = s.ISOYear()
		}
		if n.width == 4 || n.field == yearWithComma {
			return s.written(count)
		}
		return s.written(count) % powersOfTen[n.width]
	case century:
		switch {
		case s.isSpan:
			return s.year / 100
		case s.year > 0:
			return (s.year + 99) / 100
		default:
			return s.year/100 - 1
		}
	case quarter:
		return (s.month-1)/3 + 1
	case month:
		return s.month
	case weekOfYear:
		return (s.dayOfYear()-1)/7 + 1
	case weekOfMonth:
		return (s.day-1)/7 + 1
	case isoWeek:
		return s.ISOWeek()
	case dayOfYear:
		return s.dayOfYear()
	case dayOfISOYear:
		return (s.ISOWeek()-1)*7 + s.ISOWeekday()
	case julianDay:
		return s.JulianDay()
	case weekday:
		return s.Weekday() + 1
	case isoWeekday:
		return s.ISOWeekday()
	default:
		return s.day
	}
}

func (s *shown) appendNumber(dst []byte, n *node) []byte {
	value, width := s.number(n), n.width
	// The fields that follow a negative one's sign get a place for it.
	signed := value < 0
	switch n.field {
	case yearWithComma:
		return appendPadded(append(appendPadded(dst, value/1000, 0), ','), value%1000, 3)
	case fraction, roundedFraction:
		return appendPadded(dst, value, width)
	case secondOfDay:
		return appendPadded(dst, value, 0)
	case hour12:
		signed = s.Hour() < 0
	case year, isoYear:
		signed = s.written(s.year) < 0 && width > 1
	case quarter, weekOfYear, weekOfMonth, dayOfYear, day:
		signed = false
	}
	switch {
	case n.fill:
		width = 0
	case signed:
		width++
	}
	return appendPadded(dst, value, width)
}

// appendPadded appends n with zeros up to a width that includes its sign.
func appendPadded(dst []byte, n int64, width int) []byte {
	if n < 0 {
		dst, n, width = append(dst, '-'), -n, width-1
	}
	for ; width > 1 && n < powersOfTen[width-1]; width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, n, 10)
}

func appendOrdinal(dst []byte, n int64, upper bool) []byte {
	suffixes, last := "thstndrd", max(n, -n)%10
	if upper {
		suffixes = "THSTNDRD"
	}
	if last > 3 || max(n, -n)/10%10 == 1 {
		last = 0
	}
	return append(dst, suffixes[2*last:][:2]...)
}

func (s *shown) appendName(dst []byte, n *node) []byte {
	var index int64
	switch {
	case n.field == meridiem && s.Hour()%24 >= 12, n.field == era && s.year <= 0:
		index = 1
	case n.field == dayName:
		index = s.Weekday()
	case n.field == romanMonth && s.month == 0 && s.year == 0:
		return dst
	case n.field == romanMonth && s.month <= 0 && s.year*12+s.month < 0:
		index = (12 + s.month) % 12
	case n.field == romanMonth || n.field == monthName:
		index = (s.month + 11) % 12
	}
	name := n.names[index]
	dst = append(dst, name...)
	if n.fill || n.translate && n.field != romanMonth {
		return dst
	}
	for range n.width - len(name) {
		dst = append(dst, ' ')
	}
	return dst
}

func (s *shown) appendZone(dst []byte, n *node) []byte {
	sign, size := byte('+'), s.east
	if size < 0 {
		sign, size = '-', -size
	}
	switch {
	case n.field == zoneName && s.offsets == nil:
		return dst
	case n.text == "TZ":
		return append(dst, s.offsets.NameAt(s.instant)...)
	case n.field == zoneName:
		return append(dst, strings.ToLower(s.offsets.NameAt(s.instant))...)
	case n.field == zoneMinutes:
		return appendPadded(dst, size/60%60, 2)
	case n.field == zoneOffset && n.fill:
		dst = appendPadded(append(dst, sign), size/3600, 0)
	default:
		dst = appendPadded(append(dst, sign), size/3600, 2)
	}
	if n.field == zoneOffset && size%3600 != 0 {
		dst = appendPadded(append(dst, ':'), size/60%60, 2)
	}
	return dst
}
