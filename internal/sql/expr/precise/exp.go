package precise

import "math"

var (
	ln2  = pair{math.Ln2, 2.3190468138462996e-17}
	ln10 = log(10)
)

// maxExponent is past where e^x overflows and e^-x vanishes.
const maxExponent = 750

func isOrdinary(x float64) bool { return x != 0 && math.Abs(x) <= math.MaxFloat64 }

// expMinusOne is for |x| < 1.
func expMinusOne(x pair) pair { return x.mul(series(x, 1, 1)) }

func exp(x pair) float64 {
	twos := math.Round(x.high * math.Log2E)
	rest := x.sub(ln2.mul(single(twos)))
	return math.Ldexp(expMinusOne(rest).add(single(1)).high, int(twos))
}

// log improves Go's logarithm of a positive number by a step of Newton's method.
func log(x float64) pair {
	fraction, twos := math.Frexp(x)
	if fraction < math.Sqrt2/2 {
		fraction, twos = fraction*2, twos-1
	}
	guess := math.Log(fraction)
	miss := single(fraction - 1).sub(expMinusOne(single(guess)))
	return ln2.mul(single(float64(twos))).add(sum(guess, miss.high/fraction))
}

// Exp returns e^x.
func Exp(x float64) float64 {
	if !(math.Abs(x) < maxExponent) {
		return math.Exp(x)
	}
	return exp(single(x))
}

// Log returns the natural logarithm.
func Log(x float64) float64 {
	if !isOrdinary(x) || x < 0 {
		return math.Log(x)
	}
	return log(x).high
}

// Log10 returns the decimal logarithm.
func Log10(x float64) float64 {
	if !isOrdinary(x) || x < 0 {
		return math.Log(x)
	}
	return log(x).div(ln10).high
}

// Pow returns x^y, with the special cases of math.Pow.
func Pow(x, y float64) float64 {
	switch {
	case y == 2:
		return x * x
	case !isOrdinary(x) || !isOrdinary(y) || math.Abs(x) == 1 || x < 0 && y != math.Floor(y):
		return math.Pow(x, y)
	}
	var result float64
	if exponent := log(math.Abs(x)); math.Abs(exponent.high*y) < maxExponent {
		result = exp(exponent.mul(single(y)))
	} else {
		result = math.Exp(exponent.high * y)
	}
	if x < 0 && math.Mod(y, 2) != 0 {
		return -result
	}
	return result
}
