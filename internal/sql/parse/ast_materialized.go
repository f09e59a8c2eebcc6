package parse

// CreateMaterializedView adds a view whose rows are stored. Each clause is zero if left out.
type CreateMaterializedView struct {
	Pos
	Name        Name
	IfNotExists bool
	// Columns rename the first of the query's. ColumnComments has one for each.
	Columns        []Ident
	ColumnComments []string
	// Asynchronous says that BUILD, REFRESH or WITH [NO] DATA was written.
	Asynchronous bool
	// Deferred is BUILD DEFERRED, and NoData is WITH NO DATA.
	Deferred, NoData bool
	Refresh          *RefreshPolicy
	Key              *KeyClause
	Comment          string
	// PartitionBy is a column, or a call such as date_trunc(c, 'month').
	PartitionBy  Expr
	Distribution *Distribution
	Properties   []Property
	Query        *Select
	// QuerySQL is a text from which ParseQuery reads the same query.
	QuerySQL string
}

// RefreshPolicy is the REFRESH clause of a materialized view.
type RefreshPolicy struct {
	Pos
	// Method is "complete" or "auto", and Trigger is "manual", "commit" or "schedule". Either may be left out.
	Method, Trigger string
	// Every counts a schedule's Unit: second, minute, hour, day or week. Starts may be nil.
	Every  *Literal
	Unit   Ident
	Starts *Literal
}

// DropMaterializedViews removes views of either kind or, if Table has Parts, synchronous views of that table.
type DropMaterializedViews struct {
	Pos
	Names             []Name
	Table             Name
	IfExists, Cascade bool
}

// ShowCreateMaterializedView prints a view's definition as SQL. Table is optional.
type ShowCreateMaterializedView struct {
	Pos
	Name, Table Name
}

func (*CreateMaterializedView) statement()     {}
func (*DropMaterializedViews) statement()      {}
func (*ShowCreateMaterializedView) statement() {}
