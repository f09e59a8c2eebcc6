package expr

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// datum is an oracle's value: nil for NULL, a bool, a string, a float64, or a
// *big.Rat for an exact number or for a time in days.
type datum any

type record []datum

// sample is an expression, and how to work it out for one row without the package's help.
type sample struct {
	Expr
	eval func(record) (datum, error)
}

var testColumns = []types.Type{
	types.Of(types.TinyInt), types.Of(types.Int), types.Of(types.BigInt), types.Of(types.LargeInt),
	types.DecimalOf(15, 2), types.DecimalOf(15, 2), types.DecimalOf(38, 4), types.Of(types.Numeric),
	types.Of(types.Text), types.Of(types.Text), types.Of(types.Double), types.Of(types.Bool), types.Of(types.Date),
}

const (
	intColumn, priceColumn, numericColumn, textColumn = 1, 4, 7, 8
	doubleColumn, boolColumn, dateColumn              = 10, 11, 12
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ratOf(n types.Int128, scale uint8) *big.Rat {
	r, _ := new(big.Rat).SetString(fmt.Sprintf("%se-%d", n.Append(nil), scale))
	return r
}

func datumOf(t types.Type, v types.Value) datum {
	switch {
	case v.Null:
		return nil
	case t.Kind == types.Bool:
		return v.Int.Low == 1
	case t.Class() == types.Textual:
		return v.Text
	case t.Class() == types.Floating:
		return v.Float
	case t.Kind == types.Timestamp:
		return big.NewRat(v.Int.Int64(), types.MicrosPerDay)
	default:
		return ratOf(v.Int, max(t.Scale, v.Scale))
	}
}

func order(a, b datum) int {
	switch a := a.(type) {
	case bool:
		return oneIf(a) - oneIf(b.(bool))
	case string:
		return strings.Compare(a, b.(string))
	case float64:
		if b := b.(float64); !math.IsNaN(a) && !math.IsNaN(b) {
			return oneIf(a > b) - oneIf(a < b)
		}
		return oneIf(math.IsNaN(a)) - oneIf(math.IsNaN(b.(float64)))
	default:
		return a.(*big.Rat).Cmp(b.(*big.Rat))
	}
}

func fitted(r *big.Rat, t types.Type) (datum, error) {
	if low, high := t.IntRange(); r.Cmp(ratOf(low, t.Scale)) < 0 || r.Cmp(ratOf(high, t.Scale)) > 0 {
		return nil, t.RangeError()
	}
	return r, nil
}

type generator struct{ *rand.Rand }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) word(letters ...string) string {
	var word string
	for range g.IntN(5) {
		word += pick(g, letters...)
	}
	return word
}

// value returns a small value or, one time in extremeOdds, one near a limit.
func (g generator) value(t types.Type, extremeOdds int) types.Value {
	switch t.Kind {
	case types.Text:
		return types.TextValue(g.word("a", "b", "é", "%"))
	case types.Double:
		return types.FloatValue(pick(g, 0, math.Copysign(0, -1), 1, 2.5, -3.5, math.NaN(), math.Inf(1), math.Inf(-1)))
	case types.Bool:
		return types.BoolValue(g.IntN(2) == 0)
	case types.Timestamp:
		return types.IntValue(int64(g.IntN(41)-20) * types.MicrosPerDay / 2)
	}
	v := types.IntValue(int64(g.IntN(21)-10) * pick[int64](g, 1, 1, 10))
	if t.Kind == types.Numeric {
		v.Scale = uint8(g.IntN(3))
	}
	if low, high := t.IntRange(); t.IsNumber() && t.Kind != types.Numeric && g.IntN(extremeOdds) == 0 {
		v.Int, _ = pick(g, low, high).QuoRem(types.Pow10(pick(g, 0, 0, 1, 5, 19, 25)))
	}
	return v
}

func (g generator) batch(dict *vector.Vector) *vector.Batch {
	b := vector.NewBatch(testColumns)
	b.Len = pick(g, 0, 1, 7, 50)
	for _, column := range b.Columns {
		nullOdds, extremeOdds := pick(g, 3, 1<<30), pick(g, 20, 1<<30, 1<<30)
		for range b.Len {
			if column.Append(g.value(column.Type, extremeOdds)); nullOdds == 3 {
				column.Nulls = append(column.Nulls[:column.Len()-1], g.IntN(nullOdds) == 0)
			}
		}
	}
	if coded := b.Columns[textColumn]; g.IntN(3) > 0 {
		coded.Dict, coded.Offsets, coded.Bytes = dict, nil, nil
		for range b.Len {
			coded.Ints = append(coded.Ints, int64(g.IntN(dict.Len())))
		}
	}
	if odds := pick(g, 0, 0, 2, 8); odds > 0 {
		b.Sel = []int32{}
		for row := range int32(b.Len) {
			if g.IntN(odds) == 0 {
				b.Sel = append(b.Sel, row)
			}
		}
	}
	return b
}

