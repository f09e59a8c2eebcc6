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

// MapAll returns the expressions passed through replace, or nil if there are none.
func MapAll(exprs []Expr, replace func(Expr) Expr) (replaced []Expr) {
	for _, e := range exprs {
		replaced = append(replaced, replace(e))
	}
	return replaced
}
