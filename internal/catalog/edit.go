package catalog

import (
	"maps"
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// Edit is one DDL step, as plain data. It is checked against the catalog
// that it is committed on, which may be newer than the one it was bound on.
type Edit interface{ apply(*editor) error }

// Diff is what edits did to a catalog.
type Diff struct {
	Added Objects
	// Removed lists databases, schemas, tables and counters.
	Removed []ID `json:",omitzero"`
	// DroppedTablets are the partitions of the removed and the replaced tables.
	DroppedTablets []Partition `json:",omitzero"`
}

// Edited is the result of Apply.
type Edited struct {
	Catalog *Catalog
	Diff    Diff
	Notices []sqlerr.Notice
}

// Apply makes all the edits, in order, or none.
func (c *Catalog) Apply(edits []Edit) (Edited, error) {
	e := &editor{Edited{Catalog: &Catalog{
		nextID:    c.nextID,
		databases: maps.Clone(c.databases),
		schemas:   maps.Clone(c.schemas),
		tables:    maps.Clone(c.tables),
		names:     maps.Clone(c.names),
	}}}
	for _, edit := range edits {
		if err := edit.apply(e); err != nil {
			return Edited{}, err
		}
	}
	e.Diff.Added.NextID = e.Catalog.nextID
	return e.Edited, nil
}

type editor struct{ Edited }

func (e *editor) takeIDs(count int) ID {
	first := e.Catalog.nextID
	e.Catalog.nextID += ID(count)
	return first
}

// exists turns err into a notice of the same state under IF NOT EXISTS.
func (e *editor) exists(ifNotExists bool, err *sqlerr.Error) error {
	return e.failUnless(ifNotExists, err, err.State)
}

// missing turns err into a plain notice under IF EXISTS.
func (e *editor) missing(ifExists bool, err *sqlerr.Error) error {
	return e.failUnless(ifExists, err, sqlerr.Success)
}

func (e *editor) failUnless(excused bool, err *sqlerr.Error, notice sqlerr.State) error {
	if !excused {
		return err
	}
	e.Notices = append(e.Notices, sqlerr.Noticef(notice, "%s, skipping", err.Message))
	return nil
}

// CreateDatabase adds a database with its public schema.
type CreateDatabase struct {
	Name        string
	IfNotExists bool
}

func (edit CreateDatabase) apply(e *editor) error {
	if e.Catalog.Database(edit.Name) != nil {
		return e.exists(edit.IfNotExists, sqlerr.New(sqlerr.DuplicateDatabase, "database %q already exists", edit.Name))
	}
	database := &Database{ID: e.takeIDs(1), Name: edit.Name}
	e.Catalog.putDatabase(database)
	e.Diff.Added.Databases = append(e.Diff.Added.Databases, database)
	return CreateSchema{Database: database.ID, Name: PublicSchema}.apply(e)
}

// CreateSchema adds a schema.
type CreateSchema struct {
	Database    ID
	Name        string
	IfNotExists bool
}

func (edit CreateSchema) apply(e *editor) error {
	if e.Catalog.databases[edit.Database] == nil {
		return sqlerr.New(sqlerr.InvalidDatabaseName, "the database of schema %q has been dropped", edit.Name)
	}
	if edit.Name == SystemSchema || e.Catalog.Schema(edit.Database, edit.Name) != nil {
		return e.exists(edit.IfNotExists, sqlerr.New(sqlerr.DuplicateSchema, "schema %q already exists", edit.Name))
	}
	schema := &Schema{ID: e.takeIDs(1), Database: edit.Database, Name: edit.Name}
	e.Catalog.putSchema(schema)
	e.Diff.Added.Schemas = append(e.Diff.Added.Schemas, schema)
	return nil
}

// CreateTable adds a table. It gives the table, its columns, its counters and
// its tablets their ids, and a Unique table its hidden columns.
type CreateTable struct {
	Table       Table
	IfNotExists bool
	// SequenceType is the hidden sequence column's, if that is the table's Sequence.
	SequenceType types.Type
}

func (edit CreateTable) apply(e *editor) error {
	table := edit.Table
	if e.Catalog.schemas[table.Schema] == nil {
		return sqlerr.New(sqlerr.InvalidSchemaName, "the schema of relation %q has been dropped", table.Name)
	}
	if e.Catalog.Table(table.Schema, table.Name) != nil {
		return e.exists(edit.IfNotExists, sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists", table.Name))
	}
	table.ID, table.Version = e.takeIDs(1), 1
	table.Columns, table.Partitions = slices.Clone(table.Columns), slices.Clone(table.Partitions)
	for i := range table.Columns {
		column := &table.Columns[i]
		column.ID = DeclaredID(i)
		if column.Counter != nil {
			column.Counter = new(*column.Counter)
			column.Counter.ID = e.takeIDs(1)
		}
	}
	if table.Model == Unique {
		table.Columns = append(table.Columns, HiddenColumns()...)
	}
	if edit.SequenceType.Kind != types.Unknown {
		table.Columns[table.Position(SequenceID)].Type = edit.SequenceType
	}
	for i, partition := range table.Partitions {
		table.Partitions[i].FirstTablet = TabletID(e.takeIDs(partition.Buckets))
	}
	e.putTable(&table)
	return nil
}

func (e *editor) putTable(table *Table) {
	e.Catalog.putTable(table)
	e.Diff.Added.Tables = append(e.Diff.Added.Tables, table)
}

// DropDatabase removes a database and all that it holds.
type DropDatabase struct {
	Name     string
	IfExists bool
}

func (edit DropDatabase) apply(e *editor) error {
	if edit.Name == FirstDatabase {
		return sqlerr.New(sqlerr.ObjectInUse, "cannot drop database %q, which clients connect to by default", edit.Name)
	}
	database := e.Catalog.Database(edit.Name)
	if database == nil {
		return e.missing(edit.IfExists, sqlerr.New(sqlerr.InvalidDatabaseName, "database %q does not exist", edit.Name))
	}
	for _, schema := range e.Catalog.Schemas(database.ID) {
		e.removeSchema(schema)
	}
	e.remove(database.ID, childName{0, database.Name})
	return nil
}

// DropSchema removes a schema, which must be empty unless Cascade is set.
type DropSchema struct {
	Database ID
	Name     string
	IfExists bool
	Cascade  bool
}

func (edit DropSchema) apply(e *editor) error {
	schema := e.Catalog.Schema(edit.Database, edit.Name)
	if schema == nil {
		return e.missing(edit.IfExists, sqlerr.New(sqlerr.InvalidSchemaName, "schema %q does not exist", edit.Name))
	}
	for _, table := range e.Catalog.Tables(schema.ID) {
		if !edit.Cascade {
			return sqlerr.New(sqlerr.DependentObjectsExist, "cannot drop schema %s because other objects depend on it", schema.Name).
				WithDetail("table %s.%s depends on schema %s", schema.Name, table.Name, schema.Name).
				WithHint("Use DROP ... CASCADE to drop the dependent objects too.")
		}
		e.Notices = append(e.Notices, sqlerr.Noticef(sqlerr.Success, "drop cascades to table %s.%s", schema.Name, table.Name))
	}
	e.removeSchema(schema)
	return nil
}

// DropTable removes a table.
type DropTable struct {
	Schema   ID
	Name     string
	IfExists bool
}

func (edit DropTable) apply(e *editor) error {
	table := e.Catalog.Table(edit.Schema, edit.Name)
	if table == nil {
		return e.missing(edit.IfExists, sqlerr.New(sqlerr.UndefinedTable, "table %q does not exist", edit.Name))
	}
	e.removeTable(table)
	return nil
}

func (e *editor) removeSchema(schema *Schema) {
	for _, table := range e.Catalog.Tables(schema.ID) {
		e.removeTable(table)
	}
	e.remove(schema.ID, childName{schema.Database, schema.Name})
}

func (e *editor) removeTable(table *Table) {
	e.remove(table.ID, childName{table.Schema, table.Name})
	e.Diff.DroppedTablets = append(e.Diff.DroppedTablets, table.Partitions...)
	for _, column := range table.Columns {
		if column.Counter != nil {
			e.Diff.Removed = append(e.Diff.Removed, column.Counter.ID)
		}
	}
}

func (e *editor) remove(id ID, name childName) {
	delete(e.Catalog.databases, id)
	delete(e.Catalog.schemas, id)
	delete(e.Catalog.tables, id)
	delete(e.Catalog.names, name)
	e.Diff.Removed = append(e.Diff.Removed, id)
}
