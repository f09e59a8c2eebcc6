package expr

import "github.com/troupe-db/troupe/internal/types"

func timeComparisons() (all []function) {
	for _, name := range []string{"=", "<>", "<", "<=", ">", ">="} {
		for i, narrow := range datedKinds {
			for _, wide := range datedKinds[i+1:] {
				for _, params := range [][]types.Kind{{narrow, wide}, {wide, narrow}} {
					fn := defineOperator(name, types.Bool, nil, params...)
					fn.build = compareAcrossTimes
					all = append(all, fn)
				}
			}
		}
	}
	for _, kind := range []types.Kind{types.Timestamp, types.TimestampTZ, types.Time} {
		fn := neverFailing(define("overlaps", types.Bool, periodsOverlap, kind, kind, kind, kind))
		fn.seesNulls = true
		all = append(all, fn,
			defineBuilt("overlaps", types.Bool, buildOverlaps, kind, types.Interval, kind, kind),
			defineBuilt("overlaps", types.Bool, buildOverlaps, kind, kind, kind, types.Interval),
			defineBuilt("overlaps", types.Bool, buildOverlaps, kind, types.Interval, kind, types.Interval))
	}
	for _, kind := range []types.Kind{types.Date, types.Timestamp, types.TimestampTZ, types.Interval} {
		all = append(all, neverFailing(define("isfinite", types.Bool, isFiniteTime, kind)))
	}
	return all
}

// compareAcrossTimes compares two kinds among dates and timestamps. Where it can, it
// restates a constant in the kind of the other side, so that a scan can take the comparison.
func compareAcrossTimes(b Builder, fn *function, args []Expr) (Expr, error) {
	narrow, wide, wanted := &args[0], &args[1], comparisons[fn.name]
	if fn.params[0] > fn.params[1] {
		narrow, wide, wanted = wide, narrow, wanted.mirrored()
	}
	if c, ok := (*wide).(*Const); ok && !c.Value.Null {
		*wide = b.narrowed(c, (*narrow).Type().Kind, wanted)
	}
	if kind := (*wide).Type().Kind; kind != (*narrow).Type().Kind {
		*narrow = b.call(widenTime, types.Of(kind), *narrow)
	}
	return b.Operator(fn.name, args...)
}

// narrowed returns a constant, as near to a kind as may be, with which values of that kind compare as wanted just when they do with c.
func (b Builder) narrowed(c *Const, to types.Kind, wanted outcomes) *Const {
	n := c.Value.Int.Int64()
	if types.IsInfinite(n) {
		return &Const{Value: c.Value, T: types.Of(to)}
	}
	if c.T.Kind == types.TimestampTZ {
		// Beside a change of offset, no local time may stand for the instant, or two.
		offsets := b.Clock.Offsets()
		local, unchanged := offsets.Local(n), n+offsets.At(n-types.MicrosPerDay)*types.MicrosPerSecond
		if offsets.UTC(local) != n || unchanged != local && offsets.UTC(unchanged) == n {
			return c
		}
		n = local
	}
	if to == types.Timestamp {
		return &Const{Value: types.IntValue(n), T: types.Of(to)}
	}
	m := types.MomentOf(n)
	switch {
	case m.Micros == 0:
	case wanted == less || wanted == greater|equal:
		m.Date++
	case wanted == equal || wanted == less|greater:
		m.Date = rangeOf(types.Of(to)).low.Int64() - 2 // No date equals it either.
	}
	return &Const{Value: types.IntValue(m.Date), T: types.Of(to)}
}

// widenTime is the cast for a comparison: what is out of range goes just before infinity, or just after its opposite.
var widenTime = &function{name: castName, total: true, body: func(s *step) error {
	from, offsets := s.args[0].Type.Kind, s.offsetsFor(s.call.t.Kind)
	return s.mapFinite(s.args[0], s.live(), func(n int64) (int64, error) {
		m := momentOf(n, from, nil)
		switch wide, err := offsets.Instant(m.Date, m.Micros); {
		case err == nil:
			return wide, nil
		case n < 0:
			return types.NegInfinity + 1, nil
		default:
			return types.Infinity - 1, nil
		}
	})
}}

func isFiniteTime(s *step) error {
	arg := s.args[0]
	return s.eachTime(func(row int32) (int64, error) { return int64(oneIf(arg.infiniteAt(row) == 0)), nil })
}

// infiniteAt returns the sign of a temporal value that is infinite, and 0 for another.
func (o *operand) infiniteAt(row int32) int {
	if o.Type.Kind == types.Interval {
		return o.spanAt(row).Infinite()
	}
	return oneIf(o.intAt(row) == types.Infinity) - oneIf(o.intAt(row) == types.NegInfinity)
}

// buildOverlaps turns the length of a period into its end.
func buildOverlaps(b Builder, args []Expr) (_ Expr, err error) {
	for end := 1; end < len(args); end += 2 {
		if args[end].Type().Kind == types.Interval {
			if args[end], err = b.Operator("+", args[end-1], args[end]); err != nil {
				return nil, err
			}
		}
	}
	return b.Function("overlaps", args...)
}

// period is a start and, unless it is open, an end that is not before it.
type period struct {
	start, end int64
	open       bool
}

func periodAt(a, b *operand, row int32) (p period, known bool) {
	switch x, y := a.intAt(row), b.intAt(row); {
	case a.isNull(row):
		return period{start: y, open: true}, !b.isNull(row)
	case b.isNull(row):
		return period{start: x, open: true}, true
	default:
		return period{start: min(x, y), end: max(x, y)}, true
	}
}

func periodsOverlap(s *step) error {
	out := s.outInts()
	for _, row := range s.rows {
		early, firstKnown := periodAt(s.args[0], s.args[1], row)
		late, secondKnown := periodAt(s.args[2], s.args[3], row)
		if late.start < early.start {
			early, late = late, early
		}
		startsWithin := early.start < late.start && late.start < early.end
		if !firstKnown || !secondKnown || early.open || late.open && !startsWithin {
			s.setNull(row)
		}
		out[row] = int64(oneIf(startsWithin || early.start == late.start))
	}
	return nil
}
