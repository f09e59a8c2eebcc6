package catalog

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// withOwnColumn returns a copy of the table, and a column of the copy that may be changed.
func (t *Table) withOwnColumn(id ColumnID) (*Table, *Column) {
	table := *t
	table.Columns = slices.Clone(t.Columns)
	return &table, &table.Columns[t.Position(id)]
}

// ShownDefault is Default, or the call of nextval that PostgreSQL shows for a serial or an AUTO_INCREMENT column.
func (c *Column) ShownDefault() Text {
	if c.Counter != nil && !c.Counter.IsIdentity() {
		return NextValue(c.Counter.ID)
	}
	return c.Default
}

func (t *Table) isIdentity(column *Column) *sqlerr.Error {
	return sqlerr.New(sqlerr.SyntaxError, `column "%s" of relation "%s" is an identity column`, column.Name, t.Name)
}

func (t *Table) notIdentity(column *Column) *sqlerr.Error {
	return sqlerr.New(sqlerr.ObjectNotInState, `column "%s" of relation "%s" is not an identity column`, column.Name, t.Name)
}

// SetDefault replaces a column's default, or removes it. A serial column stops being one, but still owns
// its sequence. And a column that gets all that makes a serial one, as it does from pg_dump, becomes one.
type SetDefault struct {
	Table   ID
	Column  ColumnID
	Default Text
}

func (edit SetDefault) apply(e *editor) error {
	return e.alterColumn(edit.Table, edit.Column, func(table *Table, column *Column) error {
		if column.Counter != nil && column.Counter.Kind != Serial {
			return table.isIdentity(column)
		}
		column.Counter, column.Default = nil, edit.Default
		for _, id := range edit.Default.Sequences() {
			if s := e.Catalog.sequences[id]; s != nil && edit.Default.SQL == NextValue(id).SQL && table.couldCount(column, s) {
				column.Counter, column.Default = &Counter{Serial, *s}, Text{}
			}
		}
		return e.checkMentions(edit.Default)
	})
}

func (t *Table) couldCount(column *Column, s *Sequence) bool {
	return s.Table == t.ID && s.Column == column.ID && s.Type == column.Type && column.NotNull && t.Model != Aggregate
}

func (e *editor) checkMentions(text Text) error {
	for _, id := range text.Sequences() {
		if e.Catalog.sequences[id] == nil {
			return dropped("sequence")
		}
	}
	return nil
}

// AddIdentity makes a column generate its values.
type AddIdentity struct {
	Table   ID
	Column  ColumnID
	Counter Counter
}

func (edit AddIdentity) apply(e *editor) error {
	table := e.Catalog.tables[edit.Table]
	if table == nil {
		return dropped("table")
	}
	if err := table.requireColumns(edit.Column); err != nil {
		return err
	}
	column, problem := &table.Columns[table.Position(edit.Column)], ""
	switch {
	case !column.NotNull:
		problem = "must be declared NOT NULL before identity can be added"
	case column.Counter != nil && column.Counter.Kind != Serial:
		problem = "is already an identity column"
	case column.Counter != nil || !column.Default.IsZero():
		problem = "already has a default value"
	default:
		return e.addCounter(edit.Table, edit.Column, edit.Counter)
	}
	return sqlerr.New(sqlerr.ObjectNotInState, `column "%s" of relation "%s" %s`, column.Name, table.Name, problem)
}

// SetIdentity changes when an identity column generates its values. With no Kind, it stops and loses its sequence.
type SetIdentity struct {
	Table    ID
	Column   ColumnID
	Kind     CounterKind
	IfExists bool
}

func (edit SetIdentity) apply(e *editor) error {
	var unused *Counter
	err := e.alterColumn(edit.Table, edit.Column, func(table *Table, column *Column) error {
		switch {
		case column.Counter == nil || column.Counter.Kind == Serial:
			return e.missing(edit.IfExists, table.notIdentity(column))
		case edit.Kind == "":
			unused, column.Counter = column.Counter, nil
		default:
			column.Counter = &Counter{edit.Kind, column.Counter.Sequence}
		}
		return nil
	})
	if unused == nil {
		return err
	}
	return DropRelations{Kind: SequenceKind, Paths: []Path{{unused.Schema, unused.Name}}}.apply(e)
}
