// Package logical holds what a query means, as relational algebra.
//
// Each column of a statement has an ID of its own, which is the Index of the
// expr.Columns that read it. A node yields the columns of its inputs under the
// same IDs, unless it says otherwise. An expression may also read the columns
// of the left side of a Join that it is on the right of, and those that the
// place of a Subquery can read.
package logical

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
)

// ID names a column.
type ID = int

// Columns gives out the IDs of one statement. The zero Columns is ready.
type Columns struct {
	types      []types.Type
	subqueries map[ID]*Subquery
}

// New returns a column that no node yields yet.
func (c *Columns) New(t types.Type) ID {
	c.types = append(c.types, t)
	return len(c.types) - 1
}

// Len returns the ID that is next.
func (c *Columns) Len() int { return len(c.types) }

// Type returns a column's type.
func (c *Columns) Type(id ID) types.Type { return c.types[id] }

// Has reports whether any column is of a type.
func (c *Columns) Has(t types.Type) bool { return slices.Contains(c.types, t) }

// Read returns a new expression that reads a column.
func (c *Columns) Read(id ID) *expr.Column { return &expr.Column{Index: id, T: c.types[id]} }

// SubqueryKind is what an expression asks of a subquery's rows.
type SubqueryKind uint8

// The kinds of subquery.
const (
	// Scalar is the Value for the only row, or NULL if there is none. A second row is an error.
	Scalar SubqueryKind = iota
	// Exists has no Value.
	Exists
	// Any is the OR of the boolean Value over all the rows.
	Any
)

// Subquery is a query within an expression.
type Subquery struct {
	Kind  SubqueryKind
	Input Node
	// Value reads Input's columns, and those around the subquery.
	Value expr.Expr
	// Operands are volatile. They are evaluated once each time that the subquery is, outside it, and Value reads them as Columns.
	Operands []expr.Expr
	Columns  []ID
}

// NewSubquery returns a column that no node yields: the subquery is evaluated
// wherever an expression reads it. That may be in several places.
func (c *Columns) NewSubquery(s *Subquery) ID {
	t := types.Of(types.Bool)
	if s.Kind == Scalar {
		t = s.Value.Type()
	}
	if c.subqueries == nil {
		c.subqueries = map[ID]*Subquery{}
	}
	id := c.New(t)
	c.subqueries[id] = s
	return id
}

// Subquery returns the one that a column stands for, or nil.
func (c *Columns) Subquery(id ID) *Subquery { return c.subqueries[id] }
