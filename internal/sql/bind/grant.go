package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

func grantTag(revoke bool) string {
	if revoke {
		return "REVOKE"
	}
	return "GRANT"
}

func (b *binder) grantChange(s *parse.Grant) (catalog.Change, error) {
	change := catalog.Change{Option: s.Option, Revoke: s.Revoke, Cascade: s.Cascade}
	for _, name := range s.Privileges {
		privilege := catalog.PrivilegeNamed(name.Text)
		if privilege == 0 {
			return change, sqlerr.New(sqlerr.SyntaxError, `unrecognized privilege type "%s"`, name.Text).At(name.Position())
		}
		change.Privileges |= privilege
	}
	for _, name := range s.Grantees {
		grantee := &catalog.Role{}
		if name.Keyword != "public" {
			var err error
			if grantee, err = b.resolveRole(name); err != nil {
				return change, err
			}
		}
		change.Grantees = append(change.Grantees, grantee.Name)
	}
	if s.Grantor != nil {
		if grantor, err := b.resolveRole(*s.Grantor); err != nil || grantor.ID != b.role() {
			return change, cmp.Or[error](err, sqlerr.New(sqlerr.FeatureNotSupported, "grantor must be current user"))
		}
	}
	return change, nil
}

func (b *binder) bindGrant(s *parse.Grant) (*Define, error) {
	var objects []catalog.ID
	for _, name := range s.Objects {
		if s.AllInSchemas {
			schema, err := b.namedSchema(name)
			if err != nil {
				return nil, err
			}
			objects = append(objects, b.env.Catalog.AllInSchema(schema.ID, catalog.Class(s.Kind))...)
			continue
		}
		object, err := b.securable(s.Kind, name)
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	change, err := b.grantChange(s)
	return b.checkedByEdits(grantTag(s.Revoke), catalog.GrantPrivileges{Objects: objects, Change: change}), err
}

// namedSchema never takes a name for that of a database, as resolveSchema may.
func (b *binder) namedSchema(name parse.Name) (*catalog.Schema, error) {
	if isSystemSchema(name.Last()) {
		return nil, sqlerr.Unsupported("changing the owner or the privileges of the schema %s", name).At(name.Position())
	}
	database, err := b.resolveDatabase(name.Qualifiers())
	if err != nil {
		return nil, err
	}
	return b.resolveSchema([]string{database.Name, name.Last()})
}

// securable finds an object that has an owner and privileges, and checks neither.
func (b *binder) securable(kind string, name parse.Name) (catalog.ID, error) {
	c := b.env.Catalog
	switch kind {
	case "database":
		if database := c.Database(name.Last()); database != nil {
			return database.ID, nil
		}
		return 0, sqlerr.New(sqlerr.InvalidDatabaseName, `database "%s" does not exist`, name)
	case "schema":
		schema, err := b.namedSchema(name)
		if err != nil {
			return 0, err
		}
		return schema.ID, nil
	}
	schemas, err := b.schemasOf(name)
	if err != nil {
		return 0, err
	}
	for _, schema := range schemas {
		found := c.KindOf(schema, name.Last())
		switch {
		case found == "":
		case found == catalog.IndexKind, kind != "table" && kind != string(c.SpokenKind(c.Named(schema, name.Last()))):
			return 0, catalog.Kind(kind).Mismatch(name.Last())
		default:
			return c.IDOf(catalog.Path{Parent: schema, Name: name.Last()}), nil
		}
	}
	if _, err := b.lookUp(name); err != nil {
		return 0, err
	}
	return 0, sqlerr.Unsupported("changing the owner or the privileges of the system's relation %s", name).At(name.Position())
}

func (b *binder) bindAlterDefaultPrivileges(s *parse.AlterDefaultPrivileges) (*Define, error) {
	written := s.Creators
	if written == nil {
		written = []parse.RoleName{{Keyword: "current_user"}}
	}
	database, missing := b.resolveDatabase(nil)
	creators, unknown := b.roleNames(written)
	change, err := b.grantChange(s.Grant)
	if err := cmp.Or(missing, unknown, err); err != nil {
		return nil, err
	}
	edit := catalog.AlterDefaults{Place: database.ID, Creators: creators, Class: catalog.Class(s.Grant.Kind), Change: change}
	define := b.checkedByEdits("ALTER DEFAULT PRIVILEGES")
	if s.Schemas == nil {
		define.Edits = append(define.Edits, edit)
	} else if edit.Class == catalog.SchemaClass {
		return nil, sqlerr.New(sqlerr.InvalidGrantOperation, "cannot use IN SCHEMA clause when using GRANT/REVOKE ON SCHEMAS")
	}
	for _, name := range s.Schemas {
		schema, err := b.namedSchema(name)
		if err != nil {
			return nil, err
		}
		edit.Place = schema.ID
		define.Edits = append(define.Edits, edit)
	}
	return define, nil
}

func (b *binder) bindAlterOwner(s *parse.AlterOwner) (*Define, error) {
	define := b.checkedByEdits("ALTER " + strings.ToUpper(s.Kind))
	object, err := b.securable(s.Kind, s.Name)
	if s.IfExists && err != nil && slices.Contains([]sqlerr.State{sqlerr.UndefinedTable, sqlerr.InvalidSchemaName}, sqlerr.From(err).State) {
		define.Notices = append(define.Notices, sqlerr.Noticef(sqlerr.Success, "%s, skipping", err))
		return define, nil
	}
	heir, unknown := b.resolveRole(s.To)
	if err := cmp.Or(err, unknown); err != nil {
		return nil, err
	}
	define.Edits = append(define.Edits, catalog.SetOwner{Object: object, To: heir.Name})
	return define, b.require(object, asOwner)
}
