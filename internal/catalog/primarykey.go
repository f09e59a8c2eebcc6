package catalog

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// KeyObjects are the constraint and the index that PostgreSQL shows for a primary key. Both have its name.
type KeyObjects struct {
	Constraint, Index     ID
	Comment, IndexComment string `json:",omitzero"`
}

// KeyName returns what a table's primary key is called if it was given no name, and that is free.
func (t *Table) KeyName() string { return derivedName(t.Name, nil, "pkey") }

// nameKey gives a new primary key its ids, and another name if the one that it has by default is taken.
func (e *editor) nameKey(table *Table) error {
	switch {
	case table.PrimaryKey == table.KeyName():
		table.PrimaryKey = e.freeName(table, nil, "pkey")
	case table.PrimaryKey == table.Name || e.Catalog.KindOf(table.Schema, table.PrimaryKey) != "":
		return Duplicated(table.PrimaryKey)
	}
	if table.CheckNamed(table.PrimaryKey) >= 0 {
		return table.DuplicateConstraint(table.PrimaryKey)
	}
	first := e.takeIDs(2)
	table.KeyObjects = KeyObjects{Index: first, Constraint: first + 1}
	return nil
}

// AddPrimaryKey makes a Duplicate table merge on write. It follows a RenewTablets, and comes before the rows.
type AddPrimaryKey struct {
	Table         ID
	Name          string
	Key, HashedOn []ColumnID
	// Buckets, unless 0, is how many a table without Partitioning is to have.
	Buckets int
}

func (edit AddPrimaryKey) apply(e *editor) error {
	return e.alterTable(edit.Table, func(table *Table) error {
		if table.Model != Duplicate || table.requireColumns(edit.Key...) != nil {
			return table.alteredMeanwhile()
		}
		tunings := table.Tunings()
		table.Model, table.MergeOnWrite, table.PrimaryKey = Unique, true, edit.Name
		table.Columns, table.Key, table.HashedOn = append(table.Columns, HiddenColumns()...), table.positions(edit.Key), table.positions(edit.HashedOn)
		for _, position := range table.Key {
			table.Columns[position].NotNull = true
		}
		if edit.Buckets > 0 {
			table.Partitions = table.Placed([]Partition{{Name: table.Name, Buckets: edit.Buckets}}, e.takeIDs(edit.Buckets))
		}
		// The properties are set anew, one by one, to find any that a unique key rules out.
		table.Compaction = DefaultCompaction()
		for _, property := range tunings {
			if err := table.Tune(property); err != nil {
				return sqlerr.New(sqlerr.InvalidTableDefinition, `a table with the property "%s" = "%s" cannot have a primary key`,
					property.Name, property.Value).WithDetail("%s", err.Detail).WithHint("Set the property to its default first.")
			}
		}
		return cmp.Or(e.nameKey(table), table.nextVersion())
	})
}

// DropPrimaryKey leaves a Duplicate table with no key, and stands where AddPrimaryKey does. No view may group by the key unless Cascade is set.
type DropPrimaryKey struct {
	Table   ID
	Cascade bool
}

func (edit DropPrimaryKey) apply(e *editor) error {
	c, table := e.Catalog, e.Catalog.tables[edit.Table]
	if table == nil {
		return dropped("table")
	}
	if err := table.checkKeyDroppable(); err != nil {
		return err
	}
	var views []dependency
	for _, view := range c.queries() {
		if slices.Contains(view.Keyed, table.ID) {
			views = append(views, dependency{relation: view.ID, on: table.ID})
		}
	}
	if err := e.dropDependents("constraint "+table.PrimaryKey+" on "+c.describe(table.ID), edit.Cascade, views, nil); err != nil {
		return err
	}
	e.remove(table.KeyObjects.Index, Path{table.Schema, table.PrimaryKey})
	return e.alterTable(edit.Table, func(table *Table) error {
		if slices.Equal(table.HashedOn, table.Key) {
			table.HashedOn = nil
		}
		table.Model, table.MergeOnWrite, table.PrimaryKey, table.KeyObjects = Duplicate, false, "", KeyObjects{}
		table.Columns, table.Key = table.Visible(), nil
		return table.nextVersion()
	})
}

func (t *Table) checkKeyDroppable() error {
	refusal := sqlerr.New(sqlerr.DependentObjectsExist, `cannot drop the primary key of table "%s"`, t.Name)
	switch unique := slices.IndexFunc(t.Indexes, func(index Index) bool { return index.Unique }); {
	case t.PrimaryKey == "":
		return t.alteredMeanwhile()
	case t.Sequence != 0:
		return refusal.WithDetail("The table's sequence column decides between rows of equal key.").WithHint("Copy the rows to a table without it.")
	case len(t.Rollups) > 0:
		return refusal.WithDetail("The table has rollups or synchronous views.").WithHint("Drop them first.")
	case unique >= 0:
		return refusal.WithDetail(`It enforces the unique index "%s".`, t.Indexes[unique].Name).WithHint("Drop the index first.")
	}
	return nil
}
