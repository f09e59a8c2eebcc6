// Package exact finds rows by the very values that they hold, in columns of any type.
// Unlike SQL's equality it matches NULL with NULL, and tells 1.0 from 1.00 and -0 from 0. All NaNs are alike.
package exact

import (
	"bytes"
	"math"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// Set is the rows to find, which may repeat. It copies none of their values, and never changes.
type Set struct {
	rows *vector.Batch
	// slots is a hash table of one row of each kind, and twins leads from a row to the next of its kind. Both count from 1.
	slots, twins []int32
	// tags has the high bits of each slot's hash.
	tags []uint32
}

// NewSet keeps a batch that has no Sel.
func NewSet(rows *vector.Batch) *Set {
	size := 2 << bits.Len(uint(rows.Len))
	s := &Set{rows: rows, slots: make([]int32, size), tags: make([]uint32, size), twins: make([]int32, rows.Len)}
	for row := rows.Len - 1; row >= 0; row-- {
		at, tag := s.find(rows.Columns, row)
		s.twins[row], s.slots[at], s.tags[at] = s.slots[at], int32(row+1), tag
	}
	return s
}

// Width returns the number of columns.
func (s *Set) Width() int { return len(s.rows.Columns) }

// find returns the slot that has a row's kind, or else the empty one that would.
func (s *Set) find(columns []*vector.Vector, row int) (at int, tag uint32) {
	var hash uint64
	for _, v := range columns {
		if hash = vector.HashInt(int64(hash) + 1); !v.IsNull(row) && !hasFloatElements(v.Type) {
			hash ^= v.Hash(row)
		} else if !v.IsNull(row) {
			hash ^= hashFloats(v.Type.Element(), v.Text(row))
		}
	}
	mask := len(s.slots) - 1
	at, tag = int(hash)&mask, uint32(hash>>32)
	for s.slots[at] != 0 && (s.tags[at] != tag || !s.has(int(s.slots[at]-1), columns, row)) {
		at = (at + 1) & mask
	}
	return at, tag
}

func (s *Set) has(own int, columns []*vector.Vector, row int) bool {
	for i, v := range s.rows.Columns {
		if !areSame(v, own, columns[i], row) {
			return false
		}
	}
	return true
}

func areSame(a *vector.Vector, i int, b *vector.Vector, j int) bool {
	switch t := a.Type; {
	case a.IsNull(i) || b.IsNull(j):
		return a.IsNull(i) == b.IsNull(j)
	case t.Class() == types.Floating:
		return floatBits(a.Floats[i]) == floatBits(b.Floats[j])
	case hasFloatElements(t):
		return areSameFloats(t.Element(), a.Text(i), b.Text(j))
	case t.Class() == types.Textual:
		return bytes.Equal(a.Text(i), b.Text(j))
	default:
		return a.Int128(i) == b.Int128(j) && (t.Kind != types.Numeric || a.Scales[i] == b.Scales[j])
	}
}

// hasFloatElements holds for the one type whose bytes may differ by the payload of a NaN.
func hasFloatElements(t types.Type) bool {
	return t.Kind == types.Array && t.Element().Class() == types.Floating
}

func floatBits(f float64) uint64 {
	if math.IsNaN(f) {
		f = math.NaN()
	}
	return math.Float64bits(f)
}

func hashFloats(element types.Type, held []byte) (hash uint64) {
	array := types.ReadArray(held)
	for i := range array.Len() {
		hash = vector.HashInt(int64(hash+floatBits(array.Value(element, i).Float)) + 1)
	}
	return hash
}

func areSameFloats(element types.Type, this, that []byte) bool {
	a, b := types.ReadArray(this), types.ReadArray(that)
	isSame := slices.Equal(a.Dims(), b.Dims())
	for i := 0; isSame && i < a.Len(); i++ {
		x, y := a.Value(element, i), b.Value(element, i)
		isSame = x.Null == y.Null && floatBits(x.Float) == floatBits(y.Float)
	}
	return isSame
}

// Matcher gives each of a Set's rows to one other row. Any thread may use it.
type Matcher struct {
	set *Set
	// taken has, at the first row of each kind, the last of that kind to have been given. It counts from 1.
	taken []atomic.Int32
}

// NewMatcher returns one that has given no row yet.
func (s *Set) NewMatcher() *Matcher { return &Matcher{s, make([]atomic.Int32, s.rows.Len)} }

// Take returns the number of a row of the Set that has the values of one in some leading columns, unless none is left.
func (m *Matcher) Take(columns []*vector.Vector, row int) (number int, isFound bool) {
	at, _ := m.set.find(columns[:m.set.Width()], row)
	first := m.set.slots[at]
	if first == 0 {
		return 0, false
	}
	for taken := &m.taken[first-1]; ; {
		last, next := taken.Load(), first
		if last != 0 {
			next = m.set.twins[last-1]
		}
		if next == 0 || taken.CompareAndSwap(last, next) {
			return int(next - 1), next != 0
		}
	}
}
