package catalog

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// Sequence generates numbers. Once in a catalog, it never changes: how far it has come is kept under State.
type Sequence struct {
	ID      ID
	Schema  ID
	Name    string
	Comment string `json:",omitzero"`
	Series
	// Table and Column, unless 0, own the sequence, which is dropped with them.
	Table  ID       `json:",omitzero"`
	Column ColumnID `json:",omitzero"`
	// A restart takes a new State, which begins at First. So it can be rolled back, as nothing else that moves a sequence can.
	State ID
	First int64
}

// Series is the options of a sequence.
type Series struct {
	// Type is smallint, integer or bigint.
	Type                  types.Type
	Start, Step, Min, Max int64
	Cycle                 bool `json:",omitzero"`
	// Cache is only shown. All connections draw from one place in memory, which is what any cache would be for.
	Cache int64
}

// Progress is how far a sequence has come.
type Progress struct {
	Last int64
	// Called says that Last has been given out.
	Called bool
	// Moves counts the changes. Of two records, the one with more is the later.
	Moves int64
}

// SequenceColumns are those of the one row that a query finds in a sequence.
var SequenceColumns = []Column{
	{Name: "last_value", Type: types.Of(types.BigInt), NotNull: true},
	{Name: "log_cnt", Type: types.Of(types.BigInt), NotNull: true},
	{Name: "is_called", Type: types.Of(types.Bool), NotNull: true},
}

// CounterKind is how a column was declared to generate values.
type CounterKind string

const (
	AutoIncrement     CounterKind = "auto_increment" // fills omitted and NULL values
	Serial            CounterKind = "serial"         // fills omitted values
	IdentityAlways    CounterKind = "always"
	IdentityByDefault CounterKind = "by default"
)

// Counter makes a column take its values from a sequence that it owns. It has a copy of that, which edits keep current.
type Counter struct {
	Kind CounterKind
	Sequence
}

// IsIdentity reports whether a column, whose counter may be nil, is GENERATED AS IDENTITY.
func (c *Counter) IsIdentity() bool {
	return c != nil && (c.Kind == IdentityAlways || c.Kind == IdentityByDefault)
}

// Sequence returns the sequence of that name, or nil.
func (c *Catalog) Sequence(schema ID, name string) *Sequence {
	return c.sequences[c.names[Path{schema, name}]]
}

// SequenceByID returns a sequence, or nil.
func (c *Catalog) SequenceByID(id ID) *Sequence { return c.sequences[id] }

// Sequences returns a schema's sequences, oldest first. Those behind columns' counters are among them.
func (c *Catalog) Sequences(schema ID) []*Sequence {
	return matching(c.sequences, func(s *Sequence) bool { return s.Schema == schema })
}

// OwnedSequences returns those that a table's columns own, oldest first.
func (c *Catalog) OwnedSequences(table ID) []*Sequence {
	return matching(c.sequences, func(s *Sequence) bool { return s.Table == table })
}

// CounterOf returns the counter that a sequence stands behind, or nil.
func (c *Catalog) CounterOf(s *Sequence) *Counter {
	if table := c.tables[s.Table]; table != nil {
		if counter := table.Columns[table.Position(s.Column)].Counter; counter != nil && counter.ID == s.ID {
			return counter
		}
	}
	return nil
}

func (c *Catalog) putSequence(s *Sequence) {
	c.sequences[s.ID], c.names[Path{s.Schema, s.Name}] = s, s.ID
}

func (e *editor) putSequence(s *Sequence) {
	e.Catalog.putSequence(s)
	added := slices.DeleteFunc(e.Diff.Added.Sequences, func(earlier *Sequence) bool { return earlier.ID == s.ID })
	e.Diff.Added.Sequences = append(added, s)
	if counter := e.Catalog.CounterOf(s); counter != nil {
		table, column := e.Catalog.tables[s.Table].withOwnColumn(s.Column)
		column.Counter = &Counter{counter.Kind, *s}
		e.putTable(table)
	}
}

// CreateSequence adds a sequence.
type CreateSequence struct {
	// Sequence has no ids of its own yet.
	Sequence Sequence
	// Owner is as for CreateTable.
	Owner       Connection
	IfNotExists bool
}

func (edit CreateSequence) apply(e *editor) (err error) {
	s := edit.Sequence
	if s.Schema, err = e.schemaFor(Path{s.Schema, s.Name}, edit.Owner); err != nil {
		return err
	}
	if e.Catalog.KindOf(s.Schema, s.Name) != "" {
		return e.exists(edit.IfNotExists, Duplicated(s.Name))
	}
	if err := e.checkOwner(&s); err != nil {
		return err
	}
	s.ID = e.takeIDs(2)
	s.State = s.ID + 1
	e.putSequence(&s)
	e.adopt(s.ID)
	return e.Catalog.checkSameOwner(&s)
}

