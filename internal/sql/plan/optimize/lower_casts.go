package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// castConditions moves tests of the casts of paths from the conjuncts that a scan has left to its conditions.
// They can fail, so they overtake no other. A scan that merges would have to merge again to find their errors.
func (l *lowering) castConditions(scan *logical.Scan, conditions []filter.Condition, conjuncts []expr.Expr) ([]filter.Condition, []expr.Expr) {
	if len(scan.Table.Paths()) == 0 || scan.Table.MergesOnRead() {
		return conditions, conjuncts
	}
	for ; len(conjuncts) > 0; conjuncts = conjuncts[1:] {
		results := expr.Rewrite(conjuncts[0], expr.StoredCastResults)
		c, ok := asCondition(results, l.columns.Type)
		// A row for which the cast fails reads as NULL, and must not be yielded.
		if !ok || results == conjuncts[0] || c.Test == filter.IsNull {
			break
		}
		if at := slices.IndexFunc(conditions, func(other filter.Condition) bool { return other.Column == c.Column }); at >= 0 {
			conditions[at] = intersection(l.columns.Type(c.Column), conditions[at], c)
		} else {
			conditions = append(conditions, c)
		}
	}
	return conditions, conjuncts
}
