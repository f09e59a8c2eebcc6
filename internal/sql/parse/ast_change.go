package parse

// Insert adds the rows of Values or of Query. With neither it is INSERT ... DEFAULT VALUES.
type Insert struct {
	Pos
	With  *With
	Table Name
	Alias Ident
	// Overwrite replaces the rows of the table or of its Partitions, which may be nil.
	Overwrite  bool
	Partitions *PartitionChoice
	// Columns is nil if no list was given.
	Columns    []Ident
	Overriding Overriding
	// Values is set for a plain VALUES list, whose items may be *Default.
	Values     *Values
	Query      *Select
	OnConflict *OnConflict
	Returning  []SelectItem
	Hints      []Hint
}

// Overriding says whose value for an identity column gives way. It is empty if the clause was left out.
type Overriding string

const (
	OverridingSystem Overriding = "system"
	OverridingUser   Overriding = "user"
)

// OnConflict is DO UPDATE if it has a Set, and otherwise DO NOTHING.
type OnConflict struct {
	Pos
	// Columns or Constraint names the key. DO NOTHING may have neither.
	Columns    []Ident
	Constraint Ident
	Set        []Assignment
	Where      Expr
}

// Assignment gives a column a value, which may be *Default. SET (a, b) = (1, 2) makes two.
// So does SET (a, b) = (SELECT ...), and both have a *RowItem of one subquery.
type Assignment struct {
	Column Ident
	Value  Expr
}

// RowItem is a column, counted from 0, of a subquery that must have so many.
type RowItem struct {
	Pos
	Query         *Select
	Column, Width int
}

// Update changes the rows for which Where holds, or all if that is nil. With and From may be nil.
type Update struct {
	Pos
	With      *With
	Table     *TableRef
	Set       []Assignment
	From      Relation
	Where     Expr
	Returning []SelectItem
	Hints     []Hint
}

// Delete removes the rows for which Where holds, or all if that is nil. With and Using may be nil.
type Delete struct {
	Pos
	With      *With
	Table     *TableRef
	Using     Relation
	Where     Expr
	Returning []SelectItem
	Hints     []Hint
}

func (*Insert) statement() {}
func (*Update) statement() {}
func (*Delete) statement() {}
