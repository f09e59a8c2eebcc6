package precise

import "math"

// halfPi is the sum of its three parts.
var halfPi = [...]float64{math.Pi / 2, 6.123233995736766e-17, -1.4973849048591698e-33}

// maxAngle is where halfPi stops being exact enough to take away whole turns.
const maxAngle = 1e15

func sinCos(x float64) (sin, cos pair) {
	quarters, rest := math.Round(x*(2/math.Pi)), single(x)
	for _, part := range halfPi {
		turned := product(quarters, part)
		rest = rest.sub(single(turned.high)).sub(single(turned.low))
	}
	square := rest.mul(rest).neg()
	sin, cos = rest.mul(series(square, 1, 2)), series(square, 0, 2)
	for range int64(quarters) & 3 {
		sin, cos = cos, sin.neg()
	}
	return sin, cos
}

func isAngle(x float64) bool { return x != 0 && math.Abs(x) < maxAngle }

// Sin returns the sine.
func Sin(x float64) float64 {
	if !isAngle(x) {
		return math.Sin(x)
	}
	sin, _ := sinCos(x)
	return sin.high
}

// Cos returns the cosine.
func Cos(x float64) float64 {
	if !isAngle(x) {
		return math.Cos(x)
	}
	_, cos := sinCos(x)
	return cos.high
}

// Tan returns the tangent.
func Tan(x float64) float64 {
	if !isAngle(x) {
		return math.Tan(x)
	}
	sin, cos := sinCos(x)
	return sin.div(cos).high
}

// Atan2 returns the angle of the point (x, y).
func Atan2(y, x float64) float64 {
	if !isOrdinary(x) || !isOrdinary(y) {
		return math.Atan2(y, x)
	}
	_, twos := math.Frexp(max(math.Abs(x), math.Abs(y)))
	return angle(single(math.Ldexp(y, -twos)), single(math.Ldexp(x, -twos)))
}

// angle improves Go's angle by what is left once the point is turned back by it.
func angle(y, x pair) float64 {
	guess := math.Atan2(y.high, x.high)
	if guess == 0 {
		return guess
	}
	sin, cos := sinCos(guess)
	return guess + y.mul(cos).sub(x.mul(sin)).high/(x.high*cos.high+y.high*sin.high)
}

// Atan returns the arctangent.
func Atan(x float64) float64 { return Atan2(x, 1) }

// Asin returns the arcsine.
func Asin(x float64) float64 { return angle(single(x), otherLeg(x)) }

// Acos returns the arccosine.
func Acos(x float64) float64 { return angle(otherLeg(x), single(x)) }

// otherLeg returns the square root of 1 - x².
func otherLeg(x float64) pair {
	square := sum(1, -x).mul(sum(1, x))
	root := math.Sqrt(square.high)
	if root == 0 {
		return pair{}
	}
	return normalized(root, square.sub(product(root, root)).high/(2*root))
}
