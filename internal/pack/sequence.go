package pack

import (
	"encoding/binary"
	"reflect"
	"strconv"
	"unsafe"
)

// run writes and reads the elements of an array or a slice.
type run struct {
	elem *codec
	size int
	// isCopied is set for bools and for numbers of a fixed size. An int is mostly a small position, and goes as a varint.
	isCopied bool
}

func (c *compiler) run(t reflect.Type) run {
	_, hasStandIn := c.standIns[t]
	kind := t.Kind()
	isFixed := kind >= reflect.Bool && kind <= reflect.Float64 && kind != reflect.Int && kind != reflect.Uint
	return run{c.codec(t), int(t.Size()), isFixed && !hasStandIn}
}

func (s run) eachBytes() int {
	if s.isCopied {
		return s.size
	}
	return s.elem.leastBytes
}

func (s run) write(w *writer, first unsafe.Pointer, count int) {
	if s.isCopied {
		w.out = append(w.out, unsafe.Slice((*byte)(first), count*s.size)...)
		return
	}
	w.enter()
	for i := range count {
		s.elem.write(w, unsafe.Add(first, i*s.size))
	}
	w.leave()
}

func (s run) read(r *reader, first unsafe.Pointer, count int) {
	if s.isCopied {
		copy(unsafe.Slice((*byte)(first), count*s.size), s.take(r, count))
		return
	}
	r.enter()
	for i := range count {
		s.elem.read(r, unsafe.Add(first, i*s.size))
	}
	r.leave()
}

// take returns the memory of elements that are copied.
func (s run) take(r *reader, count int) []byte {
	memory := r.take(uint64(count * s.size))
	if s.elem.t.Kind() == reflect.Bool {
		var all uint64
		rest := memory
		for ; len(rest) >= 8; rest = rest[8:] {
			all |= binary.LittleEndian.Uint64(rest)
		}
		for _, b := range rest {
			all |= uint64(b)
		}
		if all&^0x0101010101010101 != 0 {
			fail("it has a bool that is neither true nor false")
		}
	}
	return memory
}

// cloneInto sets any slice whose elements are of N's size.
func cloneInto[N unsigned](p unsafe.Pointer, memory []byte) {
	from := unsafe.Slice((*N)(unsafe.Pointer(&memory[0])), len(memory)/int(unsafe.Sizeof(N(0))))
	to := make([]N, len(from))
	copy(to, from)
	*(*[]N)(p) = to
}

var clones = map[int]func(unsafe.Pointer, []byte){1: cloneInto[uint8], 2: cloneInto[uint16], 4: cloneInto[uint32], 8: cloneInto[uint64]}

func (c *compiler) array(made *codec) {
	s, count := c.run(made.t.Elem()), made.t.Len()
	if made.shape = strconv.Itoa(count); count == 0 {
		made.write, made.read = filler.write, filler.read
		return
	}
	made.leastBytes = count * s.eachBytes()
	made.write = func(w *writer, p unsafe.Pointer) { s.write(w, p, count) }
	made.read = func(r *reader, p unsafe.Pointer) { s.read(r, p, count) }
}

func (c *compiler) slice(made *codec) {
	t, s := made.t, c.run(made.t.Elem())
	clone := clones[s.size]
	made.write = func(w *writer, p unsafe.Pointer) {
		// All slices have one layout.
		if header := *(*[]struct{})(p); w.length(len(header), header == nil) {
			s.write(w, unsafe.Pointer(unsafe.SliceData(header)), len(header))
		}
	}
	made.read = func(r *reader, p unsafe.Pointer) {
		switch count := r.length(s.eachBytes()); {
		case count < 0:
		case count == 0:
			*(*[]struct{})(p) = []struct{}{}
		case s.isCopied:
			clone(p, s.take(r, count))
		default:
			slice := reflect.NewAt(t, p).Elem()
			slice.Grow(count)
			slice.SetLen(count)
			slice.SetCap(count)
			s.read(r, slice.UnsafePointer(), count)
		}
	}
}
