package expr

import (
	"slices"

	"github.com/troupe-db/troupe/internal/types"
)

func mathFunctions() []function {
	const numeric = types.Numeric
	all := []function{
		define("round", numeric, roundBody(halfAway), numeric).neverFailing(),
		define("round", numeric, roundBody(halfAway), numeric, types.Int).totalIf(isNotNegative),
		define("trunc", numeric, roundBody(towardZero), numeric).neverFailing(),
		define("trunc", numeric, roundBody(towardZero), numeric, types.Int).neverFailing(),
		define("floor", numeric, roundBody(downward), numeric).neverFailing(),
		define("ceil", numeric, roundBody(upward), numeric).neverFailing(),
		define("ceiling", numeric, roundBody(upward), numeric).neverFailing(),
		numericOperator('%').named("mod"),
	}
	for _, kind := range numberKinds {
		abs := define("abs", kind, absolute, kind)
		abs.specialize, abs.total = keepDecimal, kind >= types.LargeInt
		all = append(all, abs, abs.asOperator("@"))
		if types.Of(kind).IsInteger() {
			all = append(all, define("mod", kind, integerBody('%'), kind, kind).totalIf(isPositive))
		}
	}
	return slices.Concat(all, integerFunctions(), numericFunctions(), powerFunctions(), floatFunctions())
}

func isNotNegative(v types.Value) bool { return v.Int.Sign() >= 0 }

func isPositive(v types.Value) bool { return v.Int.Sign() > 0 }

type rounding uint8

const (
	halfAway rounding = iota
	towardZero
	downward
	upward
)

func roundBody(mode rounding) func(*step) error {
	return func(s *step) error {
		return s.eachValue(func(row int32) (types.Value, error) {
			places := 0
			if len(s.args) == 2 {
				places = int(s.args[1].intAt(row))
			}
			return roundNumeric(s.args[0].valueAt(row), places, mode)
		})
	}
}

// roundNumeric rounds to so many places after the point, or before it if they are negative.
func roundNumeric(v types.Value, places int, mode rounding) (types.Value, error) {
	numeric := types.Of(types.Numeric)
	limits, dropped := rangeOf(numeric), int(v.Scale)-places
	if dropped <= 0 {
		// Zeros are added only while 38 digits hold them.
		for int(v.Scale) < min(places, types.MaxDigits) {
			longer, ok := v.Int.Mul(types.Pow10(1))
			if !ok || !limits.holds(longer) {
				break
			}
			v.Int, v.Scale = longer, v.Scale+1
		}
		return v, nil
	}
	if dropped > types.MaxDigits {
		return types.Value{}, nil
	}
	unit := types.Pow10(dropped)
	n, rest := v.Int.QuoRem(unit)
	lacking, _ := unit.Sub(rest.Abs())
	if sign := rest.Sign(); mode == halfAway && rest.Abs().Cmp(lacking) >= 0 || mode == downward && sign < 0 || mode == upward && sign > 0 {
		n, _ = n.Add(types.Int128Of(int64(sign)))
	}
	if places >= 0 {
		return types.Value{Int: n, Scale: uint8(places)}, nil
	}
	n, ok := n.Mul(types.Pow10(-places))
	if !ok || !limits.holds(n) {
		return v, numeric.RangeError()
	}
	return types.Value{Int: n}, nil
}
