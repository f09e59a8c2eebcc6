package bind

import (
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/pgcatalog"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// relation is what a name in FROM stands for. One field is set.
type relation struct {
	table    *catalog.Table
	view     *catalog.View
	system   plan.SystemView
	sequence *catalog.Sequence
	// virtual is in pg_catalog or information_schema.
	virtual *pgcatalog.Relation
}

func relationByID(c *catalog.Catalog, id catalog.ID) relation {
	return relation{table: c.TableByID(id), view: c.ViewByID(id), sequence: c.SequenceByID(id), virtual: pgcatalog.ByOID(id)}
}

// columns returns the declared ones.
func (r relation) columns() []catalog.Column {
	switch {
	case r.table != nil:
		return r.table.Visible()
	case r.view != nil:
		return r.view.Columns
	case r.sequence != nil:
		return catalog.SequenceColumns
	case r.virtual != nil:
		return r.virtual.Columns
	case listedViews[r.system].columns != nil:
		return listedViews[r.system].columns
	default:
		return r.system.Columns()
	}
}

func (r relation) identity() (id catalog.ID, path catalog.Path) {
	switch {
	case r.table != nil:
		return r.table.ID, catalog.Path{Parent: r.table.Schema, Name: r.table.Name}
	case r.view != nil:
		return r.view.ID, catalog.Path{Parent: r.view.Schema, Name: r.view.Name}
	case r.sequence != nil:
		return r.sequence.ID, catalog.Path{Parent: r.sequence.Schema, Name: r.sequence.Name}
	case r.virtual != nil:
		return r.virtual.OID, catalog.Path{Parent: r.virtual.Schema, Name: r.virtual.Name}
	default:
		return 0, catalog.Path{Parent: sysSchema, Name: string(r.system)}
	}
}

func isSystemView(name string) bool { return relation{system: plan.SystemView(name)}.columns() != nil }

// sysSchema stands for the schema sys, which the catalog does not hold.
const sysSchema catalog.ID = 1

// lookUp checks no privilege on the relation, so it is for uses that neither read nor change it.
func (b *binder) lookUp(name parse.Name) (relation, error) {
	if b.views.reading != nil {
		return b.referenced(name)
	}
	r, err := b.searchRelation(name)
	if err == nil && b.views.references != nil {
		b.views.refer(name, r)
	}
	return r, err
}

func (b *binder) searchRelation(name parse.Name) (relation, error) {
	c, last := b.env.Catalog, name.Last()
	schemas, err := b.schemasOf(name)
	if err != nil && (len(name.Parts) == 1 || sqlerr.Is(err, sqlerr.FeatureNotSupported) || sqlerr.Is(err, sqlerr.InsufficientPrivilege)) {
		return relation{}, err
	}
	for _, schema := range schemas {
		switch kind := c.KindOf(schema, last); {
		case kind == catalog.IndexKind:
			return relation{}, sqlerr.New(sqlerr.WrongObjectType, `"%s" is an index`, last).At(name.Position())
		case kind != "":
			return relationByID(c, c.Named(schema, last)), nil
		case schema == sysSchema && isSystemView(last):
			return relation{system: plan.SystemView(last)}, nil
		case pgcatalog.Named(schema, last) != nil:
			return relation{virtual: pgcatalog.Named(schema, last)}, nil
		}
	}
	return relation{}, undefinedRelation(name)
}

// schemasOf returns those in which to look for a relation, in order. Some may be 0, which holds nothing.
func (b *binder) schemasOf(name parse.Name) ([]catalog.ID, error) {
	qualifiers := name.Qualifiers()
	if len(qualifiers) == 0 {
		return b.searchPath()
	}
	switch schemaName := qualifiers[len(qualifiers)-1]; {
	case schemaName == catalog.TemporarySchema || schemaName == pgcatalog.TemporarySchema:
		return []catalog.ID{b.temporarySchema()}, nil
	case builtInSchema(schemaName) == 0:
		schema, err := b.usableSchema(qualifiers)
		if err != nil {
			return nil, err
		}
		return []catalog.ID{schema.ID}, nil
	case len(qualifiers) == 2 && qualifiers[0] != b.env.Settings.Database():
		return nil, sqlerr.Unsupported("reading the schema %s of another database", schemaName).At(name.Position())
	default:
		return []catalog.ID{builtInSchema(schemaName)}, nil
	}
}

// searchPath begins with the temporary schema and pg_catalog, unless the setting gives them other places.
func (b *binder) searchPath() ([]catalog.ID, error) {
	database, err := b.resolveDatabase(nil)
	if err != nil {
		return nil, err
	}
	names := b.env.Settings.SearchPath()
	path := make([]catalog.ID, 0, len(names)+2)
	if !slices.Contains(names, catalog.TemporarySchema) {
		path = append(path, b.temporarySchema())
	}
	if !slices.Contains(names, "pg_catalog") {
		path = append(path, pgcatalog.CatalogSchema)
	}
	for _, name := range names {
		if builtIn := builtInSchema(name); builtIn != 0 {
			path = append(path, builtIn)
		} else if name == catalog.TemporarySchema {
			path = append(path, b.temporarySchema())
		} else if schema := b.env.Catalog.Schema(database.ID, name); b.env.mayUse(schema) {
			path = append(path, schema.ID)
		}
	}
	return path, nil
}

// temporarySchema returns 0 if the connection has none yet.
func (b *binder) temporarySchema() catalog.ID {
	if schema := b.env.Catalog.Temporary(b.env.Connection); schema != nil {
		return schema.ID
	}
	return 0
}

func undefinedRelation(name parse.Name) error {
	return sqlerr.New(sqlerr.UndefinedTable, `relation "%s" does not exist`, name).At(name.Position())
}

// resolveTable finds a table that the role owns, and that is not a view.
func (b *binder) resolveTable(name parse.Name) (*catalog.Table, error) {
	table, err := b.resolveTableFor(name, asOwner)
	if err == nil && table.View != nil {
		return nil, unchangeableView(name)
	}
	return table, err
}

// resolveTableFor is resolveFor for statements that a view cannot serve.
func (b *binder) resolveTableFor(name parse.Name, anyOf catalog.Privileges) (*catalog.Table, error) {
	r, err := b.resolveFor(name, anyOf)
	if r.sequence != nil || err == nil && r.table == nil {
		return nil, sqlerr.New(sqlerr.WrongObjectType, `"%s" is not a table`, name).At(name.Position()).
			WithDetail("A view or a sequence can only be queried.")
	}
	const writes = catalog.Insert | catalog.Update | catalog.Delete | catalog.Truncate
	switch {
	case err != nil || anyOf&writes == 0 || anyOf&^writes != 0:
		return r.table, err
	case r.table.View != nil:
		return nil, unchangeableView(name)
	}
	return r.table, b.refuseMirror(r.table, "write to", catalog.SourceHint)
}

// resolveTarget finds the table that an INSERT, an UPDATE or a DELETE changes.
func (b *binder) resolveTarget(name parse.Name, anyOf catalog.Privileges) (*catalog.Table, error) {
	if r, _ := b.lookUp(name); r.view != nil {
		return nil, sqlerr.Unsupported(`writing to the view "%s"`, name).At(name.Position()).WithHint("Write to its tables.")
	} else if r.table != nil && r.table.View != nil {
		return nil, unchangeableView(name)
	}
	return b.resolveTableFor(name, anyOf)
}

// resolveDatabase finds the database that qualifies a schema's name, or else the current one.
func (b *binder) resolveDatabase(qualifiers []string) (*catalog.Database, error) {
	name := b.env.Settings.Database()
	if len(qualifiers) > 0 {
		name = qualifiers[0]
	}
	database := b.env.Catalog.Database(name)
	if database == nil {
		return nil, sqlerr.New(sqlerr.InvalidDatabaseName, `database "%s" does not exist`, name)
	}
	if name != b.env.Settings.Database() {
		return database, b.env.require(b.env.Settings.Role(), database.ID, catalog.Connect)
	}
	return database, nil
}

// resolveSchema finds the schema that qualifies a table's name. A lone
// qualifier is a schema if there is one, and otherwise a database's public schema.
func (b *binder) resolveSchema(qualifiers []string) (*catalog.Schema, error) {
	if len(qualifiers) == 0 {
		return b.currentSchema()
	}
	last := len(qualifiers) - 1
	database, err := b.resolveDatabase(qualifiers[:last])
	if err == nil {
		if schema := b.env.Catalog.Schema(database.ID, qualifiers[last]); schema != nil {
			return schema, nil
		}
	}
	if other := b.env.Catalog.Database(qualifiers[0]); last == 0 && other != nil {
		return b.resolveSchema([]string{other.Name, catalog.PublicSchema})
	}
	if err != nil {
		return nil, err
	}
	return nil, sqlerr.New(sqlerr.InvalidSchemaName, `schema "%s" does not exist`, qualifiers[last])
}

// currentSchema returns the first schema of the search path that exists.
func (b *binder) currentSchema() (*catalog.Schema, error) {
	database, err := b.resolveDatabase(nil)
	if err != nil {
		return nil, err
	}
	for _, name := range b.env.Settings.SearchPath() {
		if schema := b.env.Catalog.Schema(database.ID, name); b.env.mayUse(schema) {
			return schema, nil
		}
	}
	return nil, sqlerr.New(sqlerr.InvalidSchemaName, "no schema has been selected to create in")
}

// builtInSchema returns 0 unless a name is that of a schema which every database has, and no catalog holds.
func builtInSchema(name string) catalog.ID {
	if name == catalog.SystemSchema {
		return sysSchema
	}
	return pgcatalog.SchemaNamed(name)
}

// isSystemSchema reports whether a schema's name is kept for the engine.
func isSystemSchema(name string) bool {
	return builtInSchema(name) != 0 || strings.HasPrefix(name, "pg_")
}