func (e *editor) checkOwner(s *Sequence) error {
	switch table := e.Catalog.tables[s.Table]; {
	case s.Table == 0:
		return nil
	case table == nil:
		return dropped("table")
	case table.Schema != s.Schema:
		return sqlerr.New(sqlerr.ObjectNotInState, "sequence must be in same schema as table it is linked to")
	}
	return nil
}

// addCounter gives a column a sequence like the counter's, named after the column unless it has a name.
func (e *editor) addCounter(tableID ID, columnID ColumnID, counter Counter) error {
	table, column := e.Catalog.tables[tableID].withOwnColumn(columnID)
	if counter.Name != "" && e.Catalog.KindOf(table.Schema, counter.Name) != "" {
		return Duplicated(counter.Name)
	}
	counter.Name = cmp.Or(counter.Name, e.freeName(table, []string{column.Name}, "seq"))
	counter.ID = e.takeIDs(2)
	counter.State, counter.Schema, counter.Table, counter.Column = counter.ID+1, table.Schema, tableID, columnID
	column.Counter = &counter
	e.putTable(table)
	e.putSequence(new(counter.Sequence))
	e.adoptFor(e.Catalog.OwnerOf(tableID), counter.ID)
	return nil
}

// AlterSequence replaces a sequence's options, which must still be those that the statement saw.
type AlterSequence struct {
	ID       ID
	Was, Now Series
	// Restart, unless nil, is the next value.
	Restart *int64
}

func (edit AlterSequence) apply(e *editor) error {
	current := e.Catalog.sequences[edit.ID]
	switch {
	case current == nil:
		return dropped("sequence")
	case current.Series != edit.Was:
		return sqlerr.New(sqlerr.SerializationFailure, "sequence %q was altered by another statement while this one ran", current.Name)
	}
	s := *current
	if s.Series = edit.Now; edit.Restart != nil {
		e.restart(&s, *edit.Restart)
	}
	if counter := e.Catalog.CounterOf(current); counter != nil && s.Type != current.Type {
		if counter.Kind != Serial {
			return sqlerr.Unsupported("changing the type of an identity column's sequence")
		}
		e.spellOutSerial(current)
	}
	e.putSequence(&s)
	return nil
}

func (e *editor) restart(s *Sequence, first int64) {
	e.Diff.Removed = append(e.Diff.Removed, s.State)
	s.State, s.First = e.takeIDs(1), first
}

// OwnSequence gives a sequence to a column, or to none if Table is 0.
type OwnSequence struct {
	ID     ID
	Table  ID
	Column ColumnID
}

func (edit OwnSequence) apply(e *editor) error {
	current := e.Catalog.sequences[edit.ID]
	if current == nil {
		return dropped("sequence")
	}
	switch counter := e.Catalog.CounterOf(current); {
	case counter != nil && counter.Kind != Serial:
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot change ownership of identity sequence").
			WithDetail(`Sequence "%s" is linked to table "%s".`, current.Name, e.Catalog.tables[current.Table].Name)
	case counter != nil && (edit.Table != current.Table || edit.Column != current.Column):
		e.spellOutSerial(current)
	}
	if table := e.Catalog.tables[edit.Table]; table != nil && table.Position(edit.Column) < 0 {
		return table.requireColumns(edit.Column)
	}
	s := *current
	s.Table, s.Column = edit.Table, edit.Column
	if err := cmp.Or(e.Catalog.checkSameOwner(&s), e.checkOwner(&s)); err != nil {
		return err
	}
	e.putSequence(&s)
	return nil
}

// spellOutSerial gives a serial column the default that it stands for, as its sequence no longer fits it.
func (e *editor) spellOutSerial(s *Sequence) {
	table, column := e.Catalog.tables[s.Table].withOwnColumn(s.Column)
	column.Counter, column.Default = nil, NextValue(s.ID)
	e.putTable(table)
}

// NextValue returns the default that a serial column stands for.
func NextValue(sequence ID) Text {
	const call = "nextval("
	return Text{SQL: call + "'')", Mentions: []Mention{{Kind: SequenceMention, Start: len(call), End: len(call) + len("''"), Object: sequence}}}
}

func (e *editor) removeSequence(s *Sequence) {
	e.remove(s.ID, Path{s.Schema, s.Name})
	e.Diff.Removed = append(e.Diff.Removed, s.State)
}
