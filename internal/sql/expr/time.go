package expr

import (
	"bytes"
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

func timeFunctions() []function {
	return slices.Concat(presentFunctions(), timeOperators(), intervalFunctions(), timeComparisons(), extractFunctions(),
		truncateFunctions(), zoneFunctions(), timeConstructors(), timeFormatFunctions(), dorisTimeFunctions())
}

var (
	timestampKinds = []types.Kind{types.Timestamp, types.TimestampTZ}
	datedKinds     = []types.Kind{types.Date, types.Timestamp, types.TimestampTZ}
)

func timeOutOfRange(message string) error {
	return sqlerr.New(sqlerr.DatetimeOutOfRange, "%s", message)
}

// defineBuilt defines a function that stands for another expression.
func defineBuilt(name string, result types.Kind, build func(b Builder, args []Expr) (Expr, error), params ...types.Kind) function {
	fn := define(name, result, nil, params...)
	fn.build = func(b Builder, fn *function, args []Expr) (Expr, error) {
		if err := fn.coerce(b, args, false); err != nil {
			return nil, err
		}
		return build(b, args)
	}
	return fn
}

func neverFailing(fn function) function {
	fn.total = true
	return fn
}

// offsetsFor returns those by which the values of a kind are shown: only a TimestampTZ has any.
func (s *step) offsetsFor(kind types.Kind) types.Offsets {
	if kind == types.TimestampTZ {
		return s.call.clock.Offsets()
	}
	return types.Clock{}.Offsets()
}

// momentOf returns what a calendar and a clock show for a finite value of a kind other than Interval.
func momentOf(n int64, kind types.Kind, offsets *types.Offsets) types.Moment {
	switch kind {
	case types.Date:
		return types.Moment{Date: n}
	case types.Time:
		return types.Moment{Micros: n}
	case types.TimestampTZ:
		n = offsets.Local(n)
	}
	return types.MomentOf(n)
}

func (o *operand) spanAt(row int32) types.Span { return types.SpanOf(o.int128At(row)) }

// eachTime fills an output of 64 bits, a live row at a time.
func (s *step) eachTime(compute func(row int32) (int64, error)) (err error) {
	out := s.outInts()
	for _, row := range s.live() {
		if out[row], err = compute(row); err != nil {
			return err
		}
	}
	return nil
}

// mapFinite fills rows of an output of 64 bits from a date or a timestamp. Infinities stay as they are.
func (s *step) mapFinite(arg *operand, rows []int32, compute func(n int64) (int64, error)) (err error) {
	in, mask, out := arg.Ints, arg.mask, s.outInts()
	for _, row := range rows {
		n := in[row&mask]
		if !types.IsInfinite(n) {
			if n, err = compute(n); err != nil {
				return err
			}
		}
		out[row] = n
	}
	return nil
}

// eachSpan fills an output of intervals, a live row at a time.
func (s *step) eachSpan(compute func(row int32) (types.Span, error)) error {
	s.outInts()
	for _, row := range s.live() {
		span, err := compute(row)
		if err != nil {
			return err
		}
		s.setInt128(row, span.Int128())
	}
	return nil
}

// eachRun hands over rows in runs that agree on a name, such as a unit's or a zone's, so that it is looked up once for each.
func eachRun(names *operand, rows []int32, work func(name []byte, rows []int32) error) error {
	for len(rows) > 0 {
		name, n := names.textAt(rows[0]), len(rows)
		if !names.isConst() {
			for n = 1; n < len(rows) && bytes.Equal(names.textAt(rows[n]), name); n++ {
			}
		}
		if err := work(name, rows[:n]); err != nil {
			return err
		}
		rows = rows[n:]
	}
	return nil
}
