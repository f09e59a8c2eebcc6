package expr

import "github.com/troupe-db/troupe/internal/types"

func timeOperators() []function {
	all := []function{
		defineOperator("-", types.Date, shiftDate(-1), types.Date, types.Int),
		defineOperator("-", types.Int, subtractDates, types.Date, types.Date),
		neverFailing(defineOperator("-", types.Interval, subtractTimes, types.Time, types.Time)),
		defineOperator("-", types.Time, shiftTime(-1), types.Time, types.Interval),
		defineOperator("-", types.Timestamp, shiftTimestamp(-1), types.Date, types.Interval),
	}
	add := func(result types.Kind, body func(*step) error, left, right types.Kind) {
		all = append(all, defineOperator("+", result, body, left, right), defineOperator("+", result, commuted(body), right, left))
	}
	add(types.Date, shiftDate(1), types.Date, types.Int)
	add(types.Timestamp, combineDateAndTime, types.Date, types.Time)
	add(types.Timestamp, shiftTimestamp(1), types.Date, types.Interval)
	add(types.Time, shiftTime(1), types.Time, types.Interval)
	for _, kind := range timestampKinds {
		add(kind, shiftTimestamp(1), kind, types.Interval)
		all = append(all,
			defineOperator("-", kind, shiftTimestamp(-1), kind, types.Interval),
			defineOperator("-", types.Interval, subtractTimestamps, kind, kind),
			define("age", types.Interval, ageBetween, kind, kind),
			defineBuilt("age", types.Interval, buildAgeToday, kind))
	}
	for _, params := range [][]types.Kind{{types.TimestampTZ, types.Interval}, {types.TimestampTZ, types.Interval, types.Text}} {
		all = append(all,
			define("date_add", types.TimestampTZ, shiftTimestamp(1), params...),
			define("date_subtract", types.TimestampTZ, shiftTimestamp(-1), params...))
	}
	return all
}

// commuted returns a body that takes the two arguments of another the other way round.
func commuted(body func(*step) error) func(*step) error {
	return func(s *step) error {
		s.args[0], s.args[1] = s.args[1], s.args[0]
		err := body(s)
		s.args[0], s.args[1] = s.args[1], s.args[0]
		return err
	}
}

// shiftDate adds days, times a sign.
func shiftDate(sign int64) func(*step) error {
	return func(s *step) (err error) {
		dates, days, out := s.args[0], s.args[1], s.outInts()
		for _, row := range s.live() {
			date := dates.intAt(row)
			if !types.IsInfinite(date) {
				if date, err = types.CheckDate(date + sign*days.intAt(row)); err != nil {
					return err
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
		if types.IsInfinite(a) || types.IsInfinite(b) {
			return timeOutOfRange("cannot subtract infinite dates")
		}
		out[row] = a - b
	}
	return nil
}

func combineDateAndTime(s *step) error {
	return s.eachTime(func(row int32) (int64, error) {
		date := s.args[0].intAt(row)
		if types.IsInfinite(date) {
			return date, nil
		}
		return types.TimestampAt(date, s.args[1].intAt(row))
	})
}

func shiftTime(sign int64) func(*step) error {
	return func(s *step) error {
		return s.eachTime(func(row int32) (int64, error) {
			span := s.args[1].spanAt(row)
			if span.Infinite() == 0 {
				span = types.Span{Micros: sign * span.Micros}
			}
			return s.call.clock.AddSpan(types.Time, s.args[0].intAt(row), span)
		})
	}
}

// shiftTimestamp adds an interval, times a sign, to a date or a timestamp. A third argument names the zone.
func shiftTimestamp(sign int) func(*step) error {
	return func(s *step) error {
		times, spans, out := s.args[0], s.args[1], s.outInts()
		return s.eachZone(2, s.live(), func(offsets *types.Offsets, rows []int32) (err error) {
			var span types.Span
			for i, row := range rows {
				n := times.intAt(row)
				if times.Type.Kind == types.Date && !types.IsInfinite(n) {
					if n, err = midnightOf(n, offsets); err != nil {
						return err
					}
				}
				if i == 0 || !spans.isConst() {
					if span = spans.spanAt(row); sign < 0 {
						if span, err = span.Neg(); err != nil {
							return err
						}
					}
				}
				if out[row], err = offsets.Shift(n, span); err != nil {
					return err
				}
			}
			return nil
		})
	}
}

func subtractTimes(s *step) error {
	return s.eachSpan(func(row int32) (types.Span, error) {
		return types.Span{Micros: s.args[0].intAt(row) - s.args[1].intAt(row)}, nil
	})
}

func subtractTimestamps(s *step) error {
	return s.eachSpan(func(row int32) (types.Span, error) { return types.Elapsed(s.args[0].intAt(row), s.args[1].intAt(row)) })
}

func buildAgeToday(b Builder, args []Expr) (Expr, error) {
	today, err := b.present(types.Date)
	if err != nil {
		return nil, err
	}
	return b.Function("age", b.convert(today, types.Of(args[0].Type().Kind)), args[0])
}

// ageBetween subtracts field by field, and borrows a month at the length of the earlier time's.
func ageBetween(s *step) error {
	// Each argument keeps its own stretch of the zone.
	kind, left, right := s.args[0].Type.Kind, s.call.clock.Offsets(), s.call.clock.Offsets()
	return s.eachSpan(func(row int32) (types.Span, error) {
		a, b := s.args[0].intAt(row), s.args[1].intAt(row)
		if types.IsInfinite(a) || types.IsInfinite(b) {
			return types.Elapsed(a, b)
		}
		late, early := momentOf(a, kind, &left), momentOf(b, kind, &right)
		if a < b {
			late, early = early, late
		}
		lateYear, lateMonth, lateDay := types.CivilDate(late.Date)
		year, month, day := types.CivilDate(early.Date)
		age := types.Span{Months: int32((lateYear-year)*12 + lateMonth - month), Days: int32(lateDay - day), Micros: late.Micros - early.Micros}
		if age.Micros < 0 {
			age.Days, age.Micros = age.Days-1, age.Micros+types.MicrosPerDay
		}
		if age.Days < 0 {
			age.Months, age.Days = age.Months-1, age.Days+int32(types.DaysInMonth(year, month))
		}
		if a < b {
			return age.Neg()
		}
		return age, nil
	})
}
