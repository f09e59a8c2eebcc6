// Package optimize turns what a query means into a plan that runs it quickly.
package optimize

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/stats"
)

// Options steer the optimizer. None changes a result.
type Options struct {
	// Statistics describes a table, or returns nil. It is asked only where there is a choice to make.
	Statistics func(*catalog.Table) *stats.Table
	// Literal keeps to the rewrites without which a query cannot run.
	Literal bool
}

// Plan returns a plan that yields the relation's columns. It adds to columns, and leaves the relation as it is.
func Plan(r logical.Relation, columns *logical.Columns, options Options) (plan.Node, error) {
	return nil, sqlerr.Unsupported("planning")
}
