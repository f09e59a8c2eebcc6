package pack

import (
	"cmp"
	"encoding/binary"
	"errors"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// A remembered value is named by a digest of its bytes, so no loss of messages and no new Encoder can make a name mean
// another value. Its pointer is written as the definitions that the Decoder lacks, innermost first, and then the name:
//
//	{ defined | type | length | value }  named | digest(8B)
const (
	unnamed = iota
	named
	defined
)

const (
	// rememberedBytes bounds the definitions that an Encoder relies on; past it, all travel again. A Decoder keeps up to twice that.
	rememberedBytes = 16 << 20
	// entryBytes is about what a small value takes in memory, beyond its definition.
	entryBytes = 4 << 10
)

// ErrForgotten refuses a message that relies on an earlier one, which the Decoder has not read.
var ErrForgotten = errors.New("it names a value that has not arrived")

type name struct {
	of     *codec
	digest uint64
}

// sent is what an Encoder has defined.
type sent struct {
	// digests keeps its values alive, so that no other takes the address of one.
	digests   map[pointer]uint64
	names     map[name]bool
	sizeBytes int
	// definitions are yet to be written.
	definitions []byte
}

// received is what a Decoder has had defined. A value goes only after more than rememberedBytes
// have been defined since, and by then its Encoder has forgotten it.
type received struct {
	newer, older map[name]unsafe.Pointer
	newerBytes   int
}

func (r *received) age() {
	if r.newerBytes > rememberedBytes {
		*r = received{older: r.newer}
	}
}

func (r *received) find(n name) unsafe.Pointer { return cmp.Or(r.newer[n], r.older[n]) }

func (c *compiler) remember(made *codec) {
	made.shape = "remembered"
	elem := c.codec(made.t.Elem())
	place := len(c.plan.remembered)
	c.plan.remembered = append(c.plan.remembered, elem)
	made.write = func(w *writer, p unsafe.Pointer) {
		value := pointer{*(*unsafe.Pointer)(p), elem}
		if value.to == nil {
			w.number(unnamed)
			return
		}
		digest, isSent := w.sent.digests[value]
		if !isSent {
			digest = w.define(value, place)
		}
		if !w.isDefining {
			w.out, w.sent.definitions = append(w.out, w.sent.definitions...), nil
		}
		w.number(named)
		w.out = binary.LittleEndian.AppendUint64(w.out, digest)
	}
	made.read = func(r *reader, p unsafe.Pointer) {
		kind := r.number()
		for ; kind == defined; kind = r.number() {
			r.define()
		}
		if kind == unnamed {
			return
		}
		to := r.received.find(name{elem, binary.LittleEndian.Uint64(r.take(8))})
		if *(*unsafe.Pointer)(p) = to; to == nil {
			must(ErrForgotten)
		}
	}
}

// define returns a value's digest. Its bytes owe nothing to the message, nor to what has been sent.
func (w *writer) define(value pointer, place int) uint64 {
	s := w.sent
	inner := writer{plan: w.plan, depth: w.depth, sent: s, isDefining: true}
	inner.enter()
	value.of.write(&inner, value.to)
	n := name{value.of, xxh3.Hash(inner.out)}
	if s.names == nil {
		s.names, s.digests = map[name]bool{}, map[pointer]uint64{}
	}
	if !s.names[n] {
		for _, number := range []int{defined, place, len(inner.out)} {
			s.definitions = binary.AppendUvarint(s.definitions, uint64(number))
		}
		s.definitions = append(s.definitions, inner.out...)
	}
	s.names[n], s.digests[value] = true, n.digest
	s.sizeBytes += len(inner.out) + entryBytes
	return n.digest
}

func (r *reader) define() {
	c, definition := at(r.remembered, r.number()), r.take(r.number())
	n := name{c, xxh3.Hash(definition)}
	to := r.received.find(n)
	if to == nil {
		inner := *r
		inner.rest, inner.seen = definition, nil
		inner.enter()
		to = inner.allocate(c).UnsafePointer()
		c.read(&inner, to)
		inner.end()
		r.unclaimedBytes = inner.unclaimedBytes
	}
	if r.received.newer == nil {
		r.received.newer = map[name]unsafe.Pointer{}
	}
	r.received.newer[n] = to
	r.received.newerBytes += len(definition) + entryBytes
}
