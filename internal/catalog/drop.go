package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// DropDatabase removes a database and all that it holds, unless a view outside it reads any of that.
type DropDatabase struct {
	Name     string
	IfExists bool
	Disposal Disposal
}

func (edit DropDatabase) apply(e *editor) error {
	if edit.Name == FirstDatabase {
		return sqlerr.New(sqlerr.ObjectInUse, "cannot drop database %q, which clients connect to by default", edit.Name)
	}
	database := e.Catalog.Database(edit.Name)
	if database == nil {
		return e.missing(edit.IfExists, sqlerr.New(sqlerr.InvalidDatabaseName, "database %q does not exist", edit.Name))
	}
	if err := cmp.Or(e.mayDrop(database.ID), e.Catalog.checkUnsubscribed(database)); err != nil {
		return err
	}
	var held []ID
	for _, schema := range e.Catalog.Schemas(database.ID) {
		held = append(held, e.Catalog.relationsIn(schema.ID)...)
	}
	if outside := e.Catalog.readers(held); len(outside) > 0 {
		return e.dependedOn("database "+database.Name, outside).WithHint("Drop those views first.")
	}
	return e.discard([]ID{database.ID}, edit.Disposal, func() error {
		e.removeJobs(func(j *Job) bool { return j.Database == database.ID })
		for _, schema := range e.Catalog.Schemas(database.ID) {
			e.removeSchema(schema)
		}
		e.remove(database.ID, Path{0, database.Name})
		return nil
	})
}

// DropSchemas removes schemas, which must be empty unless Cascade is set.
type DropSchemas struct {
	Paths             []Path
	IfExists, Cascade bool
	Disposal          Disposal
}

func (edit DropSchemas) apply(e *editor) error {
	var schemas, held []ID
	var dependents []dependency
	for _, path := range edit.Paths {
		schema := e.Catalog.Schema(path.Parent, path.Name)
		if schema == nil {
			if err := e.missing(edit.IfExists, sqlerr.New(sqlerr.InvalidSchemaName, "schema %q does not exist", path.Name)); err != nil {
				return err
			}
		} else if err := e.mayDrop(schema.ID); err != nil {
			return err
		} else if !slices.Contains(schemas, schema.ID) {
			schemas = append(schemas, schema.ID)
			for _, id := range e.Catalog.relationsIn(schema.ID) {
				held = append(held, id)
				if sequence := e.Catalog.sequences[id]; sequence == nil || sequence.Table == 0 {
					dependents = append(dependents, dependency{relation: id, on: schema.ID})
				}
			}
		}
	}
	return e.discard(schemas, edit.Disposal, func() error {
		if err := e.cascade(edit.Cascade, schemas, append(dependents, e.Catalog.readers(held)...)); err != nil {
			return err
		}
		for _, id := range schemas {
			e.removeSchema(e.Catalog.schemas[id])
		}
		return nil
	})
}

// DropRelations removes tables, views, indexes or sequences. No other view or default may need them unless Cascade is set.
type DropRelations struct {
	Kind              Kind
	Paths             []Path
	IfExists, Cascade bool
	Disposal          Disposal
}

func (edit DropRelations) apply(e *editor) error {
	var ids []ID
	seen := map[ID]bool{}
	for _, path := range edit.Paths {
		id := e.Catalog.names[path]
		switch kind := e.Catalog.SpokenKind(id); {
		case kind == "":
			if err := e.missing(edit.IfExists, edit.Kind.Undefined(path.Name)); err != nil {
				return err
			}
		case kind != edit.Kind:
			return edit.Kind.Mismatch(path.Name).WithHint("Use DROP %s to remove %s.", strings.ToUpper(string(kind)), kind.withArticle())
		case !seen[id]:
			if err := cmp.Or(e.mayDrop(id), e.Catalog.checkDroppable(id)); err != nil {
				return err
			}
			ids, seen[id] = append(ids, id), true
		}
	}
	return e.discard(ids, edit.Disposal, func() error {
		if err := e.cascade(edit.Cascade, ids, e.Catalog.readers(ids)); err != nil {
			return err
		}
		for _, id := range ids {
			e.removeRelation(id)
		}
		return nil
	})
}

