package vector

import (
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/troupe-db/troupe/internal/types"
)

// Hash returns the hash of a row as it is held, whatever the vector's width or Dict. Stored sketches depend on it.
func (v *Vector) Hash(row int) uint64 {
	switch v.Type.Class() {
	case types.Textual:
		return HashText(v.Text(row))
	case types.Floating:
		return HashFloat(v.Floats[row])
	}
	n := v.Int128(row)
	rest := n.High ^ n.Int64()>>63
	if len(v.Scales) > 0 {
		rest ^= int64(v.Scales[row]) << 56
	}
	if rest == 0 {
		return HashInt(n.Int64())
	}
	return HashInt(n.Int64() ^ int64(HashInt(rest)))
}

// HashInt is Hash for an integer that fits in 64 bits.
func HashInt(n int64) uint64 {
	high, low := bits.Mul64(uint64(n)^0x2d358dccaa6c78a5, 0x9e3779b97f4a7c15)
	return (high ^ low) * 0xd6e8feb86659fd93
}

// HashText is Hash for text.
func HashText(text []byte) uint64 { return xxh3.Hash(text) }

// HashFloat is Hash for a float.
func HashFloat(f float64) uint64 {
	held := int64(math.Float64bits(f))
	if math.IsNaN(f) {
		held = -1 // A page need not keep a NaN's payload.
	}
	return HashInt(held)
}
