package expr

import "github.com/troupe-db/troupe/internal/types"

// temporalCast returns the cast between two temporal types, if there is one.
func temporalCast(from, to types.Type) (conversion, bool) {
	var convert func(*step) error
	context := Assignment
	switch isDated := from.Kind <= types.TimestampTZ; {
	case from.Kind == to.Kind:
		context, convert = Implicit, copyTimes
	case isDated && to.Kind <= types.TimestampTZ:
		if convert = castDated; from.Kind < to.Kind {
			context = Implicit
		}
	case from.Kind != types.Date && to.Kind == types.Time:
		convert = castToTime
	case from.Kind == types.Time && to.Kind == types.Interval:
		// A span of microseconds alone is held as just those.
		context, convert = Implicit, copyTimes
	default:
		return conversion{}, false
	}
	return conversion{context: context, body: func(s *step) error {
		if err := convert(s); err != nil {
			return err
		}
		return s.roundTimes()
	}}, true
}

func copyTimes(s *step) error {
	s.outInts()
	for _, row := range s.live() {
		s.setInt128(row, s.args[0].int128At(row))
	}
	return nil
}

// roundTimes holds the output to its type's precision.
func (s *step) roundTimes() error {
	if s.call.t == types.Of(s.call.t.Kind) {
		return nil
	}
	for _, row := range s.live() {
		rounded, err := types.RoundTemporal(s.call.t, s.out.Int128(int(row)))
		if err != nil {
			return err
		}
		s.setInt128(row, rounded)
	}
	return nil
}

// castDated converts among dates and the two kinds of timestamp.
func castDated(s *step) error {
	arg, to, offsets := s.args[0], s.call.t.Kind, s.call.clock.Offsets()
	switch from := arg.Type.Kind; {
	case to == types.Date:
		return s.mapFinite(arg, s.live(), func(n int64) (int64, error) { return momentOf(n, from, &offsets).Date, nil })
	case from == types.Date:
		offsets = s.offsetsFor(to)
		return s.mapFinite(arg, s.live(), func(date int64) (int64, error) { return midnightOf(date, &offsets) })
	default:
		return s.changeZone(arg, s.live(), &offsets)
	}
}

func midnightOf(date int64, offsets *types.Offsets) (int64, error) {
	n, err := offsets.Instant(date, 0)
	if err != nil {
		return 0, timeOutOfRange("date out of range for timestamp")
	}
	return n, nil
}

func castToTime(s *step) error {
	arg, offsets := s.args[0], s.call.clock.Offsets()
	return s.eachValue(func(row int32) (types.Value, error) {
		switch n, kind := arg.intAt(row), arg.Type.Kind; {
		case kind == types.Interval && arg.spanAt(row).Infinite() != 0:
			return types.Null, timeOutOfRange("cannot convert infinite interval to time")
		case kind != types.Interval && types.IsInfinite(n):
			return types.Null, nil
		default:
			return types.IntValue(momentOf(n, kind, &offsets).Micros), nil
		}
	})
}
