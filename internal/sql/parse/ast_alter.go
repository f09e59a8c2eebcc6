package parse

// Constraint is a *PrimaryKey, a *Check or a *NotNull. The Name of each is optional.
type Constraint interface {
	Alteration
	constraint()
}

// PrimaryKey is the constraint of that name.
type PrimaryKey struct {
	Pos
	Name    Ident
	Columns []Ident
}

// Check is the constraint of that name. SQL is a text from which ParseExpr reads the same condition.
type Check struct {
	Pos
	Name      Ident
	Condition Expr
	SQL       string
	NotValid  bool
}

// NotNull is the constraint of that name, and also ALTER COLUMN ... SET NOT NULL.
type NotNull struct {
	Pos
	Name, Column Ident
}

func (*PrimaryKey) constraint() {}
func (*Check) constraint()      {}
func (*NotNull) constraint()    {}

// AlterTable makes all its changes to a table, or none.
type AlterTable struct {
	Pos
	Table    Name
	IfExists bool
	Actions  []Alteration
}

// Alteration is one action of ALTER TABLE. A Constraint stands for adding it.
type Alteration interface {
	Node
	alteration()
}

// SetProperties is SET (...).
type SetProperties struct {
	Pos
	Properties []Property
}

// DropConstraint removes one.
type DropConstraint struct {
	Pos
	Name              Ident
	IfExists, Cascade bool
}

// ValidateConstraint tests the rows from before a constraint that is NOT VALID.
type ValidateConstraint struct {
	Pos
	Name Ident
}

// DropNotNull lets a column be NULL.
type DropNotNull struct {
	Pos
	Column Ident
}

// SetDefault is also DROP DEFAULT, which has none. The fields are as in ColumnDef.
type SetDefault struct {
	Pos
	Column     Ident
	Default    Expr
	DefaultSQL string
}

// AddIdentity is ALTER COLUMN ... ADD GENERATED.
type AddIdentity struct {
	Column Ident
	*Counter
}

// SetIdentity changes an identity column. Always is nil unless it has SET GENERATED.
type SetIdentity struct {
	Pos
	Column  Ident
	Always  *bool
	Options SequenceOptions
}

// DropIdentity makes an identity column an ordinary one.
type DropIdentity struct {
	Pos
	Column   Ident
	IfExists bool
}

func (*PrimaryKey) alteration()         {}
func (*Check) alteration()              {}
func (*NotNull) alteration()            {}
func (*CreateIndex) alteration()        {}
func (*DropIndex) alteration()          {}
func (*SetProperties) alteration()      {}
func (*DropConstraint) alteration()     {}
func (*ValidateConstraint) alteration() {}
func (*DropNotNull) alteration()        {}
func (*SetDefault) alteration()         {}
func (*AddIdentity) alteration()        {}
func (*SetIdentity) alteration()        {}
func (*DropIdentity) alteration()       {}

// Object is what an ALTER or a COMMENT is about.
type Object struct {
	// Kind is "database", "schema", "table", "view", "index" or "sequence".
	Kind     string
	Name     Name
	IfExists bool
	// Column or Constraint, if there is one, is the part of it that is meant.
	Column, Constraint Ident
}

// Rename is ALTER ... RENAME.
type Rename struct {
	Pos
	Object
	To Ident
}

// SetSchema is ALTER ... SET SCHEMA.
type SetSchema struct {
	Pos
	Object
	Schema Name
}

// Comment is COMMENT ON. Its Text is empty for NULL.
type Comment struct {
	Pos
	Object
	Text string
}

// SequenceOptions has nil for each that was left out.
type SequenceOptions struct {
	Type *TypeName
	// The literals are integers, or NULL for NO MINVALUE, NO MAXVALUE and a bare RESTART.
	Start, Step, Min, Max, Cache, Restart *Literal
	Cycle                                 *bool
	// OwnedBy is a column with its table, or the one word none.
	OwnedBy *Name
	// Name is SEQUENCE NAME.
	Name *Name
}

// CreateSequence adds a sequence.
type CreateSequence struct {
	Pos
	Name                   Name
	Temporary, IfNotExists bool
	Options                SequenceOptions
}

// AlterSequence changes a sequence's options.
type AlterSequence struct {
	Pos
	Object
	Options SequenceOptions
}

// Truncate empties tables.
type Truncate struct {
	Pos
	Tables []Name
	// Partitions, unless nil, are those of the only table that it empties.
	Partitions             []Ident
	RestartIdentity, Force bool
}

// Maintain is VACUUM or ANALYZE, of the Targets or of every table.
type Maintain struct {
	Pos
	Vacuum  bool
	Options []Option
	Targets []MaintainTarget
}

// MaintainTarget is a table, and perhaps some of its columns.
type MaintainTarget struct {
	Table   Name
	Columns []Ident
}

func (*AlterTable) statement()     {}
func (*Rename) statement()         {}
func (*SetSchema) statement()      {}
func (*Comment) statement()        {}
func (*CreateSequence) statement() {}
func (*AlterSequence) statement()  {}
func (*Truncate) statement()       {}
func (*Maintain) statement()       {}