// checkDroppable refuses an index or a sequence that a table cannot do without.
func (c *Catalog) checkDroppable(id ID) error {
	var whole string
	if table := c.IndexedTable(id); table != nil && table.KeyObjects.Index == id {
		whole = fmt.Sprintf("constraint %s on %s", table.PrimaryKey, c.describe(table.ID))
	} else if table != nil {
		return table.checkParsers(table.withoutIndex(id))
	} else if s := c.sequences[id]; s != nil && c.CounterOf(s) != nil && c.CounterOf(s).Kind != Serial {
		whole = c.describeColumn(s.Table, s.Column)
	} else {
		return nil
	}
	return sqlerr.New(sqlerr.DependentObjectsExist, "cannot drop %s because %s requires it", c.describe(id), whole)
}

// Undefined is the error of dropping a relation that is not there.
func (k Kind) Undefined(name string) *sqlerr.Error {
	state := sqlerr.UndefinedTable
	if k == IndexKind {
		state = sqlerr.UndefinedObject
	}
	return sqlerr.New(state, `%s "%s" does not exist`, k, name)
}

// Mismatch is the error of naming a relation of another kind.
func (k Kind) Mismatch(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.WrongObjectType, `"%s" is not %s`, name, k.withArticle())
}

func (k Kind) withArticle() string {
	if k == IndexKind {
		return "an index"
	}
	return "a " + string(k)
}

// dependency is a relation or, if column is set, a default, that cannot stay without another object.
type dependency struct {
	relation, on ID
	column       ColumnID
	// onColumn, if set, is the column of `on` that it needs.
	onColumn ColumnID
}

// relationsIn returns a schema's tables, views and sequences, oldest first.
func (c *Catalog) relationsIn(schema ID) (ids []ID) {
	for _, table := range c.Tables(schema) {
		ids = append(ids, table.ID)
	}
	for _, view := range c.Views(schema) {
		ids = append(ids, view.ID)
	}
	for _, sequence := range c.Sequences(schema) {
		ids = append(ids, sequence.ID)
	}
	slices.Sort(ids)
	return ids
}

// readers returns the other views and the defaults that need any of the relations or their sequences, directly or through each other.
func (c *Catalog) readers(relations []ID) (found []dependency) {
	needs, seen, queue := c.needs(), map[ID]bool{}, slices.Clone(relations)
	for _, id := range relations {
		seen[id] = true
	}
	for _, sequence := range matching(c.sequences, func(s *Sequence) bool { return seen[s.Table] && !seen[s.ID] }) {
		queue = append(queue, sequence.ID)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, d := range needs[queue[0]] {
			if seen[d.relation] {
				continue
			}
			// A synchronous view goes with its table unasked, but what reads it does not.
			if view := c.views[d.relation]; view == nil || view.Base != d.on {
				found = append(found, d)
			}
			if d.column == 0 {
				seen[d.relation], queue = true, append(queue, d.relation)
			}
		}
	}
	return found
}

// needs lists what depends directly on each relation.
func (c *Catalog) needs() map[ID][]dependency {
	needs := map[ID][]dependency{}
	if len(c.sequences) > 0 {
		for _, table := range c.AllTables() {
			for i := range table.Columns {
				for _, id := range table.Columns[i].ShownDefault().Sequences() {
					needs[id] = append(needs[id], dependency{relation: table.ID, on: id, column: table.Columns[i].ID})
				}
			}
		}
	}
	for _, view := range c.queries() {
		for _, id := range view.Reads() {
			needs[id] = append(needs[id], dependency{relation: view.ID, on: id})
		}
	}
	return needs
}

// cascade removes what depends on the objects that a statement names, or else refuses the statement.
func (e *editor) cascade(allowed bool, named []ID, dependents []dependency) error {
	if len(dependents) == 0 {
		return nil
	}
	if !allowed {
		err := e.dependedOn(e.Catalog.describe(named[0]), dependents)
		if len(named) > 1 {
			err.Message = "cannot drop desired object(s) because other objects depend on them"
		}
		return err.WithHint("Use DROP ... CASCADE to drop the dependent objects too.")
	}
	notice := sqlerr.Noticef(sqlerr.Success, "%s", listLines(dependents, func(d dependency) string {
		return "drop cascades to " + e.Catalog.describeDependent(d)
	}))
	if len(dependents) > 1 {
		notice.Message, notice.Detail = fmt.Sprintf("drop cascades to %d other objects", len(dependents)), notice.Message
	}
	e.Notices = append(e.Notices, notice)
	for _, d := range dependents {
		if d.column == 0 {
			e.removeRelation(d.relation)
		} else if err := (SetDefault{Table: d.relation, Column: d.column}).apply(e); err != nil {
			return err
		}
	}
	return nil
}