func column(i int) sample {
	return sample{&Column{Index: i, T: testColumns[i]}, func(r record) (datum, error) { return r[i], nil }}
}

func constant(t types.Type, v types.Value) sample {
	return sample{&Const{Value: v, T: t}, func(record) (datum, error) { return datumOf(t, v), nil }}
}

func (g generator) constant(choices ...types.Type) sample {
	t := pick(g, choices...)
	return constant(t, g.value(t, 10))
}

// eager evaluates every argument first.
func eager(e Expr, compute func([]datum) (datum, error), args ...sample) sample {
	return sample{e, func(r record) (_ datum, err error) {
		values := make([]datum, len(args))
		for i, arg := range args {
			if values[i], err = arg.eval(r); err != nil {
				return nil, err
			}
		}
		return compute(values)
	}}
}

func strict(e Expr, compute func([]datum) (datum, error), args ...sample) sample {
	return eager(e, func(values []datum) (datum, error) {
		if slices.Contains(values, nil) {
			return nil, nil
		}
		return compute(values)
	}, args...)
}

// fitting is an expression as an operand of another type, which it must fit.
func fitting(s sample, t types.Type) sample {
	return strict(must(Builder{}.Cast(s.Expr, t, Explicit)), func(v []datum) (datum, error) {
		if t.Kind == types.Numeric {
			return fitted(v[0].(*big.Rat), t)
		}
		rounded, _ := new(big.Rat).SetString(v[0].(*big.Rat).FloatString(int(t.Scale)))
		return fitted(rounded, t)
	}, s)
}

// pair makes one operand that reads a column, so that nothing is folded away, and one that may not.
func (g generator) pair(varying, other sample) (sample, sample) {
	if g.IntN(2) == 0 {
		return other, varying
	}
	return varying, other
}

func (g generator) number(depth int) sample {
	if depth <= 0 {
		return column(g.IntN(numericColumn))
	}
	a, b := g.pair(g.number(depth-1), pick(g, g.number(depth-2), g.constant(testColumns[:numericColumn]...)))
	switch g.IntN(6) {
	case 0:
		return fitting(g.number(depth-1), pick(g, testColumns[:numericColumn]...))
	case 1:
		t := pick(g, testColumns[2:numericColumn]...)
		return g.choice(depth, fitting(a, t), fitting(b, t))
	}
	op := pick(g, "+", "-", "*")
	if a.Type().IsInteger() && b.Type().IsInteger() {
		op = pick(g, op, "/", "%")
	}
	e := must(Builder{}.Operator(op, a.Expr, b.Expr))
	if e.Type().Kind == types.Numeric {
		return column(priceColumn)
	}
	if op != "*" && e.Type().Kind == types.Decimal {
		// Operands are brought to the result's scale first, which a LARGEINT needs no cast for if that is 0.
		for _, operand := range []*sample{&a, &b} {
			if operand.Type().Scale != e.Type().Scale {
				*operand = fitting(*operand, e.Type())
			}
		}
	}
	return strict(e, func(v []datum) (datum, error) {
		x, y, z := v[0].(*big.Rat), v[1].(*big.Rat), new(big.Rat)
		switch {
		case op == "+":
			z.Add(x, y)
		case op == "-":
			z.Sub(x, y)
		case op == "*":
			z.Mul(x, y)
		case y.Sign() == 0:
			return nil, divisionByZero()
		case op == "/":
			z.SetInt(new(big.Int).Quo(x.Num(), y.Num()))
		default:
			z.SetInt(new(big.Int).Rem(x.Num(), y.Num()))
		}
		return fitted(z, e.Type())
	}, a, b)
}

// choice picks between two expressions of one type.
func (g generator) choice(depth int, a, b sample) sample {
	switch g.IntN(3) {
	case 0:
		return sample{Coalesce([]Expr{a.Expr, b.Expr}), func(r record) (datum, error) {
			if v, err := a.eval(r); v != nil || err != nil {
				return v, err
			}
			return b.eval(r)
		}}
	case 1:
		return eager(Greatest([]Expr{a.Expr, b.Expr}), func(v []datum) (datum, error) {
			return v[oneIf(v[0] == nil || v[1] != nil && order(v[1], v[0]) > 0)], nil
		}, a, b)
	}
	first, second := g.boolean(depth-1), g.boolean(0)
	e := Case([]Expr{first.Expr, second.Expr}, []Expr{a.Expr, Null(a.Type())}, b.Expr)
	return sample{e, func(r record) (datum, error) {
		if v, err := first.eval(r); err != nil {
			return nil, err
		} else if v == true {
			return a.eval(r)
		}
		if v, err := second.eval(r); err != nil || v == true {
			return nil, err
		}
		return b.eval(r)
	}}
}

