package parse

// CreateDatabase adds a database.
type CreateDatabase struct {
	Pos
	Name        Ident
	IfNotExists bool
	Properties  []Property
}

// CreateSchema adds a schema.
type CreateSchema struct {
	Pos
	Name        Name
	IfNotExists bool
}

// CreateTable adds a table.
type CreateTable struct {
	Pos
	Name        Name
	IfNotExists bool
	Columns     []ColumnDef
	// PrimaryKeys are all that the columns and the constraints declare, though a table may have only one.
	PrimaryKeys []*PrimaryKey
	// Key and Distribution are nil if left out.
	Key          *KeyClause
	Distribution *Distribution
	Comment      string
	Properties   []Property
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
	// Start and Step are integers, or nil if left out.
	Start, Step *Literal
}

// PrimaryKey is the constraint of that name. Its own Name is optional.
type PrimaryKey struct {
	Pos
	Name    Ident
	Columns []Ident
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

// Property is one entry of PROPERTIES (...).
type Property struct {
	Pos
	Name, Value string
}

// AlterTable either sets properties or adds a primary key.
type AlterTable struct {
	Pos
	Table         Name
	IfExists      bool
	Set           []Property
	AddPrimaryKey *PrimaryKey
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
	Name     Ident
	IfExists bool
}

// DropSchema removes schemas.
type DropSchema struct {
	Pos
	Names    []Name
	IfExists bool
	Cascade  bool
}

// DropTable removes tables. Nothing depends on a table and none is kept after
// its drop, so CASCADE, RESTRICT and FORCE all mean the same and leave no trace.
type DropTable struct {
	Pos
	Names    []Name
	IfExists bool
}

// ShowCreateTable prints a table's definition as SQL.
type ShowCreateTable struct {
	Pos
	Table Name
}

// Describe lists a table's columns.
type Describe struct {
	Pos
	Table Name
}

// ShowTables lists the tables of the schema or database From or, if that has no Parts, of the current schema.
type ShowTables struct {
	Pos
	From Name
}

// ShowDatabases lists the databases.
type ShowDatabases struct{ Pos }

func (*CreateDatabase) statement()  {}
func (*CreateSchema) statement()    {}
func (*CreateTable) statement()     {}
func (*AlterTable) statement()      {}
func (*Compact) statement()         {}
func (*DropDatabase) statement()    {}
func (*DropSchema) statement()      {}
func (*DropTable) statement()       {}
func (*ShowCreateTable) statement() {}
func (*Describe) statement()        {}
func (*ShowTables) statement()      {}
func (*ShowDatabases) statement()   {}
