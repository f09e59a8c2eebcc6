// Package catalog describes databases, schemas and tables. A Catalog never
// changes: an edit yields a new one, so readers need no lock.
package catalog

import (
	"cmp"
	"maps"
	"slices"
)

const (
	// FirstDatabase exists from the first start.
	FirstDatabase = "troupe"
	// PublicSchema is created with each database.
	PublicSchema = "public"
	// SystemSchema holds the views of the engine's own state, in every database.
	SystemSchema = "sys"
)

// ID names a database, schema or table. None is used twice.
type ID uint64

// firstID leaves PostgreSQL's built-in object ids free, so that an ID can serve as an oid.
const firstID ID = 16384

// Database is a named set of schemas.
type Database struct {
	ID   ID
	Name string
}

// Schema is a named set of tables.
type Schema struct {
	ID       ID
	Database ID
	Name     string
}

// Objects is the content of a catalog, or the part of it that an edit added.
type Objects struct {
	// NextID is above every id given out so far, to tablets too.
	NextID    ID
	Databases []*Database `json:",omitzero"`
	Schemas   []*Schema   `json:",omitzero"`
	Tables    []*Table    `json:",omitzero"`
}

type childName struct {
	parent ID
	name   string
}

// Catalog is every definition at one commit.
type Catalog struct {
	nextID    ID
	databases map[ID]*Database
	schemas   map[ID]*Schema
	tables    map[ID]*Table
	names     map[childName]ID
}

// New returns a catalog of the given objects.
func New(objects Objects) *Catalog {
	c := &Catalog{
		nextID:    max(objects.NextID, firstID),
		databases: map[ID]*Database{},
		schemas:   map[ID]*Schema{},
		tables:    map[ID]*Table{},
		names:     map[childName]ID{},
	}
	for _, database := range objects.Databases {
		c.putDatabase(database)
	}
	for _, schema := range objects.Schemas {
		c.putSchema(schema)
	}
	for _, table := range objects.Tables {
		c.putTable(table)
	}
	return c
}

func (c *Catalog) putDatabase(d *Database) {
	c.databases[d.ID], c.names[childName{0, d.Name}] = d, d.ID
}

func (c *Catalog) putSchema(s *Schema) {
	c.schemas[s.ID], c.names[childName{s.Database, s.Name}] = s, s.ID
}

func (c *Catalog) putTable(t *Table) {
	c.tables[t.ID], c.names[childName{t.Schema, t.Name}] = t, t.ID
}

// Database returns the database of that name, or nil.
func (c *Catalog) Database(name string) *Database { return c.databases[c.names[childName{0, name}]] }

// Schema returns the schema of that name, or nil.
func (c *Catalog) Schema(database ID, name string) *Schema {
	return c.schemas[c.names[childName{database, name}]]
}

// Table returns the table of that name, or nil.
func (c *Catalog) Table(schema ID, name string) *Table {
	return c.tables[c.names[childName{schema, name}]]
}

// DatabaseByID returns a database, or nil.
func (c *Catalog) DatabaseByID(id ID) *Database { return c.databases[id] }

// SchemaByID returns a schema, or nil.
func (c *Catalog) SchemaByID(id ID) *Schema { return c.schemas[id] }

// TableByID returns a table, or nil.
func (c *Catalog) TableByID(id ID) *Table { return c.tables[id] }

// Databases returns every database, oldest first.
func (c *Catalog) Databases() []*Database {
	return slices.SortedFunc(maps.Values(c.databases), func(a, b *Database) int { return cmp.Compare(a.ID, b.ID) })
}

// Schemas returns a database's schemas, oldest first.
func (c *Catalog) Schemas(database ID) []*Schema {
	return matching(c.schemas, func(s *Schema) bool { return s.Database == database })
}

// Tables returns a schema's tables, oldest first.
func (c *Catalog) Tables(schema ID) []*Table {
	return matching(c.tables, func(t *Table) bool { return t.Schema == schema })
}

func matching[T Schema | Table](objects map[ID]*T, keep func(*T) bool) []*T {
	var kept []*T
	for _, id := range slices.Sorted(maps.Keys(objects)) {
		if keep(objects[id]) {
			kept = append(kept, objects[id])
		}
	}
	return kept
}
