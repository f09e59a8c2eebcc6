package expr

import (
	"github.com/troupe-db/troupe/internal/sql/expr/timefmt"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// momentFunctions are those of Doris that read something off a calendar or a clock.
var momentFunctions = []struct {
	name   string
	result types.Kind
	read   func(types.Moment) int64
}{
	{"year", types.Int, types.Moment.Year},
	{"quarter", types.Int, types.Moment.Quarter},
	{"month", types.Int, types.Moment.Month},
	{"day", types.Int, types.Moment.Day},
	{"dayofmonth", types.Int, types.Moment.Day},
	{"dayofyear", types.Int, types.Moment.DayOfYear},
	{"dayofweek", types.Int, func(m types.Moment) int64 { return m.Weekday() + 1 }},
	{"last_day", types.Date, func(m types.Moment) int64 {
		year, month, day := types.CivilDate(m.Date)
		return m.Date + int64(types.DaysInMonth(year, month)-day)
	}},
}

func dorisTimeFunctions() []function {
	all := []function{
		neverFailing(define("str_to_date", types.Timestamp, strToDate, types.Text, types.Text)),
		defineBuilt("datediff", types.Int, buildDateDiff, types.Date, types.Date),
		defineBuilt("datediff", types.Int, buildDateDiff, types.Timestamp, types.Timestamp),
		defineBuilt("datediff", types.Int, buildDateDiff, types.TimestampTZ, types.TimestampTZ),
		defineBuilt("unix_timestamp", types.BigInt, func(b Builder, _ []Expr) (Expr, error) {
			b.noteUnsteady()
			return &Const{Value: types.IntValue(b.Clock.Now.Unix()), T: types.Of(types.BigInt)}, nil
		}),
		neverFailing(define("unix_timestamp", types.Numeric, unixTimestamp, types.TimestampTZ)),
		defineBuilt("unix_timestamp", types.Numeric, func(b Builder, args []Expr) (Expr, error) {
			local, err := b.Function("str_to_date", args...)
			if err != nil {
				return nil, err
			}
			return b.Function("unix_timestamp", local)
		}, types.Text, types.Text),
		define("from_unixtime", types.Text, fromUnixTime, types.Numeric),
		define("from_unixtime", types.Text, fromUnixTime, types.Numeric, types.Text),
	}
	for _, kind := range datedKinds {
		for _, f := range momentFunctions {
			all = append(all, neverFailing(define(f.name, f.result, readMoments(f.read), kind)))
		}
		all = append(all,
			neverFailing(define("date_format", types.Text, dateFormat, kind, types.Text)),
			defineBuilt("date_sub", max(kind, types.Timestamp), func(b Builder, args []Expr) (Expr, error) { return b.Operator("-", args...) }, kind, types.Interval),
			defineBuilt("date_sub", kind, buildShiftByDays("-"), kind, types.Int),
			defineBuilt("date_add", kind, buildShiftByDays("+"), kind, types.Int))
	}
	for kind := types.Date; kind <= types.Time; kind++ {
		all = append(all,
			neverFailing(define("hour", types.Int, readMoments(types.Moment.Hour), kind)),
			neverFailing(define("minute", types.Int, readMoments(types.Moment.Minute), kind)),
			neverFailing(define("second", types.Int, readMoments(types.Moment.Second), kind)))
	}
	return all
}

// readMoments yields NULL for the infinities, which Doris lacks.
func readMoments(read func(types.Moment) int64) func(*step) error {
	return func(s *step) error {
		arg, out, offsets := s.args[0], s.outInts(), s.call.clock.Offsets()
		for _, row := range s.live() {
			if n := arg.intAt(row); types.IsInfinite(n) {
				s.setNull(row)
			} else {
				out[row] = read(momentOf(n, arg.Type.Kind, &offsets))
			}
		}
		return nil
	}
}

func buildDateDiff(b Builder, args []Expr) (Expr, error) {
	date := types.Of(types.Date)
	return b.Operator("-", b.convert(args[0], date), b.convert(args[1], date))
}

func buildShiftByDays(operator string) func(Builder, []Expr) (Expr, error) {
	return func(b Builder, args []Expr) (_ Expr, err error) {
		if args[0].Type().Kind != types.Date {
			if args[1], err = b.IntervalOf(args[1], "day", "day"); err != nil {
				return nil, err
			}
		}
		return b.Operator(operator, args...)
	}
}

// unixTimestamp yields seconds with the decimals that they need, and 0 before 1970.
func unixTimestamp(s *step) error {
	return s.eachValue(func(row int32) (types.Value, error) {
		n := s.args[0].intAt(row)
		if types.IsInfinite(n) {
			return types.Null, nil
		}
		// The sum may pass 63 bits, but not 64.
		micros, scale := uint64(max(n, unixEpochMicros))+(-unixEpochMicros), uint8(types.MaxTimestampPrecision)
		for ; scale > 0 && micros%10 == 0; scale-- {
			micros /= 10
		}
		return types.Value{Int: types.Int128{Low: micros}, Scale: scale}, nil
	})
}

func fromUnixTime(s *step) error {
	const endOfYear9999 = 253402300800 * types.MicrosPerSecond
	offsets := s.call.clock.Offsets()
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		seconds := s.args[0].valueAt(row)
		micros, ok := types.Rescale(seconds.Int, int(seconds.Scale), types.MaxTimestampPrecision)
		if !ok || !micros.IsInt64() || micros.Low >= endOfYear9999 {
			return dst, sqlerr.New(sqlerr.DatetimeOutOfRange, "from_unixtime takes times from 1970 to 9999, and not %s", s.appendOutput(nil, s.args[0], row))
		}
		format := []byte("%Y-%m-%d %T.%f")
		if len(s.args) > 1 {
			format = s.args[1].textAt(row)
		} else if seconds.Scale == 0 {
			format = format[:len(format)-len(".%f")]
		}
		return timefmt.AppendPercent(dst, format, types.MomentOf(offsets.Local(micros.Int64()+unixEpochMicros))), nil
	})
}

func dateFormat(s *step) error {
	arg, offsets := s.args[0], s.call.clock.Offsets()
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		if types.IsInfinite(arg.intAt(row)) {
			s.setNull(row)
			return dst, nil
		}
		return timefmt.AppendPercent(dst, s.args[1].textAt(row), momentOf(arg.intAt(row), arg.Type.Kind, &offsets)), nil
	})
}

func strToDate(s *step) error {
	return s.eachValue(func(row int32) (types.Value, error) {
		m, ok := timefmt.ReadPercent(s.args[0].textAt(row), s.args[1].textAt(row))
		return types.Value{Int: types.Int128Of(m.Date*types.MicrosPerDay + m.Micros), Null: !ok}, nil
	})
}
