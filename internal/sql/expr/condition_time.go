package expr

import (
	"slices"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// stretch is the values of a date or a timestamp from low to high, both included. An infinity stands for no limit.
type stretch struct{ low, high int64 }

// ImpliedRanges takes a test of a date or a timestamp that is truncated or cast. It returns ranges
// of the column beneath, in one of which it lies wherever the test holds.
func ImpliedRanges(e Expr) (ranges []filter.Condition, ok bool) {
	subject, test := testOf(e)
	if subject == nil || !slices.Contains(datedKinds[:], subject.Type().Kind) {
		return nil, false
	}
	stretches := stretchesOf(test)
	for {
		if column, isColumn := subject.(*Column); isColumn && test.Test == filter.IsNull {
			return []filter.Condition{{Column: column.Index, Test: filter.IsNull}}, true
		} else if isColumn {
			for _, p := range stretches {
				ranges = append(ranges, filter.Condition{Column: column.Index, Low: inclusive(types.IntValue(p.low)), High: inclusive(types.IntValue(p.high))})
			}
			return ranges, true
		}
		var undo func(stretch) stretch
		if subject, undo = beneath(subject); subject == nil {
			return nil, false
		}
		for i := range stretches {
			stretches[i] = undo(stretches[i])
		}
	}
}

func stretchesOf(test filter.Condition) (stretches []stretch) {
	for _, value := range test.Values {
		stretches = append(stretches, stretch{value.Int.Int64(), value.Int.Int64()})
	}
	if test.Test != filter.Between {
		return stretches
	}
	end := func(bound filter.Bound, unset, inward int64) int64 {
		switch n := bound.Value.Int.Int64(); {
		case !bound.Set:
			return unset
		case bound.Inclusive || types.IsInfinite(n):
			return n
		default:
			return n + inward
		}
	}
	return []stretch{{end(test.Low, types.NegInfinity, 1), end(test.High, types.Infinity, -1)}}
}

// beneath returns what e truncates or casts, or nil. undo gives a stretch of that, given one of e.
func beneath(e Expr) (inner Expr, undo func(stretch) stretch) {
	call, isCall := e.(*Call)
	if !isCall || len(call.args) == 0 {
		return nil, nil
	}
	inner, unit := call.args[len(call.args)-1], types.Microsecond
	from, to := inner.Type().Kind, call.t.Kind
	switch name, isConstant := call.args[0].(*Const); {
	case !slices.Contains(datedKinds[:], from):
		return nil, nil
	case call.fn.name == "date_trunc" && isConstant && len(call.args) == 2:
		unit = types.UnitNamed([]byte(name.Value.Text))
	case call.fn.name != castName || call.t != types.Of(to): // A lesser precision rounds up too.
		return nil, nil
	case to == types.Date:
		unit = types.Day
	}
	if unit < types.Microsecond || unit > types.Year {
		return nil, nil
	}
	offsets := call.clock.Offsets()
	return inner, func(p stretch) stretch {
		return p.toLocal(to, &offsets).untruncated(unit).fromLocal(from, &offsets)
	}
}

// plainDays are how far from the year 2000 a value may be for its arithmetic not to overflow.
const plainDays = 2_000_000

// toLocal returns a stretch of a kind as one of local timestamps. An end that is very far away becomes no limit.
func (p stretch) toLocal(kind types.Kind, offsets *types.Offsets) stretch {
	scale := int64(1)
	if kind == types.Date {
		scale = types.MicrosPerDay
	}
	limit := plainDays * types.MicrosPerDay / scale
	local := stretch{types.NegInfinity, types.Infinity}
	if p.low > -limit {
		local.low = min(p.low, limit) * scale
	}
	if p.high < limit {
		local.high = max(p.high, -limit) * scale
	}
	if kind != types.TimestampTZ {
		return local
	}
	return local.each(func(n int64) int64 { return n + slices.Min(offsetsNear(n, offsets)) }, func(n int64) int64 { return n + slices.Max(offsetsNear(n, offsets)) })
}

func (p stretch) fromLocal(kind types.Kind, offsets *types.Offsets) stretch {
	switch kind {
	case types.Date:
		return p.each(func(n int64) int64 { return -types.FloorDiv(-n, types.MicrosPerDay) }, func(n int64) int64 { return types.FloorDiv(n, types.MicrosPerDay) })
	case types.TimestampTZ:
		return p.each(func(n int64) int64 { return n - slices.Max(offsetsNear(n, offsets)) }, func(n int64) int64 { return n - slices.Min(offsetsNear(n, offsets)) })
	default:
		return p
	}
}

// offsetsNear returns, in microseconds, all that may apply to an instant or a local time.
func offsetsNear(n int64, offsets *types.Offsets) (near []int64) {
	for days := int64(-2); days <= 2; days++ {
		near = append(near, offsets.At(n+days*types.MicrosPerDay)*types.MicrosPerSecond)
	}
	return near
}

// untruncated returns the timestamps whose unit starts within the stretch.
func (p stretch) untruncated(unit types.Unit) stretch {
	nextStart := func(n int64) int64 {
		start, size := types.MomentOf(n).Truncate(unit), unit.Size()
		if size.Months != 0 {
			start.Date, _ = types.AddMonths(start.Date, size.Months)
		}
		return (start.Date+int64(size.Days))*types.MicrosPerDay + start.Micros + size.Micros
	}
	return p.each(func(n int64) int64 { return nextStart(n - 1) }, func(n int64) int64 { return nextStart(n) - 1 })
}

// each moves the ends that are limits.
func (p stretch) each(low, high func(int64) int64) stretch {
	if !types.IsInfinite(p.low) {
		p.low = low(p.low)
	}
	if !types.IsInfinite(p.high) {
		p.high = high(p.high)
	}
	return p
}