func (g generator) text(depth int) sample {
	if depth <= 0 {
		return column(textColumn + g.IntN(2))
	}
	a, b := g.pair(g.text(depth-1), pick(g, g.text(depth-2), g.constant(types.Of(types.Text))))
	switch g.IntN(3) {
	case 0:
		return g.choice(depth, a, b)
	case 1:
		a = g.text(depth - 1)
		return strict(must(Builder{}.Function("upper", a.Expr)), func(v []datum) (datum, error) { return strings.ToUpper(v[0].(string)), nil }, a)
	default:
		return strict(must(Builder{}.Operator("||", a.Expr, b.Expr)), func(v []datum) (datum, error) { return v[0].(string) + v[1].(string), nil }, a, b)
	}
}

// comparable returns an expression that reads a column, and makers of constants and of others to compare it with.
func (g generator) comparable(depth int) (subject sample, constant, other func() sample) {
	constants := func(choices ...types.Type) func() sample {
		return func() sample { return g.constant(choices...) }
	}
	switch g.IntN(7) {
	case 0:
		return g.text(depth), constants(types.Of(types.Text)), func() sample { return g.text(depth) }
	case 1:
		constant = constants(types.Of(types.Double))
		asDouble := strict(must(Builder{}.Cast(column(intColumn).Expr, types.Of(types.Double), Implicit)), func(v []datum) (datum, error) {
			f, _ := v[0].(*big.Rat).Float64()
			return f, nil
		}, column(intColumn))
		return pick(g, column(doubleColumn), asDouble), constant, constant
	case 2:
		constant = constants(types.Of(types.Date), types.Of(types.Timestamp))
		return column(dateColumn), constant, constant
	default:
		subject = pick(g, g.number(depth), g.number(depth), g.number(depth), column(numericColumn))
		return subject, constants(testColumns[:textColumn]...), func() sample { return g.number(depth) }
	}
}

func (g generator) boolean(depth int) sample {
	subject, constant, other := g.comparable(depth - 1)
	switch form := g.IntN(10); {
	case form == 0:
		return column(boolColumn)
	case form == 1:
		return eager(Is(subject.Expr, IsNull), func(v []datum) (datum, error) { return v[0] == nil, nil }, subject)
	case form == 2:
		return g.in(subject, constant(), constant(), constant())
	case form == 3:
		return g.like(g.text(depth - 1))
	case form == 4 && depth > 0:
		a := g.boolean(depth - 1)
		return strict(Not(a.Expr), func(v []datum) (datum, error) { return v[0] == false, nil }, a)
	case form <= 6 && depth > 0:
		return g.connective(g.boolean(depth-1), g.boolean(depth-1), g.boolean(0))
	}
	a, b := g.pair(subject, pick(g, constant, constant, other)())
	op := pick(g, "=", "<>", "<", "<=", ">", ">=")
	return strict(must(Builder{}.Operator(op, a.Expr, b.Expr)), func(v []datum) (datum, error) {
		return strings.Contains(op, []string{"<", "=", ">"}[order(v[0], v[1])+1]), nil
	}, a, b)
}

func (g generator) in(subject sample, items ...sample) sample {
	var exprs []Expr
	var absent datum = false
	for _, item := range items {
		exprs = append(exprs, item.Expr)
	}
	if g.IntN(3) == 0 {
		exprs, absent = append(exprs, Null(types.Type{})), nil
	}
	return strict(must(Builder{}.In(subject.Expr, exprs)), func(v []datum) (datum, error) {
		if slices.ContainsFunc(v[1:], func(item datum) bool { return order(v[0], item) == 0 }) {
			return true, nil
		}
		return absent, nil
	}, append([]sample{subject}, items...)...)
}

func (g generator) like(text sample) sample {
	source := g.word("a", "é", "%", "%", "_", `\%`)
	pattern := pick(g, constant(types.Of(types.Text), types.TextValue(source)), column(textColumn+1))
	asRegexp := strings.NewReplacer(`\%`, "%", "%", ".*", "_", ".")
	return strict(must(Builder{}.Operator(likeName, text.Expr, pattern.Expr)), func(v []datum) (datum, error) {
		return regexp.MatchString("^"+asRegexp.Replace(v[1].(string))+"$", v[0].(string))
	}, text, pattern)
}

func (g generator) connective(operands ...sample) sample {
	decisive := g.IntN(2) == 0
	var exprs []Expr
	for _, operand := range operands {
		exprs = append(exprs, operand.Expr)
	}
	return sample{[]func([]Expr) Expr{And, Or}[oneIf(decisive)](exprs), func(r record) (datum, error) {
		var result datum = !decisive
		for _, operand := range operands {
			if v, err := operand.eval(r); err != nil || v == decisive {
				return v, err
			} else if v == nil {
				result = nil
			}
		}
		return result, nil
	}}
}
