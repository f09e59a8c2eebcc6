package catalog

import (
	"cmp"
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
	// Removed lists databases, schemas, tables, views, indexes, jobs, subscriptions, resources, storage policies, entries of the recycle bin, sequences and their states.
	Removed []ID `json:",omitzero"`
	// Superseded are the partitioned tables among the added and the removed ones, as they were before.
	Superseded []*Table `json:",omitzero"`
	// DroppedTablets are the partitions that neither a table nor the recycle bin has any more.
	DroppedTablets []Partition `json:",omitzero"`
}

// Edited is the result of Apply.
type Edited struct {
	Catalog *Catalog
	Diff    Diff
	Notices []sqlerr.Notice
	// IDs counts those that the edits took.
	IDs int
}

// Apply makes all the edits, in order, or none.
func (c *Catalog) Apply(edits []Edit) (Edited, error) {
	e := &editor{actor: Superuser, Edited: Edited{Catalog: &Catalog{
		nextID:    c.nextID,
		databases: maps.Clone(c.databases),
		schemas:   maps.Clone(c.schemas),
		tables:    maps.Clone(c.tables),
		views:     maps.Clone(c.views),
		sequences: maps.Clone(c.sequences),
		indexed:   maps.Clone(c.indexed),
		temporary: maps.Clone(c.temporary),
		names:     maps.Clone(c.names),
		roles:     maps.Clone(c.roles),
		access:    maps.Clone(c.access),
		jobs:      maps.Clone(c.jobs),
		bin:       c.bin,
		resources: maps.Clone(c.resources),
		policies:  maps.Clone(c.policies),

		subscriptions: maps.Clone(c.subscriptions),
	}}}
	for _, edit := range edits {
		if err := edit.apply(e); err != nil {
			return Edited{}, err
		}
	}
	e.Diff.Removed = e.stillRemoved()
	for _, table := range e.Diff.Added.Tables {
		if err := cmp.Or(checkTemporary(c.tables[table.ID], table), e.Catalog.checkStoragePolicies(table)); err != nil {
			return Edited{}, err
		}
	}
	e.Diff.Superseded = c.supersededBy(&e.Diff)
	e.Diff.Added.NextID, e.IDs = e.Catalog.nextID, int(e.Catalog.nextID-c.nextID)
	e.Catalog.deriveOrigins(c)
	return e.Edited, nil
}

func (c *Catalog) supersededBy(diff *Diff) (tables []*Table) {
	ids := slices.Clone(diff.Removed)
	for _, table := range diff.Added.Tables {
		ids = append(ids, table.ID)
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if table := c.tables[id]; table != nil && table.Partitioning != nil {
			tables = append(tables, table)
		}
	}
	return tables
}

type editor struct {
	Edited
	// actor is the role in whose name the current edit is made.
	actor ID
	// mirroring is the subscription that makes it, or 0.
	mirroring ID
	// removedRelations are those of Diff.Removed that did not just go with their table.
	removedRelations []ID
	// revived has, for what has come back or is kept after all, how long Diff.Removed then was.
	revived   map[ID]int
	hasOwnBin bool
}

// revive undoes the removals of an id so far.
func (e *editor) revive(id ID) {
	if e.revived == nil {
		e.revived = map[ID]int{}
	}
	e.revived[id] = len(e.Diff.Removed)
}

func (e *editor) stillRemoved() (ids []ID) {
	for i, id := range e.Diff.Removed {
		if i >= e.revived[id] {
			ids = append(ids, id)
		}
	}
	return ids
}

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
	e.putDatabase(database)
	e.adopt(database.ID)
	return CreateSchema{Database: database.ID, Name: PublicSchema, comment: publicComment}.apply(e)
}

// CreateSchema adds a schema.
type CreateSchema struct {
	Database    ID
	Name        string
	IfNotExists bool
	comment     string
}

// publicComment is PostgreSQL's. pg_dump restores any other, and the lack of one too.
const publicComment = "standard public schema"

func (edit CreateSchema) apply(e *editor) error {
	if e.Catalog.databases[edit.Database] == nil {
		return sqlerr.New(sqlerr.InvalidDatabaseName, "the database of schema %q has been dropped", edit.Name)
	}
	if edit.Name == SystemSchema || e.Catalog.Schema(edit.Database, edit.Name) != nil {
		return e.exists(edit.IfNotExists, sqlerr.New(sqlerr.DuplicateSchema, "schema %q already exists", edit.Name))
	}
	schema := &Schema{ID: e.takeIDs(1), Database: edit.Database, Name: edit.Name, Comment: edit.comment}
	e.putSchema(schema)
	e.adopt(schema.ID)
	return nil
}

