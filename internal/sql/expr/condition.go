package expr

import (
	"bytes"
	"math"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// AsCondition returns a test of one column against constants that holds for
// exactly the rows for which e is true, if there is one.
func AsCondition(e Expr) (filter.Condition, bool) {
	condition, _, ok := asCondition(e)
	return condition, ok
}

// AsExclusion returns a test of one column against constants such that e is true
// for exactly the rows where the column is not NULL and fails the test, if there is one.
func AsExclusion(e Expr) (filter.Condition, bool) {
	call, ok := e.(*Call)
	if !ok || len(call.args) == 0 {
		return filter.Condition{}, false
	}
	if comparisons[call.fn.name] == less|greater {
		same, err := Builder{}.Operator("=", call.args...)
		if err != nil {
			return filter.Condition{}, false
		}
		return AsCondition(same)
	}
	// The negated test must be NULL only where its column is.
	if inner, ok := call.args[0].(*Call); ok && call.fn == negation && inner.fn != negation && inner.fn.isStrict() {
		return AsCondition(inner)
	}
	return filter.Condition{}, false
}

func asCondition(e Expr) (filter.Condition, *Column, bool) {
	subject, condition := testOf(e)
	column := columnUnder(subject)
	if column == nil || !column.T.IsPlain() {
		return filter.Condition{}, nil, false
	}
	condition.Column = column.Index
	return restate(condition, subject.Type(), column.T), column, true
}

// testOf returns e as a condition on a subject, in the subject's terms. The subject is nil if e is none.
func testOf(e Expr) (subject Expr, condition filter.Condition) {
	call, ok := e.(*Call)
	if !ok {
		return e, equalTo(types.BoolValue(true))
	}
	if len(call.args) == 0 {
		return nil, condition
	}
	subject = call.args[0]
	switch call.fn {
	case tests[IsNull]:
		return subject, filter.Condition{Test: filter.IsNull}
	case tests[IsTrue]:
		return testOf(subject)
	case tests[IsFalse]:
		return subject, equalTo(types.BoolValue(false))
	case negation:
		if inner, ok := subject.(*Call); ok && inner.fn == tests[IsNull] {
			return inner.args[0], filter.Condition{Test: filter.Between}
		}
		return subject, equalTo(types.BoolValue(false))
	case inSet:
		return subject, filter.Condition{Test: filter.In, Values: call.set}
	case disjunction:
		// An IN list that holds a NULL.
		if !slices.ContainsFunc(call.args[1:], func(e Expr) bool { return !isNullConst(e) }) {
			return testOf(subject)
		}
	}
	if wanted, ok := comparisons[call.fn.name]; ok && wanted != less|greater {
		if c, ok := call.args[1].(*Const); ok {
			return subject, comparedWith(c, wanted, subject.Type())
		}
		if c, ok := subject.(*Const); ok {
			return call.args[1], comparedWith(c, wanted.mirrored(), call.args[1].Type())
		}
	}
	if call.fn.name == likeName {
		return likeTest(call)
	}
	return nil, filter.Condition{}
}

func inclusive(v types.Value) filter.Bound { return filter.Bound{Set: true, Inclusive: true, Value: v} }

func equalTo(v types.Value) filter.Condition {
	return filter.Condition{Test: filter.Between, Low: inclusive(v), High: inclusive(v)}
}

func comparedWith(c *Const, wanted outcomes, subject types.Type) filter.Condition {
	bound := filter.Bound{Set: true, Inclusive: wanted&equal != 0, Value: c.Value}
	condition := filter.Condition{Test: filter.Between}
	if wanted&less == 0 {
		condition.Low = bound
	}
	if wanted&greater == 0 {
		condition.High = bound
	}
	return restate(condition, c.T, subject)
}

// likeTest takes a pattern that has no wildcard, or only a % at its end.
func likeTest(call *Call) (Expr, filter.Condition) {
	source, ok := call.args[1].(*Const)
	var p pattern
	if !ok || p.compile([]byte(source.Value.Text)) != nil || p.hasAnyChar {
		return nil, filter.Condition{}
	}
	start := bytes.Clone(p.run(0))
	switch {
	case len(p.ends) == 1:
		return call.args[0], equalTo(types.TextValue(string(start)))
	case len(p.ends) == 2 && len(p.run(1)) == 0:
		return call.args[0], filter.Condition{Test: filter.Between, Low: inclusive(types.TextValue(string(start))), High: pastPrefix(start)}
	default:
		return nil, filter.Condition{}
	}
}

// pastPrefix returns the least text above all that have a prefix, if there is one. Bytes of UTF-8 sort as their characters do.
func pastPrefix(prefix []byte) filter.Bound {
	last, size := utf8.DecodeLastRune(prefix)
	switch prefix = prefix[:len(prefix)-size]; {
	case size == 0:
		return filter.Bound{}
	case last == unicode.MaxRune:
		return pastPrefix(prefix)
	}
	for last++; !utf8.ValidRune(last); last++ {
	}
	return filter.Bound{Set: true, Value: types.TextValue(string(prefix) + string(last))}
}

// columnUnder returns the column that e is, but for casts that keep every value, or nil.
func columnUnder(e Expr) *Column {
	switch e := e.(type) {
	case *Column:
		return e
	case *Call:
		if e.fn == relabel || (e.fn == checkedCast || e.fn == safeCast) && keepsValues(e.args[0].Type(), e.t) {
			return columnUnder(e.args[0])
		}
	}
	return nil
}

func keepsValues(from, to types.Type) bool {
	switch to.Kind {
	case types.Numeric:
		return hasFixedScale(from) && from.Kind != types.LargeInt
	case types.Decimal:
		return hasFixedScale(from) && from.Scale <= to.Scale && wholeDigits(from) <= wholeDigits(to)
	case types.Double:
		return from.IsInteger() && from.Kind <= types.Int
	default:
		return from.Kind == types.Date && to.Kind == types.Timestamp
	}
}

// restate turns a condition whose values are held as from holds them into the same test of a value of to.
func restate(c filter.Condition, from, to types.Type) filter.Condition {
	if from == to {
		return c
	}
	var values []types.Value
	for _, value := range c.Values {
		if value, rounding := nearest(value, from, to); rounding == 0 {
			values = append(values, value)
		}
	}
	c.Values = values
	c.Low, c.High = restateBound(c.Low, 1, from, to), restateBound(c.High, -1, from, to)
	return c
}

// restateBound moves a bound to the nearest value, which is within the range if the move was inward.
func restateBound(b filter.Bound, inward int, from, to types.Type) filter.Bound {
	if b.Set {
		var rounding int
		if b.Value, rounding = nearest(b.Value, from, to); rounding != 0 {
			b.Inclusive = rounding == inward
		}
	}
	return b
}

// nearest returns v as to holds it, or else such a value that none of to lies
// between them. rounding is -1 if that one is below v and 1 if it is above.
func nearest(v types.Value, from, to types.Type) (near types.Value, rounding int) {
	if from.Kind == types.Decimal {
		v.Scale = from.Scale
	}
	switch {
	case from.Kind == types.Timestamp && to.Kind == types.Date && !types.IsInfinite(v.Int.Int64()):
		micros := v.Int.Int64()
		return types.IntValue(types.FloorDiv(micros, types.MicrosPerDay)), -oneIf(micros%types.MicrosPerDay != 0)
	case from.Class() == types.Floating && to.IsInteger():
		whole := float64(1 << 62)
		if !math.IsNaN(v.Float) {
			whole = max(-whole, min(math.Floor(v.Float), whole))
		}
		return types.IntValue(int64(whole)), compareFloats(whole, v.Float)
	case isExact(from) && hasFixedScale(to):
		n, ok := types.Rescale(v.Int, int(v.Scale), int(to.Scale))
		if limits := rangeOf(to); !ok && v.Int.Sign() > 0 {
			n = limits.high
		} else if !ok {
			n = limits.low
		}
		return types.Value{Int: n}, types.Compare(types.Of(types.Numeric), types.Value{Int: n, Scale: to.Scale}, v)
	default:
		return v, 0
	}
}
