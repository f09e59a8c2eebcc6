package catalog

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// MaxColumns bounds a segment's footer and what a writer holds, a page for each column.
const MaxColumns = 10_000

// NextColumnID returns one that no column of the table has had.
func (t *Table) NextColumnID() ColumnID {
	next := firstDeclaredID
	for _, columns := range [][]Column{t.Columns, t.Dropped} {
		for i := range columns {
			next = max(next, columns[i].ID+1)
		}
	}
	return next
}

// requireColumns is for an edit whose columns may have been dropped since it was bound.
func (t *Table) requireColumns(ids ...ColumnID) error {
	if slices.ContainsFunc(ids, func(id ColumnID) bool { return t.Position(id) < 0 }) {
		return sqlerr.New(sqlerr.UndefinedColumn, "a column of relation %q that the statement names has been dropped", t.Name)
	}
	return nil
}

// alterColumn is alterTable for a change of one column.
func (e *editor) alterColumn(id ID, column ColumnID, change func(*Table, *Column) error) error {
	return e.alterTable(id, func(table *Table) error {
		if err := table.requireColumns(column); err != nil {
			return err
		}
		return change(table, &table.Columns[table.Position(column)])
	})
}

// nextVersion comes with each change of what a row holds, or where.
func (t *Table) nextVersion() error {
	t.Version++
	return t.BeingBuilt()
}

// Place is where a column goes: first, after another, or with neither at the end.
type Place struct {
	First bool
	After ColumnID
}

// insertColumn takes the table's other columns.
func (t *Table) insertColumn(others []Column, column Column, place Place) error {
	at := len((&Table{Columns: others}).Visible())
	if place.First {
		at = 0
	} else if place.After != 0 {
		if at = slices.IndexFunc(others, func(c Column) bool { return c.ID == place.After }) + 1; at == 0 {
			return t.requireColumns(place.After)
		}
	}
	t.setColumns(slices.Concat(others[:at], []Column{column}, others[at:]))
	return t.nextVersion()
}

// DuplicateColumn is the error of one whose name is taken.
func DuplicateColumn(relation, name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.DuplicateColumn, `column "%s" of relation "%s" already exists`, name, relation)
}

// AddColumn adds a column, whose id must still be the table's next: its transaction may have written rows with it.
type AddColumn struct {
	Table  ID
	Column Column
	Place  Place
}

func (edit AddColumn) apply(e *editor) error {
	column := edit.Column
	err := e.alterTable(edit.Table, func(table *Table) error {
		switch {
		case column.ID != table.NextColumnID():
			return table.alteredMeanwhile()
		case slices.ContainsFunc(table.Columns, func(c Column) bool { return c.Name == column.Name }):
			return DuplicateColumn(table.Name, column.Name)
		case len(table.Visible()) >= MaxColumns:
			return sqlerr.New(sqlerr.TooManyColumns, "tables can have at most %d columns", MaxColumns)
		case column.NotNullName != "" && table.hasConstraint(column.NotNullName):
			return table.DuplicateConstraint(column.NotNullName)
		}
		column.Since = table.Version + 1
		return cmp.Or(e.checkMentions(column.Default), table.insertColumn(table.Columns, column, edit.Place))
	})
	if err != nil || column.Counter == nil {
		return err
	}
	return e.addCounter(edit.Table, column.ID, *column.Counter)
}

// MoveColumn gives a column another place among the table's. Rows keep their order.
type MoveColumn struct {
	Table  ID
	Column ColumnID
	Place  Place
}

func (edit MoveColumn) apply(e *editor) error {
	return e.alterColumn(edit.Table, edit.Column, func(table *Table, column *Column) error {
		if edit.Place.After == column.ID {
			return sqlerr.New(sqlerr.InvalidTableDefinition, `column "%s" cannot come after itself`, column.Name)
		}
		return table.insertColumn(table.columnsBut(column.ID), *column, edit.Place)
	})
}

func (t *Table) columnsBut(id ColumnID) []Column {
	return slices.DeleteFunc(slices.Clone(t.Columns), func(c Column) bool { return c.ID == id })
}

// OrderColumns puts all the declared columns in an order. Rows keep theirs.
type OrderColumns struct {
	Table   ID
	Columns []ColumnID
}

