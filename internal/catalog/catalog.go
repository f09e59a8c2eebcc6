// Package catalog describes databases, schemas, tables and views. A Catalog never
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
	// TemporarySchema is what each connection calls the schema of its temporary tables and views.
	TemporarySchema = "pg_temp"
)

// ID names a database, a schema, a relation or a constraint. None is used twice.
type ID uint64

// firstID leaves PostgreSQL's built-in object ids free, so that an ID can serve as an oid.
const firstID ID = 16384

// IsBuiltIn reports whether an id is below those that a catalog gives out.
func (id ID) IsBuiltIn() bool { return id < firstID }

// Database is a named set of schemas.
type Database struct {
	ID      ID
	Name    string
	Comment string `json:",omitzero"`
}

// Schema is a named set of tables, views and indexes.
type Schema struct {
	ID       ID
	Database ID
	Name     string
	Comment  string `json:",omitzero"`
	// Owner is set for a temporary schema, which is in no database.
	Owner Connection `json:",omitzero"`
}

// Objects is the content of a catalog, or the part of it that an edit added.
type Objects struct {
	// NextID is above every id given out so far, to tablets too.
	NextID    ID           `json:",omitzero"`
	Databases []*Database  `json:",omitzero"`
	Schemas   []*Schema    `json:",omitzero"`
	Tables    []*Table     `json:",omitzero"`
	Views     []*View      `json:",omitzero"`
	Sequences []*Sequence  `json:",omitzero"`
	Roles     []*Role      `json:",omitzero"`
	Access    []*Access    `json:",omitzero"`
	Jobs      []*Job       `json:",omitzero"`
	Bin       []*Discarded `json:",omitzero"`

	Resources []*Resource      `json:",omitzero"`
	Policies  []*StoragePolicy `json:",omitzero"`

	Subscriptions []*Subscription `json:",omitzero"`
}

// Path names an object within its schema, or a schema within its database.
type Path struct {
	Parent ID
	Name   string
}

// Catalog is every definition at one commit.
type Catalog struct {
	nextID    ID
	databases map[ID]*Database
	schemas   map[ID]*Schema
	tables    map[ID]*Table
	views     map[ID]*View
	sequences map[ID]*Sequence
	// indexed has the table of each index.
	indexed   map[ID]ID
	temporary map[Connection]ID
	names     map[Path]ID
	roles     map[ID]*Role
	access    map[ID]*Access
	jobs      map[ID]*Job
	bin       *bin
	origins   origins
	// resources and policies are by storageKey.
	resources map[string]*Resource
	policies  map[string]*StoragePolicy

	subscriptions map[ID]*Subscription
}

