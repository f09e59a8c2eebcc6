// Package plan holds a query as the operators that run it, and explains them.
package plan

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/placement"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/exact"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// Node is one operator. Its expressions name the columns of its input by position.
type Node interface {
	// Types returns the type of each output column.
	Types() []types.Type
}

// Scan reads a table's rows as its model merges them, in their declared types.
type Scan struct {
	Table *catalog.Table
	// Alias, unless empty, is what Explain calls the table.
	Alias string
	// Columns are the positions of the columns to yield, which may include Table.RowID().
	Columns []int
	// Conditions hold for every row that the scan yields. They may test columns that it does not yield.
	Conditions []filter.Condition
	// Spans, unless nil, has for each partition column the values that a useful row can have there.
	Spans []placement.Spans
	// Pruned, unless nil, is a rollup's Table with only the partitions to read. Its conditions may rely on that.
	Pruned *catalog.Table
	// Unpruned has it read every tablet, whatever the conditions.
	Unpruned bool
	// Unindexed has it look no condition up in an index.
	Unindexed bool
	// ShowDeleted also yields the rows of a Unique table that carry the delete sign.
	ShowDeleted bool
	// Filters are known only once the query runs. The scan may yield rows that fail them.
	Filters []ScanFilter
	// Deal is nil unless several nodes share the scan.
	Deal *Deal
	// TableRows and Rows estimate how many the table has and the scan yields, or are 0.
	TableRows, Rows float64
}

// ScanFilter applies a RuntimeFilter to the column at a position among the table's.
type ScanFilter struct {
	Filter *RuntimeFilter
	Column int
}

// RuntimeFilter stands, by its address, for what a Join or a Sort learns of the values that it can use.
type RuntimeFilter struct {
	// Key is a position among the Join's Keys. A Sort's filter is on its first key.
	Key int
	// Distinct estimates how many different values the scanned column has, or is 0.
	Distinct float64
}

// SystemView names a view of the engine's own state.
type SystemView string

// SystemScan reads every column of a view in the schema sys.
type SystemScan struct {
	View SystemView
	// Table, unless nil, is the only one to tell of.
	Table *catalog.Table
}

// VirtualTable is a relation whose rows are computed as they are read.
type VirtualTable interface {
	Rows() int
	// Narrowed may leave out rows in which the column at a position has none of some values.
	Narrowed(position int, values []types.Value) VirtualTable
	// Scan reads the columns at some positions.
	Scan(positions []int) *VirtualScan
}

// VirtualScan reads some columns of a VirtualTable.
type VirtualScan struct {
	Name    string
	Columns []catalog.Column
	Rows    vector.Scan
	// Stream, unless nil, starts a reading in place of Rows. If Ordered, its rows keep their order.
	Stream  func(*memory.Account) vector.Stream
	Ordered bool
}

// Values yields constant rows. A SELECT without FROM reads one row of no columns.
type Values struct{ Rows *vector.Batch }

// Filter keeps the rows for which Condition is true.
type Filter struct {
	Input     Node
	Condition expr.Expr
	// Rows estimates how many it keeps, or is 0.
	Rows float64
}

// Project computes new columns.
type Project struct {
	Input Node
	Exprs []expr.Expr
}

// Aggregate yields a row for each group: its keys, then its aggregates.
// With no keys it yields exactly one row; with no aggregates it is DISTINCT.
// The keys' types are plain.
type Aggregate struct {
	Input      Node
	Keys       []expr.Expr
	Aggregates []expr.Aggregate
	Phase      Phase
	// States are the types of those of a Partial.
	States []types.Type
	// Rows estimates how many groups there are, or is 0.
	Rows float64
}

// SortKey orders by one input column. That of a Sort has a plain type.
type SortKey struct {
	Column     int
	Descending bool
	NullsFirst bool
}

// Sort orders rows. The Project and Limit nodes above it keep that order.
type Sort struct {
	Input Node
	Keys  []SortKey
	// Top, if positive, says that only so many leading rows will be read.
	Top int64
	// Cutoff, unless nil, tells a Scan in the sort's own pipeline which rows can no longer be among the Top.
	Cutoff *RuntimeFilter
}

// Limit skips Offset rows and yields at most Count, or all if Count is negative.
type Limit struct {
	Input  Node
	Offset int64
	Count  int64
}

// Match yields, for each of Rows, at most one row of Input whose leading columns hold the same values.
// That has the number of the former, from 0, and then the Columns of the latter.
type Match struct {
	Input   Node
	Rows    *exact.Set
	Columns []int
}

// Types implements Node.
func (n *Match) Types() []types.Type {
	return append([]types.Type{types.Of(types.BigInt)}, picked(n.Input.Types(), n.Columns)...)
}

// Types implements Node.
func (n *Scan) Types() []types.Type {
	out := make([]types.Type, len(n.Columns))
	for i, column := range n.Columns {
		out[i] = n.Table.Column(column).Type
	}
	return out
}

// Types implements Node.
func (n *SystemScan) Types() []types.Type { return catalog.TypesOf(n.View.Columns()) }

// Types implements Node.
func (n *VirtualScan) Types() []types.Type { return catalog.TypesOf(n.Columns) }

// Types implements Node.
func (n *Values) Types() []types.Type { return n.Rows.Types() }

// Types implements Node.
func (n *Filter) Types() []types.Type { return n.Input.Types() }

// Types implements Node.
func (n *Project) Types() []types.Type { return expr.Types(n.Exprs) }

// Types implements Node.
func (n *Aggregate) Types() []types.Type {
	out := expr.Types(n.Keys)
	if n.Phase == Partial {
		return append(out, n.States...)
	}
	for _, aggregate := range n.Aggregates {
		out = append(out, aggregate.Result)
	}
	return out
}

// Types implements Node.
func (n *Sort) Types() []types.Type { return n.Input.Types() }

// Types implements Node.
func (n *Limit) Types() []types.Type { return n.Input.Types() }
