package jsonb

import (
	"bytes"
	"strconv"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// member adds a member to a container of the given kind.
func (b *Builder) member(kind Kind, key []byte, v Value) {
	if kind == Object {
		b.Key(key)
	}
	b.Value(v)
}

// Concatenation adds x || y.
func (b *Builder) Concatenation(x, y Value) {
	kind := Array
	if x.Kind() == Object && y.Kind() == Object {
		kind = Object
	}
	b.Begin(kind)
	for _, v := range [...]Value{x, y} {
		if v.Kind() != kind {
			b.Value(v)
			continue
		}
		for key, member := range v.Members() {
			b.member(kind, key, member)
		}
	}
	b.End()
}

func invalidEdit(message string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "%s", message)
}

// without adds a container less some of its members.
func (b *Builder) without(v Value, drops func(i int, key []byte, member Value) bool) {
	if v.Kind().IsScalar() {
		b.Fail(invalidEdit("cannot delete from scalar"))
		return
	}
	b.Begin(v.Kind())
	i := 0
	for key, member := range v.Members() {
		if !drops(i, key, member) {
			b.member(v.Kind(), key, member)
		}
		i++
	}
	b.End()
}

// WithoutNames adds v less the keys, or the elements that are strings, which drops picks.
func (b *Builder) WithoutNames(v Value, drops func([]byte) bool) {
	b.without(v, func(_ int, key []byte, member Value) bool {
		if v.Kind() == Object {
			return drops(key)
		}
		return member.Kind() == String && drops(member.Scalar())
	})
}

// WithoutElement adds an array less one element. A negative index counts from the end.
func (b *Builder) WithoutElement(v Value, index int) {
	if v.Kind() == Object {
		b.Fail(invalidEdit("cannot delete from object using integer index"))
	}
	if index < 0 {
		index += v.Len()
	}
	b.without(v, func(i int, _ []byte, _ Value) bool { return i == index })
}

// WithoutNulls adds v less its null fields at every level, and if asked its null elements.
func (b *Builder) WithoutNulls(v Value, inArrays bool) {
	if v.Kind().IsScalar() {
		b.Value(v)
		return
	}
	b.Begin(v.Kind())
	for key, member := range v.Members() {
		if member.Kind() == Null && (inArrays || v.Kind() == Object) {
			continue
		}
		if v.Kind() == Object {
			b.Key(key)
		}
		b.WithoutNulls(member, inArrays)
	}
	b.End()
}

// ParseIndex reads a step of a path as an array's index.
func ParseIndex(step []byte) (int, bool) {
	n, err := strconv.ParseInt(string(bytes.TrimLeft(step, " \t\n\v\f\r")), 10, 32)
	return int(n), err == nil
}

// Action is what an Edit does at the end of its path.
type Action uint8

// The actions. All but the first two add a member that is missing.
const (
	Delete Action = iota
	Replace
	Set
	InsertBefore
	InsertAfter
)

// Edit is a change at one place of a document.
type Edit struct {
	Action Action
	// Path has nil for a step that is NULL.
	Path  [][]byte
	Value Value
}

// Edited adds v with a change.
func (b *Builder) Edited(v Value, e Edit) {
	switch {
	case v.Kind().IsScalar() && e.Action == Delete:
		b.Fail(invalidEdit("cannot delete path in scalar"))
	case v.Kind().IsScalar():
		b.Fail(invalidEdit("cannot set path in scalar"))
	case len(e.Path) == 0 || v.Len() == 0 && e.Action <= Replace:
		b.Value(v)
	default:
		b.edit(v, e, 0)
	}
}

func (b *Builder) edit(v Value, e Edit, level int) {
	switch {
	case e.Path[level] == nil:
		b.Fail(sqlerr.New(sqlerr.NullValueNotAllowed, "path element at position %d is null", level+1))
	case v.Kind() == Object:
		b.editObject(v, e, level)
	case v.Kind() == Array:
		b.editArray(v, e, level)
	default:
		b.Value(v)
	}
}

func (b *Builder) editObject(v Value, e Edit, level int) {
	isLast, step, found := level == len(e.Path)-1, e.Path[level], false
	b.Begin(Object)
	for key, member := range v.Members() {
		switch {
		case !bytes.Equal(key, step):
			b.member(Object, key, member)
		case isLast:
			found = true
		default:
			b.Key(key)
			b.edit(member, e, level+1)
		}
	}
	if found && e.Action >= InsertBefore {
		b.Fail(invalidEdit("cannot replace existing key").WithHint("Try using the function jsonb_set to replace key value."))
	}
	if isLast && (e.Action >= Set || e.Action == Replace && found) {
		b.member(Object, step, e.Value)
	}
	b.End()
}

func (b *Builder) editArray(v Value, e Edit, level int) {
	index, ok := ParseIndex(e.Path[level])
	if !ok {
		b.Fail(sqlerr.New(sqlerr.InvalidTextRepresentation, `path element at position %d is not an integer: "%s"`, level+1, e.Path[level]))
		return
	}
	if index < 0 {
		index += v.Len()
	}
	isLast, i := level == len(e.Path)-1, 0
	b.Begin(Array)
	if isLast && e.Action >= Set && index < 0 {
		b.Value(e.Value)
	}
	for _, element := range v.Members() {
		switch {
		case i != index:
			b.Value(element)
		case !isLast:
			b.edit(element, e, level+1)
		case e.Action == InsertBefore:
			b.Value(e.Value)
			b.Value(element)
		case e.Action == InsertAfter:
			b.Value(element)
			b.Value(e.Value)
		case e.Action != Delete:
			b.Value(e.Value)
		}
		i++
	}
	if isLast && e.Action >= Set && index >= i {
		b.Value(e.Value)
	}
	b.End()
}
