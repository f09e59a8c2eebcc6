package pack

import (
	"encoding/binary"
	"fmt"
	"slices"
	"unsafe"
)

// Encoder writes the messages for one Decoder. It is for one thread at a time, and its zero value works.
type Encoder struct {
	writer writer
	sent   sent
}

// Append adds a message of a registered type to dst. With an error, it returns dst as it was.
func (e *Encoder) Append(dst []byte, message any) (out []byte, err error) {
	if e.sent.sizeBytes > rememberedBytes {
		e.Forget()
	}
	w, sentBefore := &e.writer, e.sent.sizeBytes
	*w = writer{plan: compiled(), out: dst, sent: &e.sent, seen: w.seen}
	defer func() {
		clear(w.seen)
		w.out, w.seen, w.places = nil, w.seen[:0], nil
		switch cause := recover().(type) {
		case nil:
		case failure:
			if e.sent.sizeBytes != sentBefore {
				e.Forget()
			}
			out, err = dst, fmt.Errorf("a %T cannot travel: %w", message, cause.error)
		default:
			e.Forget()
			panic(cause)
		}
	}()
	w.dynamic(message)
	return w.out, nil
}

// Forget has the remembered values travel again. It is due whenever a message may not have been read.
func (e *Encoder) Forget() { e.sent = sent{} }

// pointer has a codec, since a struct and its first field have one address.
type pointer struct {
	to unsafe.Pointer
	of *codec
}

// fewPointers are found sooner in a list than in a map.
const fewPointers = 32

type writer struct {
	*plan
	depth
	out []byte
	// seen has the message's first pointers, and places has the rest.
	seen   []pointer
	places map[pointer]int
	sent   *sent
	// isDefining is set within a remembered value.
	isDefining bool
}

func (w *writer) number(n uint64) { w.out = binary.AppendUvarint(w.out, n) }

func (w *writer) text(s string) {
	w.number(uint64(len(s)))
	w.out = append(w.out, s...)
}

// length reports whether there is a slice or a map to follow.
func (w *writer) length(n int, isNil bool) bool {
	if isNil {
		n = -1
	}
	w.number(uint64(n + 1))
	return !isNil
}

// see returns a pointer's place among those of the message, if it has come before.
func (w *writer) see(p pointer) (place int, isSeen bool) {
	if place = slices.Index(w.seen, p); place >= 0 {
		return place, true
	}
	if len(w.seen) < fewPointers {
		w.seen = append(w.seen, p)
		return 0, false
	}
	if w.places == nil {
		w.places = map[pointer]int{}
	}
	if place, isSeen = w.places[p]; !isSeen {
		w.places[p] = fewPointers + len(w.places)
	}
	return place, isSeen
}
