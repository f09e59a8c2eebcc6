package logical

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector"
)

// Node is one operator. It never changes, and has one parent.
type Node interface{ node() }

// Relation is some columns of a node, in order. They may repeat.
type Relation struct {
	Node    Node
	Columns []ID
}

// Scan reads the columns at Positions of a table, as Columns.
type Scan struct {
	Table *catalog.Table
	// Pruned is as in plan.Scan.
	Pruned *catalog.Table
	// Alias, unless empty, is what EXPLAIN calls the table.
	Alias       string
	Positions   []int
	Columns     []ID
	ShowDeleted bool
}

// SystemScan reads every column of a view in the schema sys.
type SystemScan struct {
	View    plan.SystemView
	Table   *catalog.Table
	Columns []ID
}

// VirtualScan reads the columns at Positions, as Columns.
type VirtualScan struct {
	Table     plan.VirtualTable
	Positions []int
	Columns   []ID
}

// Values yields constant rows.
type Values struct {
	Rows    *vector.Batch
	Columns []ID
}

// OneRow returns what a SELECT without FROM reads.
func OneRow() *Values { return &Values{Rows: &vector.Batch{Len: 1}} }

// Filter keeps the rows for which Condition is true.
type Filter struct {
	Input     Node
	Condition expr.Expr
}

// Compute adds a column for each of Exprs, which do not read each other's.
type Compute struct {
	Input   Node
	Exprs   []expr.Expr
	Columns []ID
}

// JoinKind says which rows a Join yields.
type JoinKind uint8

// SQL writes the first three kinds, and subqueries become the others.
const (
	Inner JoinKind = iota
	Left
	Full
	// Single is Left, but a second match is an error.
	Single
	// Semi and Anti yield the left rows that have a match, or that have none.
	Semi
	Anti
	// Mark yields each left row with the column Marker, which says whether it has a match.
	Mark
)

// Join pairs the rows for which Condition is true. Unless it is Full, Right may read the columns of Left.
type Join struct {
	Kind        JoinKind
	Left, Right Node
	Condition   expr.Expr
	Marker      ID
	// Guard, unless nil, is true of the only left rows that can match. Right raises no error for the others.
	Guard expr.Expr
}

// Aggregate yields a row for each group: its Keys, which Input yields, and a column for each call.
// With no keys it yields exactly one row; with no calls it is DISTINCT.
type Aggregate struct {
	Input   Node
	Keys    []ID
	Calls   []expr.Aggregate
	Columns []ID
	// Sets, unless nil, groups by each of these subsets of Keys in turn, and yields NULL for the other keys.
	// The integer column SetNumber is then the position of a row's set.
	Sets      [][]ID
	SetNumber ID
}

// SortKey orders by one column that the input yields.
type SortKey struct {
	Column     ID
	Descending bool
	NullsFirst bool
}

// Window adds a column for each call.
type Window struct {
	Input     Node
	Partition []ID
	Order     []SortKey
	Calls     []expr.WindowCall
	Columns   []ID
}

// Expand repeats each row for the rows of its calls, side by side, and adds the calls' columns.
type Expand struct {
	Input Node
	Calls []expr.SetCall
	// Columns has those of each call in turn and last, with Ordinality, a BIGINT that counts from 1.
	Columns    []ID
	Ordinality bool
}

// Sort orders rows. The nodes above it keep that order as long as they look at one row at a time.
type Sort struct {
	Input Node
	Keys  []SortKey
}

// Limit skips Offset rows and yields at most Count. Both are BIGINTs that read no column
// of Input. One that is nil or NULL does nothing, and a negative one is an error.
type Limit struct {
	Input         Node
	Offset, Count expr.Expr
}

// SetOperator is how a SetOp combines rows.
type SetOperator uint8

// The operators.
const (
	Union SetOperator = iota
	Intersect
	Except
)

// SetOp combines its inputs from left to right, and yields only Columns. Each input has just their types.
type SetOp struct {
	Operator SetOperator
	All      bool
	Inputs   []Relation
	Columns  []ID
}

// CTE is a query that any number of CTEScans read. It may read the columns that its WITH clause can.
type CTE struct {
	Name string
	Relation
	// Materialized and NotMaterialized are as written.
	Materialized, NotMaterialized bool
}

// CTEScan yields only Columns: one for each of the CTE's.
type CTEScan struct {
	CTE     *CTE
	Columns []ID
}

// WorkTable stands, by its address, for the rows that the last round of a Recursive yielded.
type WorkTable struct{ Name string }

// Recursive yields the rows of Seed, and then those of Step until it has no more. It yields only Columns.
type Recursive struct {
	Table      *WorkTable
	Seed, Step Relation
	// Distinct drops each row that has come before.
	Distinct bool
	Columns  []ID
}

// WorkScan reads a WorkTable, within the Step of its Recursive.
type WorkScan struct {
	Table   *WorkTable
	Columns []ID
}

func (*Scan) node()        {}
func (*SystemScan) node()  {}
func (*VirtualScan) node() {}
func (*Values) node()      {}
func (*Filter) node()      {}
func (*Compute) node()     {}
func (*Join) node()        {}
func (*Aggregate) node()   {}
func (*Window) node()      {}
func (*Expand) node()      {}
func (*Sort) node()        {}
func (*Limit) node()       {}
func (*SetOp) node()       {}
func (*CTEScan) node()     {}
func (*Recursive) node()   {}
func (*WorkScan) node()    {}
