// Package exchange takes rows from one node's fragment of a plan to another's: it deals them into
// parcels, keeps count of what each receiver has room for, and reads them back. It sends nothing itself.
package exchange

import (
	"encoding/binary"
	"math"

	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// Parcel is some rows of the columns that travel. It never changes.
type Parcel struct {
	Rows int
	// Batch has them if they stay on their node, and otherwise Data does.
	Batch *vector.Batch
	Data  []byte
}

// parcelOverhead makes even a parcel of no columns take up room.
const parcelOverhead = 256

// SizeBytes returns the memory that the parcel takes. It is the same at both ends.
func (p Parcel) SizeBytes() int64 {
	if p.Batch != nil {
		return parcelOverhead + p.Batch.SizeBytes()
	}
	return parcelOverhead + int64(len(p.Data))
}

// Data has a block for each vector.BatchRows rows, and a block has each column in turn:
//
//	flags(1B) | nulls, if flagged | values | high words, if flagged | scales, of a Numeric
//
// Integers, and the lengths that come before text, are base(varint) | width(1B) | packed values.
const (
	hasNulls = 1 << iota
	isWide
)

// encoder is for one thread.
type encoder struct{ ints []int64 }

// encode takes a batch that has no Sel and no Dict.
func (e *encoder) encode(dst []byte, b *vector.Batch) []byte {
	for from := 0; from < b.Len; from += vector.BatchRows {
		for _, v := range b.Columns {
			dst = e.appendColumn(dst, v.Slice(from, min(from+vector.BatchRows, b.Len)))
		}
	}
	return dst
}

func (e *encoder) appendColumn(dst []byte, v *vector.Vector) []byte {
	flags := len(dst)
	e.ints, dst = operator.Resized(e.ints, v.Len()), append(dst, 0)
	if v.CountNulls() > 0 {
		for row, null := range v.Nulls {
			if e.ints[row] = 0; null {
				e.ints[row] = 1
			}
		}
		dst[flags] |= hasNulls
		dst = appendInts(dst, e.ints)
	}
	switch v.Type.Class() {
	case types.Floating:
		for row, f := range v.Floats {
			e.ints[row] = int64(math.Float64bits(f))
		}
		return appendInts(dst, e.ints)
	case types.Textual:
		for row := range e.ints {
			e.ints[row] = int64(v.Offsets[row+1] - v.Offsets[row])
		}
		return append(appendInts(dst, e.ints), v.Bytes[v.Offsets[0]:v.Offsets[len(e.ints)]]...)
	}
	if dst = appendInts(dst, v.Ints); v.IsWide() {
		dst[flags] |= isWide
		dst = appendInts(dst, v.High)
	}
	return append(dst, v.Scales...)
}

func appendInts(dst []byte, values []int64) []byte {
	low, high := kernel.Bounds(values)
	width := kernel.Width(low, high)
	return kernel.Pack(append(binary.AppendVarint(dst, low), byte(width)), values, width, low)
}

// decoder reads the blocks of some data in turn.
type decoder struct {
	data []byte
	ints []int64
}

// readColumn replaces v's rows. Their text and scales stay where they are, in the data.
func (d *decoder) readColumn(v *vector.Vector, rows int) {
	flags := d.take(1)[0]
	if v.Nulls, v.High = v.Nulls[:0], v.High[:0]; flags&hasNulls != 0 {
		d.ints, v.Nulls = d.readInts(d.ints, rows), operator.Resized(v.Nulls, rows)
		for row, null := range d.ints {
			v.Nulls[row] = null != 0
		}
	}
	switch v.Type.Class() {
	case types.Floating:
		d.ints, v.Floats = d.readInts(d.ints, rows), operator.Resized(v.Floats, rows)
		for row, bits := range d.ints {
			v.Floats[row] = math.Float64frombits(uint64(bits))
		}
	case types.Textual:
		d.ints, v.Offsets = d.readInts(d.ints, rows), operator.Resized(v.Offsets, rows+1)
		v.Offsets[0] = 0
		for row, length := range d.ints {
			v.Offsets[row+1] = v.Offsets[row] + uint32(length)
		}
		v.Bytes = d.take(int(v.Offsets[rows]))
	default:
		if v.Ints = d.readInts(v.Ints, rows); flags&isWide != 0 {
			v.High = d.readInts(v.High, rows)
		}
		if v.Type.Kind == types.Numeric {
			v.Scales = d.take(rows)
		}
	}
}

func (d *decoder) readInts(scratch []int64, count int) []int64 {
	base, size := binary.Varint(d.data)
	width := int(d.take(size + 1)[size])
	values := operator.Resized(scratch, count)
	kernel.Unpack(values, d.data, 0, width, base)
	d.take(kernel.PackedBytes(count, width))
	return values
}

func (d *decoder) take(size int) (taken []byte) {
	taken, d.data = d.data[:size:size], d.data[size:]
	return taken
}
