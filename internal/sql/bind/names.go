package bind

import (
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// resolveRelation finds a table or, if it returns none, a view of the schema sys.
func (b *binder) resolveRelation(name parse.Name) (*catalog.Table, plan.SystemView, error) {
	qualifiers := name.Qualifiers()
	if len(qualifiers) == 0 {
		return b.searchRelation(name)
	}
	switch schemaName := qualifiers[len(qualifiers)-1]; {
	case isPostgresCatalog(schemaName):
		return nil, "", sqlerr.Unsupported("the system catalog %s", name).At(name.Position())
	case schemaName == catalog.SystemSchema:
		if len(qualifiers) == 2 && qualifiers[0] != b.env.Settings.Database() {
			return nil, "", sqlerr.Unsupported("reading the schema sys of another database").At(name.Position())
		}
		if view := plan.SystemView(name.Last()); view.Columns() != nil {
			return nil, view, nil
		}
	default:
		if schema, err := b.resolveSchema(qualifiers); err == nil {
			if table := b.env.Catalog.Table(schema.ID, name.Last()); table != nil {
				return table, "", nil
			}
		}
	}
	return nil, "", undefinedRelation(name)
}

// searchRelation looks for an unqualified name along the search path.
func (b *binder) searchRelation(name parse.Name) (*catalog.Table, plan.SystemView, error) {
	database, err := b.resolveDatabase(nil)
	if err != nil {
		return nil, "", err
	}
	for _, schemaName := range b.env.Settings.SearchPath() {
		if view := plan.SystemView(name.Last()); schemaName == catalog.SystemSchema && view.Columns() != nil {
			return nil, view, nil
		}
		if schema := b.env.Catalog.Schema(database.ID, schemaName); schema != nil {
			if table := b.env.Catalog.Table(schema.ID, name.Last()); table != nil {
				return table, "", nil
			}
		}
	}
	if strings.HasPrefix(name.Last(), "pg_") {
		return nil, "", sqlerr.Unsupported("the system catalog %s", name).At(name.Position())
	}
	return nil, "", undefinedRelation(name)
}

func undefinedRelation(name parse.Name) error {
	return sqlerr.New(sqlerr.UndefinedTable, `relation "%s" does not exist`, name).At(name.Position())
}

// resolveTable is resolveRelation for statements that a view cannot serve.
func (b *binder) resolveTable(name parse.Name) (*catalog.Table, error) {
	table, _, err := b.resolveRelation(name)
	if err == nil && table == nil {
		return nil, sqlerr.New(sqlerr.WrongObjectType, `"%s" is not a table`, name).At(name.Position())
	}
	return table, err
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
		if schema := b.env.Catalog.Schema(database.ID, name); schema != nil {
			return schema, nil
		}
	}
	return nil, sqlerr.New(sqlerr.InvalidSchemaName, "no schema has been selected to create in")
}

func isPostgresCatalog(schema string) bool {
	return schema == "pg_catalog" || schema == "information_schema"
}

// isSystemSchema reports whether a schema's name is kept for the engine.
func isSystemSchema(name string) bool {
	return name == catalog.SystemSchema || isPostgresCatalog(name) || strings.HasPrefix(name, "pg_")
}
