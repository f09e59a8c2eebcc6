package jsonb

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"
)

// AppendKey appends bytes that compare as PostgreSQL compares documents, and of which none begins with another's.
func (v Value) AppendKey(dst []byte) []byte {
	if v.Kind() == Array && v.Len() == 0 {
		return append(dst, 0) // As a whole document, it is below even null.
	}
	return v.appendOrder(dst)
}

func (v Value) appendOrder(dst []byte) []byte {
	dst = append(dst, byte(v.Kind())+1)
	switch v.Kind() {
	case String:
		return append(append(dst, v.Scalar()...), 0)
	case Number:
		return AppendNumberKey(dst, v.Scalar())
	case Array, Object:
		dst = binary.BigEndian.AppendUint32(dst, uint32(v.Len()))
		for key, member := range v.Members() {
			if v.Kind() == Object {
				dst = append(append(dst, key...), 0)
			}
			dst = member.appendOrder(dst)
		}
	}
	return dst
}

// significant returns a scalar without the zeros that end a number's fraction, so that equal ones have equal bytes.
func (v Value) significant() []byte {
	if v.Kind() == Number && bytes.IndexByte(v, '.') >= 0 {
		return bytes.TrimSuffix(bytes.TrimRight(v, "0"), []byte("."))
	}
	return v
}

// Contains is the operator @>.
func (v Value) Contains(other Value) bool {
	if v.Kind() == Array && other.Kind().IsScalar() {
		return v.hasElement(other)
	}
	return v.covers(other)
}

// fewElements is how many are sought one by one before an index of the array pays.
const fewElements = 16

func (v Value) covers(other Value) bool {
	switch {
	case v.Kind() != other.Kind():
		return false
	case v.Kind().IsScalar():
		return bytes.Equal(v.significant(), other.significant())
	case v.Kind() == Array && min(v.Len(), other.Len()) > fewElements:
		return indexElements(v).covers(other)
	}
	for key, wanted := range other.Members() {
		if v.Kind() == Array {
			if !v.hasElement(wanted) {
				return false
			}
		} else if field, ok := v.Field(key); !ok || !field.covers(wanted) {
			return false
		}
	}
	return true
}

func (v Value) hasElement(wanted Value) bool {
	for _, element := range v.Members() {
		if element.covers(wanted) {
			return true
		}
	}
	return false
}

// elementIndex lists an array's elements by the features that they have. An
// element that covers a value has all of that value's features.
type elementIndex struct {
	array   Value
	holders map[uint64][]int32
}

// eachFeature visits a hash of every value within v, together with the keys that lead to it.
func (v Value) eachFeature(path uint64, visit func(uint64)) {
	if v.Kind().IsScalar() {
		visit(xxh3.HashSeed(v.significant(), path))
		return
	}
	path = xxh3.HashSeed([]byte{byte(v.Kind())}, path)
	visit(path)
	for key, member := range v.Members() {
		member.eachFeature(xxh3.HashSeed(key, path), visit)
	}
}

func indexElements(array Value) elementIndex {
	index, i := elementIndex{array, map[uint64][]int32{}}, int32(0)
	for _, element := range array.Members() {
		element.eachFeature(0, func(feature uint64) {
			if holders := index.holders[feature]; len(holders) == 0 || holders[len(holders)-1] != i {
				index.holders[feature] = append(holders, i)
			}
		})
		i++
	}
	return index
}

// covers tries, for each element of other, only those that have its rarest feature.
func (x elementIndex) covers(other Value) bool {
	for _, wanted := range other.Members() {
		var fewest []int32
		first := true
		wanted.eachFeature(0, func(feature uint64) {
			if holders := x.holders[feature]; first || len(holders) < len(fewest) {
				fewest, first = holders, false
			}
		})
		if !slices.ContainsFunc(fewest, func(i int32) bool {
			element, _ := x.array.Element(int(i))
			return element.covers(wanted)
		}) {
			return false
		}
	}
	return true
}

// Has is the operator ?: it reports whether text is a key of v, one of its elements, or v itself.
func (v Value) Has(text []byte) bool {
	if v.Kind() != Array {
		_, found := v.Field(text)
		return found || v.isString(text)
	}
	for _, element := range v.Members() {
		if element.isString(text) {
			return true
		}
	}
	return false
}

func (v Value) isString(text []byte) bool { return v.Kind() == String && bytes.Equal(v.Scalar(), text) }
