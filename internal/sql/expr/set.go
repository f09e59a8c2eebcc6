package expr

import (
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// SetCall is a call of a function that returns rows.
type SetCall struct {
	Name string
	Args []Expr
	// Columns has the types of the rows' columns. Names has their names, unless the one column has none of its own.
	Columns []types.Type
	Names   []string
	// Open returns a generator for one thread.
	Open func() Generator
}

// Generator yields the rows of a SetCall, for one row of arguments at a time.
type Generator interface {
	// Start begins on a row of args, which stay as they are until the next Start.
	Start(args []*vector.Vector, row int) error
	// Append adds up to limit rows to out, and returns how many: 0 only at the end.
	Append(out []*vector.Vector, limit int) (rows int, err error)
}

// IsSetFunction reports whether a function of that name returns rows.
func IsSetFunction(name string) bool { return classOf(name) == setClass }

// SetFunction calls a function that returns rows. Names and columns are the column definitions after AS, if there are any.
func (b Builder) SetFunction(name string, args []Expr, names []string, columns []types.Type) (SetCall, error) {
	return SetCall{}, sqlerr.Unsupported("%s", name)
}
