package pgcatalog

import "github.com/troupe-db/troupe/internal/catalog"

type description struct {
	address
	text string
}

var descriptionColumns = columns[description]{
	"objoid":      func(d description) value { return number(d.oid) },
	"classoid":    func(d description) value { return number(d.home) },
	"description": func(d description) value { return text(d.text) },
}

type descriptions []description

func (d *descriptions) add(home, oid catalog.ID, column int, comment string) {
	if comment != "" {
		*d = append(*d, description{address{home, oid, column}, comment})
	}
}

func (r *Reader) pgDescription() rows {
	var d descriptions
	for _, schema := range r.Catalog.Schemas(r.database) {
		d.add(pgNamespace, schema.ID, 0, schema.Comment)
	}
	for _, c := range r.classes() {
		d.add(pgClass, c.oid, 0, c.comment)
		for i := range c.columns {
			d.add(pgClass, c.oid, i+1, c.columns[i].Comment)
		}
	}
	for _, c := range r.constraints() {
		if comment := c.constraintComment(); comment != "" {
			d.add(pgConstraint, r.constraintOID(c), 0, comment)
		}
	}
	return rowsOf(d, descriptionColumns, columns[description]{"objsubid": func(d description) value { return number(d.column) }})
}

func (r *Reader) pgShdescription() rows {
	var d descriptions
	for _, database := range r.Catalog.Databases() {
		d.add(pgDatabase, database.ID, 0, database.Comment)
	}
	return rowsOf(d, descriptionColumns)
}

// Description implements expr.Catalogs.
func (r *Reader) Description(home string, oid uint32, column int) value {
	id := catalog.ID(oid)
	if home == "" || home == "pg_class" {
		switch c := r.class(id); {
		case c == nil:
		case column == 0:
			return optional(c.comment)
		case column > 0 && column <= len(c.columns):
			return optional(c.columns[column-1].Comment)
		}
	}
	if schema := r.Catalog.SchemaByID(id); schema != nil && r.hasSchema(id) && (home == "" || home == "pg_namespace") {
		return optional(schema.Comment)
	}
	if home == "" || home == "pg_constraint" {
		if c, ok := r.constraint(id); ok {
			return optional(c.constraintComment())
		}
	}
	return null
}

// SharedDescription implements expr.Catalogs.
func (r *Reader) SharedDescription(home string, oid uint32) value {
	if database := r.Catalog.DatabaseByID(catalog.ID(oid)); database != nil && home == "pg_database" {
		return optional(database.Comment)
	}
	return null
}
