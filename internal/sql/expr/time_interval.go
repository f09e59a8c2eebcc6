package expr

import "github.com/troupe-db/troupe/internal/types"

// IntervalOf builds INTERVAL value first TO last.
func (b Builder) IntervalOf(value Expr, first, last string) (Expr, error) {
	return b.Cast(value, types.Of(types.Interval), Explicit)
}
