package pack

import (
	"fmt"
	"reflect"
	"unsafe"
)

type field struct {
	*codec
	offset uintptr
}

func (c *compiler) structure(made *codec) {
	t, rebuild, leastBytes := made.t, c.rebuilds[made.t], 0
	var fields []field
	for f := range t.Fields() {
		if f.Tag.Get("pack") != "-" && !isSynchronizer(f.Type) {
			part := c.part(f.Type, fmt.Sprintf("the field %v.%s", t, f.Name))
			fields, leastBytes = append(fields, field{part, f.Offset}), leastBytes+part.leastBytes
			made.shape += f.Name + " " + nameOf(f.Type) + ";"
		}
	}
	if len(fields) == 0 {
		fields, leastBytes = []field{{codec: &filler}}, 1
	}
	made.leastBytes = leastBytes
	made.write = func(w *writer, p unsafe.Pointer) {
		for _, f := range fields {
			f.write(w, unsafe.Add(p, f.offset))
		}
	}
	made.read = func(r *reader, p unsafe.Pointer) {
		for _, f := range fields {
			f.read(r, unsafe.Add(p, f.offset))
		}
		if rebuild != nil {
			rebuild(p)
		}
		r.revise(t, p)
	}
}

// filler stands for a value with no parts, or a few bytes could ask for any number of those.
var filler = codec{
	write: func(w *writer, _ unsafe.Pointer) { w.number(0) },
	read:  func(r *reader, _ unsafe.Pointer) { r.number() },
}

func (c *compiler) pointer(made *codec) {
	const none, first, again = 0, 1, 2
	elem := c.codec(made.t.Elem())
	made.write = func(w *writer, p unsafe.Pointer) {
		if to := *(*unsafe.Pointer)(p); to == nil {
			w.number(none)
		} else if place, isSeen := w.see(pointer{to, elem}); isSeen {
			w.number(again + uint64(place))
		} else {
			w.number(first)
			w.enter()
			elem.write(w, to)
			w.leave()
		}
	}
	made.read = func(r *reader, p unsafe.Pointer) {
		switch n := r.number(); n {
		case none:
		case first:
			to := r.allocate(elem).UnsafePointer()
			*(*unsafe.Pointer)(p), r.seen = to, append(r.seen, pointer{to, elem})
			r.enter()
			elem.read(r, to)
			r.leave()
		default:
			earlier := at(r.seen, n-again)
			if earlier.of != elem {
				fail("it gives a %v for a %v", earlier.of.t, elem.t)
			}
			*(*unsafe.Pointer)(p) = earlier.to
		}
	}
}

func (r *reader) allocate(c *codec) reflect.Value {
	r.claim(1, c.leastBytes)
	return reflect.New(c.t)
}

func fillInterface(c *codec) {
	t := c.t
	c.write = func(w *writer, p unsafe.Pointer) { w.dynamic(reflect.NewAt(t, p).Elem().Interface()) }
	c.read = func(r *reader, p unsafe.Pointer) {
		// Set panics for a type that does not belong there.
		if value := r.dynamic(); value.IsValid() {
			reflect.NewAt(t, p).Elem().Set(value)
		}
	}
}

// dynamic writes a value with its type.
func (w *writer) dynamic(value any) {
	if value == nil {
		w.number(0)
		return
	}
	place, isRegistered := w.plan.places[reflect.TypeOf(value)]
	if !isRegistered {
		fail("the type %T is not registered", value)
	}
	c := w.registered[place]
	addressable := reflect.New(c.t)
	addressable.Elem().Set(reflect.ValueOf(value))
	w.number(uint64(place) + 1)
	w.enter()
	c.write(w, addressable.UnsafePointer())
	w.leave()
}

// dynamic returns no value for nil.
func (r *reader) dynamic() reflect.Value {
	n := r.number()
	if n == 0 {
		return reflect.Value{}
	}
	c := at(r.registered, n-1)
	value := r.allocate(c)
	r.enter()
	c.read(r, value.UnsafePointer())
	r.leave()
	return value.Elem()
}
