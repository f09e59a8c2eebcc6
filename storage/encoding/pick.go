package encoding

import (
	"math"
	"slices"

	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/vector"
)

// Pick replaces v's rows by a few of the page's, which ascend and are counted
// from `from`. It touches no others. v has buffers of its own, but its Dict is the page's.
func (p *Page) Pick(v *vector.Vector, from int, rows []int32) {
	v.Reset()
	if p.form == allNull {
		decodeAllNull(v, len(rows))
		return
	}
	// Ints is the scratch of the streams that are held as bytes.
	v.Ints = resized(v.Ints, len(rows))
	if p.nulls.scheme != 0 {
		v.Nulls = resized(v.Nulls, len(rows))
		p.nulls.pickBytes(asBytes(v.Nulls), v.Ints, from, rows)
	}
	if p.scales.scheme != 0 {
		v.Scales = resized(v.Scales, len(rows))
		p.scales.pickBytes(v.Scales, v.Ints, from, rows)
	}
	if p.high.scheme != 0 {
		v.High = resized(v.High, len(rows))
		p.high.pick(v.High, from, rows)
	}
	switch p.form {
	case plainText:
		v.Ints, v.Offsets = v.Ints[:0], append(v.Offsets, 0)
		for _, row := range rows {
			ends := p.offsets[from+int(row):]
			v.Bytes = append(v.Bytes, p.text[ends[0]:ends[1]]...)
			v.Offsets = append(v.Offsets, uint32(len(v.Bytes)))
		}
	case doubles, singles:
		v.Ints, v.Floats = v.Ints[:0], resized(v.Floats, len(rows))
		if p.values.pick(asInts(v.Floats), from, rows); p.form == singles {
			widenSingles(v.Floats)
		}
	default:
		v.Dict = p.dict
		p.values.pick(v.Ints, from, rows)
	}
}

// widenSingles replaces the bits of each binary32 by its value.
func widenSingles(floats []float64) {
	for i, single := range asInts(floats) {
		floats[i] = float64(math.Float32frombits(uint32(single)))
	}
}

// pick sets dst[i] to the value at position from+rows[i].
func (s *stream) pick(dst []int64, from int, rows []int32) {
	switch s.scheme {
	case dictionary:
		s.inner.pick(dst, from, rows)
		lookUp(dst, s.entries)
	case runLength:
		var run, end [1]int64
		for i, row := range rows {
			if position := from + int(row); int64(position) >= end[0] {
				at := s.runAt(position)
				s.inner.decodeFrames(run[:], at)
				s.ends.decodeFrames(end[:], at)
			}
			dst[i] = run[0]
		}
	default:
		for len(rows) > 0 {
			i := (from + int(rows[0])) / frameRows
			f, shift := &s.frames[i], from-i*frameRows
			n, _ := slices.BinarySearch(rows, int32(frameRows-shift))
			kernel.UnpackRows(dst, rows[:n], f.packed, shift, f.width, f.base)
			dst, rows = dst[n:], rows[n:]
		}
	}
}

func (s *stream) pickBytes(dst []byte, scratch []int64, from int, rows []int32) {
	s.pick(scratch, from, rows)
	for i, value := range scratch {
		dst[i] = byte(value)
	}
}
