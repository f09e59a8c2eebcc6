// Package precise computes elementary functions that are almost always
// correctly rounded, as the C library's are. Go's own are often a last digit
// off, which shows in printed results: its Log10(1000) is not 3.
package precise

import "math"

// pair is the sum of two floats, of which low is within half a step of high: about 106 bits.
type pair struct{ high, low float64 }

func single(x float64) pair { return pair{high: x} }

// sum returns a + b exactly.
func sum(a, b float64) pair {
	high := a + b
	fromB := high - a
	return pair{high, (a - (high - fromB)) + (b - fromB)}
}

// product returns a * b exactly. The conversion keeps the compiler from fusing it with a later sum.
func product(a, b float64) pair {
	high := float64(a * b)
	return pair{high, math.FMA(a, b, -high)}
}

func normalized(large, small float64) pair {
	high := large + small
	return pair{high, small - (high - large)}
}

func (a pair) neg() pair { return pair{-a.high, -a.low} }

func (a pair) add(b pair) pair {
	s := sum(a.high, b.high)
	return normalized(s.high, s.low+(a.low+b.low))
}

func (a pair) sub(b pair) pair { return a.add(b.neg()) }

func (a pair) mul(b pair) pair {
	p := product(a.high, b.high)
	return normalized(p.high, p.low+(a.high*b.low+a.low*b.high))
}

func (a pair) div(b pair) pair {
	q := a.high / b.high
	return normalized(q, a.sub(b.mul(single(q))).high/b.high)
}

// reciprocalFactorials has 1/n! for as long as a term can matter.
var reciprocalFactorials = func() (terms [26]pair) {
	terms[0] = single(1)
	for n := 1; n < len(terms); n++ {
		terms[n] = terms[n-1].div(single(float64(n)))
	}
	return terms
}()

// series returns the sum over k of x^k / (first + k*stride)!, for |x| < 1.
func series(x pair, first, stride int) pair {
	// Terms past this factorial are so small that single floats will do.
	const lastExact = 8
	n, tail := first+(len(reciprocalFactorials)-1-first)/stride*stride, 0.0
	for ; n > lastExact; n -= stride {
		tail = tail*x.high + reciprocalFactorials[n].high
	}
	total := single(tail)
	for ; n >= first; n -= stride {
		total = total.mul(x).add(reciprocalFactorials[n])
	}
	return total
}
