package parse

// CreateDatabase adds a database.
type CreateDatabase struct {
	Pos
	Name        Ident
	IfNotExists bool
	Properties  []Property
	Owner       *RoleName
}

// CreateSchema adds a schema.
type CreateSchema struct {
	Pos
	Name        Name
	IfNotExists bool
	// Owner is optional. If Name is left out, the schema is named after it.
	Owner *RoleName
}

// CreateTable adds a table.
type CreateTable struct {
	Pos
	Name                   Name
	Temporary, IfNotExists bool
	Columns                []ColumnDef
	Likes                  []LikeClause
	// Like, if it has Parts, is Doris's LIKE, which stands for all the rest.
	Like Name
	// WithRollups has it copy the LikeRollups too, or all if it names none.
	WithRollups bool
	LikeRollups []Ident
	// Query, unless nil, gives the columns and, unless NoData, the rows. Names rename its first columns.
	Query  *Select
	Names  []Ident
	NoData bool
	// PrimaryKeys are all that the columns and the constraints declare, though a table may have only one.
	PrimaryKeys []*PrimaryKey
	Checks      []*Check
	Indexes     []*CreateIndex
	// NotNulls are those that have a name, or stand apart from their columns.
	NotNulls []*NotNull
	// Key, Partitioning and Distribution are nil if left out.
	Key          *KeyClause
	Partitioning *Partitioning
	Distribution *Distribution
	Rollups      []RollupDef
	Comment      string
	Properties   []Property
}

// LikeClause is LIKE among a table's columns, with what it includes.
type LikeClause struct {
	Source Name
	// Before is the number of declared columns that come first.
	Before                                             int
	Comments, Constraints, Defaults, Identity, Indexes bool
}

// CreateView adds or replaces a view. A recursive one has been written out as WITH RECURSIVE.
type CreateView struct {
	Pos
	Name                              Name
	OrReplace, Temporary, IfNotExists bool
	Columns                           []Ident
	Query                             *Select
	// QuerySQL is a text from which ParseQuery reads the same query.
	QuerySQL string
}

// CreateIndex adds an index. Its Name and Method are optional. Within another statement it has no Table.
type CreateIndex struct {
	Pos
	Name                Ident
	Table               Name
	Unique, IfNotExists bool
	Method              Ident
	Keys                []IndexKey
	Include             []Ident
	Properties          []Property
	Comment             string
	// Where is nil if left out.
	Where    Expr
	WhereSQL string
}

// DropIndex is DROP INDEX ... ON or, with no Table, that action of ALTER TABLE.
type DropIndex struct {
	Pos
	Name     Ident
	Table    Name
	IfExists bool
}

// ShowIndexes lists a table's.
type ShowIndexes struct {
	Pos
	Table Name
}

// IndexKey is a column or an expression. Its operator Class is optional.
type IndexKey struct {
	OrderItem
	SQL   string
	Class Ident
	// Ordered says that a direction or a place for NULLs was written.
	Ordered bool
}

// ColumnDef declares one column.
type ColumnDef struct {
	Name Ident
	Type TypeName
	// Key is Doris's word KEY after the type.
	Key bool
	// Aggregation is sum, min, max, replace or replace_if_not_null, if there is one.
	Aggregation Ident
	// NotNull and Nullable are NOT NULL and NULL.
	NotNull, Nullable bool
	// Default is nil if left out. DefaultSQL is a text from which ParseExpr reads the same expression.
	Default    Expr
	DefaultSQL string
	Comment    string
	// Counter is nil if left out.
	Counter *Counter
}

// Counter is AUTO_INCREMENT or, without that, GENERATED ALWAYS or BY DEFAULT AS IDENTITY.
type Counter struct {
	Pos
	AutoIncrement, Always bool
	Options               SequenceOptions
}

// KeyClause is DUPLICATE KEY(...), UNIQUE KEY(...) or AGGREGATE KEY(...).
type KeyClause struct {
	// Model is the first word.
	Model   Ident
	Columns []Ident
}

// Distribution is DISTRIBUTED BY HASH(Columns) or, with no Columns, DISTRIBUTED BY RANDOM.
type Distribution struct {
	Pos
	Columns []Ident
	// Buckets is an integer, or nil if it is AUTO or left out.
	Buckets *Literal
}

// Property is one entry of PROPERTIES (...) or WITH (...).
type Property struct {
	Pos
	Name, Value string
}

// Compact is ADMIN COMPACT TABLE, of the given Partitions or of all.
type Compact struct {
	Pos
	Table      Name
	Partitions []Ident
	// Kind is "CUMULATIVE", "BASE" or "FULL".
	Kind string
}

// DropDatabase removes a database.
type DropDatabase struct {
	Pos
	Name            Ident
	IfExists, Force bool
}

// DropSchema removes schemas.
type DropSchema struct {
	Pos
	Names          []Name
	IfExists       bool
	Cascade, Force bool
}

// DropRelations removes tables, views, indexes or sequences. Force keeps a table out of the recycle bin.
type DropRelations struct {
	Pos
	// Kind is "table", "view", "index" or "sequence".
	Kind                     string
	Names                    []Name
	IfExists, Cascade, Force bool
}

// DiscardTemporary removes the connection's temporary tables and views.
type DiscardTemporary struct{ Pos }

// ShowCreateTable prints the definition of a table or a view as SQL.
type ShowCreateTable struct {
	Pos
	Table Name
	// OnlyView is SHOW CREATE VIEW.
	OnlyView bool
}

// Describe lists a table's columns.
type Describe struct {
	Pos
	Table Name
	// All lists those of each of its indexes.
	All bool
}

// ShowTables lists the tables of the schema or database From or, if that has no Parts, of the current schema.
type ShowTables struct {
	Pos
	From Name
}

// ShowDatabases lists the databases.
type ShowDatabases struct{ Pos }

func (*CreateDatabase) statement()   {}
func (*CreateSchema) statement()     {}
func (*CreateTable) statement()      {}
func (*Compact) statement()          {}
func (*DropDatabase) statement()     {}
func (*DropSchema) statement()       {}
func (*DropRelations) statement()    {}
func (*DiscardTemporary) statement() {}
func (*CreateView) statement()       {}
func (*CreateIndex) statement()      {}
func (*DropIndex) statement()        {}
func (*ShowIndexes) statement()      {}
func (*ShowCreateTable) statement()  {}
func (*Describe) statement()         {}
func (*ShowTables) statement()       {}
func (*ShowDatabases) statement()    {}
