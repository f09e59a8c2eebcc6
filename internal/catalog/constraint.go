package catalog

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Check is a condition that no row may make false.
type Check struct {
	ID      ID
	Name    string
	Comment string `json:",omitzero"`
	Expr    Text
	// NotValid says that rows from before the constraint may break it.
	NotValid bool `json:",omitzero"`
}

// CheckNamed returns where a constraint is in Checks, or -1.
func (t *Table) CheckNamed(name string) int {
	return slices.IndexFunc(t.Checks, func(c Check) bool { return c.Name == name })
}

// NotNullName returns the name of the constraint of the column at a position, or "" if it may be NULL.
func (t *Table) NotNullName(position int) string {
	switch column := &t.Columns[position]; {
	case !column.NotNull:
		return ""
	case column.NotNullName != "":
		return column.NotNullName
	default:
		return derivedName(t.Name, []string{column.Name}, "not_null")
	}
}

// notNullNamed returns the position of the column that has a constraint, or -1.
func (t *Table) notNullNamed(name string) int {
	for position := range t.Visible() {
		if t.NotNullName(position) == name {
			return position
		}
	}
	return -1
}

func (t *Table) hasConstraint(name string) bool {
	return name == t.PrimaryKey || t.CheckNamed(name) >= 0 || t.notNullNamed(name) >= 0
}

// DuplicateConstraint is the error of one whose name is taken.
func (t *Table) DuplicateConstraint(name string) error {
	return sqlerr.New(sqlerr.DuplicateObject, `constraint "%s" for relation "%s" already exists`, name, t.Name)
}

func (t *Table) undefinedConstraint(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedObject, `constraint "%s" of relation "%s" does not exist`, name, t.Name)
}

// AddCheck adds a constraint, which is named after its column if it has no name.
type AddCheck struct {
	Table ID
	Check Check
	// IsOfNewColumns says that it holds of every row that lacks them, so no writer need have known of it.
	IsOfNewColumns bool
}

// Name returns what the constraint is called in a table.
func (edit AddCheck) Name(table *Table) string {
	var labels []string
	if columns := edit.Check.Expr.Columns(); len(columns) == 1 {
		labels = []string{table.Columns[table.Position(columns[0])].Name}
	}
	name := edit.Check.Name
	for try := 0; edit.Check.Name == "" && (try == 0 || table.hasConstraint(name)); try++ {
		name = derivedName(table.Name, labels, numbered("check", try))
	}
	return name
}

func (edit AddCheck) apply(e *editor) error {
	return e.alterTable(edit.Table, func(table *Table) error {
		check := edit.Check
		if err := table.requireColumns(check.Expr.Columns()...); err != nil {
			return err
		}
		if err := table.admitSearch(check); err != nil {
			return err
		}
		if check.Name = edit.Name(table); table.hasConstraint(check.Name) {
			return table.DuplicateConstraint(check.Name)
		}
		check.ID = e.takeIDs(1)
		if table.Checks = append(table.Checks, check); !edit.IsOfNewColumns {
			table.Tightened++
		}
		return nil
	})
}

// ValidateCheck notes that every row meets a constraint.
type ValidateCheck struct {
	Table ID
	Name  string
}

func (edit ValidateCheck) apply(e *editor) error {
	return e.alterTable(edit.Table, func(table *Table) error {
		if !table.hasConstraint(edit.Name) {
			return table.undefinedConstraint(edit.Name)
		}
		if at := table.CheckNamed(edit.Name); at >= 0 {
			table.Checks[at].NotValid = false
		}
		return nil
	})
}

// DropConstraint removes a CHECK or a NOT NULL.
type DropConstraint struct {
	Table    ID
	Name     string
	IfExists bool
}

func (edit DropConstraint) apply(e *editor) error {
	return e.alterTable(edit.Table, func(table *Table) error {
		switch check, notNull := table.CheckNamed(edit.Name), table.notNullNamed(edit.Name); {
		case edit.Name == table.PrimaryKey:
			return table.alteredMeanwhile()
		case check >= 0:
			table.Checks = slices.Delete(table.Checks, check, check+1)
			return nil
		case notNull >= 0:
			return table.dropNotNull(notNull)
		default:
			return e.missing(edit.IfExists, table.undefinedConstraint(edit.Name))
		}
	})
}

// SetNotNull adds a column's constraint, whose Name is optional, or removes it.
type SetNotNull struct {
	Table   ID
	Column  ColumnID
	NotNull bool
	Name    string
	// Scanned, unless nil, is the table whose tablets prove the constraint as it commits, while writers go on.
	Scanned *Table
}

func (edit SetNotNull) apply(e *editor) error {
	return e.alterColumn(edit.Table, edit.Column, func(table *Table, column *Column) error {
		switch position := table.Position(edit.Column); {
		case !edit.NotNull:
			return table.dropNotNull(position)
		case column.NotNull && edit.Name != "" && edit.Name != table.NotNullName(position):
			return sqlerr.New(sqlerr.ObjectNotInState, `cannot create not-null constraint "%s" on column "%s" of table "%s"`, edit.Name, column.Name, table.Name).
				WithDetail(`A not-null constraint named "%s" already exists for this column.`, table.NotNullName(position))
		case column.NotNull:
		case edit.Name != "" && table.hasConstraint(edit.Name):
			return table.DuplicateConstraint(edit.Name)
		case edit.Scanned == nil:
			column.NotNull, column.NotNullName = true, edit.Name
			table.Tightened++
		case len(table.Temporary) > 0 || !slices.EqualFunc(table.Partitions, edit.Scanned.Partitions, func(a, b Partition) bool { return a.FirstTablet == b.FirstTablet }):
			return table.alteredMeanwhile()
		default:
			table.Proved++
			column.NotNull, column.NotNullName, column.Proved = true, edit.Name, table.Proved
		}
		return nil
	})
}

func (t *Table) dropNotNull(position int) error {
	switch column := &t.Columns[position]; {
	case t.PrimaryKey != "" && slices.Contains(t.Key, position):
		return sqlerr.New(sqlerr.InvalidTableDefinition, `column "%s" is in a primary key`, column.Name)
	case column.Counter != nil && column.Counter.Kind != Serial:
		return t.isIdentity(column)
	default:
		// A counter fills NULLs, which are now values like any other.
		column.NotNull, column.NotNullName, column.Counter, column.Default = false, "", nil, column.ShownDefault()
		return nil
	}
}

// RenameConstraint also renames the index of a primary key.
type RenameConstraint struct {
	Table    ID
	From, To string
}

func (edit RenameConstraint) apply(e *editor) error {
	if table := e.Catalog.tables[edit.Table]; table != nil && edit.From == table.PrimaryKey {
		return Rename{ID: table.KeyObjects.Index, Name: edit.To}.apply(e)
	}
	return e.alterTable(edit.Table, func(table *Table) error {
		switch check := table.CheckNamed(edit.From); {
		case !table.hasConstraint(edit.From):
			return sqlerr.New(sqlerr.UndefinedObject, `constraint "%s" for table "%s" does not exist`, edit.From, table.Name)
		case table.hasConstraint(edit.To):
			return table.DuplicateConstraint(edit.To)
		case check >= 0:
			table.Checks[check].Name = edit.To
		default:
			table.Columns[table.notNullNamed(edit.From)].NotNullName = edit.To
		}
		return nil
	})
}
