package expr

import (
	"math"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

func arithmeticOperators() []function {
	var all []function
	add := func(name string, result types.Kind, body func(*step) error, params ...types.Kind) {
		all = append(all, defineOperator(name, result, body, params...))
	}
	for _, op := range []byte("+-*/%") {
		name := string(op)
		for kind := types.SmallInt; kind <= types.LargeInt; kind++ {
			fn := defineOperator(name, kind, integerBody(op), kind, kind)
			if op == '/' || op == '%' {
				fn = fn.totalIf(isPositive)
			}
			all = append(all, fn)
		}
		all = append(all, numericOperator(op))
		if op == '%' {
			continue
		}
		add(name, types.Real, floatBody(op), types.Real, types.Real)
		add(name, types.Double, floatBody(op), types.Real, types.Double)
		add(name, types.Double, floatBody(op), types.Double, types.Real)
		add(name, types.Double, floatBody(op), types.Double, types.Double)
	}
	for _, kind := range numberKinds {
		minus, plus := defineOperator("-", kind, negate, kind), defineOperator("+", kind, nil, kind)
		minus.specialize, minus.total = keepDecimal, kind >= types.LargeInt
		plus.specialize = func(_ *function, args []Expr) Expr { return args[0] }
		all = append(all, minus, plus)
	}
	add("^", types.Double, powerFloat, types.Double, types.Double)
	add("^", types.Numeric, powerNumeric, types.Numeric, types.Numeric)
	return all
}

var numberKinds = []types.Kind{
	types.SmallInt, types.Int, types.BigInt, types.LargeInt, types.Numeric, types.Real, types.Double,
}

func divisionByZero() error { return sqlerr.New(sqlerr.DivisionByZero, "division by zero") }

// hasFixedScale reports whether t is an integer or a Decimal.
func hasFixedScale(t types.Type) bool { return t.IsInteger() || t.Kind == types.Decimal }

func isExact(t types.Type) bool { return hasFixedScale(t) || t.Kind == types.Numeric }

var integerDigits = [...]int{types.TinyInt: 3, types.SmallInt: 5, types.Int: 10, types.BigInt: 19, types.LargeInt: 39}

// wholeDigits returns how many digits a type of fixed scale may have before the point.
func wholeDigits(t types.Type) int {
	if t.IsInteger() {
		return integerDigits[t.Kind]
	}
	return int(t.Precision) - int(t.Scale)
}

// cappedDecimal returns the Decimal with so many digits before and after the point, or as near as there is.
func cappedDecimal(whole, scale int) types.Type {
	return types.DecimalOf(min(max(whole+scale, 1), types.MaxDigits), scale)
}

func keepDecimal(fn *function, args []Expr) Expr {
	if t := args[0].Type(); t.Kind == types.Decimal {
		return newCall(fn, t, args...)
	}
	return nil
}

func numericOperator(op byte) function {
	compute := map[byte]func(a, b types.Value) (types.Value, error){
		'+': types.AddNumeric, '-': types.SubNumeric, '*': types.MulNumeric, '/': types.DivNumeric, '%': types.ModNumeric,
	}[op]
	fn := defineOperator(string(op), types.Numeric, func(s *step) error {
		if s.call.t.Kind == types.Decimal {
			return s.exactArithmetic(op, s.args[0], s.args[1])
		}
		return s.eachValue(func(row int32) (types.Value, error) {
			return compute(s.args[0].valueAt(row), s.args[1].valueAt(row))
		})
	}, types.Numeric, types.Numeric)
	if op != '/' && op != '%' {
		fn.specialize = decimalCall
	}
	return fn
}

// decimalCall types a sum, difference or product as a Decimal if its scale is the same in every row.
func decimalCall(fn *function, args []Expr) Expr {
	a, b := args[0].Type(), args[1].Type()
	if !hasFixedScale(a) || !hasFixedScale(b) {
		return nil
	}
	if fn.name == "*" {
		scale := int(a.Scale + b.Scale)
		if scale > types.MaxDigits {
			return nil
		}
		return newCall(fn, cappedDecimal(wholeDigits(a)+wholeDigits(b), scale), args...)
	}
	scale := max(a.Scale, b.Scale)
	result := cappedDecimal(max(wholeDigits(a), wholeDigits(b))+1, int(scale))
	return newCall(fn, result, atScale(args[0], scale), atScale(args[1], scale))
}

func atScale(e Expr, scale uint8) Expr {
	if e.Type().Scale == scale {
		return e
	}
	return Builder{}.convert(e, cappedDecimal(wholeDigits(e.Type()), int(scale)))
}

func integerBody(op byte) func(*step) error {
	if op == '/' || op == '%' {
		return func(s *step) error { return s.divideIntegers(op == '%') }
	}
	return func(s *step) error { return s.exactArithmetic(op, s.args[0], s.args[1]) }
}

func (s *step) divideIntegers(remainder bool) error {
	a, b, out := s.args[0], s.args[1], s.outInts()
	narrow := !a.IsWide() && !b.IsWide()
	limits := rangeOf(s.call.t)
	for _, row := range s.live() {
		// Only a divisor of -1 can overflow.
		if x, y := a.intAt(row), b.intAt(row); narrow && y != 0 && y != -1 && !s.out.IsWide() {
			if remainder {
				out[row] = x % y
			} else {
				out[row] = x / y
			}
			continue
		}
		divisor := b.int128At(row)
		if divisor.Sign() == 0 {
			return divisionByZero()
		}
		result, rest := a.int128At(row).QuoRem(divisor)
		if remainder {
			result = rest
		}
		if !limits.holds(result) {
			return s.call.t.RangeError()
		}
		s.setInt128(row, result)
	}
	return nil
}

func negate(s *step) error { return s.changeSign(false) }

func absolute(s *step) error { return s.changeSign(true) }

func (s *step) changeSign(onlyNegative bool) error {
	floating := s.call.t.Class() == types.Floating
	var limits intRange
	if !floating {
		limits = rangeOf(s.call.t)
	}
	return s.eachValue(func(row int32) (types.Value, error) {
		v := s.args[0].valueAt(row)
		if onlyNegative {
			v.Int, v.Float = v.Int.Abs(), math.Abs(v.Float)
		} else {
			v.Int, v.Float = v.Int.Neg(), -v.Float
		}
		if !floating && !limits.holds(v.Int) {
			return v, s.call.t.RangeError()
		}
		return v, nil
	})
}

func floatBody(op byte) func(*step) error {
	return func(s *step) error {
		a, b, out := s.args[0], s.args[1], s.outFloats()
		single := s.call.t.Kind == types.Real
		for _, row := range s.live() {
			x, y := a.floatAt(row), b.floatAt(row)
			var result float64
			switch op {
			case '+':
				result = x + y
			case '-':
				result = x - y
			case '*':
				result = x * y
			default:
				result = x / y
			}
			if single {
				result = float64(float32(result))
			}
			if magnitude := math.Abs(result); !(magnitude > 0 && magnitude <= math.MaxFloat64) {
				if err := floatFault(op, x, y, result); err != nil {
					return err
				}
			}
			out[row] = result
		}
		return nil
	}
}

// floatFault judges a result that is zero, infinite or NaN.
func floatFault(op byte, x, y, result float64) error {
	switch {
	case op == '/' && y == 0 && !math.IsNaN(x):
		return divisionByZero()
	case math.IsInf(x, 0) || math.IsInf(y, 0):
		return nil
	case math.IsInf(result, 0):
		return floatOverflow()
	case result == 0 && (op == '*' || op == '/') && x != 0 && y != 0:
		return floatUnderflow()
	default:
		return nil
	}
}

func floatOverflow() error {
	return sqlerr.New(sqlerr.NumericOutOfRange, "value out of range: overflow")
}

func floatUnderflow() error {
	return sqlerr.New(sqlerr.NumericOutOfRange, "value out of range: underflow")
}
