package expr

import (
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

func intervalFunctions() []function {
	const span, float = types.Interval, types.Double
	return []function{
		defineOperator("-", span, mapSpans(types.Span.Neg), span),
		defineOperator("+", span, combineSpans(types.Span.Add), span, span),
		defineOperator("-", span, combineSpans(types.Span.Sub), span, span),
		defineOperator("*", span, scaleSpans(types.Span.Mul), span, float),
		defineOperator("*", span, commuted(scaleSpans(types.Span.Mul)), float, span),
		defineOperator("/", span, scaleSpans(types.Span.Div), span, float),
		define("justify_hours", span, mapSpans(justifyHours), span),
		define("justify_days", span, mapSpans(justifyDays), span),
		define("justify_interval", span, mapSpans(justifyInterval), span),
	}
}

// IntervalOf builds INTERVAL value first TO last. Text is read as PostgreSQL
// reads it, and a number counts the last unit, as in Doris.
func (b Builder) IntervalOf(value Expr, first, last string) (Expr, error) {
	t, from, to := types.Of(types.Interval), types.UnitNamed([]byte(first)), types.UnitNamed([]byte(last))
	if !from.IsLength() || !to.IsLength() || from < to {
		return nil, sqlerr.New(sqlerr.SyntaxError, "an interval cannot have the fields %s TO %s", first, last)
	}
	isStandard := to >= types.Second && to <= types.Year && to != types.Week && to != types.Quarter
	if literal, ok := value.(*Const); ok && isStandard && literal.T.IsText() && !literal.Value.Null {
		span, err := types.ParseInterval([]byte(literal.Value.Text), from, to)
		return &Const{Value: span.Value(), T: t}, err
	}
	count, err := b.Cast(value, types.Of(types.Double), Explicit)
	if err != nil {
		return nil, err
	}
	return b.Operator("*", &Const{Value: to.Size().Value(), T: t}, count)
}

var intervalLength = &function{name: "interval_length", total: true, body: func(s *step) error {
	s.outInts()
	for _, row := range s.live() {
		s.setInt128(row, s.args[0].spanAt(row).Length())
	}
	return nil
}}

// intervalKey is OrderKey for an interval.
func intervalKey(e Expr) Expr { return newCall(intervalLength, types.Of(types.LargeInt), e) }

func mapSpans(compute func(types.Span) (types.Span, error)) func(*step) error {
	return func(s *step) error {
		return s.eachSpan(func(row int32) (types.Span, error) { return compute(s.args[0].spanAt(row)) })
	}
}

func combineSpans(compute func(a, b types.Span) (types.Span, error)) func(*step) error {
	return func(s *step) error {
		return s.eachSpan(func(row int32) (types.Span, error) { return compute(s.args[0].spanAt(row), s.args[1].spanAt(row)) })
	}
}

func scaleSpans(compute func(types.Span, float64) (types.Span, error)) func(*step) error {
	return func(s *step) error {
		return s.eachSpan(func(row int32) (types.Span, error) { return compute(s.args[0].spanAt(row), s.args[1].floatAt(row)) })
	}
}

// carry moves whole large units out of a count of small ones, and leaves both with one sign.
func carry(large, small, size int64) (int64, int64) {
	large, small = large+small/size, small%size
	switch {
	case large > 0 && small < 0:
		return large - 1, small + size
	case large < 0 && small > 0:
		return large + 1, small - size
	default:
		return large, small
	}
}

func justifyHours(s types.Span) (types.Span, error) {
	if s.Infinite() != 0 {
		return s, nil
	}
	days, micros := carry(int64(s.Days), s.Micros, types.MicrosPerDay)
	return types.FiniteSpan(int64(s.Months), days, types.Int128Of(micros))
}

func justifyDays(s types.Span) (types.Span, error) {
	if s.Infinite() != 0 {
		return s, nil
	}
	months, days := carry(int64(s.Months), int64(s.Days), types.DaysPerMonth)
	return types.FiniteSpan(months, days, types.Int128Of(s.Micros))
}

func justifyInterval(s types.Span) (types.Span, error) {
	if s.Infinite() != 0 {
		return s, nil
	}
	days, micros := carry(int64(s.Months)*types.DaysPerMonth+int64(s.Days), s.Micros, types.MicrosPerDay)
	return types.FiniteSpan(days/types.DaysPerMonth, days%types.DaysPerMonth, types.Int128Of(micros))
}
