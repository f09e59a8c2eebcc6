// Package index holds the indexes of a segment: for each column an ordinal index
// with zone maps, and for the key a short-key index, a key index and Bloom filters.
// It builds and parses their bytes, and does no I/O. It is a part of the engine and may change.
//
// In the drawings, n is an unsigned varint, z a zigzag varint, and s a length(n)
// and that many bytes. Fixed-width integers are little-endian.
package index

import (
	"math"

	"github.com/troupe-db/troupe/storage/encoding"
)

// Extent is where a block lies in its file.
//
//	| offset(n) | size(n) |
type Extent struct{ Offset, Size int }

// Append appends e's stored form.
func (e Extent) Append(dst []byte) []byte {
	return encoding.AppendCount(encoding.AppendCount(dst, e.Offset), e.Size)
}

// ReadExtent reads what Append wrote.
func ReadExtent(f *encoding.Fields) Extent {
	return Extent{Offset: f.Count(math.MaxInt >> 1), Size: f.Count(math.MaxUint32)}
}
