package expr

import (
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/zone"
)

func zoneFunctions() (all []function) {
	for i, from := range timestampKinds {
		to := timestampKinds[1-i]
		all = append(all,
			define("timezone", to, atNamedZone, types.Text, from),
			define("timezone", to, atOffset, types.Interval, from),
			defineBuilt("timezone", to, castingTo(to), from))
	}
	return all
}

func castingTo(kind types.Kind) func(Builder, []Expr) (Expr, error) {
	return func(b Builder, args []Expr) (Expr, error) { return b.Cast(args[0], types.Of(kind), Explicit) }
}

// eachZone hands over rows in runs of one zone: that which an argument names or, if the call lacks it, that of the result.
func (s *step) eachZone(position int, rows []int32, work func(offsets *types.Offsets, rows []int32) error) error {
	if position >= len(s.args) {
		offsets := s.offsetsFor(s.call.t.Kind)
		return work(&offsets, rows)
	}
	return eachRun(s.args[position], rows, func(name []byte, rows []int32) error {
		location, err := zone.Find(string(name), s.call.clock.Zone)
		if err != nil {
			return err
		}
		offsets := types.Clock{Zone: location}.Offsets()
		return work(&offsets, rows)
	})
}

// changeZone turns instants into what a zone's clocks show, or the other way.
func (s *step) changeZone(arg *operand, rows []int32, offsets *types.Offsets) error {
	if arg.Type.Kind == types.TimestampTZ {
		return s.mapFinite(arg, rows, func(n int64) (int64, error) { return types.CheckTimestamp(offsets.Local(n)) })
	}
	return s.mapFinite(arg, rows, func(n int64) (int64, error) { return types.CheckTimestamp(offsets.UTC(n)) })
}

func atNamedZone(s *step) error {
	s.outInts()
	return s.eachZone(0, s.live(), func(offsets *types.Offsets, rows []int32) error { return s.changeZone(s.args[1], rows, offsets) })
}

func atOffset(s *step) error {
	return s.eachTime(func(row int32) (int64, error) {
		east, n := s.args[0].spanAt(row), s.args[1].intAt(row)
		if types.IsInfinite(n) {
			return n, nil
		}
		if east.Months != 0 || east.Days != 0 {
			return 0, sqlerr.New(sqlerr.InvalidParameterValue, `interval time zone "%s" must be finite, and not include months or days`,
				s.appendOutput(nil, s.args[0], row))
		}
		if east = east.Truncate(types.Second); s.call.t.Kind == types.TimestampTZ {
			east.Micros = -east.Micros
		}
		return types.Clock{}.AddSpan(types.Timestamp, n, east)
	})
}
