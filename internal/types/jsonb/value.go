// Package jsonb holds JSON documents in a binary form, and reads JSON text.
//
// A value is a tag and a body. Its length is known from whatever holds it.
//
//	null, false, true   | tag |
//	string              | tag | UTF-8, without escapes |
//	number              | tag | digits as they print: -12.50 |
//	array               | tag | values            | ends | count |
//	object              | tag | key, value, key … | ends | count |
//
// The tag's low four bits are the Kind. A container's high four are the width
// of its count and of each of its ends: 1, 2 or 4 bytes, little-endian, the
// least that serves. The count is of keys and values alike, and each has an end,
// measured from the first. Keys have no tag, are unique, and ascend by length
// and then by bytes. Empty bytes read as null. This is a stored format.
package jsonb

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"sort"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// These limits bound the stack and the memory that one document takes.
const (
	// MaxDepth is how deep arrays and objects may nest.
	MaxDepth = 1000
	// MaxBytes bounds a document, in either form.
	MaxBytes = 256 << 20
	// maxParts bounds the keys and values that are read or put together at once.
	maxParts = 1 << 24
	// maxExpansion bounds what writing numbers out adds to a text, beyond doubling it.
	maxExpansion = 16 << 20
)

func tooDeep() error {
	return sqlerr.New(sqlerr.StatementTooComplex, "JSON is nested more than %d levels deep", MaxDepth)
}

func tooLarge() error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "JSON value exceeds %d MiB or %d keys and values", MaxBytes>>20, maxParts)
}

// Kind is what a value is. The numbers are stored, and ascend as the values sort.
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	String
	Number
	False
	True
	Array
	Object
)

// String returns what jsonb_typeof does.
func (k Kind) String() string {
	return [...]string{"null", "string", "number", "boolean", "boolean", "array", "object"}[k]
}

// IsScalar reports whether k is neither Array nor Object.
func (k Kind) IsScalar() bool { return k < Array }

// Value is a document, or a part of one, which then shares its bytes.
type Value []byte

// Kind returns what v is.
func (v Value) Kind() Kind {
	if len(v) == 0 {
		return Null
	}
	return Kind(v[0] & 0xf)
}

// Bytes returns v as a value of its SQL type.
func (v Value) Bytes() []byte { return v }

// Scalar returns a string's characters or a number's digits.
func (v Value) Scalar() []byte { return v[min(1, len(v)):] }

// container finds the parts of an array or an object. That of a scalar has none.
type container struct {
	body, ends   []byte
	width, parts int
}

func (v Value) container() container {
	if v.Kind().IsScalar() {
		return container{}
	}
	width := int(v[0] >> 4)
	parts := readUint(v[len(v)-width:], width)
	return container{body: v[1:], ends: v[len(v)-width*(parts+1):], width: width, parts: parts}
}

func readUint(b []byte, width int) int {
	switch width {
	case 1:
		return int(b[0])
	case 2:
		return int(binary.LittleEndian.Uint16(b))
	default:
		return int(binary.LittleEndian.Uint32(b))
	}
}

func (c *container) part(i int) []byte {
	start := 0
	if i > 0 {
		start = readUint(c.ends[(i-1)*c.width:], c.width)
	}
	return c.body[start:readUint(c.ends[i*c.width:], c.width)]
}

// Len returns the number of an array's elements or of an object's keys.
func (v Value) Len() int {
	if v.Kind() == Object {
		return v.container().parts / 2
	}
	return v.container().parts
}

// Element returns an array's element. A negative index counts from the end.
func (v Value) Element(i int) (Value, bool) {
	c := v.container()
	if i < 0 {
		i += c.parts
	}
	if v.Kind() != Array || i < 0 || i >= c.parts {
		return nil, false
	}
	return c.part(i), true
}

// CompareKeys gives the order of an object's keys.
func CompareKeys(a, b []byte) int {
	if len(a) != len(b) {
		return cmp.Compare(len(a), len(b))
	}
	return bytes.Compare(a, b)
}

// Field returns an object's value for a key.
func (v Value) Field(key []byte) (Value, bool) {
	if v.Kind() != Object {
		return nil, false
	}
	c := v.container()
	i, found := sort.Find(c.parts/2, func(i int) int { return CompareKeys(key, c.part(2*i)) })
	if !found {
		return nil, false
	}
	return c.part(2*i + 1), true
}

// Members yields an object's keys and values, or an array's elements with no key.
func (v Value) Members() iter.Seq2[[]byte, Value] {
	return func(yield func([]byte, Value) bool) {
		c, keyed := v.container(), v.Kind() == Object
		for i := 0; i < c.parts; i++ {
			var key []byte
			if keyed {
				key = c.part(i)
				i++
			}
			if !yield(key, c.part(i)) {
				return
			}
		}
	}
}

// nestsWithin reports whether v has at most so many levels of containers.
func (v Value) nestsWithin(levels int) bool {
	const leastBytesPerLevel = 2
	if v.Kind().IsScalar() || len(v) <= levels*leastBytesPerLevel {
		return true
	}
	for _, member := range v.Members() {
		if levels == 0 || !member.nestsWithin(levels-1) {
			return false
		}
	}
	return levels > 0
}
