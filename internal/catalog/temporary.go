package catalog

import "github.com/troupe-db/troupe/internal/sqlerr"

// Connection names a client's connection. None is used twice, even after a restart, and none is 0.
type Connection uint64

// Temporary returns a connection's temporary schema, or nil.
func (c *Catalog) Temporary(owner Connection) *Schema { return c.schemas[c.temporary[owner]] }

// TemporarySchemas returns those of all connections, oldest first.
func (c *Catalog) TemporarySchemas() []*Schema {
	if len(c.temporary) == 0 {
		return nil
	}
	return matching(c.schemas, func(s *Schema) bool { return s.Owner != 0 })
}

// VisibleTables returns those of a database, and then a connection's temporary ones.
func (c *Catalog) VisibleTables(database string, owner Connection) (tables []*Table) {
	if d := c.Database(database); d != nil {
		for _, schema := range c.Schemas(d.ID) {
			tables = append(tables, c.Tables(schema.ID)...)
		}
	}
	if schema := c.Temporary(owner); schema != nil {
		tables = append(tables, c.Tables(schema.ID)...)
	}
	return tables
}

// schemaFor returns the schema of a new relation. A temporary schema is made with its first one.
func (e *editor) schemaFor(relation Path, owner Connection) (ID, error) {
	switch {
	case owner == 0 && e.Catalog.schemas[relation.Parent] == nil:
		return 0, sqlerr.New(sqlerr.InvalidSchemaName, "the schema of relation %q has been dropped", relation.Name)
	case owner == 0:
		return relation.Parent, nil
	case e.Catalog.Temporary(owner) == nil:
		schema := &Schema{ID: e.takeIDs(1), Name: TemporarySchema, Owner: owner}
		e.putSchema(schema)
	}
	return e.Catalog.temporary[owner], nil
}

// DropTemporary removes a connection's temporary schema, if it has one. No view outside it can read what it holds.
type DropTemporary struct{ Owner Connection }

func (edit DropTemporary) apply(e *editor) error {
	if schema := e.Catalog.Temporary(edit.Owner); schema != nil {
		// The default of a lasting table may use one of its sequences.
		for _, d := range e.Catalog.readers(e.Catalog.relationsIn(schema.ID)) {
			if err := (SetDefault{Table: d.relation, Column: d.column}).apply(e); err != nil {
				return err
			}
		}
		e.removeSchema(schema)
	}
	return nil
}
