// Package expr holds typed scalar expressions, the registry of functions, and
// their evaluation a batch at a time.
package expr

import "github.com/troupe-db/troupe/internal/types"

// Expr is a typed expression whose names are resolved. It never changes.
type Expr interface {
	Type() types.Type
}

// Column reads a column of the input batch.
type Column struct {
	Index int
	T     types.Type
}

// Const is a constant.
type Const struct {
	Value types.Value
	T     types.Type
}

// Type implements Expr.
func (e *Column) Type() types.Type { return e.T }

// Type implements Expr.
func (e *Const) Type() types.Type { return e.T }

// Types returns the type of each expression.
func Types(exprs []Expr) []types.Type {
	out := make([]types.Type, len(exprs))
	for i, e := range exprs {
		out[i] = e.Type()
	}
	return out
}

// AggregateFunc names an aggregate function.
type AggregateFunc string

// The aggregate functions.
const (
	Count AggregateFunc = "count"
	Sum   AggregateFunc = "sum"
	Avg   AggregateFunc = "avg"
	Min   AggregateFunc = "min"
	Max   AggregateFunc = "max"
)

// Aggregate is a call of an aggregate function.
type Aggregate struct {
	Func AggregateFunc
	// Arg is nil for count(*).
	Arg      Expr
	Distinct bool
	Result   types.Type
}
