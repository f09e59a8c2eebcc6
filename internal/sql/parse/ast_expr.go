package parse

// Expr is a scalar expression. Parentheses leave no node.
type Expr interface {
	Node
	expr()
}

// LiteralKind says how to read a Literal's Text.
type LiteralKind uint8

const (
	NullLiteral    LiteralKind = iota
	BoolLiteral                // "true" or "false"
	IntegerLiteral             // any number of decimal digits, perhaps after a minus
	DecimalLiteral             // has a point or an exponent: "1.50", "-.5", "1.", "1e300"
	StringLiteral              // with its escapes resolved
)

// Literal is a constant. As in PostgreSQL, a minus before a number is a part of it.
type Literal struct {
	Pos
	Kind LiteralKind
	Text string
}

// Param is $Number, from 1 to MaxParams.
type Param struct {
	Pos
	Number int
}

// ColumnRef names a column, after up to three qualifiers.
type ColumnRef struct {
	Pos
	Table  []string
	Column string
}

// Star is * in a select list, t.* with a Table, or (Of).* with that.
type Star struct {
	Pos
	Table []string
	Of    Expr
}

// Default is the word DEFAULT. It parses wherever an expression does, but means something only as a value to insert or assign.
type Default struct{ Pos }

// Unary is a prefix operator such as "-" or "+".
type Unary struct {
	Pos
	Op      string
	Operand Expr
}

// Binary is an infix operator, which may be any that PostgreSQL's lexical rules allow. "!=" is given as "<>".
type Binary struct {
	Pos
	Op          string
	Left, Right Expr
}

// Logical is a chain of two or more operands, joined by AND or else by OR.
type Logical struct {
	Pos
	And      bool
	Operands []Expr
}

// Not is NOT Operand.
type Not struct {
	Pos
	Operand Expr
}

// Test is what IS asks of a value.
type Test string

const (
	IsNull    Test = "NULL"
	IsTrue    Test = "TRUE"
	IsFalse   Test = "FALSE"
	IsUnknown Test = "UNKNOWN"
)

// Is is Operand IS [NOT] Test, and also ISNULL and NOTNULL.
type Is struct {
	Pos
	Operand Expr
	Not     bool
	Test    Test
}

// IsJSON is Operand IS [NOT] JSON Sort, where Sort is value, scalar, array or object.
type IsJSON struct {
	Pos
	Operand Expr
	Not     bool
	Sort    string
}

// IsDistinct is Left IS [NOT] DISTINCT FROM Right.
type IsDistinct struct {
	Pos
	Left, Right Expr
	Not         bool
}

// Like is Operand [NOT] LIKE or ILIKE Pattern, and also ~~, ~~*, !~~ and !~~*. Escape may be nil.
type Like struct {
	Pos
	Operand, Pattern, Escape Expr
	Not, IgnoreCase          bool
}

// Match is Operand [NOT] Op Query, where Op is MATCH_ANY or one of its kin, in capitals.
type Match struct {
	Pos
	Operand, Query Expr
	Op             string
	Not            bool
}

// In is Operand [NOT] IN (List).
type In struct {
	Pos
	Operand Expr
	List    []Expr
	Not     bool
}

// Between is Operand [NOT] BETWEEN [SYMMETRIC] Low AND High.
type Between struct {
	Pos
	Operand, Low, High Expr
	Not, Symmetric     bool
}

// Case is CASE [Operand] WHEN ... [ELSE Else] END. Operand and Else may be nil.
type Case struct {
	Pos
	Operand Expr
	Whens   []When
	Else    Expr
}

// When is one branch of a Case.
type When struct{ Condition, Result Expr }

// Cast is CAST(Operand AS Type), Operand::Type, or a typed literal such as DATE '2031-05-01'.
type Cast struct {
	Pos
	Operand Expr
	Type    TypeName
}

