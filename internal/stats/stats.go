// Package stats describes a table's rows for the optimizer. Its figures are
// estimates that may lag behind the data, so no result may depend on them.
package stats

import "github.com/troupe-db/troupe/internal/types"

// Table describes the rows that a table shows.
type Table struct {
	Rows float64
	// Column describes the column at a position among the table's.
	Column func(position int) Column
}

// Column describes one column.
type Column struct {
	// Distinct counts the different values, and is 0 if that is not known.
	Distinct float64
	// NullShare is the part of the rows that are NULL.
	NullShare float64
	// Min and Max are NULL if they are not known.
	Min, Max types.Value
}
