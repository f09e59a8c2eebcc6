package operator

import (
	"bytes"
	"math"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

const (
	nullWord = 0xBF58476D1CE4E5B9
	// cachedEntries is the largest dictionary whose entries are likely to repeat while it lasts.
	cachedEntries = 2 * vector.BatchRows
)

// Hasher hashes rows a column at a time. Equal values hash alike however they are held.
type Hasher struct {
	hashes []uint64
	dicts  []dictHashes // by key column
}

// dictHashes remembers the hashes of a dictionary's entries. 0 is not yet known.
type dictHashes struct {
	dict   *vector.Vector
	hashes []uint64
}

// Hash returns a hash for each of rows, valid until the next call.
func (h *Hasher) Hash(columns []*vector.Vector, rows []int32) []uint64 {
	h.hashes = Resized(h.hashes, len(rows))
	hashes := h.hashes[:len(rows)]
	clear(hashes)
	if h.dicts == nil {
		h.dicts = make([]dictHashes, len(columns))
	}
	for c, v := range columns {
		switch {
		case v.Dict != nil && v.Dict.Len() <= cachedEntries:
			h.dicts[c].mixInto(hashes, v, rows)
		case IsNarrow(v) && !v.HasNulls():
			ints := v.Ints
			for i, row := range rows {
				hashes[i] = Mix(hashes[i] + uint64(ints[row]))
			}
		case v.Dict == nil && v.Type.Class() == types.Textual && !v.HasNulls():
			offsets, text := v.Offsets, v.Bytes
			for i, row := range rows {
				hashes[i] = Mix(hashes[i] + keys.Hash(text[offsets[row]:offsets[row+1]]))
			}
		default:
			for i, row := range rows {
				hashes[i] = Mix(hashes[i] + wordOf(v, int(row)))
			}
		}
	}
	return hashes
}

func (d *dictHashes) mixInto(hashes []uint64, v *vector.Vector, rows []int32) {
	if d.dict != v.Dict {
		d.dict, d.hashes = v.Dict, Resized(d.hashes, v.Dict.Len())
		clear(d.hashes)
	}
	for i, row := range rows {
		var word uint64 = nullWord
		if !v.IsNull(int(row)) {
			known := &d.hashes[v.Ints[row]]
			if *known == 0 {
				*known = keys.Hash(v.Text(int(row)))
			}
			word = *known
		}
		hashes[i] = Mix(hashes[i] + word)
	}
}

// SizeBytes returns the memory that h takes.
func (h *Hasher) SizeBytes() int64 {
	words := cap(h.hashes)
	for i := range h.dicts {
		words += cap(h.dicts[i].hashes)
	}
	return int64(8 * words)
}

// Mix spreads every bit of x over the high bits, which pick partitions and slots.
func Mix(x uint64) uint64 {
	const odd = 0xD6E8FEB86659FD93
	x = (x ^ x>>32) * odd
	return (x ^ x>>32) * odd
}

// wordOf reduces a value to 64 bits.
func wordOf(v *vector.Vector, row int) uint64 {
	switch {
	case v.IsNull(row):
		return nullWord
	case v.Type.Class() == types.Textual:
		return keys.Hash(v.Text(row))
	case v.Type.Class() == types.Floating:
		return floatWord(v.Floats[row])
	case v.Type.Kind == types.Numeric:
		var buffer [32]byte
		return keys.Hash(keys.AppendValue(buffer[:0], v.Type, v.Value(row)))
	}
	n := v.Int128(row)
	if n.IsInt64() {
		return n.Low
	}
	return n.Low + Mix(uint64(n.High)+nullWord)
}

// floatWord is the same for floats that group together: both zeros, and every NaN.
func floatWord(f float64) uint64 {
	switch {
	case f == 0:
		return 0
	case math.IsNaN(f):
		return math.MaxInt64
	}
	return math.Float64bits(f)
}

// IsNarrow reports whether Ints alone says what v's values are.
func IsNarrow(v *vector.Vector) bool {
	return v.Type.Class() == types.Integral && v.Type.Kind != types.Numeric && !v.IsWide()
}

// SameKey reports whether two values are equal as keys, among which NULL equals NULL.
func SameKey(a *vector.Vector, i int, b *vector.Vector, j int) bool {
	switch {
	case a.IsNull(i) || b.IsNull(j):
		return a.IsNull(i) == b.IsNull(j)
	case a.Type.Class() == types.Textual:
		return bytes.Equal(a.Text(i), b.Text(j))
	case a.Type.Class() == types.Floating:
		return floatWord(a.Floats[i]) == floatWord(b.Floats[j])
	case a.Type.Kind == types.Numeric:
		return types.Compare(a.Type, a.Value(i), b.Value(j)) == 0
	}
	return a.Int128(i) == b.Int128(j)
}
