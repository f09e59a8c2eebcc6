package parse

// Prepare names a query or a change. SQL is the text of the whole PREPARE.
type Prepare struct {
	Pos
	Name      Ident
	Types     []TypeName
	Statement Statement
	SQL       string
}

// Execute runs a prepared statement.
type Execute struct {
	Pos
	Name Ident
	Args []Expr
}

// Deallocate forgets a prepared statement, or all if Name was left out.
type Deallocate struct {
	Pos
	Name Ident
}

// Declare opens a cursor. SQL is all of the text that it stood in.
type Declare struct {
	Pos
	Name         Ident
	Binary, Hold bool
	Query        *Select
	SQL          string
}

// Direction says what the count of a Fetch means.
type Direction uint8

const (
	Forward  Direction = iota // That many rows.
	Relative                  // The one row that far ahead.
	Absolute                  // The one row of that number.
)

// Fetch reads rows from a cursor or, for MOVE, passes them. Count is not negative, and for ALL the greatest there is.
type Fetch struct {
	Pos
	Move      bool
	Direction Direction
	Count     int64
	Cursor    Ident
}

// Close closes a cursor, or all if Cursor was left out.
type Close struct {
	Pos
	Cursor Ident
}

// DiscardAll returns a connection to the state that it started in.
type DiscardAll struct{ Pos }

// Forget is DISCARD PLANS, UNLISTEN or SET CONSTRAINTS ALL, which are about what no connection can have. Tag is its command tag.
type Forget struct {
	Pos
	Tag string
}

// DiscardSequences forgets the values that currval and lastval report.
type DiscardSequences struct{ Pos }

func (*Prepare) statement()          {}
func (*Execute) statement()          {}
func (*Deallocate) statement()       {}
func (*Declare) statement()          {}
func (*Fetch) statement()            {}
func (*Close) statement()            {}
func (*DiscardAll) statement()       {}
func (*Forget) statement()           {}
func (*DiscardSequences) statement() {}
