package types

import (
	"math"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// DaysPerMonth is the length of a month wherever no date says which month it is.
const DaysPerMonth = 30

// Span is the value of an Interval. Its three parts are independent, since months
// and days vary in length. Vectors and files hold it in 128 bits:
//
//	+------------+----------+------------------+
//	| months(4B) | days(4B) | microseconds(8B) |
//	+------------+----------+------------------+
//	 High                    Low
//
// High is inverted if the microseconds are negative, so that a span
// of neither months nor days, as most durations are, fits in 64 bits.
type Span struct {
	Months, Days int32
	Micros       int64
}

var (
	infiniteSpan    = Span{math.MaxInt32, math.MaxInt32, Infinity}
	negInfiniteSpan = Span{math.MinInt32, math.MinInt32, NegInfinity}

	errIntervalRange = Of(Interval).RangeError()
)

// SpanOf returns the span that an Interval's bits stand for.
func SpanOf(n Int128) Span {
	high := n.High ^ n.Int64()>>63
	return Span{Months: int32(high >> 32), Days: int32(high), Micros: n.Int64()}
}

// Int128 returns the bits that stand for s.
func (s Span) Int128() Int128 {
	return Int128{High: (int64(s.Months)<<32 | int64(uint32(s.Days))) ^ s.Micros>>63, Low: uint64(s.Micros)}
}

// Value returns s as a value of an Interval.
func (s Span) Value() Value { return Value{Int: s.Int128()} }

// InfiniteSpan returns the infinity of a sign.
func InfiniteSpan(sign int) Span {
	if sign < 0 {
		return negInfiniteSpan
	}
	return infiniteSpan
}

// Infinite returns 1 for infinity, -1 for -infinity, and 0 for a finite span.
func (s Span) Infinite() int {
	switch s {
	case infiniteSpan:
		return 1
	case negInfiniteSpan:
		return -1
	default:
		return 0
	}
}

// FiniteSpan returns the span of three parts, or the error of one out of range.
func FiniteSpan(months, days int64, micros Int128) (Span, error) {
	s := Span{int32(months), int32(days), micros.Int64()}
	if int64(s.Months) != months || int64(s.Days) != days || !micros.IsInt64() || s.Infinite() != 0 {
		return Span{}, errIntervalRange
	}
	return s, nil
}

// Length returns the microseconds by which spans compare, taking a month for 30 days and a day for 24 hours.
func (s Span) Length() Int128 {
	n, _ := Int128Of(int64(s.Months)*DaysPerMonth + int64(s.Days)).Mul(Int128Of(MicrosPerDay))
	n, _ = n.Add(Int128Of(s.Micros))
	return n
}

// Neg returns -s.
func (s Span) Neg() (Span, error) { return Span{}.Sub(s) }

// Add returns s + t.
func (s Span) Add(t Span) (Span, error) { return s.addTimes(1, t) }

// Sub returns s - t.
func (s Span) Sub(t Span) (Span, error) { return s.addTimes(-1, t) }

func (s Span) addTimes(sign int64, t Span) (Span, error) {
	switch left, right := s.Infinite(), int(sign)*t.Infinite(); {
	case left*right < 0:
		return Span{}, errIntervalRange
	case left+right != 0:
		return InfiniteSpan(left + right), nil
	}
	micros, _ := Int128Of(s.Micros).Add(Int128Of(t.Micros).negIf(sign < 0))
	return FiniteSpan(int64(s.Months)+sign*int64(t.Months), int64(s.Days)+sign*int64(t.Days), micros)
}

// Mul returns s * factor.
func (s Span) Mul(factor float64) (Span, error) {
	if s.Infinite() == 0 && !math.IsInf(factor, 0) {
		return s.scale(func(part float64) float64 { return float64(part * factor) })
	}
	product := float64(s.Length().Sign()) * factor
	if product == 0 || math.IsNaN(product) {
		return Span{}, errIntervalRange
	}
	return InfiniteSpan(int(math.Copysign(1, product))), nil
}

// Div returns s / divisor.
func (s Span) Div(divisor float64) (Span, error) {
	switch {
	case divisor == 0:
		return Span{}, sqlerr.New(sqlerr.DivisionByZero, "division by zero")
	case s.Infinite() == 0:
		return s.scale(func(part float64) float64 { return part / divisor })
	case math.IsInf(divisor, 0):
		return Span{}, errIntervalRange
	default:
		return s.Mul(divisor)
	}
}

// scale hands the fraction of the months down to the days, and that of the days to the
// microseconds. The conversions keep a compiler from fusing operations, which would round otherwise.
func (s Span) scale(by func(float64) float64) (Span, error) {
	sixPlaces := func(f float64) float64 { return math.RoundToEven(f*1e6) / 1e6 }
	months, monthFraction := math.Modf(by(float64(s.Months)))
	days, dayFraction := math.Modf(by(float64(s.Days)))
	spilled := sixPlaces(monthFraction * DaysPerMonth)
	seconds := sixPlaces((dayFraction + spilled - math.Trunc(spilled)) * secondsPerDay)
	carried := math.Trunc(seconds / secondsPerDay)
	micros := math.RoundToEven(by(float64(s.Micros)) + float64((seconds-float64(carried*secondsPerDay))*MicrosPerSecond))
	if !fitsBits(months, 32) || !fitsBits(days, 32) || !fitsBits(micros, 64) {
		return Span{}, errIntervalRange
	}
	return FiniteSpan(int64(months), int64(days+carried+math.Trunc(spilled)), Int128Of(int64(micros)))
}

// fitsBits reports whether a signed integer of a size holds f.
func fitsBits(f float64, size uint) bool {
	limit := float64(uint64(1) << (size - 1))
	return f >= -limit && f < limit
}
