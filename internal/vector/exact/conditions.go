package exact

import (
	"maps"
	"slices"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

const (
	// maxListed is the most values that a condition lists, so that buckets, zone maps and indexes can go by each.
	maxListed = 1024
	// maxTestedBytes spares a column of long texts. No zone map or index tells those apart, and each fragment would carry them.
	maxTestedBytes = 1 << 10
)

// Conditions returns tests that all of v's values pass, and few others, for the column at a position. There may be none.
func Conditions(v *vector.Vector, column int) []filter.Condition {
	t, nulls := v.Type, v.CountNulls()
	if nulls == v.Len() {
		return []filter.Condition{{Column: column, Test: filter.IsNull}}
	} else if nulls > 0 || !t.IsPlain() {
		return nil
	}
	rows, listed := make([]int32, v.Len()), map[types.Value]bool{}
	low, high := types.Null, types.Null
	for row := range rows {
		if rows[row] = int32(row); t.Class() == types.Textual && len(v.Text(row)) > maxTestedBytes {
			return nil
		}
		if len(listed) <= maxListed {
			listed[v.Value(row)] = true
		}
		if t.Class() == types.Integral {
			n := types.Value{Int: v.Int128(row)}
			if low.Null || n.Int.Cmp(low.Int) < 0 {
				low = n
			}
			if high.Null || n.Int.Cmp(high.Int) > 0 {
				high = n
			}
		}
	}
	if len(listed) > maxListed {
		keys := filter.NewKeySet(t, len(rows), low, high)
		keys.Add(v, rows)
		return keys.Conditions(column)
	}
	compare := func(a, b types.Value) int { return types.Compare(t, a, b) }
	values := slices.CompactFunc(slices.SortedFunc(maps.Keys(listed), compare), func(a, b types.Value) bool { return compare(a, b) == 0 })
	return []filter.Condition{{Column: column, Test: filter.In, Values: values}}
}
