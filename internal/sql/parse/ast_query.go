package parse

// Select is a query. A bare VALUES is a Select of * from a *Values, and TABLE t one of * from t.
type Select struct {
	Pos
	// With may be nil.
	With *With
	// Combined, unless nil, takes the place of all from Distinct to Windows.
	Combined *SetOperation

	Distinct   bool
	DistinctOn []Expr
	// Items may be empty, as in PostgreSQL.
	Items []SelectItem
	// From, Where, Having, Limit and Offset are nil if left out. So is Limit for LIMIT ALL.
	From  Relation
	Where Expr
	// GroupBy may hold *GroupingSets. DistinctSets is GROUP BY DISTINCT.
	GroupBy      []Expr
	DistinctSets bool
	Having       Expr
	Windows      []*Window

	OrderBy  []OrderItem
	Limit    Expr
	Offset   Expr
	WithTies bool
	Locks    []RowLock
	Hints    []Hint
}

// With names queries for the statement that follows it.
type With struct {
	Pos
	Recursive bool
	Queries   []*CTE
}

// CTE is one query of a With.
type CTE struct {
	Name                          Ident
	Columns                       []Ident
	Materialized, NotMaterialized bool
	Query                         *Select
	// Depth is that of Query's tree.
	Depth int
}

// SetOperator is how a SetOperation combines rows.
type SetOperator string

const (
	Union     SetOperator = "UNION"
	Intersect SetOperator = "INTERSECT"
	Except    SetOperator = "EXCEPT"
)

// SetOperation combines two or more queries from left to right.
type SetOperation struct {
	Operator SetOperator
	All      bool
	Operands []*Select
}

// SelectItem is one entry of a select list.
type SelectItem struct {
	Expr  Expr
	Alias string
}

// OrderItem is one key of ORDER BY.
type OrderItem struct {
	Expr       Expr
	Descending bool
	// NullsFirst is as written or, if it was not, the same as Descending.
	NullsFirst bool
}

// GroupingKind is the word before a list of grouping sets.
type GroupingKind string

const (
	Sets   GroupingKind = "GROUPING SETS"
	Rollup GroupingKind = "ROLLUP"
	Cube   GroupingKind = "CUBE"
)

// GroupingSets stands only in GROUP BY. There, a *Row without the word ROW is a list of keys, and may be empty.
type GroupingSets struct {
	Pos
	Kind  GroupingKind
	Items []Expr
}

// Window is a definition in a WINDOW clause, which has a Name, or what follows OVER.
type Window struct {
	Pos
	Name Ident
	// Base is the window that this one adds to or, if it is Bare, only names.
	Base      Ident
	Bare      bool
	Partition []Expr
	OrderBy   []OrderItem
	// Frame may be nil.
	Frame *Frame
}

// Frame is the rows that a window function reads. Unit and Exclude are in SQL's words, and Exclude may be empty.
type Frame struct {
	Pos
	Unit       string
	Start, End Bound
	Exclude    string
}

// BoundKind is where a frame starts or ends.
type BoundKind uint8

// The bounds, in the order of their places.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// Bound is one end of a frame. Only Preceding and Following have an Offset.
type Bound struct {
	Pos
	Kind   BoundKind
	Offset Expr
}

// Relation is what FROM reads.
type Relation interface {
	Node
	relation()
}

// Alias renames a relation and its leading columns. It has no Text if it was left out.
type Alias struct {
	Ident
	Columns []Ident
}

// TableRef names a table, a view or a query of a With.
type TableRef struct {
	Pos
	Name Name
	// Partitions may be nil.
	Partitions *PartitionChoice
	Alias      Alias
}

// Subquery is a query in FROM.
type Subquery struct {
	Pos
	Lateral bool
	Query   *Select
	Alias   Alias
}

// Values is a list of one or more rows, all of one length.
type Values struct {
	Pos
	Rows [][]Expr
}

// Functions is a call in FROM, or the calls of ROWS FROM.
type Functions struct {
	Pos
	Calls      []TableCall
	Ordinality bool
	Alias      Alias
}

// TableCall is a function in FROM, with the columns that are defined for it, if any are.
type TableCall struct {
	Call    Expr
	Columns []Ident
	Types   []TypeName
}

// JoinKind says which rows a Join yields.
type JoinKind string

const (
	InnerJoin JoinKind = "inner"
	LeftJoin  JoinKind = "left"
	RightJoin JoinKind = "right"
	FullJoin  JoinKind = "full"
	LeftSemi  JoinKind = "left semi"
	RightSemi JoinKind = "right semi"
	LeftAnti  JoinKind = "left anti"
	RightAnti JoinKind = "right anti"
)

// Join has one of Natural, Using and On or, for a comma and for CROSS JOIN, none.
type Join struct {
	Pos
	Kind        JoinKind
	Left, Right Relation
	Natural     bool
	Using       []Ident
	UsingAlias  Ident
	On          Expr
	Alias       Alias
}

func (*TableRef) relation()  {}
func (*Subquery) relation()  {}
func (*Values) relation()    {}
func (*Functions) relation() {}
func (*Join) relation()      {}
