package encoding

import (
	"bytes"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// Encoder writes pages, for one thread at a time. The zero Encoder works, and keeps its scratch.
type Encoder struct {
	streams streamEncoder
	ints    []int64
	slots   []uint32
	// nulls is that of the page in hand, or nil if it has no NULL.
	nulls    []bool
	distinct vector.Vector
}

// Encode appends the page of v, which has at least one row and no Dict. It also returns a vector with
// the same set of values, NULL included, that is often far shorter. That is valid until the next call.
func (e *Encoder) Encode(dst []byte, v *vector.Vector) (page []byte, distinct *vector.Vector) {
	e.distinct.Reset()
	e.distinct.Type, e.nulls = v.Type, nil
	header := len(dst)
	dst = append(dst, byte(allNull))
	switch nulls := v.CountNulls(); {
	case nulls == v.Len():
		e.distinct.AppendNull()
		return dst, &e.distinct
	case nulls > 0:
		e.nulls, e.ints = v.Nulls, resized(e.ints, len(v.Nulls))
		for i, null := range asBytes(v.Nulls) {
			e.ints[i] = int64(null)
		}
		dst[header] |= hasNulls
		dst = e.streams.append(dst, e.ints, runLength)
	}

	var kind byte
	switch distinct = v; v.Type.Class() {
	case types.Integral:
		if dst, kind = e.appendIntegral(dst, v); form(kind) == integers && len(e.streams.distinct) > 0 {
			e.distinct.Ints = append(e.distinct.Ints, e.streams.distinct...)
			if distinct = &e.distinct; e.nulls != nil {
				distinct.AppendNull()
			}
		}
	case types.Floating:
		dst, kind = e.appendFloating(dst, v.Floats)
	default:
		if dst, kind = e.appendTextual(dst, v); form(kind) == codedText {
			if distinct = &e.distinct; e.nulls != nil {
				distinct.AppendNull()
			}
		}
	}
	dst[header] |= kind
	e.nulls = nil
	return dst, distinct
}

func asBytes(flags []bool) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(flags))), len(flags))
}

func asInts(floats []float64) []int64 {
	return unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(floats))), len(floats))
}

// filled returns values with each NULL row repeating its neighbour, so that it
// widens no frame and breaks no run. The result may be e.ints, and so may values.
func (e *Encoder) filled(values []int64) []int64 {
	if e.nulls == nil {
		return values
	}
	e.ints = resized(e.ints, len(values))
	last := values[slices.Index(e.nulls, false)]
	for i, v := range values {
		if !e.nulls[i] {
			last = v
		}
		e.ints[i] = last
	}
	return e.ints
}

func (e *Encoder) appendIntegral(dst []byte, v *vector.Vector) ([]byte, byte) {
	kind := byte(integers)
	dst = e.streams.append(dst, e.filled(v.Ints), dictionary)
	if needsHigh(v) {
		kind |= hasHigh
		dst = e.streams.append(dst, e.filled(v.High), dictionary)
	}
	if v.Type.Kind == types.Numeric {
		kind |= hasScales
		e.ints = resized(e.ints, len(v.Scales))
		for i, scale := range v.Scales {
			e.ints[i] = int64(scale)
		}
		dst = e.streams.append(dst, e.filled(e.ints), runLength)
	}
	return dst, kind
}

func needsHigh(v *vector.Vector) bool {
	for i, high := range v.High {
		if high != v.Ints[i]>>63 && !v.IsNull(i) {
			return true
		}
	}
	return false
}

func (e *Encoder) appendFloating(dst []byte, floats []float64) ([]byte, byte) {
	wide := e.filled(asInts(floats))
	for _, n := range wide {
		if f := math.Float64frombits(uint64(n)); float64(float32(f)) != f && !math.IsNaN(f) {
			return e.streams.append(dst, wide, dictionary), byte(doubles)
		}
	}
	e.ints = resized(e.ints, len(wide))
	for i, n := range wide {
		e.ints[i] = int64(math.Float32bits(float32(math.Float64frombits(uint64(n)))))
	}
	return e.streams.append(dst, e.ints, dictionary), byte(singles)
}

func (e *Encoder) appendTextual(dst []byte, v *vector.Vector) ([]byte, byte) {
	if !e.findTextEntries(v) {
		return e.appendStrings(dst, v, e.nulls), byte(plainText)
	}
	dst = AppendCount(dst, e.distinct.Len())
	dst = e.streams.append(dst, e.filled(e.ints), runLength)
	return e.appendStrings(dst, &e.distinct, nil), byte(codedText)
}

// appendStrings writes the lengths of v's rows, then their bytes. A NULL row has none.
func (e *Encoder) appendStrings(dst []byte, v *vector.Vector, nulls []bool) []byte {
	e.ints = resized(e.ints, v.Len())
	for i := range e.ints {
		e.ints[i] = int64(v.Offsets[i+1] - v.Offsets[i])
	}
	if nulls == nil {
		return append(e.streams.append(dst, e.ints, runLength), v.Bytes[v.Offsets[0]:v.Offsets[v.Len()]]...)
	}
	for i, null := range nulls {
		if null {
			e.ints[i] = 0
		}
	}
	dst = e.streams.append(dst, e.ints, runLength)
	for i, null := range nulls {
		if !null {
			dst = append(dst, v.Text(i)...)
		}
	}
	return dst
}

// findTextEntries fills distinct with v's entries and ints with its codes, if
// entries are used twice on average. Operators gain from codes even where the page is no smaller.
func (e *Encoder) findTextEntries(v *vector.Vector) bool {
	limit := (v.Len() - v.CountNulls()) / 2
	if limit == 0 {
		return false
	}
	// A slot holds a code plus one. The table stays half empty.
	e.slots, e.ints = resized(e.slots, 2<<bits.Len(uint(limit-1))), resized(e.ints, v.Len())
	clear(e.slots)
	slots, entries, count, seen := e.slots, &e.distinct, 0, 0
	for i := range e.ints {
		if e.nulls != nil && e.nulls[i] {
			continue
		}
		text := v.Bytes[v.Offsets[i]:v.Offsets[i+1]]
		slot := int(xxh3.Hash(text)) & (len(slots) - 1)
		for code := slots[slot]; code != 0; code = slots[slot] {
			if bytes.Equal(entries.Bytes[entries.Offsets[code-1]:entries.Offsets[code]], text) {
				break
			}
			slot = (slot + 1) & (len(slots) - 1)
		}
		if slots[slot] == 0 {
			if count == limit || isHopeless(seen, count) {
				return false
			}
			entries.AppendText(text)
			count++
			slots[slot] = uint32(count)
		}
		e.ints[i] = int64(slots[slot] - 1)
		seen++
	}
	return true
}
