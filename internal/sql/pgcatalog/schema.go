package pgcatalog

import (
	"github.com/troupe-db/troupe/internal/catalog"
)

// hasSchema reports whether the catalogs show a schema.
func (r *Reader) hasSchema(id catalog.ID) bool {
	if schema := r.Catalog.SchemaByID(id); schema != nil {
		return either(schema.Owner == 0, schema.Database == r.database, schema.Owner == r.Connection)
	}
	return id == CatalogSchema || id == InformationSchema
}

// schemaName takes a schema that the catalogs show.
func (r *Reader) schemaName(id catalog.ID) string {
	switch schema := r.Catalog.SchemaByID(id); {
	case id == CatalogSchema:
		return "pg_catalog"
	case id == InformationSchema:
		return "information_schema"
	case schema.Owner != 0:
		return TemporarySchema
	default:
		return schema.Name
	}
}

// schemaNamed returns 0 if there is none.
func (r *Reader) schemaNamed(name string) catalog.ID {
	if schema := r.Catalog.Schema(r.database, name); schema != nil {
		return schema.ID
	}
	if name == TemporarySchema {
		return catalog.ID(r.TemporarySchema())
	}
	return SchemaNamed(name)
}

// TemporarySchema implements expr.Catalogs.
func (r *Reader) TemporarySchema() uint32 {
	if schema := r.Catalog.Temporary(r.Connection); schema != nil {
		return uint32(schema.ID)
	}
	return 0
}

func (r *Reader) listSchemas() []catalog.ID {
	ids := []catalog.ID{CatalogSchema, InformationSchema}
	for _, schema := range r.Catalog.Schemas(r.database) {
		ids = append(ids, schema.ID)
	}
	if temporary := r.TemporarySchema(); temporary != 0 {
		ids = append(ids, catalog.ID(temporary))
	}
	return ids
}

func (r *Reader) pgNamespace() rows {
	return rowsOf(r.schemas(), columns[catalog.ID]{
		"oid":      number[catalog.ID],
		"nspname":  func(id catalog.ID) value { return text(r.schemaName(id)) },
		"nspowner": func(id catalog.ID) value { return number(r.Catalog.OwnerOf(id)) },
		"nspacl":   r.acl,
	})
}

func (r *Reader) pgDatabase() rows {
	return rowsOf(r.Catalog.Databases(), columns[*catalog.Database]{
		"oid":     func(d *catalog.Database) value { return number(d.ID) },
		"datname": func(d *catalog.Database) value { return text(d.Name) },
		"datdba":  func(d *catalog.Database) value { return number(r.Catalog.OwnerOf(d.ID)) },
		"datacl":  func(d *catalog.Database) value { return r.acl(d.ID) },
	})
}
