package jsonb

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
)

// Builder puts a Value together from its parts in reading order. It notes them first and
// lays them out last, so that sorting keys moves no bytes, however deep objects nest.
// An error sticks until Finish. The zero Builder is ready, and so is one that has finished.
type Builder struct {
	parts []part
	bytes []byte
	// open has the parts that began the containers which have not ended.
	open []int32
	err  error
	// order and ends are stacks, with a stretch for each container that is being laid out.
	order []int32
	ends  []uint32
	// scratch has a string or a number of some text, once its escapes or its exponent are gone.
	scratch []byte
}

// part is a key, a whole value, or a container that has just its tag and whose members follow.
type part struct {
	start, end uint32
	// next is the first part after this one and its members.
	next int32
}

// note makes a part of the bytes from start on.
func (b *Builder) note(start int) {
	if b.err == nil && (len(b.bytes) > MaxBytes || len(b.parts) == maxParts) {
		b.err = tooLarge()
	}
	if b.err != nil {
		b.bytes = b.bytes[:start]
		return
	}
	b.parts = append(b.parts, part{uint32(start), uint32(len(b.bytes)), int32(len(b.parts) + 1)})
}

// Key adds the key of the next value. Of equal keys, the last counts.
func (b *Builder) Key(key []byte) {
	if b.err == nil {
		b.bytes = append(b.bytes, key...)
		b.note(len(b.bytes) - len(key))
	}
}

// Scalar adds a value with the body that its kind has, if any.
func (b *Builder) Scalar(kind Kind, body []byte) {
	if b.err == nil {
		b.bytes = append(append(b.bytes, byte(kind)), body...)
		b.note(len(b.bytes) - len(body) - 1)
	}
}

// Value adds a whole value.
func (b *Builder) Value(v Value) {
	if b.err == nil && !v.nestsWithin(MaxDepth-len(b.open)) {
		b.err = tooDeep()
	}
	b.Key(v)
}

// Begin starts an Array or an Object.
func (b *Builder) Begin(kind Kind) {
	if b.err == nil && len(b.open) == MaxDepth {
		b.err = tooDeep()
	}
	b.open = append(b.open, int32(len(b.parts)))
	b.Scalar(kind, nil)
}

// End ends the container that began last.
func (b *Builder) End() {
	last := len(b.open) - 1
	if b.err == nil {
		b.parts[b.open[last]].next = int32(len(b.parts))
	}
	b.open = b.open[:last]
}

// Fail makes Finish return an error, unless it has one already.
func (b *Builder) Fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

// Finish appends the value.
func (b *Builder) Finish(dst []byte) ([]byte, error) {
	err := b.err
	if err == nil {
		dst = b.layOut(dst, 0)
	}
	b.parts, b.bytes, b.open, b.err = b.parts[:0], b.bytes[:0], b.open[:0], nil
	return dst, err
}

func (b *Builder) bytesOf(i int32) []byte { return b.bytes[b.parts[i].start:b.parts[i].end] }

func (b *Builder) layOut(dst []byte, i int32) []byte {
	v, tag := Value(b.bytesOf(i)), len(dst)
	if dst = append(dst, v...); len(v) > 1 || v.Kind().IsScalar() {
		return dst
	}
	base := len(b.ends)
	if v.Kind() == Object {
		dst = b.layOutFields(dst, i)
	} else {
		for member := i + 1; member < b.parts[i].next; member = b.parts[member].next {
			dst = b.layOut(dst, member)
			b.ends = append(b.ends, uint32(len(dst)-tag-1))
		}
	}
	dst, b.ends = EndContainer(dst, tag, b.ends[base:]), b.ends[:base]
	return dst
}

// EndContainer finishes the array or object whose Kind is dst[tag], and whose parts follow. Their ends count from the first.
func EndContainer(dst []byte, tag int, ends []uint32) []byte {
	count, width := len(ends), 4
	if largest := max(len(dst)-tag-1, count); largest <= math.MaxUint8 {
		width = 1
	} else if largest <= math.MaxUint16 {
		width = 2
	}
	dst[tag] |= byte(width << 4)
	for _, end := range ends {
		dst = binary.LittleEndian.AppendUint32(dst, end)[:len(dst)+width]
	}
	return binary.LittleEndian.AppendUint32(dst, uint32(count))[:len(dst)+width]
}

func (b *Builder) layOutFields(dst []byte, object int32) []byte {
	base, body := len(b.order), len(dst)
	for key := object + 1; key < b.parts[object].next; key = b.parts[key+1].next {
		b.order = append(b.order, key)
	}
	keys := b.order[base:]
	slices.SortFunc(keys, func(x, y int32) int {
		if order := CompareKeys(b.bytesOf(x), b.bytesOf(y)); order != 0 {
			return order
		}
		return int(x - y)
	})
	for i, key := range keys {
		if i+1 < len(keys) && bytes.Equal(b.bytesOf(key), b.bytesOf(keys[i+1])) {
			continue
		}
		dst = append(dst, b.bytesOf(key)...)
		b.ends = append(b.ends, uint32(len(dst)-body))
		dst = b.layOut(dst, key+1)
		b.ends = append(b.ends, uint32(len(dst)-body))
	}
	b.order = b.order[:base]
	return dst
}
