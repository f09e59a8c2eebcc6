package pack

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// codec writes and reads the values of one type, given their addresses. It reads into zeroed memory.
type codec struct {
	t     reflect.Type
	write func(w *writer, p unsafe.Pointer)
	read  func(r *reader, p unsafe.Pointer)
	// leastBytes is positive, and no value is written in fewer.
	leastBytes int
	// shape is what the fingerprint takes from the type, beside its name.
	shape string
}

// plan is the declarations, compiled. It never changes.
type plan struct {
	registered []*codec
	places     map[reflect.Type]int
	// remembered has what remembered pointers point to.
	remembered  []*codec
	sentinels   []error
	obstacles   []error
	fingerprint uint64
}

var compiled = sync.OnceValue(func() *plan {
	declared.isCompiled = true
	return compile(&declared)
})

type compiler struct {
	*declarations
	plan   *plan
	codecs map[reflect.Type]*codec
}

func compile(d *declarations) *plan {
	p := &plan{places: map[reflect.Type]int{}, sentinels: slices.Clone(d.sentinels)}
	c := compiler{d, p, map[reflect.Type]*codec{}}
	byName := func(a, b reflect.Type) int { return strings.Compare(nameOf(a), nameOf(b)) }
	for _, t := range slices.SortedStableFunc(slices.Values(d.registered), byName) {
		if _, isListed := p.places[t]; !isListed {
			p.places[t], p.registered = len(p.registered), append(p.registered, c.part(t, "the message"))
		}
	}
	slices.SortStableFunc(p.sentinels, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })

	shapes := []string{fmt.Sprint(strconv.IntSize, binary.NativeEndian.AppendUint16(nil, 1), p.sentinels)}
	for _, t := range slices.SortedFunc(maps.Keys(c.codecs), byName) {
		_, isRegistered := p.places[t]
		shapes = append(shapes, fmt.Sprintln(nameOf(t), t.Kind(), isRegistered, c.codecs[t].shape))
	}
	for _, describe := range d.assumed {
		shapes = append(shapes, describe())
	}
	slices.Sort(shapes)
	p.fingerprint = xxh3.HashString(strings.Join(shapes, ""))
	return p
}

func nameOf(t reflect.Type) string { return t.String() + " " + t.PkgPath() }

// part returns the codec of a type that lies somewhere, or one that fails with the name of that place.
func (c *compiler) part(t reflect.Type, place string) *codec {
	obstacle := c.obstacle(t, map[reflect.Type]bool{})
	if obstacle == "" {
		return c.codec(t)
	}
	err := fmt.Errorf("%s has %s", place, obstacle)
	c.plan.obstacles = append(c.plan.obstacles, err)
	return &codec{
		t: t, leastBytes: 1,
		write: func(*writer, unsafe.Pointer) { must(err) }, read: func(*reader, unsafe.Pointer) { must(err) },
	}
}

// obstacle says what keeps a type from travelling. It looks into no struct, whose fields answer for themselves.
func (c *compiler) obstacle(t reflect.Type, seen map[reflect.Type]bool) string {
	if _, hasStandIn := c.standIns[t]; hasStandIn || seen[t] {
		return ""
	}
	switch seen[t] = true; t.Kind() {
	case reflect.Func, reflect.Chan, reflect.UnsafePointer, reflect.Uintptr, reflect.Complex64, reflect.Complex128:
		return "a " + t.String()
	case reflect.Map:
		if !isOrdered(t.Key()) {
			return "a map whose keys have no order"
		}
		return cmp.Or(c.obstacle(t.Key(), seen), c.obstacle(t.Elem(), seen))
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return c.obstacle(t.Elem(), seen)
	case reflect.Interface:
		if t != errorType && !slices.ContainsFunc(c.registered, func(r reflect.Type) bool { return r.Implements(t) }) {
			return "a " + t.String() + ", which no registered type is"
		}
	case reflect.Struct:
		if isSynchronizer(t) {
			return "a shared " + t.String()
		}
	}
	return ""
}

func isSynchronizer(t reflect.Type) bool {
	return t.PkgPath() == "sync" || t.PkgPath() == "sync/atomic"
}

// codec may return one that is not filled in yet, if the type is recursive.
func (c *compiler) codec(t reflect.Type) *codec {
	if known := c.codecs[t]; known != nil {
		return known
	}
	made := &codec{t: t, leastBytes: 1}
	c.codecs[t] = made
	switch standIn, hasStandIn := c.standIns[t]; {
	case hasStandIn:
		c.substitute(made, standIn)
	case c.remembered[t]:
		c.remember(made)
	case t == errorType:
		made.write = func(w *writer, p unsafe.Pointer) { w.error(*(*error)(p)) }
		made.read = func(r *reader, p unsafe.Pointer) { *(*error)(p) = r.error() }
	default:
		c.fill(made)
	}
	if slices.Contains(containers, t.Kind()) {
		made.shape += nameOf(t.Elem())
	}
	return made
}

var containers = []reflect.Kind{reflect.Array, reflect.Slice, reflect.Map, reflect.Pointer}

func (c *compiler) fill(made *codec) {
	switch made.t.Kind() {
	case reflect.Struct:
		c.structure(made)
	case reflect.Array:
		c.array(made)
	case reflect.Slice:
		c.slice(made)
	case reflect.Map:
		c.mapping(made)
	case reflect.Pointer:
		c.pointer(made)
	case reflect.Interface:
		fillInterface(made)
	default:
		fillScalar(made)
	}
}

func (c *compiler) substitute(made *codec, s standIn) {
	t, as := made.t, c.part(s.t, "what stands in for "+made.t.String())
	made.leastBytes, made.shape = as.leastBytes, "as "+nameOf(s.t)
	made.write = func(w *writer, p unsafe.Pointer) { s.write(w, as, p) }
	made.read = func(r *reader, p unsafe.Pointer) {
		if s.read(r, as, p); t.Kind() != reflect.Pointer {
			r.revise(t, p)
		} else if to := *(*unsafe.Pointer)(p); to != nil {
			r.revise(t.Elem(), to)
		}
	}
}
