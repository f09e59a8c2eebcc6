// Package pack carries Go values between nodes that run the same types, as [Fingerprint] proves.
// A message describes no type, and equal values give equal bytes. Nothing is ever stored in this form.
//
// A value arrives with its unexported fields, with the bits of its floats, with nil apart from empty, and with
// the pointers that were equal within its message equal still. It shares no memory with the bytes that it was read from.
// A field is neither read nor sent if it is a lock or an atomic, or has the tag `pack:"-"`.
//
//	bool, integer  varint, zigzag if signed
//	float          varint of its bits
//	string         length | bytes
//	struct, array  each part in turn
//	slice          0 if nil, or length+1 | elements. Bools and numbers of a fixed size are as in memory
//	map            0 if nil, or length+1 | keys and values, in the order of the keys
//	pointer        0 if nil, 1 | value, or 2 + its place among the message's pointers
//	interface      0 if nil, or 1 + its type's place among the registered | value
//
// Malformed bytes give an error or some value of the right types, in memory that is in proportion to them.
// What a value means is not checked: the link must keep bytes whole.
//
// Each package declares what it sends in a file crossing.go, from init.
package pack

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"
)

// declarations are made during init, and compiled at the first use.
type declarations struct {
	registered []reflect.Type
	standIns   map[reflect.Type]standIn
	rebuilds   map[reflect.Type]func(unsafe.Pointer)
	remembered map[reflect.Type]bool
	sentinels  []error
	assumed    []func() string
	isCompiled bool
}

// standIn is a type that travels in another's place.
type standIn struct {
	t     reflect.Type
	write func(w *writer, as *codec, p unsafe.Pointer)
	read  func(r *reader, as *codec, p unsafe.Pointer)
}

var declared = declarations{
	standIns: map[reflect.Type]standIn{}, rebuilds: map[reflect.Type]func(unsafe.Pointer){}, remembered: map[reflect.Type]bool{},
}

func declare() *declarations {
	if declared.isCompiled {
		panic("pack: a declaration after the first use; make it in init")
	}
	return &declared
}

func declareOnce[V any](in map[reflect.Type]V, t reflect.Type, v V) {
	if _, exists := in[t]; exists {
		panic(fmt.Sprintf("pack: %v is declared twice", t))
	}
	in[t] = v
}

// Register lets a T, or a pointer to one, be a message or lie in an interface.
func Register[T any]() {
	d, t := declare(), reflect.TypeFor[T]()
	if d.registered = append(d.registered, t); t.Kind() != reflect.Pointer {
		d.registered = append(d.registered, reflect.PointerTo(t))
	}
}

// As has a T travel as an S. If T is a pointer, the functions see nil too.
func As[T, S any](to func(T) S, from func(S) (T, error)) {
	Try(func(value T) (S, error) { return to(value), nil }, from)
}

// Try is As for a type of which only some values can travel.
func Try[T, S any](to func(T) (S, error), from func(S) (T, error)) {
	declareOnce(declare().standIns, reflect.TypeFor[T](), standIn{
		t: reflect.TypeFor[S](),
		write: func(w *writer, as *codec, p unsafe.Pointer) {
			sent, err := to(*(*T)(p))
			must(err)
			as.write(w, unsafe.Pointer(&sent))
		},
		read: func(r *reader, as *codec, p unsafe.Pointer) {
			var sent S
			as.read(r, unsafe.Pointer(&sent))
			value, err := from(sent)
			must(err)
			*(*T)(p) = value
		},
	})
}

// Rebuild has each T that arrives, a struct, given to a function that fills in the fields which did not travel.
func Rebuild[T any](rebuild func(*T)) {
	declareOnce(declare().rebuilds, reflect.TypeFor[T](), func(p unsafe.Pointer) { rebuild((*T)(p)) })
}

// Remember has a *T, which never changes, travel once for each Encoder. Equal ones are the same pointer at the Decoder.
func Remember[T any]() { declare().remembered[reflect.TypeFor[*T]()] = true }

// Sentinels has errors arrive as themselves. One of a registered type arrives as any value of that does,
// and any other as its text and its causes.
func Sentinels(errs ...error) {
	d := declare()
	d.sentinels = append(d.sentinels, errs...)
}

// Assume makes a text a part of the fingerprint, such as the list in which a number that travels is a place.
func Assume(describe func() string) {
	d := declare()
	d.assumed = append(d.assumed, describe)
}

// Fingerprint is a digest of the shapes of all that is declared. Nodes can talk only if theirs are equal.
func Fingerprint() uint64 { return compiled().fingerprint }

// Check names each field of the registered types that cannot travel.
func Check() error { return errors.Join(compiled().obstacles...) }

// Registered returns the types that may be a message or lie in an interface, in the order of their names.
func Registered() []reflect.Type {
	var all []reflect.Type
	for _, c := range compiled().registered {
		all = append(all, c.t)
	}
	return all
}

// failure unwinds a message's recursion, so that no step of it need test for one.
type failure struct{ error }

func must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func fail(format string, args ...any) { must(fmt.Errorf(format, args...)) }

// maxDepth bounds the stack. It counts pointers, slices, maps and interfaces, of which an expression's level has four.
const maxDepth = 1 << 15

type depth int

func (d *depth) enter() {
	if *d++; *d > maxDepth {
		fail("it is nested more than %d deep", maxDepth)
	}
}

func (d *depth) leave() { *d-- }
