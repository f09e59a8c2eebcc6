package expr

import (
	"math"
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/zone"
)

func timeConstructors() []function {
	named := func(name string, result types.Kind, body func(*step) error, names ...string) function {
		fn := define(name, result, body)
		fn.paramNames = names
		for _, param := range names {
			switch param {
			case "sec", "secs":
				fn.params = append(fn.params, types.Double)
			case "timezone":
				fn.params = append(fn.params, types.Text)
			default:
				fn.params = append(fn.params, types.Int)
			}
		}
		return fn
	}
	span := named("make_interval", types.Interval, makeInterval, "years", "months", "weeks", "days", "hours", "mins", "secs")
	for _, kind := range span.params {
		span.defaults = append(span.defaults, &Const{T: types.Of(kind)})
	}
	fields := []string{"year", "month", "mday", "hour", "min", "sec"}
	return []function{
		span,
		named("make_date", types.Date, makeDate, "year", "month", "day"),
		named("make_time", types.Time, makeTime, fields[3:]...),
		named("make_timestamp", types.Timestamp, makeTimestamp, fields...),
		named("make_timestamptz", types.TimestampTZ, makeTimestamp, fields...),
		named("make_timestamptz", types.TimestampTZ, makeTimestamp, slices.Concat(fields, []string{"timezone"})...),
		define("to_timestamp", types.TimestampTZ, timestampOfEpoch, types.Double),
	}
}

// dateOfFields reads a year, which is negative for BC, a month and a day.
func dateOfFields(args []*operand, row int32) (int64, error) {
	written, month, day := int(args[0].intAt(row)), int(args[1].intAt(row)), int(args[2].intAt(row))
	year := written + oneIf(written < 0)
	if written == 0 || !types.IsDayOfCalendar(year, month, day) {
		return 0, sqlerr.New(sqlerr.DatetimeOutOfRange, "date field value out of range: %d-%02d-%02d", written, month, day)
	}
	return types.CheckDate(types.DateOf(year, month, day))
}

func timeOfFields(args []*operand, row int32) (int64, error) {
	hour, minute, seconds := args[0].intAt(row), args[1].intAt(row), args[2].floatAt(row)
	micros := math.RoundToEven(seconds * types.MicrosPerSecond)
	n := hour*types.MicrosPerHour + minute*types.MicrosPerMinute + int64(micros)
	if hour < 0 || hour > 24 || minute < 0 || minute > 59 || !(micros >= 0 && micros <= types.MicrosPerMinute) || n > types.MicrosPerDay {
		return 0, sqlerr.New(sqlerr.DatetimeOutOfRange, "time field value out of range: %d:%02d:%02g", hour, minute, seconds)
	}
	return n, nil
}

func makeDate(s *step) error {
	return s.eachTime(func(row int32) (int64, error) { return dateOfFields(s.args, row) })
}

func makeTime(s *step) error {
	return s.eachTime(func(row int32) (int64, error) { return timeOfFields(s.args, row) })
}

func makeTimestamp(s *step) error {
	offsets := s.offsetsFor(s.call.t.Kind)
	return s.eachTime(func(row int32) (int64, error) {
		date, err := dateOfFields(s.args, row)
		if err != nil {
			return 0, err
		}
		micros, err := timeOfFields(s.args[3:], row)
		if err != nil {
			return 0, err
		}
		if len(s.args) > 6 {
			return s.instantIn(s.args[6].textAt(row), date, micros)
		}
		return offsets.Instant(date, micros)
	})
}

// instantIn takes a zone as the text of a timestamp would have it, where +02 is east of UTC.
func (s *step) instantIn(name []byte, date, micros int64) (int64, error) {
	if len(name) > 0 && name[0] <= '9' {
		east, ok := types.ParseOffset(name)
		if !ok {
			return 0, zone.NotRecognized(string(name))
		}
		return types.TimestampAt(date, micros-east*types.MicrosPerSecond)
	}
	location, err := zone.Find(string(name), s.call.clock.Zone)
	if err != nil {
		return 0, err
	}
	offsets := types.Clock{Zone: location}.Offsets()
	return offsets.Instant(date, micros)
}

func makeInterval(s *step) error {
	return s.eachSpan(func(row int32) (types.Span, error) {
		field := func(i int) int64 { return s.args[i].intAt(row) }
		fraction := math.RoundToEven(s.args[6].floatAt(row) * types.MicrosPerSecond)
		if !(math.Abs(fraction) < math.MaxInt64) {
			return types.Span{}, s.call.t.RangeError()
		}
		micros, _ := types.Int128Of(field(4)*types.MicrosPerHour + field(5)*types.MicrosPerMinute).Add(types.Int128Of(int64(fraction)))
		return types.FiniteSpan(field(0)*12+field(1), field(2)*7+field(3), micros)
	})
}

func timestampOfEpoch(s *step) error {
	return s.eachTime(func(row int32) (int64, error) {
		switch seconds := s.args[0].floatAt(row); {
		case math.IsNaN(seconds):
			return 0, timeOutOfRange("timestamp cannot be NaN")
		case math.IsInf(seconds, 1):
			return types.Infinity, nil
		case math.IsInf(seconds, -1):
			return types.NegInfinity, nil
		default:
			const largest = 1<<63 - 1024
			micros := math.RoundToEven((seconds + types.UnixEpochDay*secondsPerDay) * types.MicrosPerSecond)
			return types.CheckTimestamp(int64(max(-largest, min(micros, largest))))
		}
	})
}
