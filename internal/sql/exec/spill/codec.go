package spill

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/troupe-db/troupe/internal/vector"
)

// A block is the slices of each column as they lie in memory, each after its length.
// Only the process that wrote it reads it.

type element interface {
	bool | uint8 | uint32 | int64 | float64
}

func bytesOf[T element](s []T) []byte {
	var one T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(one)))
}

func appendSlice[T element](dst []byte, s []T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), bytesOf(s)...)
}

func readSlice[T element](src []byte, into *[]T) (rest []byte) {
	length, size := binary.Uvarint(src)
	*into = slices.Grow((*into)[:0], int(length))[:length]
	return src[size+copy(bytesOf(*into), src[size:]):]
}

// encoder makes blocks for one thread.
type encoder struct {
	buffer []byte
	// plain holds the rows of a column that has a selection or a dictionary.
	plain vector.Vector
}

// encode returns the block of the rows that count. It is valid until the next call.
func (e *encoder) encode(b *vector.Batch) []byte {
	e.buffer = e.buffer[:0]
	for _, v := range b.Columns {
		e.plain.Reset()
		e.plain.Type = v.Type
		switch {
		case b.Sel != nil:
			e.plain.AppendRows(v, b.Sel)
			v = &e.plain
		case v.Dict != nil:
			e.plain.AppendRange(v, 0, b.Len)
			v = &e.plain
		}
		e.buffer = appendVector(e.buffer, v)
	}
	return e.buffer
}

func appendVector(dst []byte, v *vector.Vector) []byte {
	dst = appendSlice(appendSlice(appendSlice(dst, v.Nulls), v.Ints), v.High)
	dst = appendSlice(appendSlice(appendSlice(dst, v.Scales), v.Floats), v.Offsets)
	var text []byte
	if len(v.Offsets) > 0 {
		text = v.Bytes[v.Offsets[0]:v.Offsets[len(v.Offsets)-1]]
	}
	return appendSlice(dst, text)
}

func readBatch(src []byte, into *vector.Batch) {
	for _, v := range into.Columns {
		src = readSlice(readSlice(readSlice(src, &v.Nulls), &v.Ints), &v.High)
		src = readSlice(readSlice(readSlice(src, &v.Scales), &v.Floats), &v.Offsets)
		src = readSlice(src, &v.Bytes)
		if len(v.Offsets) > 0 && v.Offsets[0] != 0 {
			first := v.Offsets[0]
			for i := range v.Offsets {
				v.Offsets[i] -= first
			}
		}
	}
}
