package bind

import (
	"cmp"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

const maxNameBytes = settings.MaxNameBytes

func checkNameLength(name string, at parse.Node) error {
	if len(name) > maxNameBytes {
		return sqlerr.New(sqlerr.NameTooLong, `name "%.20s..." is longer than %d bytes`, name, maxNameBytes).At(at.Position())
	}
	return nil
}

func (b *binder) bindCreateDatabase(s *parse.CreateDatabase) (*Define, error) {
	if err := cmp.Or(checkNameLength(s.Name.Text, s.Name), b.mayCreateDatabase()); err != nil {
		return nil, err
	}
	_, notices, err := effectiveProperties(s.Properties, func(string) bool { return false })
	if err != nil {
		return nil, err
	}
	edit, err := b.ownedBy(s.Owner, catalog.CreateDatabase{Name: s.Name.Text, IfNotExists: s.IfNotExists})
	return &Define{Tag: "CREATE DATABASE", Edits: []catalog.Edit{edit}, Notices: notices}, err
}

func (b *binder) bindCreateSchema(s *parse.CreateSchema) (*Define, error) {
	if s.Name.Parts == nil {
		owner, err := b.resolveRole(*s.Owner)
		if err != nil {
			return nil, err
		}
		s = new(*s)
		s.Name.Parts = []string{owner.Name}
	}
	name := s.Name.Last()
	if err := checkSchemaName(name, s.Name); err != nil {
		return nil, err
	}
	database, err := b.resolveDatabase(s.Name.Qualifiers())
	if err != nil {
		return nil, err
	}
	edit, err := b.ownedBy(s.Owner, catalog.CreateSchema{Database: database.ID, Name: name, IfNotExists: s.IfNotExists})
	return &Define{Tag: "CREATE SCHEMA", Edits: []catalog.Edit{edit}}, cmp.Or(b.require(database.ID, catalog.Create), err)
}

func checkSchemaName(name string, at parse.Node) error {
	if isSystemSchema(name) {
		return sqlerr.New(sqlerr.ReservedName, `unacceptable schema name "%s"`, name).At(at.Position()).
			WithDetail(`The names "sys" and "information_schema" and the prefix "pg_" are reserved for system schemas.`)
	}
	return checkNameLength(name, at)
}
