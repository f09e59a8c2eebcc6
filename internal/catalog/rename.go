package catalog

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Rename gives a database, a schema or a relation another name. What refers to it does so by id.
type Rename struct {
	ID   ID
	Name string
}

func (edit Rename) apply(e *editor) error {
	c := e.Catalog
	if old := c.databases[edit.ID]; old != nil {
		if old.Name == FirstDatabase {
			return sqlerr.New(sqlerr.ObjectInUse, "cannot rename database %q, which clients connect to by default", old.Name)
		}
		if c.Database(edit.Name) != nil {
			return sqlerr.New(sqlerr.DuplicateDatabase, "database %q already exists", edit.Name)
		}
		database := *old
		database.Name = edit.Name
		delete(c.names, Path{0, old.Name})
		e.putDatabase(&database)
		return nil
	}
	if old := c.schemas[edit.ID]; old != nil {
		if c.Schema(old.Database, edit.Name) != nil {
			return sqlerr.New(sqlerr.DuplicateSchema, "schema %q already exists", edit.Name)
		}
		if err := e.keepMirroredSchema(old.ID); err != nil {
			return err
		}
		schema := *old
		schema.Name = edit.Name
		delete(c.names, Path{old.Database, old.Name})
		e.putSchema(&schema)
		return nil
	}
	kind, path := c.Relation(edit.ID)
	switch {
	case kind == "":
		return dropped("object")
	case c.KindOf(path.Parent, edit.Name) != "":
		return Duplicated(edit.Name)
	}
	return e.move(edit.ID, Path{path.Parent, edit.Name})
}

// SwapNames has two tables of a schema trade their names.
type SwapNames struct{ A, B ID }

func (edit SwapNames) apply(e *editor) error {
	a, b := e.Catalog.tables[edit.A], e.Catalog.tables[edit.B]
	if a == nil || b == nil || a.Schema != b.Schema {
		return dropped("table")
	}
	err := cmp.Or(e.move(a.ID, Path{b.Schema, b.Name}), e.move(b.ID, Path{a.Schema, a.Name}))
	e.Catalog.names[Path{b.Schema, b.Name}] = a.ID // The second move gave that name up.
	return err
}

// IsReferredTo reports whether a table has views, jobs or grants, which a new name does not change.
func (c *Catalog) IsReferredTo(table ID) bool {
	jobs := matching(c.jobs, func(j *Job) bool { return j.Table == table && !j.HasEnded() })
	return len(jobs) > 0 || len(c.readers([]ID{table})) > 0 || c.access[table] != nil && c.access[table].Grants != nil
}

// Supersedes reports whether another relation has the name that a table once had.
func (c *Catalog) Supersedes(earlier *Table) bool {
	return c.KindOf(earlier.Schema, earlier.Name) != "" && c.Named(earlier.Schema, earlier.Name) != earlier.ID
}

// HasRenamed reports whether a table is there under another name than it once had.
func (c *Catalog) HasRenamed(earlier *Table) bool {
	now := c.tables[earlier.ID]
	return now != nil && earlier.Base == 0 && (now.Name != earlier.Name || now.Schema != earlier.Schema)
}

// move puts a relation at a free place.
func (e *editor) move(id ID, to Path) error {
	c := e.Catalog
	kind, from := c.Relation(id)
	delete(c.names, from)
	switch kind {
	case ViewKind:
		view := *c.views[id]
		if err := e.renameRollupOf(&view, to.Name); err != nil {
			return err
		}
		view.Schema, view.Name = to.Parent, to.Name
		e.putView(&view)
	case SequenceKind:
		sequence := *c.sequences[id]
		sequence.Schema, sequence.Name = to.Parent, to.Name
		e.putSequence(&sequence)
	case IndexKind:
		return e.alterTable(c.indexed[id], func(table *Table) error {
			if id != table.KeyObjects.Index {
				index := &table.Indexes[table.indexAt(id)]
				if other := table.IndexNamed(to.Name); other != nil && other != index {
					return Duplicated(to.Name)
				}
				index.Name, index.Alias = to.Name, ""
			} else if table.hasConstraint(to.Name) {
				return table.DuplicateConstraint(to.Name)
			} else {
				table.PrimaryKey = to.Name
			}
			return nil
		})
	default:
		return e.alterTable(id, func(table *Table) error {
			for position := range table.Visible() {
				if to.Name != from.Name {
					table.keepNotNullName(position)
				}
			}
			table.Schema, table.Name = to.Parent, to.Name
			if table.Partitioning == nil {
				table.Partitions[0].Name = to.Name
			}
			return nil
		})
	}
	return nil
}

