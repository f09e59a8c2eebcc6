package expr

import (
	"bytes"
	"math"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

func extractFunctions() (all []function) {
	for kind := types.Date; kind <= types.Interval; kind++ {
		exact, floating := define("extract", types.Numeric, extractField, types.Text, kind), define("date_part", types.Double, extractField, types.Text, kind)
		if kind == types.Date {
			floating = defineBuilt("date_part", types.Double, func(b Builder, args []Expr) (Expr, error) {
				return b.Function("date_part", args[0], b.convert(args[1], types.Of(types.Timestamp)))
			}, types.Text, kind)
		} else {
			floating.build, floating.twin = buildExtract, new(neverFailing(floating))
		}
		exact.build, exact.twin = buildExtract, new(neverFailing(exact))
		all = append(all, exact, floating)
	}
	return all
}

// buildExtract gives a constant field a fixed scale, which is quicker to group by, and knows if it can fail.
func buildExtract(b Builder, fn *function, args []Expr) (Expr, error) {
	if err := fn.coerce(b, args, false); err != nil {
		return nil, err
	}
	t, kind := types.Of(fn.result), fn.params[1]
	if name, ok := args[0].(*Const); ok {
		if f, err := timeFieldNamed([]byte(name.Value.Text), kind); err == nil {
			if t.Kind == types.Double || !f.isUnbounded() {
				fn = fn.twin
			}
			if t.Kind == types.Numeric && !f.isJulianWithTime() {
				t = types.DecimalOf(f.digits(), int(f.scale()))
			}
		}
	}
	return b.call(fn, t, args...), nil
}

// timeField is a unit of the values of a kind.
type timeField struct {
	unit types.Unit
	kind types.Kind
}

func timeFieldNamed(name []byte, kind types.Kind) (timeField, error) {
	unit := types.UnitNamed(name)
	if bytes.EqualFold(name, []byte("mm")) { // PostgreSQL knows this name only here.
		unit = types.Minute
	}
	ofClock, ofZone := unit <= types.Hour, unit >= types.Timezone && unit <= types.TimezoneMinute
	switch {
	case unit == types.NoUnit:
		return timeField{}, unitNotRecognized(name, kind)
	case unit == types.Epoch:
	case ofZone && kind != types.TimestampTZ, ofClock && kind == types.Date, !ofClock && kind == types.Time, !unit.IsLength() && kind == types.Interval:
		return timeField{}, unitNotSupported(name, kind)
	}
	return timeField{unit, kind}, nil
}

func unitNotRecognized(name []byte, kind types.Kind) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, `unit "%s" not recognized for type %s`, bytes.ToLower(name), kind)
}

func unitNotSupported(name []byte, kind types.Kind) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, `unit "%s" not supported for type %s`, bytes.ToLower(name), kind)
}

// isUnbounded reports whether the field of an infinite value is infinite. The others are NULL.
func (f timeField) isUnbounded() bool {
	switch f.unit {
	case types.Hour, types.Day:
		return f.kind == types.Interval
	case types.Year, types.Decade, types.Century, types.Millennium, types.ISOYear, types.Julian, types.Epoch:
		return f.kind != types.Time
	default:
		return false
	}
}

func (f timeField) isJulianWithTime() bool { return f.unit == types.Julian && f.kind != types.Date }

func (f timeField) digits() int {
	if f.unit == types.Epoch {
		return 24
	}
	return 10
}

func (f timeField) scale() uint8 {
	switch {
	case f.unit == types.Millisecond:
		return 3
	case f.unit == types.Second, f.unit == types.Epoch && f.kind != types.Date:
		return 6
	default:
		return 0
	}
}

// skipZero turns an astronomical count into one that goes from -1 to 1.
func skipZero(n int64) int64 { return n - int64(oneIf(n <= 0)) }

func microsOfMinute(m types.Moment) int64 { return m.Micros % types.MicrosPerMinute }

// momentFields read the units that a calendar and a clock show, at the field's scale.
var momentFields = [types.Epoch + 1]func(types.Moment) int64{
	types.Microsecond: microsOfMinute, types.Millisecond: microsOfMinute, types.Second: microsOfMinute,
	types.Minute: types.Moment.Minute, types.Hour: types.Moment.Hour, types.Day: types.Moment.Day,
	types.Week: types.Moment.ISOWeek, types.Month: types.Moment.Month, types.Quarter: types.Moment.Quarter,
	types.DayOfWeek: types.Moment.Weekday, types.ISODayOfWeek: types.Moment.ISOWeekday,
	types.DayOfYear: types.Moment.DayOfYear, types.Julian: types.Moment.JulianDay,
	types.Year:       func(m types.Moment) int64 { return skipZero(m.Year()) },
	types.ISOYear:    func(m types.Moment) int64 { return skipZero(m.ISOYear()) },
	types.Decade:     func(m types.Moment) int64 { return types.FloorDiv(m.Year(), 10) },
	types.Century:    func(m types.Moment) int64 { return skipZero(types.FloorDiv(m.Year()+99, 100)) },
	types.Millennium: func(m types.Moment) int64 { return skipZero(types.FloorDiv(m.Year()+999, 1000)) },
}

func extractField(s *step) error {
	if s.call.t.Kind == types.Double {
		s.outFloats()
	} else if s.outInts(); s.call.t.Kind == types.Numeric {
		s.out.Scales = sized(s.out.Scales, s.length)
	}
	return eachRun(s.args[0], s.live(), func(name []byte, rows []int32) error {
		f, err := timeFieldNamed(name, s.args[1].Type.Kind)
		if err != nil {
			return err
		}
		offsets := s.call.clock.Offsets()
		for len(rows) > 0 {
			if rows = rows[s.extractShown(f, rows, &offsets):]; len(rows) > 0 {
				if err := s.extractRow(f, rows[0], &offsets); err != nil {
					return err
				}
				rows = rows[1:]
			}
		}
		return nil
	})
}