func (edit OrderColumns) apply(e *editor) error {
	return e.alterTable(edit.Table, func(table *Table) error {
		if len(edit.Columns) != len(table.Visible()) || table.requireColumns(edit.Columns...) != nil {
			return table.alteredMeanwhile()
		}
		columns := slices.Clone(table.Columns)
		for i, id := range edit.Columns {
			columns[i] = table.Columns[table.Position(id)]
		}
		table.setColumns(columns)
		return table.nextVersion()
	})
}

// SetKey gives a table the key that its rows have just been rewritten by.
type SetKey struct {
	Table ID
	Key   []ColumnID
}

func (edit SetKey) apply(e *editor) error {
	return e.alterTable(edit.Table, func(table *Table) error {
		if len(table.HashedOn) == 0 && table.Model != Duplicate {
			table.HashedOn = table.Key // Rows stay in the buckets that the old key picked.
		}
		table.Key = table.positions(edit.Key)
		return cmp.Or(table.requireColumns(edit.Key...), table.nextVersion())
	})
}

// SetColumnType widens the type of a column, unless its values have just been Rewritten.
type SetColumnType struct {
	Table     ID
	Column    ColumnID
	Type      types.Type
	Variant   bool
	Rewritten bool
	// Computed says that they are not just the old ones, cast.
	Computed bool
}

func (edit SetColumnType) apply(e *editor) error {
	return e.alterColumn(edit.Table, edit.Column, func(table *Table, column *Column) error {
		if err := e.keepMirroredValues(table, column); edit.Computed && err != nil {
			return err
		}
		if views := e.Catalog.usersOf(table, column.ID); len(views) > 0 {
			return sqlerr.New(sqlerr.FeatureNotSupported, "cannot alter type of a column used by a view or rule").
				WithDetail(`%s depends on column "%s"`, e.Catalog.describe(views[0].relation), column.Name)
		}
		if err := table.checkRollupsWithout(column, "alter"); err != nil {
			return err
		}
		if !edit.Rewritten && !Widens(column.Type, edit.Type) {
			return table.alteredMeanwhile()
		}
		if column.Type, column.Variant = edit.Type, edit.Variant; edit.Rewritten {
			column.Missing = nil
		}
		if counter := column.Counter; counter != nil {
			sequence := *e.Catalog.sequences[counter.ID]
			if err := sequence.retype(edit.Type); err != nil {
				return err
			}
			column.Counter = &Counter{counter.Kind, sequence}
			e.putSequence(&sequence)
		}
		return table.nextVersion()
	})
}

// retype moves those bounds of a counter's sequence that were its type's.
func (s *Sequence) retype(to types.Type) error {
	oldLow, oldHigh := s.Type.IntRange()
	low, high := to.IntRange()
	if s.Min == oldLow.Int64() {
		s.Min = low.Int64()
	}
	if s.Max == oldHigh.Int64() {
		s.Max = high.Int64()
	}
	if s.Type = to; s.Min < low.Int64() || s.Max > high.Int64() || s.Start < s.Min || s.Start > s.Max {
		return sqlerr.New(sqlerr.InvalidParameterValue, `the bounds of sequence "%s" are out of range for type %s`, s.Name, to.Name())
	}
	return nil
}

func (t *Table) checkRollupsWithout(column *Column, verb string) error {
	if r := t.findRollup(func(r *Rollup) bool { return !r.IsHidden() && (r.Needs(column.ID) || column.ID == t.Sequence) }); r != nil {
		return sqlerr.New(sqlerr.DependentObjectsExist, "cannot %s column %q of table %q because %s %q depends on it", verb, column.Name, t.Name, r.Purpose, r.Name).
			WithHint("Drop the %s first.", r.Purpose)
	}
	return nil
}

// RenewTablets gives a table empty tablets, for its rows in a shape that the following edits describe.
type RenewTablets struct {
	Bound *Table
	// Plane is fixed, since later planes may be reserved before the transaction commits.
	Plane Plane
}

func (edit RenewTablets) apply(e *editor) error {
	return e.alterTable(edit.Bound.ID, func(table *Table) error {
		if !sameRows(edit.Bound, table) || len(table.Rollups)+len(table.Temporary) > 0 {
			return table.alteredMeanwhile()
		}
		if edit.Plane > maxPlane {
			return table.outOfPlanes()
		}
		e.dropPlane(table, table.Plane)
		old := table.Partitions
		table.Plane, table.LastPlane, table.Partitions = edit.Plane, max(table.LastPlane, edit.Plane), nil
		return cmp.Or(table.nextVersion(), e.addPartitions(table, table.Placed(old, e.takeIDs(TabletsIn(old)))))
	})
}