func (e *editor) dependedOn(what string, dependents []dependency) *sqlerr.Error {
	return sqlerr.New(sqlerr.DependentObjectsExist, "cannot drop %s because other objects depend on it", what).
		WithDetail("%s", listLines(dependents, func(d dependency) string {
			if d.onColumn != 0 {
				return e.Catalog.describeDependent(d) + " depends on " + e.Catalog.describeColumn(d.on, d.onColumn)
			}
			return e.Catalog.describeDependent(d) + " depends on " + e.Catalog.describe(d.on)
		}))
}

func listLines(dependents []dependency, line func(dependency) string) string {
	const mostLines = 100
	var lines []string
	for _, d := range dependents[:min(len(dependents), mostLines)] {
		lines = append(lines, line(d))
	}
	if rest := len(dependents) - mostLines; rest > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", rest))
	}
	return strings.Join(lines, "\n")
}

func (c *Catalog) describeDependent(d dependency) string {
	if d.column != 0 {
		return "default value for " + c.describeColumn(d.relation, d.column)
	}
	return c.describe(d.relation)
}

func (c *Catalog) describeColumn(id ID, column ColumnID) string {
	table := c.tables[id]
	return fmt.Sprintf("column %s of %s", table.Columns[table.Position(column)].Name, c.describe(id))
}

// describe names a schema or a relation in a message.
func (c *Catalog) describe(id ID) string {
	kind, path := c.Relation(id)
	if kind == "" {
		return "schema " + c.schemas[id].Name
	}
	kind = c.SpokenKind(id)
	if schema := c.schemas[path.Parent]; schema.Name != PublicSchema && schema.Owner == 0 {
		return fmt.Sprintf("%s %s.%s", kind, schema.Name, path.Name)
	}
	return fmt.Sprintf("%s %s", kind, path.Name)
}

func (e *editor) removeSchema(schema *Schema) {
	for _, id := range e.Catalog.relationsIn(schema.ID) {
		e.removeRelation(id)
	}
	if schema.Owner != 0 {
		delete(e.Catalog.temporary, schema.Owner)
	}
	e.remove(schema.ID, Path{schema.Database, schema.Name})
}

// removeRelation passes over a sequence that has gone with its table.
func (e *editor) removeRelation(id ID) {
	if kind, _ := e.Catalog.Relation(id); kind != "" {
		e.removedRelations = append(e.removedRelations, id)
	}
	if table := e.Catalog.tables[id]; table != nil {
		e.removeTable(table)
	} else if view := e.Catalog.views[id]; view != nil {
		e.removeView(view)
	} else if sequence := e.Catalog.sequences[id]; sequence != nil {
		e.removeSequence(sequence)
	} else if e.Catalog.indexed[id] != 0 {
		e.removeIndex(id)
	}
}

func (e *editor) removeTable(table *Table) {
	e.remove(table.ID, Path{table.Schema, table.Name})
	e.Diff.DroppedTablets = append(e.Diff.DroppedTablets, table.allTablets()...)
	e.cancelJobs(table)
	for _, view := range e.Catalog.SynchronousViews(table) {
		e.removeView(view)
	}
	for _, sequence := range e.Catalog.OwnedSequences(table.ID) {
		e.removeSequence(sequence)
	}
	for _, index := range table.allIndexes() {
		e.remove(index.ID, Path{table.Schema, index.Name})
	}
}

func (e *editor) remove(id ID, path Path) {
	c := e.Catalog
	delete(c.databases, id)
	delete(c.schemas, id)
	delete(c.tables, id)
	delete(c.views, id)
	delete(c.sequences, id)
	delete(c.indexed, id)
	e.removeAccess(id)
	// A temporary schema has no name of its own, and a database may be called as it is.
	if c.names[path] == id {
		delete(c.names, path)
	}
	e.Diff.Removed = append(e.Diff.Removed, id)
}
