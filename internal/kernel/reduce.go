package kernel

import (
	"math"
	"math/bits"

	"github.com/troupe-db/troupe/internal/types"
)

// Sum returns the exact sum of fewer than 2^31 values.
func Sum(values []int64) types.Int128 {
	// The sum of the upper halves cannot overflow, and what the wrapped
	// sum holds beyond it is the sum of the lower halves.
	wrapped, upper, done := sumFast(values)
	for _, v := range values[done:] {
		wrapped += v
		upper += v >> 32
	}
	low, carry := bits.Add64(uint64(upper<<32), uint64(wrapped-upper<<32), 0)
	return types.Int128{Low: low, High: upper>>32 + int64(carry)}
}

// Bounds returns the least and the greatest value. With no values, low > high.
func Bounds(values []int64) (low, high int64) {
	low, high, done := boundsFast(values, math.MaxInt64, math.MinInt64)
	for _, v := range values[done:] {
		low, high = min(low, v), max(high, v)
	}
	return low, high
}
