package bind

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// maxNameBytes is what Doris allows a column. PostgreSQL would cut a name at 63 bytes; Troupe never cuts one.
const maxNameBytes = 256

func checkNameLength(name string, at parse.Node) error {
	if len(name) > maxNameBytes {
		return sqlerr.New(sqlerr.NameTooLong, `name "%.20s..." is longer than %d bytes`, name, maxNameBytes).At(at.Position())
	}
	return nil
}

func bindCreateDatabase(s *parse.CreateDatabase) (*Define, error) {
	if err := checkNameLength(s.Name.Text, s.Name); err != nil {
		return nil, err
	}
	_, notices, err := effectiveProperties(s.Properties, func(string) bool { return false })
	if err != nil {
		return nil, err
	}
	edit := catalog.CreateDatabase{Name: s.Name.Text, IfNotExists: s.IfNotExists}
	return &Define{Tag: "CREATE DATABASE", Edits: []catalog.Edit{edit}, Notices: notices}, nil
}

func (b *binder) bindCreateSchema(s *parse.CreateSchema) (*Define, error) {
	name := s.Name.Last()
	if err := checkNameLength(name, s.Name); err != nil {
		return nil, err
	}
	if isSystemSchema(name) {
		return nil, sqlerr.New(sqlerr.ReservedName, `unacceptable schema name "%s"`, name).At(s.Name.Position()).
			WithDetail(`The names "sys" and "information_schema" and the prefix "pg_" are reserved for system schemas.`)
	}
	database, err := b.resolveDatabase(s.Name.Qualifiers())
	if err != nil {
		return nil, err
	}
	edit := catalog.CreateSchema{Database: database.ID, Name: name, IfNotExists: s.IfNotExists}
	return &Define{Tag: "CREATE SCHEMA", Edits: []catalog.Edit{edit}}, nil
}

func (b *binder) bindDropDatabase(s *parse.DropDatabase) (*Define, error) {
	if s.Name.Text == b.env.Settings.Database() {
		return nil, sqlerr.New(sqlerr.ObjectInUse, "cannot drop the currently open database")
	}
	edit := catalog.DropDatabase{Name: s.Name.Text, IfExists: s.IfExists}
	return &Define{Tag: "DROP DATABASE", Edits: []catalog.Edit{edit}}, nil
}

// dropper collects the edits of a DROP. An object that is named twice is dropped once.
type dropper struct {
	define   Define
	ifExists bool
	seen     map[catalog.Edit]bool
}

func newDropper(tag string, ifExists bool) *dropper {
	return &dropper{define: Define{Tag: tag}, ifExists: ifExists, seen: map[catalog.Edit]bool{}}
}

// add takes an edit, or the error that was met in looking for its object.
func (d *dropper) add(edit catalog.Edit, err error) error {
	missing := sqlerr.Is(err, sqlerr.UndefinedTable) || sqlerr.Is(err, sqlerr.InvalidSchemaName) || sqlerr.Is(err, sqlerr.InvalidDatabaseName)
	switch {
	case missing && d.ifExists:
		d.define.Notices = append(d.define.Notices, sqlerr.Noticef(sqlerr.Success, "%s, skipping", err))
	case err != nil:
		return err
	case !d.seen[edit]:
		d.seen[edit] = true
		d.define.Edits = append(d.define.Edits, edit)
	}
	return nil
}

func (b *binder) bindDropSchema(s *parse.DropSchema) (*Define, error) {
	drops := newDropper("DROP SCHEMA", s.IfExists)
	for _, name := range s.Names {
		if err := drops.add(b.dropSchema(name, s)); err != nil {
			return nil, err
		}
	}
	return &drops.define, nil
}

func (b *binder) dropSchema(name parse.Name, s *parse.DropSchema) (catalog.Edit, error) {
	if name.Last() == catalog.SystemSchema || isPostgresCatalog(name.Last()) {
		return nil, sqlerr.New(sqlerr.DependentObjectsExist, "cannot drop schema %s because it is required by the database system", name)
	}
	database, err := b.resolveDatabase(name.Qualifiers())
	if err != nil {
		return nil, err
	}
	return catalog.DropSchema{Database: database.ID, Name: name.Last(), IfExists: s.IfExists, Cascade: s.Cascade}, nil
}

func (b *binder) bindDropTable(s *parse.DropTable) (*Define, error) {
	drops := newDropper("DROP TABLE", s.IfExists)
	for _, name := range s.Names {
		if err := drops.add(b.dropTable(name, s.IfExists)); err != nil {
			return nil, err
		}
	}
	return &drops.define, nil
}

func (b *binder) dropTable(name parse.Name, ifExists bool) (catalog.Edit, error) {
	table, err := b.resolveTable(name)
	qualifiers := name.Qualifiers()
	// Nobody drops a system catalog, so a missing pg_name is here a missing table like any other.
	if sqlerr.Is(err, sqlerr.UndefinedTable) || sqlerr.Is(err, sqlerr.FeatureNotSupported) && len(qualifiers) == 0 {
		if len(qualifiers) > 0 && !isSystemSchema(qualifiers[len(qualifiers)-1]) {
			if _, err := b.resolveSchema(qualifiers); err != nil {
				return nil, err
			}
		}
		return nil, sqlerr.New(sqlerr.UndefinedTable, `table "%s" does not exist`, name.Last())
	}
	if err != nil {
		return nil, err
	}
	return catalog.DropTable{Schema: table.Schema, Name: table.Name, IfExists: ifExists}, nil
}