// CreateTable adds a table.
type CreateTable struct {
	Table Table
	// Owner, unless 0, puts it in that connection's temporary schema, whatever Table.Schema says.
	Owner       Connection
	IfNotExists bool
	// SequenceType is the hidden sequence column's, if that is the table's Sequence.
	SequenceType types.Type
	// Indexes are made with the table.
	Indexes []CreateIndex
	// Reserved, unless 0, is the first of the ids that ReserveIDs has set aside for the table.
	Reserved ID
	// Creator, unless 0, is for an edit that no As can hold, and has the same effect.
	Creator ID
	// Versions are as for CreateView, if the table is an asynchronous view.
	Versions map[ID]uint32
}

// Build returns the table with ids from first on for itself and its tablets, and how
// many those are. It also gives the columns their ids, and a Unique table its hidden columns.
func (edit CreateTable) Build(first ID) (_ *Table, ids int) {
	table := edit.Table
	table.ID, table.Version, table.Temporary, table.Dropped = first, 1, nil, nil
	table.Plane, table.LastPlane, table.Proved, table.Columns = 0, 0, 0, slices.Clone(table.Columns)
	for i := range table.Columns {
		column := &table.Columns[i]
		column.ID, column.Since, column.Missing, column.Proved = DeclaredID(i), 0, nil, 0
	}
	if table.Model == Unique {
		table.Columns = append(table.Columns, HiddenColumns()...)
	}
	if edit.SequenceType.Kind != types.Unknown {
		table.Columns[table.Position(SequenceID)].Type = edit.SequenceType
	}
	return table.WithPartitions(table.Placed(table.Partitions, first+1)), 1 + TabletsIn(table.Partitions)
}

func (edit CreateTable) apply(e *editor) error {
	if creator := edit.Creator; creator != 0 {
		edit.Creator = 0
		return As{creator, edit}.apply(e)
	}
	name := edit.Table.Name
	schema, err := e.schemaFor(Path{edit.Table.Schema, name}, edit.Owner)
	if err != nil {
		return err
	}
	if e.Catalog.KindOf(schema, name) != "" {
		// The rows that come with the edit have nowhere to go. Run again, the statement skips them.
		if edit.Reserved != 0 && edit.IfNotExists {
			return sqlerr.New(sqlerr.SerializationFailure, "relation %q was created by another statement while this one ran", name)
		}
		return e.exists(edit.IfNotExists, Duplicated(name))
	}
	table, ids := edit.Build(cmp.Or(edit.Reserved, e.Catalog.nextID))
	if table.Schema = schema; edit.Reserved == 0 {
		e.takeIDs(ids)
	}
	table.Rollups = nil
	if table.View != nil {
		if err := e.checkReads(table.Definition(), edit.Versions); err != nil {
			return err
		}
	}
	if err := e.addTable(table); err != nil {
		return err
	}
	if rollups := edit.Table.Rollups; len(rollups) > 0 {
		if err := (AddRollups{Table: table.ID, Rollups: rollups}).apply(e); err != nil {
			return err
		}
	}
	for _, index := range edit.Indexes {
		index.Table = table.ID
		if err := index.apply(e); err != nil {
			return err
		}
	}
	return nil
}

// addTable gives ids and names to a new table's constraints and sequences.
func (e *editor) addTable(table *Table) error {
	checks := table.Checks
	if table.Checks = nil; table.PrimaryKey != "" {
		if err := e.nameKey(table); err != nil {
			return err
		}
	}
	e.putTable(table)
	e.adopt(table.ID)
	for _, column := range table.Columns {
		err := e.checkMentions(column.Default)
		if column.Counter != nil {
			err = e.addCounter(table.ID, column.ID, *column.Counter)
		}
		if err != nil {
			return err
		}
	}
	for _, check := range checks {
		if err := (AddCheck{Table: table.ID, Check: check}).apply(e); err != nil {
			return err
		}
	}
	return nil
}

// Duplicated is the error of a relation whose name is taken.
func Duplicated(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.DuplicateTable, `relation "%s" already exists`, name)
}

func (e *editor) putTable(table *Table) {
	e.Catalog.putTable(table)
	added := slices.DeleteFunc(e.Diff.Added.Tables, func(earlier *Table) bool { return earlier.ID == table.ID })
	e.Diff.Added.Tables = append(added, table)
}

func (e *editor) putDatabase(database *Database) {
	e.Catalog.putDatabase(database)
	e.Diff.Added.Databases = append(e.Diff.Added.Databases, database)
}

func (e *editor) putSchema(schema *Schema) {
	e.Catalog.putSchema(schema)
	e.Diff.Added.Schemas = append(e.Diff.Added.Schemas, schema)
}

func (e *editor) putView(view *View) {
	e.Catalog.putView(view)
	e.Diff.Added.Views = append(e.Diff.Added.Views, view)
}
