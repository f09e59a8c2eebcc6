package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
)

// set is columns in ascending order. It never changes.
type set []ID

func setOf(columns ...ID) set {
	sorted := slices.Clone(columns)
	slices.Sort(sorted)
	return slices.Compact(sorted)
}

// columnsOf returns the columns that the expressions read.
func columnsOf(exprs ...expr.Expr) set {
	var columns []ID
	for _, e := range exprs {
		expr.ReadsAny(e, func(column ID) bool {
			// A long condition mostly repeats a few columns.
			if !slices.Contains(columns[:min(len(columns), 8)], column) {
				columns = append(columns, column)
			}
			return false
		})
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

func readsOnly(e expr.Expr, columns set) bool {
	return !expr.ReadsAny(e, func(column ID) bool { return !columns.has(column) })
}

func (s set) has(column ID) bool {
	_, found := slices.BinarySearch(s, column)
	return found
}

func (s set) union(t set) set {
	if len(s) < len(t) {
		s, t = t, s
	}
	if t.within(s) {
		return s
	}
	both := make(set, 0, len(s)+len(t))
	for _, column := range t {
		before, found := slices.BinarySearch(s, column)
		both, s = append(both, s[:before]...), s[before:]
		if !found {
			both = append(both, column)
		}
	}
	return append(both, s...)
}

func (s set) intersection(t set) set {
	if len(s) > len(t) {
		s, t = t, s
	}
	return slices.DeleteFunc(slices.Clone(s), func(column ID) bool { return !t.has(column) })
}

func (s set) minus(t set) set { return slices.DeleteFunc(slices.Clone(s), t.has) }

func (s set) meets(t set) bool {
	if len(s) > len(t) {
		s, t = t, s
	}
	return slices.ContainsFunc(s, t.has)
}

func (s set) within(t set) bool {
	return !slices.ContainsFunc(s, func(column ID) bool { return !t.has(column) })
}

// renaming replaces some columns by others of their types.
type renaming map[ID]ID

func pairing(from, to []ID) renaming {
	r := make(renaming, len(from))
	for i, column := range from {
		r[column] = to[i]
	}
	return r
}

func (r renaming) id(column ID) ID {
	if renamed, ok := r[column]; ok {
		return renamed
	}
	return column
}

func (r renaming) ids(columns []ID) []ID {
	renamed := make([]ID, len(columns))
	for i, column := range columns {
		renamed[i] = r.id(column)
	}
	return renamed
}

func (r renaming) expr(e expr.Expr) expr.Expr {
	return expr.Rewrite(e, func(e expr.Expr) expr.Expr {
		if column, ok := e.(*expr.Column); ok && r.id(column.Index) != column.Index {
			return &expr.Column{Index: r[column.Index], T: column.T}
		}
		return e
	})
}

func (r renaming) sortKeys(keys []logical.SortKey) []logical.SortKey {
	keys = slices.Clone(keys)
	for i := range keys {
		keys[i].Column = r.id(keys[i].Column)
	}
	return keys
}

// distinct returns columns without repeats, in their order.
func distinct(columns []ID) []ID {
	seen := make(map[ID]bool, len(columns))
	return slices.DeleteFunc(slices.Clone(columns), func(column ID) bool {
		repeated := seen[column]
		seen[column] = true
		return repeated
	})
}
