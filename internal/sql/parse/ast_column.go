package parse

// Placement is FIRST, or AFTER a column. The zero Placement is neither.
type Placement struct {
	First bool
	After Ident
}

// AddColumns adds one column, or Doris's list of them. Only Columns and the constraints of Elements are set.
type AddColumns struct {
	Pos
	IfNotExists bool
	Elements    CreateTable
	Placement
}

// DropColumn removes one.
type DropColumn struct {
	Pos
	Column            Ident
	IfExists, Cascade bool
}

// SetType is ALTER COLUMN ... TYPE. Using may be nil, and UsingSQL is a text from which ParseExpr reads it.
type SetType struct {
	Pos
	Column   Ident
	Type     TypeName
	Using    Expr
	UsingSQL string
}

// ModifyColumn is Doris's, which restates the whole column.
type ModifyColumn struct {
	Pos
	Column ColumnDef
	Placement
}

// ModifyComment is Doris's, for the table if there is no Column.
type ModifyComment struct {
	Pos
	Column Ident
	Text   string
}

// OrderColumns is Doris's ORDER BY.
type OrderColumns struct {
	Pos
	Columns []Ident
}

func (*AddColumns) alteration()    {}
func (*DropColumn) alteration()    {}
func (*SetType) alteration()       {}
func (*ModifyColumn) alteration()  {}
func (*ModifyComment) alteration() {}
func (*OrderColumns) alteration()  {}