// New returns a catalog of the given objects.
func New(objects Objects) *Catalog {
	c := &Catalog{
		nextID:    max(objects.NextID, firstID),
		databases: map[ID]*Database{},
		schemas:   map[ID]*Schema{},
		tables:    map[ID]*Table{},
		views:     map[ID]*View{},
		sequences: map[ID]*Sequence{},
		indexed:   map[ID]ID{},
		temporary: map[Connection]ID{},
		names:     map[Path]ID{},
		roles:     map[ID]*Role{},
		access:    map[ID]*Access{},
		jobs:      map[ID]*Job{},
		bin:       newBin(objects.Bin),
		resources: map[string]*Resource{},
		policies:  map[string]*StoragePolicy{},

		subscriptions: map[ID]*Subscription{},
	}
	for _, role := range append(builtInRoles(), objects.Roles...) {
		c.putRole(role)
	}
	for _, access := range objects.Access {
		c.access[access.Object] = access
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
	for _, view := range objects.Views {
		c.putView(view)
	}
	for _, sequence := range objects.Sequences {
		c.putSequence(sequence)
	}
	for _, job := range objects.Jobs {
		c.jobs[job.ID] = job
	}
	for _, s := range objects.Subscriptions {
		c.subscriptions[s.ID] = s
	}
	for _, resource := range objects.Resources {
		c.resources[storageKey(resource.Name)] = resource
	}
	for _, policy := range objects.Policies {
		c.policies[storageKey(policy.Name)] = policy
	}
	c.deriveOrigins(nil)
	return c
}

func (c *Catalog) putDatabase(d *Database) {
	c.databases[d.ID], c.names[Path{0, d.Name}] = d, d.ID
}

func (c *Catalog) putSchema(s *Schema) {
	if c.schemas[s.ID] = s; s.Owner != 0 {
		c.temporary[s.Owner] = s.ID
	} else {
		c.names[Path{s.Database, s.Name}] = s.ID
	}
}

func (c *Catalog) putTable(t *Table) {
	t.deriveLookup()
	t.deriveIndexes()
	c.tables[t.ID], c.names[Path{t.Schema, t.Name}] = t, t.ID
	for _, index := range t.allIndexes() {
		c.indexed[index.ID], c.names[Path{t.Schema, index.Name}] = t.ID, index.ID
	}
}

func (c *Catalog) putView(v *View) {
	c.views[v.ID], c.names[Path{v.Schema, v.Name}] = v, v.ID
}

// Kind is one of the sorts of relation, which share the names of a schema.
type Kind string

const (
	TableKind    Kind = "table"
	ViewKind     Kind = "view"
	IndexKind    Kind = "index"
	SequenceKind Kind = "sequence"
	// MaterializedKind is a table that is an asynchronous view.
	MaterializedKind Kind = "materialized view"
)

// KindOf returns what has a name in a schema, or "" if nothing does.
func (c *Catalog) KindOf(schema ID, name string) Kind {
	kind, _ := c.Relation(c.Named(schema, name))
	return kind
}

// Named returns the relation that has a name in a schema, or 0.
func (c *Catalog) Named(schema ID, name string) ID { return c.names[Path{schema, name}] }

// Relation returns the kind and the place of a relation. The kind is "" if there is none.
func (c *Catalog) Relation(id ID) (Kind, Path) {
	if table := c.tables[id]; table != nil && table.View != nil {
		return MaterializedKind, Path{table.Schema, table.Name}
	} else if table != nil {
		return TableKind, Path{table.Schema, table.Name}
	}
	if view := c.views[id]; view != nil {
		return ViewKind, Path{view.Schema, view.Name}
	}
	if sequence := c.sequences[id]; sequence != nil {
		return SequenceKind, Path{sequence.Schema, sequence.Name}
	}
	switch table := c.IndexedTable(id); {
	case table == nil:
		return "", Path{}
	case id == table.KeyObjects.Index:
		return IndexKind, Path{table.Schema, table.PrimaryKey}
	default:
		return IndexKind, Path{table.Schema, table.Indexes[table.indexAt(id)].Name}
	}
}

// Relations returns the tables, views, sequences and indexes of every schema, oldest first.
func (c *Catalog) Relations() []ID {
	ids := make([]ID, 0, len(c.tables)+len(c.views)+len(c.sequences)+len(c.indexed))
	ids = slices.AppendSeq(slices.AppendSeq(ids, maps.Keys(c.tables)), maps.Keys(c.views))
	ids = slices.AppendSeq(slices.AppendSeq(ids, maps.Keys(c.sequences)), maps.Keys(c.indexed))
	slices.Sort(ids)
	return ids
}

// IndexedTable returns the table of an index, which may be its primary key's, or nil.
func (c *Catalog) IndexedTable(index ID) *Table { return c.tables[c.indexed[index]] }

// Database returns the database of that name, or nil.
func (c *Catalog) Database(name string) *Database { return c.databases[c.names[Path{0, name}]] }

// Schema returns the schema of that name, or nil.
func (c *Catalog) Schema(database ID, name string) *Schema {
	return c.schemas[c.names[Path{database, name}]]
}

// Table returns the table of that name, or nil.
func (c *Catalog) Table(schema ID, name string) *Table {
	return c.tables[c.names[Path{schema, name}]]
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

// AllTables returns the tables of every schema, temporary ones too, oldest first.
func (c *Catalog) AllTables() []*Table { return matching(c.tables, func(*Table) bool { return true }) }

func matching[T Schema | Table | View | Sequence | Job | Subscription](objects map[ID]*T, keep func(*T) bool) []*T {
	var kept []*T
	var ids []ID
	for id, object := range objects {
		if keep(object) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	for _, id := range ids {
		kept = append(kept, objects[id])
	}
	return kept
}
