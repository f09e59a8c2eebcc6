package stats

import (
	"math/bits"

	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/sketch"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	// registerBits gives a standard error of 1.6%.
	registerBits = 12
	// MaxRank is the most that a register holds.
	MaxRank = 64 - registerBits + 1
)

// Sketch is a HyperLogLog, and a stored format. A hash's top 12 bits pick a
// register, which keeps the greatest rank: one more than the zeros that follow those bits.
type Sketch [1 << registerBits]uint8

// raisedBelow has, for each rank, what a hash's lower bits must be under to have a greater one.
var raisedBelow = func() (limits [256]uint64) {
	for rank := range MaxRank {
		limits[rank] = 1 << (MaxRank - 1 - rank)
	}
	return limits
}()

const lowerBits = 1<<(64-registerBits) - 1

func (s *Sketch) isRaisedBy(hash uint64) bool {
	return hash&lowerBits < raisedBelow[s[hash>>(64-registerBits)]]
}

func (s *Sketch) add(hash uint64) {
	if s.isRaisedBy(hash) {
		s[hash>>(64-registerBits)] = uint8(MaxRank - bits.Len64(hash&lowerBits))
	}
}

// Add takes the rows of v that are not NULL.
func (s *Sketch) Add(v *vector.Vector) {
	switch {
	case len(v.Offsets) > 0 && !v.HasNulls():
		for row, end := range v.Offsets[1:] {
			s.add(vector.HashText(v.Bytes[v.Offsets[row]:end]))
		}
	case v.Type.Class() == types.Floating && !v.HasNulls():
		for _, f := range v.Floats {
			s.add(vector.HashFloat(f))
		}
	case v.Type.Class() != types.Integral || v.IsWide() || v.Type.Kind == types.Numeric:
		for row := range v.Len() {
			if !v.IsNull(row) {
				s.add(v.Hash(row))
			}
		}
	case s.coversRange(v.Ints):
	case v.HasNulls():
		for row, n := range v.Ints {
			if !v.Nulls[row] {
				s.add(vector.HashInt(n))
			}
		}
	default:
		for _, n := range v.Ints {
			s.add(vector.HashInt(n))
		}
	}
}

// coversRange reports whether the values lie in a short range, none of which would change s.
// That spares most rows of flags, small counts and dates.
func (s *Sketch) coversRange(values []int64) bool {
	low, high := kernel.Bounds(values)
	if low > high || uint64(high-low) >= uint64(len(values)/2) {
		return false
	}
	for i := range high - low + 1 {
		if s.isRaisedBy(vector.HashInt(low + i)) {
			return false
		}
	}
	return true
}

// Merge adds the values of other.
func (s *Sketch) Merge(other *Sketch) {
	for i, rank := range other {
		s[i] = max(s[i], rank)
	}
}

// Count estimates the different values.
func (s *Sketch) Count() float64 { return sketch.Estimate(s[:]) }
