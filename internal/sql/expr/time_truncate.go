package expr

import (
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

func truncateFunctions() []function {
	all := []function{
		define("date_trunc", types.Interval, truncateSpans, types.Text, types.Interval),
		define("date_trunc", types.TimestampTZ, truncateTimestamps, types.Text, types.TimestampTZ, types.Text),
	}
	for _, kind := range timestampKinds {
		truncate := define("date_trunc", kind, truncateTimestamps, types.Text, kind)
		if kind == types.Timestamp {
			truncate.specialize, truncate.twin = truncateSafely, new(neverFailing(truncate))
		}
		all = append(all, truncate,
			define("date_bin", kind, binTimestamps, types.Interval, kind, kind),
			defineBuilt("date", types.Date, castingTo(types.Date), kind))
	}
	return append(all, defineBuilt("date", types.Date, castingTo(types.Date), types.Date), defineBuilt("date", types.Date, castingTo(types.Date), types.Text))
}

// truncateSafely knows the units whose start is never before the first timestamp, which is on a Monday.
func truncateSafely(fn *function, args []Expr) Expr {
	if name, ok := args[0].(*Const); ok && name.T.Kind == types.Text && args[1].Type().Kind == types.Timestamp {
		if unit := types.UnitNamed([]byte(name.Value.Text)); unit.IsLength() && unit <= types.Week {
			return newCall(fn.twin, types.Of(types.Timestamp), args...)
		}
	}
	return nil
}

func truncationUnit(name []byte, kind types.Kind) (types.Unit, error) {
	switch unit := types.UnitNamed(name); {
	case unit == types.NoUnit || unit > types.TimezoneMinute:
		return 0, unitNotRecognized(name, kind)
	case !unit.IsLength() || unit == types.Week && kind == types.Interval:
		return 0, unitNotSupported(name, kind)
	default:
		return unit, nil
	}
}

func truncateSpans(s *step) error {
	return s.eachSpan(func(row int32) (types.Span, error) {
		unit, err := truncationUnit(s.args[0].textAt(row), types.Interval)
		if err != nil {
			return types.Span{}, err
		}
		return s.args[1].spanAt(row).Truncate(unit), nil
	})
}

func truncateTimestamps(s *step) error {
	s.outInts()
	return s.eachZone(2, s.live(), func(offsets *types.Offsets, rows []int32) error {
		// The starts of units keep their own stretch of the zone.
		starts := *offsets
		return eachRun(s.args[0], rows, func(name []byte, rows []int32) error {
			unit, err := truncationUnit(name, s.call.t.Kind)
			if err != nil {
				return err
			}
			return s.mapFinite(s.args[1], rows, func(n int64) (int64, error) {
				m := types.MomentOf(offsets.Local(n))
				if unit < types.Day {
					// The offset stays, so the two passes of a repeated hour stay apart.
					return types.CheckTimestamp(n - (m.Micros - m.Truncate(unit).Micros))
				}
				return starts.Instant(m.Truncate(unit).Date, 0)
			})
		})
	})
}

func binTimestamps(s *step) error {
	var stride int64
	return s.eachTime(func(row int32) (_ int64, err error) {
		n, origin := s.args[1].intAt(row), s.args[2].intAt(row)
		switch {
		case types.IsInfinite(n):
			return n, nil
		case types.IsInfinite(origin):
			return 0, timeOutOfRange("origin out of range")
		case stride == 0 || !s.args[0].isConst():
			if stride, err = strideOf(s.args[0].spanAt(row)); err != nil {
				return 0, err
			}
		}
		if _, err := types.Elapsed(n, origin); err != nil {
			return 0, err
		}
		return types.CheckTimestamp(n - types.FloorMod(n-origin, stride))
	})
}

func strideOf(span types.Span) (micros int64, err error) {
	switch length := span.Length(); {
	case span.Infinite() != 0:
		return 0, timeOutOfRange("timestamps cannot be binned into infinite intervals")
	case span.Months != 0:
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "timestamps cannot be binned into intervals containing months or years")
	case !length.IsInt64():
		return 0, types.Of(types.Interval).RangeError()
	case length.Sign() <= 0:
		return 0, timeOutOfRange("stride must be greater than zero")
	default:
		return length.Int64(), nil
	}
}