// Call is a call of a function or an aggregate, COALESCE, NULLIF, GREATEST and
// LEAST among them. SQL's special forms are given as PostgreSQL rewrites them:
//
//	EXTRACT(YEAR FROM d)             extract('year', d)
//	SUBSTRING(s FROM a FOR b)        substring(s, a, b)
//	POSITION(a IN s)                 position(s, a)
//	TRIM([BOTH] [c] FROM s)          btrim(s[, c]); ltrim for LEADING, rtrim for TRAILING
//	OVERLAY(s PLACING t FROM a)      overlay(s, t, a)
//	x AT TIME ZONE z                 timezone(z, x)
//	(a, b) OVERLAPS (c, d)           overlaps(a, b, c, d)
//	s SIMILAR TO p ESCAPE e          s ~ similar_to_escape(p, e)
type Call struct {
	Pos
	// Name is without "pg_catalog.". Any other qualifier stays in it, with its dot.
	Name     string
	Args     []Expr
	Distinct bool
	// Star marks f(*), which has no Args.
	Star bool
	// Names is nil, or has the name of each argument, which is empty if it is given by position.
	Names []string
	// OrderBy stands among the arguments or, with WithinGroup, after them.
	OrderBy     []OrderItem
	WithinGroup bool
	// Filter and Over may be nil.
	Filter Expr
	Over   *Window
}

// Interval is INTERVAL Value First TO Last, in lower case. With one field, they are the same.
type Interval struct {
	Pos
	Value       Expr
	First, Last string
	// IsCast is set if Value is an interval already, which loses what is smaller than Last.
	IsCast bool
}

// Collate is Operand COLLATE Name.
type Collate struct {
	Pos
	Operand Expr
	Name    string
}

// Array is ARRAY[Items].
type Array struct {
	Pos
	Items []Expr
}

// Subscripted is Operand[...][...].
type Subscripted struct {
	Pos
	Operand    Expr
	Subscripts []Subscript
	// End is the place after the last bracket.
	End Pos
}

// Subscript is [Low] or, if it IsSlice, [Low:High], where either may be nil.
type Subscript struct {
	Low, High Expr
	IsSlice   bool
}

// Row is (Fields) or, if it is Explicit, ROW(Fields).
type Row struct {
	Pos
	Fields   []Expr
	Explicit bool
}

// Field is (Operand).Name.
type Field struct {
	Pos
	Operand Expr
	Name    string
}

// NestedKind is the word before a query in an expression.
type NestedKind uint8

const (
	ScalarQuery NestedKind = iota
	ExistsQuery
	ArrayQuery
)

// Nested is a query in an expression.
type Nested struct {
	Pos
	Kind  NestedKind
	Query *Select
	// Text is its source, by which GROUP BY can tell that it is written twice.
	Text string
}

// Quantified is Left Op ANY, or ALL, of an Array or else of a Subquery. IN with a subquery is = ANY.
type Quantified struct {
	Pos
	Left     Expr
	Op       string
	All      bool
	Array    Expr
	Subquery *Nested
}

// Current is a function that SQL writes without parentheses: current_date,
// current_time, current_timestamp, localtime, localtimestamp, current_user,
// current_role, session_user, user, current_catalog or current_schema.
type Current struct {
	Pos
	Name string
	// Precision is the p of current_timestamp(p) and its kin, or -1.
	Precision int
}

func (*Literal) expr()      {}
func (*Param) expr()        {}
func (*ColumnRef) expr()    {}
func (*Star) expr()         {}
func (*Default) expr()      {}
func (*Unary) expr()        {}
func (*Binary) expr()       {}
func (*Logical) expr()      {}
func (*Not) expr()          {}
func (*Is) expr()           {}
func (*IsJSON) expr()       {}
func (*IsDistinct) expr()   {}
func (*Like) expr()         {}
func (*Match) expr()        {}
func (*In) expr()           {}
func (*Between) expr()      {}
func (*Case) expr()         {}
func (*Cast) expr()         {}
func (*Call) expr()         {}
func (*Current) expr()      {}
func (*Interval) expr()     {}
func (*Collate) expr()      {}
func (*Array) expr()        {}
func (*Subscripted) expr()  {}
func (*Row) expr()          {}
func (*Field) expr()        {}
func (*Nested) expr()       {}
func (*Quantified) expr()   {}
func (*GroupingSets) expr() {}
func (*RowItem) expr()      {}
