package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// place is where a new table or view goes: a schema or, if it has an owner, that connection's temporary one, which may not exist yet.
type place struct {
	schema catalog.ID
	owner  catalog.Connection
}

func (b *binder) creationPlace(name parse.Name, temporary bool) (place, error) {
	if err := checkNameLength(name.Last(), name); err != nil {
		return place{}, err
	}
	qualifiers, schemaName := name.Qualifiers(), ""
	if len(qualifiers) > 0 {
		schemaName = qualifiers[len(qualifiers)-1]
	}
	switch {
	case schemaName == catalog.TemporarySchema, schemaName == "" && (temporary || b.createsTemporary()):
		database, err := b.resolveDatabase(nil)
		if err != nil {
			return place{}, err
		}
		if b.require(database.ID, catalog.Temporary) != nil {
			return place{}, sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied to create temporary tables in database "%s"`, database.Name)
		}
		return place{b.temporarySchema(), b.env.Connection}, nil
	case isSystemSchema(schemaName):
		return place{}, sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied to create "%s"`, name).At(name.Position()).
			WithDetail("The schema %s is reserved for the system.", schemaName)
	}
	schema, err := b.resolveSchema(qualifiers)
	switch {
	case err != nil:
		return place{}, pointAt(name, err)
	case temporary:
		return place{}, invalidDefinition(name, "cannot create temporary relation in non-temporary schema")
	}
	return place{schema: schema.ID}, b.require(schema.ID, catalog.Create)
}

// createsTemporary reports whether the search path names the temporary schema before any that exists.
func (b *binder) createsTemporary() bool {
	path := b.env.Settings.SearchPath()
	at := slices.Index(path, catalog.TemporarySchema)
	current, err := b.currentSchema()
	return at >= 0 && (err != nil || at < slices.Index(path, current.Name))
}
