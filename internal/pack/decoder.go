package pack

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"unsafe"
)

// Decoder reads the messages of one Encoder, in their order. It is for one thread at a time, and its zero value works.
type Decoder struct {
	reader    reader
	received  received
	revisions []revision
}

type revision struct {
	of     reflect.Type
	revise func(unsafe.Pointer)
}

// Revise has d call a function on each T, a struct, that it has decoded.
func Revise[T any](d *Decoder, revise func(*T)) {
	d.revisions = append(d.revisions, revision{reflect.TypeFor[T](), func(p unsafe.Pointer) { revise((*T)(p)) }})
}

var errShort = errors.New("it is cut short")

// Read returns the message that is all of src. After an error the Encoder must Forget.
func (d *Decoder) Read(src []byte) (message any, err error) {
	d.received.age()
	r := &d.reader
	*r = reader{plan: compiled(), rest: src, unclaimedBytes: len(src), received: &d.received, revisions: d.revisions, seen: r.seen}
	defer func() {
		clear(r.seen)
		r.rest, r.seen = nil, r.seen[:0]
		// Any panic counts: a function that rebuilds a value may assume what malformed bytes do not keep to.
		switch cause := recover().(type) {
		case nil:
		case failure:
			message, err = nil, fmt.Errorf("a message cannot be read: %w", cause.error)
		default:
			message, err = nil, fmt.Errorf("a message cannot be read: %v", cause)
		}
	}()
	if value := r.dynamic(); value.IsValid() {
		message = value.Interface()
	}
	r.end()
	return message, nil
}

type reader struct {
	*plan
	depth
	rest []byte
	// unclaimedBytes are those of the message that nothing has been allocated for. As each
	// value must claim its least length first, memory stays in proportion to the message.
	unclaimedBytes int
	seen           []pointer
	received       *received
	revisions      []revision
}

func (r *reader) number() uint64 {
	if len(r.rest) > 0 && r.rest[0] < 0x80 {
		n := r.rest[0]
		r.rest = r.rest[1:]
		return uint64(n)
	}
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		must(errShort)
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) take(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		must(errShort)
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) text() string { return string(r.take(r.number())) }

func (r *reader) claim(count uint64, eachBytes int) {
	if count > uint64(r.unclaimedBytes/eachBytes) {
		must(errShort)
	}
	r.unclaimedBytes -= int(count) * eachBytes
}

// length returns that of a slice or a map, or -1 for nil.
func (r *reader) length(eachBytes int) int {
	n := r.number()
	if n > 1 {
		r.claim(n-1, eachBytes)
	}
	return int(n) - 1
}

func (r *reader) end() {
	if len(r.rest) > 0 {
		fail("it has %d bytes too many", len(r.rest))
	}
}

func (r *reader) revise(t reflect.Type, p unsafe.Pointer) {
	for _, revision := range r.revisions {
		if revision.of == t {
			revision.revise(p)
		}
	}
}

// at returns what a number in a message stands for.
func at[T any](all []T, place uint64) T {
	if place >= uint64(len(all)) {
		fail("it names number %d of only %d", place, len(all))
	}
	return all[place]
}
