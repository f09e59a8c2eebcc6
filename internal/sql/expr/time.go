package expr

import (
	"cmp"
	"math"
	"strings"
	"unicode"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

const (
	unixEpochDay    = -10957
	microsPerSecond = 1_000_000
	microsPerMinute = 60 * microsPerSecond
	microsPerHour   = 60 * microsPerMinute
)

func timeFunctions() []function {
	return []function{
		define("extract", types.Numeric, extract, types.Text, types.Timestamp),
		define("extract", types.Numeric, extract, types.Text, types.Date),
		define("date_part", types.Double, extract, types.Text, types.Timestamp),
		define("date_trunc", types.Timestamp, truncateTime, types.Text, types.Timestamp),
	}
}

func isInfinite(n int64) bool { return n == types.Infinity || n == types.NegInfinity }

// floorDiv divides by a positive number.
func floorDiv(a, b int64) int64 { return a/b - int64(oneIf(a%b < 0)) }

func floorMod(a, b int64) int64 { return a - floorDiv(a, b)*b }

// shiftDate adds days, times a sign, to the argument at a position.
func shiftDate(datePosition int, sign int64) func(*step) error {
	return func(s *step) error {
		dates, days, out := s.args[datePosition], s.args[1-datePosition], s.outInts()
		limits := rangeOf(s.call.t)
		first, last := limits.low.Int64(), limits.high.Int64()
		for _, row := range s.live() {
			date := dates.intAt(row)
			if !isInfinite(date) {
				if date += sign * days.intAt(row); date < first || date > last {
					return sqlerr.New(sqlerr.DatetimeOutOfRange, "date out of range")
				}
			}
			out[row] = date
		}
		return nil
	}
}

func subtractDates(s *step) error {
	out := s.outInts()
	for _, row := range s.live() {
		a, b := s.args[0].intAt(row), s.args[1].intAt(row)
		if isInfinite(a) || isInfinite(b) {
			return sqlerr.New(sqlerr.DatetimeOutOfRange, "cannot subtract infinite dates")
		}
		out[row] = a - b
	}
	return nil
}

// moment is a finite date or timestamp: a day, and the microseconds into it.
type moment struct{ day, micros int64 }

func momentOf(n int64, t types.Type) moment {
	if t.Kind == types.Date {
		return moment{day: n}
	}
	return moment{floorDiv(n, types.MicrosPerDay), floorMod(n, types.MicrosPerDay)}
}

// year counts astronomically: 0 is 1 BC.
func (m moment) year() int64 {
	year, _, _ := types.CivilDate(m.day)
	return int64(year)
}

func (m moment) month() int64 {
	_, month, _ := types.CivilDate(m.day)
	return int64(month)
}

func (m moment) dayOfMonth() int64 {
	_, _, day := types.CivilDate(m.day)
	return int64(day)
}

func (m moment) dayOfYear() int64 { return m.day - firstOf(m.year(), 1).day + 1 }

func (m moment) daysSinceMonday() int64 { return floorMod(m.day+5, 7) }

// thursday returns the day that decides to which year an ISO week belongs.
func (m moment) thursday() moment { return moment{day: m.day - m.daysSinceMonday() + 3} }

func firstOf(year, month int64) moment { return moment{day: types.DateOf(int(year), int(month), 1)} }

// timeUnit is a field that extract reads, and that date_trunc may cut at.
type timeUnit struct {
	read  func(moment) int64
	scale uint8
	start func(moment) moment
	// ofClock marks a unit that a date lacks.
	ofClock bool
	// unbounded marks a unit that is infinite for an infinite time. The others are NULL then.
	unbounded bool
}

func clockUnit(micros int64, scale uint8, read func(moment) int64) *timeUnit {
	start := func(m moment) moment { return moment{m.day, m.micros / micros * micros} }
	return &timeUnit{read: read, scale: scale, start: start, ofClock: true}
}

// eraUnit counts spans of years from year 1, with no span 0.
func eraUnit(years int64) *timeUnit {
	return &timeUnit{
		read:      func(m moment) int64 { return skipZero(floorDiv(m.year()-1, years) + 1) },
		start:     func(m moment) moment { return firstOf(floorDiv(m.year()-1, years)*years+1, 1) },
		unbounded: true,
	}
}

func skipZero(n int64) int64 { return n - int64(oneIf(n <= 0)) }

func microsOfMinute(m moment) int64 { return m.micros % microsPerMinute }

// epoch is read apart, since its microseconds may pass 64 bits.
var epoch = &timeUnit{unbounded: true}

var timeUnits = bySpelling(map[string]*timeUnit{
	"microsecond microseconds us usec usecs": clockUnit(1, 0, microsOfMinute),
	"millisecond milliseconds ms msec msecs": clockUnit(1000, 3, microsOfMinute),
	"second seconds s sec secs":              clockUnit(microsPerSecond, 6, microsOfMinute),
	"minute minutes m min mins":              clockUnit(microsPerMinute, 0, func(m moment) int64 { return m.micros / microsPerMinute % 60 }),
	"hour hours h hr hrs":                    clockUnit(microsPerHour, 0, func(m moment) int64 { return m.micros / microsPerHour }),
	"day days d":                             {read: moment.dayOfMonth, start: func(m moment) moment { return moment{day: m.day} }},
	"week weeks w": {
		read:  func(m moment) int64 { return (m.thursday().dayOfYear() + 6) / 7 },
		start: func(m moment) moment { return moment{day: m.day - m.daysSinceMonday()} },
	},
	"month months mon mons": {read: moment.month, start: func(m moment) moment { return moment{day: m.day - m.dayOfMonth() + 1} }},
	"quarter qtr": {
		read:  func(m moment) int64 { return (m.month() + 2) / 3 },
		start: func(m moment) moment { return firstOf(m.year(), (m.month()-1)/3*3+1) },
	},
	"decade decades": {
		read:      func(m moment) int64 { return floorDiv(m.year(), 10) },
		start:     func(m moment) moment { return firstOf(floorDiv(m.year(), 10)*10, 1) },
		unbounded: true,
	},
	"year years y yr yrs":  eraUnit(1),
	"century centuries":    eraUnit(100),
	"millennium millennia": eraUnit(1000),
	"dow":                  {read: func(m moment) int64 { return (m.daysSinceMonday() + 1) % 7 }},
	"isodow":               {read: func(m moment) int64 { return m.daysSinceMonday() + 1 }},
	"doy":                  {read: moment.dayOfYear},
	"isoyear":              {read: func(m moment) int64 { return skipZero(m.thursday().year()) }, unbounded: true},
	"epoch":                epoch,
})

func bySpelling(units map[string]*timeUnit) map[string]*timeUnit {
	spelled := map[string]*timeUnit{}
	for spellings, unit := range units {
		for spelling := range strings.FieldsSeq(spellings) {
			spelled[spelling] = unit
		}
	}
	return spelled
}

// eachTime fills the output from a unit's name and a time, which are the step's arguments.
func (s *step) eachTime(supports func(*timeUnit) bool, compute func(*timeUnit, int64) (types.Value, error)) error {
	var unit *timeUnit
	names, times := s.args[0], s.args[1]
	return s.eachValue(func(row int32) (types.Value, error) {
		if unit == nil || !names.isConst() {
			s.text = appendMapped(s.text[:0], names.textAt(row), unicode.LowerCase)
			if unit = timeUnits[string(s.text)]; unit == nil {
				return types.Null, sqlerr.New(sqlerr.InvalidParameterValue, "unit %q not recognized for type %s", s.text, times.Type.Kind)
			}
			if !supports(unit) {
				return types.Null, sqlerr.New(sqlerr.FeatureNotSupported, "unit %q not supported for type %s", s.text, times.Type.Kind)
			}
		}
		return compute(unit, times.intAt(row))
	})
}

func extract(s *step) error {
	t, floating := s.args[1].Type, s.call.t.Kind == types.Double
	supports := func(unit *timeUnit) bool { return !unit.ofClock || t.Kind != types.Date }
	return s.eachTime(supports, func(unit *timeUnit, n int64) (v types.Value, err error) {
		switch {
		case isInfinite(n) && !unit.unbounded:
			return types.Null, nil
		case isInfinite(n) && floating:
			return types.FloatValue(math.Inf(cmp.Compare(n, 0))), nil
		case isInfinite(n):
			return v, sqlerr.Unsupported("infinity as a numeric")
		case unit != epoch:
			v = types.Value{Int: types.Int128Of(unit.read(momentOf(n, t))), Scale: unit.scale}
		case t.Kind == types.Date:
			v = types.IntValue((n - unixEpochDay) * (types.MicrosPerDay / microsPerSecond))
		default:
			v.Int, _ = types.Int128Of(n).Sub(types.Int128Of(unixEpochDay * types.MicrosPerDay))
			v.Scale = types.MaxTimestampPrecision
		}
		if floating {
			v = types.FloatValue(types.NumericToFloat(v.Int, int(v.Scale)))
		}
		return v, nil
	})
}

func truncateTime(s *step) error {
	supports := func(unit *timeUnit) bool { return unit.start != nil }
	firstDay := rangeOf(types.Of(types.Date)).low.Int64()
	return s.eachTime(supports, func(unit *timeUnit, n int64) (types.Value, error) {
		if isInfinite(n) {
			return types.IntValue(n), nil
		}
		start := unit.start(momentOf(n, s.call.t))
		if start.day < firstDay {
			return types.Null, sqlerr.New(sqlerr.DatetimeOutOfRange, "timestamp out of range")
		}
		return types.IntValue(start.day*types.MicrosPerDay + start.micros), nil
	})
}
