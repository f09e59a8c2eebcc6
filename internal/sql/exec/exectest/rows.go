package exectest

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// Row is a value for each column.
type Row = []types.Value

// RowsOf copies the rows of a batch that has no selection.
func RowsOf(b *vector.Batch) []Row {
	rows := make([]Row, b.Len)
	for i := range rows {
		for _, v := range b.Columns {
			rows[i] = append(rows[i], v.Value(i))
		}
	}
	return rows
}

// Comparer returns the order of rows by keys of plain types.
func Comparer(columns []types.Type, keys []plan.SortKey) func(a, b Row) int {
	return func(a, b Row) int {
		for _, key := range keys {
			switch x, y := a[key.Column], b[key.Column]; {
			case x.Null && y.Null:
			case x.Null != y.Null && x.Null == key.NullsFirst:
				return -1
			case x.Null != y.Null:
				return 1
			default:
				if key.Descending {
					x, y = y, x
				}
				if order := types.Compare(columns[key.Column], x, y); order != 0 {
					return order
				}
			}
		}
		return 0
	}
}

// Ascending returns keys for so many leading columns.
func Ascending(columns int) (keys []plan.SortKey) {
	for i := range columns {
		keys = append(keys, plan.SortKey{Column: i})
	}
	return keys
}

// Sorted returns a copy of rows, in which those of equal keys keep their order.
func Sorted(columns []types.Type, keys []plan.SortKey, rows []Row) []Row {
	rows = slices.Clone(rows)
	slices.SortStableFunc(rows, Comparer(columns, keys))
	return rows
}