// SetSchema moves a view, a sequence, or a table with its indexes and sequences.
type SetSchema struct{ ID, Schema ID }

func (edit SetSchema) apply(e *editor) error {
	c, target := e.Catalog, e.Catalog.schemas[edit.Schema]
	kind, from := c.Relation(edit.ID)
	switch {
	case kind == "" || target == nil:
		return dropped("object")
	case from.Parent == edit.Schema:
		return nil
	case c.schemas[from.Parent].Owner != 0 || target.Owner != 0:
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot move objects into or out of temporary schemas")
	case c.schemas[from.Parent].Database != target.Database:
		return sqlerr.Unsupported("moving a %s to another database", kind)
	case kind == SequenceKind && c.sequences[edit.ID].Table != 0:
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot move an owned sequence into another schema").
			WithDetail(`Sequence "%s" is linked to table "%s".`, from.Name, c.tables[c.sequences[edit.ID].Table].Name)
	}
	if err := c.checkMovable(edit.ID); err != nil {
		return err
	}
	moved, names := []ID{edit.ID}, []string{from.Name}
	if kind == TableKind {
		for _, view := range c.SynchronousViews(c.tables[edit.ID]) {
			moved, names = append(moved, view.ID), append(names, view.Name)
		}
	}
	for _, sequence := range c.OwnedSequences(edit.ID) {
		moved, names = append(moved, sequence.ID), append(names, sequence.Name)
	}
	if kind == TableKind || kind == MaterializedKind {
		for _, index := range c.tables[edit.ID].allIndexes() {
			names = append(names, index.Name)
			delete(c.names, Path{from.Parent, index.Name})
		}
	}
	for _, name := range names {
		if c.KindOf(target.ID, name) != "" {
			return sqlerr.New(sqlerr.DuplicateTable, `relation "%s" already exists in schema "%s"`, name, target.Name)
		}
	}
	for i, id := range moved {
		if err := e.move(id, Path{target.ID, names[i]}); err != nil {
			return err
		}
	}
	return nil
}

// RenameColumn renames a Column of a table, or the one at a Position of a view.
type RenameColumn struct {
	Relation ID
	Column   ColumnID
	Position int
	Name     string
}

// keepNotNullName comes before a rename, which would change a name that is derived.
func (t *Table) keepNotNullName(position int) {
	t.Columns[position].NotNullName = t.NotNullName(position)
}

func (edit RenameColumn) apply(e *editor) error {
	if old := e.Catalog.tables[edit.Relation]; old != nil && old.Position(edit.Column) >= 0 {
		table, _ := old.withOwnColumn(edit.Column)
		table.keepNotNullName(old.Position(edit.Column))
		table.renameInRollups(edit.Column, edit.Name)
		e.putTable(table)
	}
	return e.alterColumns(edit.Relation, edit.Column, edit.Position, func(relation string, columns []Column, at int) error {
		if slices.ContainsFunc(columns, func(c Column) bool { return c.Name == edit.Name }) {
			return DuplicateColumn(relation, edit.Name)
		}
		columns[at].Name = edit.Name
		return nil
	})
}

func (e *editor) alterColumns(id ID, column ColumnID, position int, change func(relation string, columns []Column, at int) error) error {
	if e.Catalog.views[id] == nil {
		return e.alterColumn(id, column, func(table *Table, _ *Column) error {
			return change(table.Name, table.Columns, table.Position(column))
		})
	}
	view := *e.Catalog.views[id]
	view.Columns = slices.Clone(view.Columns)
	if err := change(view.Name, view.Columns, position); err != nil {
		return err
	}
	e.putView(&view)
	return nil
}
