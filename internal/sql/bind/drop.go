package bind

import (
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/pgcatalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

func (b *binder) bindDropDatabase(s *parse.DropDatabase) (*Define, error) {
	if s.Name.Text == b.env.Settings.Database() {
		return nil, sqlerr.New(sqlerr.ObjectInUse, "cannot drop the currently open database")
	}
	edit := catalog.DropDatabase{Name: s.Name.Text, IfExists: s.IfExists, Disposal: b.disposal(s.Force)}
	return b.checkedByEdits("DROP DATABASE", edit), nil
}

// findAll looks for the objects of a DROP. Under IF EXISTS, those that are missing become notices.
func (d *Define) findAll(names []parse.Name, ifExists bool, find func(parse.Name) (catalog.Path, error)) (paths []catalog.Path, _ error) {
	missing := []sqlerr.State{sqlerr.UndefinedTable, sqlerr.UndefinedObject, sqlerr.InvalidSchemaName, sqlerr.InvalidDatabaseName}
	for _, name := range names {
		switch path, err := find(name); {
		case err == nil:
			paths = append(paths, path)
		case ifExists && slices.Contains(missing, sqlerr.From(err).State):
			d.Notices = append(d.Notices, sqlerr.Noticef(sqlerr.Success, "%s, skipping", err))
		default:
			return nil, err
		}
	}
	return paths, nil
}

func (b *binder) bindDropSchema(s *parse.DropSchema) (*Define, error) {
	define := b.checkedByEdits("DROP SCHEMA")
	paths, err := define.findAll(s.Names, s.IfExists, b.schemaToDrop)
	if paths != nil {
		define.Edits = []catalog.Edit{catalog.DropSchemas{Paths: paths, IfExists: s.IfExists, Cascade: s.Cascade, Disposal: b.disposal(s.Force)}}
	}
	return define, err
}

func (b *binder) schemaToDrop(name parse.Name) (catalog.Path, error) {
	if builtInSchema(name.Last()) != 0 {
		return catalog.Path{}, sqlerr.New(sqlerr.DependentObjectsExist, "cannot drop schema %s because it is required by the database system", name)
	}
	database, err := b.resolveDatabase(name.Qualifiers())
	if err != nil {
		return catalog.Path{}, err
	}
	return catalog.Path{Parent: database.ID, Name: name.Last()}, nil
}

func (b *binder) bindDropRelations(s *parse.DropRelations) (*Define, error) {
	kind, define := catalog.Kind(s.Kind), b.checkedByEdits("DROP "+strings.ToUpper(s.Kind))
	paths, err := define.findAll(s.Names, s.IfExists, func(name parse.Name) (catalog.Path, error) { return b.relationToDrop(kind, name) })
	if paths != nil {
		define.Edits = []catalog.Edit{catalog.DropRelations{Kind: kind, Paths: paths, IfExists: s.IfExists, Cascade: s.Cascade, Disposal: b.disposal(s.Force)}}
	}
	return define, err
}

// relationToDrop finds whatever has the name. The edit sees that it is of the kind.
func (b *binder) relationToDrop(kind catalog.Kind, name parse.Name) (catalog.Path, error) {
	schemas, err := b.schemasOf(name)
	if err != nil {
		return catalog.Path{}, err
	}
	for _, schema := range schemas {
		path := catalog.Path{Parent: schema, Name: name.Last()}
		if b.env.Catalog.KindOf(schema, path.Name) != "" {
			return path, nil
		}
		if virtual := pgcatalog.Named(schema, path.Name); virtual != nil {
			return path, unchangeableCatalog(virtual, name)
		}
		if schema == sysSchema && isSystemView(path.Name) {
			if kind == catalog.ViewKind {
				return path, sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied: "%s" is a system view`, name).At(name.Position())
			}
			return path, kind.Mismatch(name.String()).At(name.Position())
		}
	}
	return catalog.Path{}, kind.Undefined(name.Last())
}

func (b *binder) bindDiscardTemporary() *Define {
	define := b.checkedByEdits("DISCARD TEMP")
	if b.env.Catalog.Temporary(b.env.Connection) != nil {
		define.Edits = []catalog.Edit{catalog.DropTemporary{Owner: b.env.Connection}}
	}
	return define
}
