package precise

import "math"

// Past largeArgument, e^-x is lost beside e^x.
const largeArgument = 40

// sinhCosh is for |x| < largeArgument.
func sinhCosh(x float64) (sinh, cosh pair) {
	_, halvings := math.Frexp(x)
	small := single(math.Ldexp(x, -max(halvings, 0)))
	square := small.mul(small)
	sinh, cosh = small.mul(series(square, 1, 2)), series(square, 0, 2)
	for range halvings {
		sinh, cosh = sinh.mul(cosh).mul(single(2)), cosh.mul(cosh).add(sinh.mul(sinh))
	}
	return sinh, cosh
}

// Sinh returns the hyperbolic sine.
func Sinh(x float64) float64 {
	if x == 0 || !(math.Abs(x) < largeArgument) {
		return math.Copysign(halfExp(math.Abs(x)), x) * min(math.Abs(x), 1)
	}
	sinh, _ := sinhCosh(x)
	return sinh.high
}

// Cosh returns the hyperbolic cosine.
func Cosh(x float64) float64 {
	if !(math.Abs(x) < largeArgument) {
		return halfExp(math.Abs(x))
	}
	_, cosh := sinhCosh(x)
	return cosh.high
}

// Tanh returns the hyperbolic tangent.
func Tanh(x float64) float64 {
	if x == 0 || !(math.Abs(x) < largeArgument) {
		return math.Tanh(x)
	}
	sinh, cosh := sinhCosh(x)
	return sinh.div(cosh).high
}

func halfExp(x float64) float64 {
	if !(x < maxExponent) {
		return math.Exp(x)
	}
	return exp(single(x).sub(ln2))
}
