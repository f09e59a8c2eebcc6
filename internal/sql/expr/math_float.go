package expr

import (
	"math"

	"github.com/troupe-db/troupe/internal/sql/expr/precise"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

const radiansPerDegree = math.Pi / 180

// floatCheck judges a function's result for an argument.
type floatCheck func(x, result float64) error

// floatFunction is total if it has no check.
func floatFunction(name string, compute func(float64) float64, check floatCheck) function {
	fn := define(name, types.Double, func(s *step) error {
		out := s.outFloats()
		for _, row := range s.live() {
			x := s.args[0].floatAt(row)
			if out[row] = compute(x); check != nil {
				if err := check(x, out[row]); err != nil {
					return err
				}
			}
		}
		return nil
	}, types.Double)
	fn.total = check == nil
	return fn
}

func floatFunctions() []function {
	const double = types.Double
	sqrt, cbrt := floatFunction("sqrt", math.Sqrt, checkRoot), floatFunction("cbrt", math.Cbrt, nil)
	return []function{
		floatFunction("round", math.RoundToEven, nil),
		floatFunction("trunc", math.Trunc, nil),
		floatFunction("floor", math.Floor, nil),
		floatFunction("ceil", math.Ceil, nil),
		floatFunction("ceiling", math.Ceil, nil),
		floatFunction("sign", signOfFloat, nil),
		sqrt, sqrt.asOperator("|/"), cbrt, cbrt.asOperator("||/"),
		floatFunction("exp", precise.Exp, checkRange),
		floatFunction("ln", precise.Log, checkLogarithm),
		floatFunction("log", precise.Log10, checkLogarithm),
		floatFunction("log10", precise.Log10, checkLogarithm),
		define("power", double, powerFloat, double, double),
		define("pow", double, powerFloat, double, double),
		floatFunction("erf", math.Erf, nil),
		floatFunction("erfc", math.Erfc, nil),
		define("pi", double, constantBody(types.FloatValue(math.Pi))).neverFailing(),
		floatFunction("degrees", func(x float64) float64 { return x / radiansPerDegree }, checkRange),
		floatFunction("radians", func(x float64) float64 { return x * radiansPerDegree }, checkRange),

		floatFunction("sin", precise.Sin, checkDomain),
		floatFunction("cos", precise.Cos, checkDomain),
		floatFunction("tan", precise.Tan, checkDomain),
		floatFunction("cot", func(x float64) float64 { return 1 / precise.Tan(x) }, checkDomain),
		floatFunction("asin", precise.Asin, checkDomain),
		floatFunction("acos", precise.Acos, checkDomain),
		floatFunction("atan", precise.Atan, nil),
		define("atan2", double, angleBody(func(radians float64) float64 { return radians }), double, double).neverFailing(),
		floatFunction("sind", sineOfDegrees, checkDomain),
		floatFunction("cosd", cosineOfDegrees, checkDomain),
		floatFunction("tand", func(x float64) float64 { return ratio(sineOfDegrees(x), cosineOfDegrees(x)) }, checkDomain),
		floatFunction("cotd", func(x float64) float64 { return ratio(cosineOfDegrees(x), sineOfDegrees(x)) }, checkDomain),
		floatFunction("asind", arcsineInDegrees, checkDomain),
		floatFunction("acosd", arccosineInDegrees, checkDomain),
		floatFunction("atand", func(x float64) float64 { return byEighths(precise.Atan(x)) }, nil),
		define("atan2d", double, angleBody(byEighths), double, double).neverFailing(),
		floatFunction("sinh", precise.Sinh, nil),
		floatFunction("cosh", precise.Cosh, nil),
		floatFunction("tanh", precise.Tanh, nil),
		floatFunction("asinh", math.Asinh, nil),
		floatFunction("acosh", math.Acosh, checkDomain),
		floatFunction("atanh", math.Atanh, checkDomain),
	}
}

func signOfFloat(x float64) float64 { return float64(oneIf(x > 0) - oneIf(x < 0)) }

func checkRoot(x, _ float64) error {
	if x < 0 {
		return negativeRoot()
	}
	return nil
}

func checkRange(x, result float64) error { return floatFault('*', x, 1, result) }

func checkDomain(x, result float64) error {
	if math.IsNaN(result) && !math.IsNaN(x) {
		return sqlerr.New(sqlerr.NumericOutOfRange, "input is out of range")
	}
	return nil
}

func checkLogarithm(x, _ float64) error {
	switch {
	case x == 0:
		return sqlerr.New(sqlerr.InvalidLogarithmArgument, "cannot take logarithm of zero")
	case x < 0:
		return sqlerr.New(sqlerr.InvalidLogarithmArgument, "cannot take logarithm of a negative number")
	default:
		return nil
	}
}

func powerFloat(s *step) error {
	return s.eachValue(func(row int32) (types.Value, error) {
		base, exponent := s.args[0].floatAt(row), s.args[1].floatAt(row)
		result := precise.Pow(base, exponent)
		err := checkPower(base, exponent, math.IsNaN(exponent) || exponent == math.Floor(exponent))
		if err == nil {
			err = floatFault('*', base, exponent, result)
		}
		return types.FloatValue(result), err
	})
}

func angleBody(inUnit func(radians float64) float64) func(*step) error {
	return func(s *step) error {
		return s.eachValue(func(row int32) (types.Value, error) {
			return types.FloatValue(inUnit(precise.Atan2(s.args[0].floatAt(row), s.args[1].floatAt(row)))), nil
		})
	}
}

// Functions in degrees are exact at 30, 45, 60 and 90, since they are scaled by their own results there.
var (
	sine30, versine60          = precise.Sin(toRadians(30)), 1 - precise.Cos(toRadians(60))
	arcsineHalf, arccosineHalf = precise.Asin(0.5), precise.Acos(0.5)
)

func toRadians(degrees float64) float64 { return float64(degrees * radiansPerDegree) }

func byEighths(radians float64) float64 { return radians / (math.Pi / 4) * 45 }

// acuteSine takes an angle from 0 to 90 degrees together with its complement.
func acuteSine(angle, complement float64) float64 {
	if angle < 30 {
		return precise.Sin(toRadians(angle)) / sine30 / 2
	}
	return 1 - (1-precise.Cos(toRadians(complement)))/versine60/2
}

// acute returns the acute angle between the horizontal and x degrees, and the signs of its sine and cosine.
func acute(x float64) (angle, sineSign, cosineSign float64) {
	x = math.Mod(x, 360)
	angle, sineSign, cosineSign = math.Abs(x), math.Copysign(1, x), 1
	if angle > 180 {
		angle, sineSign = 360-angle, -sineSign
	}
	if angle > 90 {
		angle, cosineSign = 180-angle, -1
	}
	return angle, sineSign, cosineSign
}

func sineOfDegrees(x float64) float64 {
	angle, sign, _ := acute(x)
	return sign * acuteSine(angle, 90-angle)
}

func cosineOfDegrees(x float64) float64 {
	angle, _, sign := acute(x)
	return sign * acuteSine(90-angle, angle)
}

// ratio is never -0.
func ratio(a, b float64) float64 { return a/b + 0 }

func arcsineInDegrees(x float64) float64 {
	if math.Abs(x) <= 0.5 {
		return precise.Asin(x) / arcsineHalf * 30
	}
	return math.Copysign(90-arccosineInDegrees(math.Abs(x)), x)
}

func arccosineInDegrees(x float64) float64 {
	if x <= 0.5 {
		return 90 - float64(arcsineInDegrees(x))
	}
	return float64(precise.Acos(x) / arccosineHalf * 60)
}
