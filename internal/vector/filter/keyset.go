package filter

import (
	"bytes"
	"math"
	"slices"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// Narrower is a vector.Source that can leave out more rows than it was opened to.
type Narrower interface {
	// Narrow lets later batches lack the rows that are not NULL in c's column and fail c.
	// It replaces the last call's condition, which c must imply.
	Narrow(c Condition)
}

const (
	// maxInKeys is the longest list that is tested faster than a Set.
	maxInKeys = 8
	// maxListedKeys is the most that are sorted, so that zone maps can skip the pages between them.
	maxListedKeys = 1024
)

// KeySet gathers the keys of a join's build side, on one thread, for the scans of its other side.
type KeySet struct {
	t types.Type
	// keys is how many it was prepared for.
	keys   int
	bounds Zone
	// listed has every key if isListed, and set has them unless it is nil.
	isListed bool
	listed   []types.Value
	set      *Set
}

// NewKeySet prepares for so many keys of a plain type, which may repeat. For an
// integral type that is not Numeric, they lie from low to high if those are not NULL.
func NewKeySet(t types.Type, keys int, low, high types.Value) *KeySet {
	s := &KeySet{t: t, keys: keys, isListed: keys <= maxListedKeys}
	switch {
	case keys <= maxInKeys:
	case t.Class() == types.Floating || t.Kind == types.Numeric: // Equal values may be held differently.
	case t.Class() == types.Integral && !low.Null && !high.Null && low.Int.IsInt64() && high.Int.IsInt64():
		if s.set = newBitmap(keys, low.Int.Int64(), high.Int.Int64()); s.set != nil {
			break
		}
		fallthrough
	default:
		s.set = newBloom(keys)
	}
	return s
}

// Add takes some rows of v, and passes over NULLs.
func (s *KeySet) Add(v *vector.Vector, rows []int32) {
	if v.HasNulls() {
		rows = keep(slices.Clone(rows), func(row int32) bool { return !v.Nulls[row] })
	}
	if len(rows) == 0 {
		return
	}
	low, high := boundsOf(v, rows)
	s.bounds.Widen(s.t, &Zone{Min: low, Max: high, HasValue: true})
	if s.set != nil {
		s.set.add(v, rows)
	}
	if s.isListed {
		for _, row := range rows {
			s.listed = append(s.listed, v.Value(int(row)))
		}
	}
}

func boundsOf(v *vector.Vector, rows []int32) (low, high types.Value) {
	if isNarrow(v) {
		least, greatest := int64(math.MaxInt64), int64(math.MinInt64)
		for _, row := range rows {
			least, greatest = min(least, v.Ints[row]), max(greatest, v.Ints[row])
		}
		return types.IntValue(least), types.IntValue(greatest)
	}
	compare := func(a, b int32) int { return types.Compare(v.Type, v.Value(int(a)), v.Value(int(b))) }
	if v.Type.Class() == types.Textual {
		compare = func(a, b int32) int { return bytes.Compare(v.Text(int(a)), v.Text(int(b))) }
	}
	return v.Value(int(slices.MinFunc(rows, compare))), v.Value(int(slices.MaxFunc(rows, compare)))
}

func isNarrow(v *vector.Vector) bool {
	return v.Type.Class() == types.Integral && !v.IsWide() && v.Type.Kind != types.Numeric
}

// SizeBytes returns the memory that s takes.
func (s *KeySet) SizeBytes() int64 {
	const valueBytes = 48
	size := valueBytes * cap(s.listed)
	for i := range s.listed {
		size += len(s.listed[i].Text)
	}
	if s.set != nil {
		size += 8 * len(s.set.words)
	}
	return int64(size)
}

// Conditions returns tests of a column that every key passes, and few other values do. Nothing may be added afterwards, and any thread may ask.
func (s *KeySet) Conditions(column int) []Condition {
	if !s.bounds.HasValue {
		return []Condition{{Column: column, Test: In}}
	}
	compare := func(a, b types.Value) int { return types.Compare(s.t, a, b) }
	listed := slices.CompactFunc(slices.SortedFunc(slices.Values(s.listed), compare), func(a, b types.Value) bool { return compare(a, b) == 0 })
	if s.isListed && (len(listed) <= maxInKeys || s.set == nil) {
		return []Condition{{Column: column, Test: In, Values: listed, Hint: true}}
	}
	within := Condition{Column: column, Low: Bound{true, true, s.bounds.Min}, High: Bound{true, true, s.bounds.Max}, Hint: true}
	if s.set == nil || s.set.isFull() {
		return []Condition{within}
	}
	return []Condition{within, {Column: column, Test: Member, Set: s.set, Values: listed, Hint: true}}
}
