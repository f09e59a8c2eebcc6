package catalog

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// DropColumn removes a column with its indexes, checks and sequences. No view or other default may need those unless Cascade is set.
type DropColumn struct {
	Table   ID
	Column  ColumnID
	Cascade bool
	// IsReplaced says that a later edit adds a column, so this may be the only one.
	IsReplaced bool
}

func (edit DropColumn) apply(e *editor) error {
	table := e.Catalog.tables[edit.Table]
	if table == nil {
		return dropped("table")
	}
	if table.Position(edit.Column) < 0 {
		return table.alteredMeanwhile()
	}
	if err := edit.Check(table); err != nil {
		return err
	}
	if err := edit.dropUsers(e, table); err != nil {
		return err
	}
	for _, index := range table.Indexes {
		if slices.Contains(index.columns(), edit.Column) {
			e.removeIndex(index.ID)
		}
	}
	return e.alterColumn(edit.Table, edit.Column, func(table *Table, column *Column) error {
		if slices.Contains(table.Key, table.Position(column.ID)) {
			return table.alteredMeanwhile()
		}
		table.Checks = slices.DeleteFunc(table.Checks, func(c Check) bool { return slices.Contains(c.Expr.Columns(), column.ID) })
		table.Filters = slices.DeleteFunc(slices.Clone(table.Filters), func(s Structure) bool { return s.Column == column.ID })
		table.Dropped = append(slices.Clip(table.Dropped), Column{ID: column.ID, Type: column.Type, Aggregation: column.Aggregation, Missing: column.Missing})
		table.setColumns(table.columnsBut(column.ID))
		return cmp.Or(table.checkRollupsWithout(column, "drop"), table.nextVersion())
	})
}

// Check refuses a column without which rows would meet, rank or lie otherwise. A Duplicate table must first lose it from its Key.
func (edit DropColumn) Check(t *Table) error {
	var reason string
	id, position := edit.Column, t.Position(edit.Column)
	switch {
	case len(t.Visible()) == 1 && !edit.IsReplaced:
		reason = "It is the table's only column."
	case t.Model != Duplicate && slices.Contains(t.Key, position):
		reason = "It is in the key, so rows that differ only in it would become one."
	case t.Partitioning != nil && slices.Contains(t.Partitioning.Columns, id):
		reason = "The table is partitioned by it."
	case slices.Contains(t.HashedOn, position):
		reason = "The table is distributed by it."
	case t.Sequence == id:
		reason = "It is the table's sequence column, which decides between rows of equal key."
	default:
		return nil
	}
	return sqlerr.New(sqlerr.InvalidTableDefinition, `cannot drop column "%s" of table "%s"`, t.Columns[position].Name, t.Name).
		WithDetail("%s", reason).WithHint("Copy the rows to a table without it.")
}

// dropUsers removes the views that use the column, and the sequences that it owns.
func (edit DropColumn) dropUsers(e *editor, table *Table) error {
	c := e.Catalog
	sequences := slices.DeleteFunc(c.OwnedSequences(table.ID), func(s *Sequence) bool { return s.Column != edit.Column })
	return e.dropDependents(c.describeColumn(table.ID, edit.Column), edit.Cascade, c.usersOf(table, edit.Column), sequences)
}

// dropDependents removes the views that need a part of a table, the sequences that it owns, and in turn what needs those.
func (e *editor) dropDependents(part string, cascade bool, views []dependency, owned []*Sequence) error {
	var gone []ID
	for _, d := range views {
		gone = append(gone, d.relation)
	}
	for _, sequence := range owned {
		gone = append(gone, sequence.ID)
	}
	dependents := append(views, slices.DeleteFunc(e.Catalog.readers(gone), func(d dependency) bool {
		return slices.ContainsFunc(owned, func(s *Sequence) bool { return d.relation == s.Table && d.column == s.Column })
	})...)
	if len(dependents) > 0 && !cascade {
		return e.dependedOn(part, dependents).WithHint("Use DROP ... CASCADE to drop the dependent objects too.")
	}
	if err := e.cascade(true, nil, dependents); err != nil {
		return err
	}
	for _, sequence := range owned {
		e.removeSequence(sequence)
	}
	return nil
}

// usersOf returns the views whose queries name a column, or take it with a *.
func (c *Catalog) usersOf(table *Table, column ColumnID) (users []dependency) {
	for _, view := range slices.DeleteFunc(c.queries(), func(v *View) bool { return !v.Uses(table.ID, column) }) {
		users = append(users, dependency{relation: view.ID, on: table.ID, onColumn: column})
	}
	return users
}

// columns returns all that the index names.
func (index *Index) columns() []ColumnID {
	ids := slices.Concat(index.Include, index.Where.Columns())
	for _, key := range index.Keys {
		if ids = append(ids, key.Expr.Columns()...); key.Column != 0 {
			ids = append(ids, key.Column)
		}
	}
	return ids
}
