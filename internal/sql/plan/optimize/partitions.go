package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/placement"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// partitionSpans returns what some conjuncts, which the scan cannot test itself, leave of each partition column.
func partitionSpans(scan *logical.Scan, conjuncts []expr.Expr) (spans []placement.Spans) {
	if len(conjuncts) == 0 {
		return nil
	}
	for _, position := range scan.Table.PartitionColumns() {
		within := placement.Anything()
		if at := slices.Index(scan.Positions, position); at >= 0 {
			study := spanStudy{column: scan.Columns[at], t: scan.Table.Columns[position].Type, left: maxStudied}
			within = study.ofAll(conjuncts)
		}
		spans = append(spans, within)
	}
	return spans
}

// spanStudy finds the values of one column for which conditions can hold.
type spanStudy struct {
	column ID
	t      types.Type
	// left is how many more conditions it looks at.
	left int
}

func (s *spanStudy) ofAll(conjuncts []expr.Expr) placement.Spans {
	spans := placement.Anything()
	for _, e := range conjuncts[:min(len(conjuncts), max(s.left, 0))] {
		spans = spans.Intersect(s.of(e))
	}
	return spans
}

func (s *spanStudy) of(e expr.Expr) placement.Spans {
	var spans []catalog.Span
	s.left--
	if branches := expr.Disjuncts(e); len(branches) > 1 {
		for _, branch := range branches {
			spans = append(spans, s.ofAll(expr.Conjuncts(branch))...)
		}
		return placement.Unite(spans)
	}
	if constant, isConstant := e.(*expr.Const); isConstant && constant.Value != types.BoolValue(true) {
		return nil
	}
	exact, ok := expr.AsCondition(e)
	conditions := []filter.Condition{exact}
	if !ok {
		conditions, ok = expr.ImpliedRanges(e)
	}
	if !ok || len(conditions) > 0 && conditions[0].Column != s.column {
		return placement.Anything()
	}
	for i := range conditions {
		spans = append(spans, placement.SpansOf(s.t, &conditions[i])...)
	}
	return placement.Unite(spans)
}
