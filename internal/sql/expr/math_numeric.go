package expr

import (
	"math"
	"math/big"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

func numericFunctions() []function {
	const numeric, integer, double = types.Numeric, types.Int, types.Double
	all := []function{
		define("sign", numeric, unary(func(v types.Value) types.Value { return types.IntValue(int64(v.Int.Sign())) }), numeric).neverFailing(),
		define("scale", integer, unary(scaleOf), numeric).neverFailing(),
		define("min_scale", integer, unary(func(v types.Value) types.Value { return scaleOf(trimScale(v)) }), numeric).neverFailing(),
		define("trim_scale", numeric, unary(trimScale), numeric).neverFailing(),
		define("div", numeric, binaryBody(truncatedQuotient), numeric, numeric),
		define("width_bucket", integer, widthBucket, numeric, numeric, numeric, integer),
		define("width_bucket", integer, widthBucket, double, double, double, integer),
	}
	for _, kind := range []types.Kind{integer, types.BigInt, numeric} {
		all = append(all, define("gcd", kind, divisorBody(false), kind, kind), define("lcm", kind, divisorBody(true), kind, kind))
	}
	return all
}

func outOfRange(message string) error { return sqlerr.New(sqlerr.NumericOutOfRange, "%s", message) }

func scaleOf(v types.Value) types.Value { return types.IntValue(int64(v.Scale)) }

func trimScale(v types.Value) types.Value {
	for ; v.Scale > 0; v.Scale-- {
		shorter, last := v.Int.QuoRem(types.Pow10(1))
		if last.Sign() != 0 {
			break
		}
		v.Int = shorter
	}
	return v
}

// bigAt returns an exact value as a whole number at a scale that is not below its own.
func bigAt(v types.Value, scale uint8) *big.Int {
	n := big.NewInt(v.Int.High)
	n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(v.Int.Low))
	if scale > v.Scale {
		n.Mul(n, bigPow10(int(scale-v.Scale)))
	}
	return n
}

func bigPow10(n int) *big.Int { return bigAt(types.Value{Int: types.Pow10(n)}, 0) }

// numericOf returns n / 10^scale, rounded to 38 digits.
func numericOf(n *big.Int, scale uint8) (types.Value, error) {
	if n.IsInt64() {
		return types.Value{Int: types.Int128Of(n.Int64()), Scale: scale}, nil
	}
	text := types.Int128Of(-int64(scale)).Append(append(n.Append(nil, 10), 'e'))
	return types.ParseText(types.Of(types.Numeric), text)
}

func truncatedQuotient(a, b types.Value) (types.Value, error) {
	if b.Int.Sign() == 0 {
		return a, divisionByZero()
	}
	scale := max(a.Scale, b.Scale)
	x := bigAt(a, scale)
	return numericOf(x.Quo(x, bigAt(b, scale)), 0)
}

// divisorBody finds the greatest common divisor, or the least common multiple.
func divisorBody(multiple bool) func(*step) error {
	return func(s *step) error {
		limits := rangeOf(s.call.t)
		return s.eachValue(func(row int32) (types.Value, error) {
			a, b := s.args[0].valueAt(row), s.args[1].valueAt(row)
			scale := max(a.Scale, b.Scale)
			x, y := bigAt(a, scale), bigAt(b, scale)
			n := new(big.Int).GCD(nil, nil, x, y)
			if multiple && n.Sign() != 0 {
				n.Abs(n.Quo(x.Mul(x, y), n))
			}
			v, err := numericOf(n, scale)
			if err != nil || !limits.holds(v.Int) {
				return v, s.call.t.RangeError()
			}
			return v, nil
		})
	}
}

func widthBucket(s *step) error {
	t := s.args[0].Type
	return s.eachValue(func(row int32) (types.Value, error) {
		x, from, to, count := s.args[0].valueAt(row), s.args[1].valueAt(row), s.args[2].valueAt(row), s.args[3].intAt(row)
		direction, fault := types.Compare(t, to, from), ""
		switch {
		case count <= 0:
			fault = "count must be greater than zero"
		case math.IsNaN(x.Float) || math.IsNaN(from.Float) || math.IsNaN(to.Float):
			fault = "operand, lower bound, and upper bound cannot be NaN"
		case math.IsInf(from.Float, 0) || math.IsInf(to.Float, 0):
			fault = "lower and upper bounds must be finite"
		case direction == 0:
			fault = "lower bound cannot equal upper bound"
		case types.Compare(t, x, from) == -direction:
			return types.IntValue(0), nil
		case types.Compare(t, x, to) != -direction && count == math.MaxInt32:
			return x, s.call.t.RangeError()
		case types.Compare(t, x, to) != -direction:
			return types.IntValue(count + 1), nil
		case t.Kind == types.Double:
			return types.IntValue(floatBucket(x.Float, from.Float, to.Float, count) + 1), nil
		default:
			return types.IntValue(exactBucket(x, from, to, count) + 1), nil
		}
		return x, sqlerr.New(sqlerr.InvalidWidthBucketArgument, "%s", fault)
	})
}

func floatBucket(x, from, to float64, count int64) int64 {
	if math.IsInf(to-from, 0) {
		x, from, to = x/2, from/2, to/2
	}
	return min(int64(float64(count)*((x-from)/(to-from))), count-1)
}

func exactBucket(x, from, to types.Value, count int64) int64 {
	scale := max(x.Scale, from.Scale, to.Scale)
	start, part, whole := bigAt(from, scale), bigAt(x, scale), bigAt(to, scale)
	part.Mul(part.Sub(part, start), big.NewInt(count))
	return part.Quo(part, whole.Sub(whole, start)).Int64()
}