// extractShown is the quick way for a decimal that a calendar or a clock shows. It returns how many rows it could do.
func (s *step) extractShown(f timeField, rows []int32, offsets *types.Offsets) int {
	read, in, mask, out := momentFields[f.unit], s.args[1].Ints, s.args[1].mask, s.out.Ints
	if read == nil || f.kind == types.Interval || s.call.t.Kind != types.Decimal {
		return 0
	}
	for i, row := range rows {
		switch n := in[row&mask]; {
		case types.IsInfinite(n):
			return i
		case f.kind == types.Date:
			out[row] = read(types.Moment{Date: n})
		default:
			out[row] = read(momentOf(n, f.kind, offsets))
		}
	}
	return len(rows)
}

func (s *step) extractRow(f timeField, row int32, offsets *types.Offsets) (err error) {
	arg, floating := s.args[1], s.call.t.Kind == types.Double
	var v types.Value
	switch sign := arg.infiniteAt(row); {
	case sign != 0 && !f.isUnbounded():
		s.setNull(row)
		return nil
	case sign != 0 && floating:
		v.Float = math.Inf(sign)
	case sign != 0:
		return sqlerr.Unsupported("infinity as a numeric").WithHint("date_part gives a float, which can be infinite.")
	case f.isJulianWithTime():
		v, err = julianOf(momentOf(arg.intAt(row), f.kind, offsets))
	case f.kind == types.Interval:
		v = f.ofSpan(arg.spanAt(row))
	default:
		v = f.ofTime(arg.intAt(row), offsets)
	}
	if floating {
		s.out.Floats[row] = v.Float
		return err
	}
	if s.setInt128(row, v.Int); s.call.t.Kind == types.Numeric {
		s.out.Scales[row] = v.Scale
	}
	return err
}

// value returns n, which is at the field's scale, both as a decimal and as PostgreSQL works out the float.
func (f timeField) value(n int64) types.Value {
	v := types.Value{Int: types.Int128Of(n), Scale: f.scale(), Float: float64(n)}
	switch f.unit {
	case types.Millisecond:
		v.Float = float64(n/types.MicrosPerSecond*1000) + float64(n%types.MicrosPerSecond)/1000
	case types.Second:
		v.Float = secondsFloat(n)
	}
	return v
}

func secondsFloat(micros int64) float64 {
	return float64(micros/types.MicrosPerSecond) + float64(micros%types.MicrosPerSecond)/types.MicrosPerSecond
}

const (
	secondsPerDay   = types.MicrosPerDay / types.MicrosPerSecond
	unixEpochMicros = types.UnixEpochDay * types.MicrosPerDay
)

func (f timeField) ofTime(n int64, offsets *types.Offsets) types.Value {
	switch {
	case f.unit == types.Timezone:
		return f.value(offsets.At(n))
	case f.unit == types.TimezoneHour:
		return f.value(offsets.At(n) / 3600)
	case f.unit == types.TimezoneMinute:
		return f.value(offsets.At(n) / 60 % 60)
	case f.unit != types.Epoch:
		return f.value(momentFields[f.unit](momentOf(n, f.kind, offsets)))
	case f.kind == types.Date:
		return f.value((n - types.UnixEpochDay) * secondsPerDay)
	}
	v := f.value(n)
	if f.kind != types.Time {
		v.Int, _ = v.Int.Sub(types.Int128Of(unixEpochMicros))
	}
	v.Float = v.Int.Float64() / types.MicrosPerSecond
	return v
}

func (f timeField) ofSpan(s types.Span) types.Value {
	years, months, days := int64(s.Months/12), int64(s.Months%12), int64(s.Days)
	switch f.unit {
	case types.Day, types.Week:
		return f.value(days / int64(f.unit.Size().Days))
	case types.Month:
		return f.value(months)
	case types.Quarter:
		return f.value(months/3 + 1 - 2*int64(oneIf(s.Months < 0)))
	case types.Year, types.Decade, types.Century, types.Millennium:
		return f.value(int64(s.Months / f.unit.Size().Months))
	case types.Epoch:
		const secondsPerYear = 365.25 * secondsPerDay
		v := types.Value{Int: types.Int128Of(s.Micros), Scale: f.scale(), Float: float64(s.Micros) / types.MicrosPerSecond}
		for _, seconds := range [...]int64{years * secondsPerYear, months * types.DaysPerMonth * secondsPerDay, days * secondsPerDay} {
			micros, _ := types.Int128Of(seconds).Mul(types.Int128Of(types.MicrosPerSecond))
			v.Int, _ = v.Int.Add(micros)
			v.Float += float64(seconds)
		}
		return v
	default:
		return f.value(momentFields[f.unit](types.Moment{Micros: s.Micros}))
	}
}

func julianOf(m types.Moment) (types.Value, error) {
	fraction, err := types.DivNumeric(types.IntValue(m.Micros), types.IntValue(types.MicrosPerDay))
	if err != nil {
		return types.Null, err
	}
	v, err := types.AddNumeric(types.IntValue(m.JulianDay()), fraction)
	v.Float = float64(m.JulianDay()) + secondsFloat(m.Micros)/secondsPerDay
	return v, err
}
