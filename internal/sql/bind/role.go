package bind

import (
	"cmp"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/password"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// No error here has a position, by which a client would print the line, password and all.

// resolveRole returns an error for PUBLIC.
func (b *binder) resolveRole(name parse.RoleName) (*catalog.Role, error) {
	c := b.env.Catalog
	role := c.Role(name.Text)
	switch name.Keyword {
	case "current_user":
		role = c.RoleByID(b.env.Settings.Role())
	case "session_user":
		role = c.RoleByID(b.env.Settings.SessionRole())
	}
	if role == nil {
		return nil, catalog.UndefinedRole(cmp.Or(name.Text, name.Keyword))
	}
	return role, nil
}

// roleNames spells the keywords out. Whether a role of another name exists is left to the edit.
func (b *binder) roleNames(written []parse.RoleName) ([]string, error) {
	names := make([]string, len(written))
	for i, name := range written {
		if names[i] = name.Text; name.Keyword != "" {
			role, err := b.resolveRole(name)
			if err != nil {
				return nil, err
			}
			names[i] = role.Name
		}
	}
	return names, nil
}

func (b *binder) roleOptions(written parse.RoleOptions) (o catalog.RoleOptions, notices []sqlerr.Notice, err error) {
	o = catalog.RoleOptions{
		Superuser: written.Superuser, Inherit: written.Inherit, CreateRole: written.CreateRole,
		CreateDatabase: written.CreateDatabase, Login: written.Login, ConnectionLimit: written.ConnectionLimit,
	}
	if written.ValidUntil != nil {
		until, err := b.build.Clock.ParseText(types.Of(types.TimestampTZ), []byte(*written.ValidUntil))
		if err != nil {
			return o, nil, err
		}
		o.ValidUntil = new(until.Int.Int64())
	}
	switch {
	case written.Password == nil:
	case *written.Password != "":
		o.Verifier, o.DecoyKey = new(string), password.NewDecoyKey()
		*o.Verifier, err = password.Verifier(*written.Password)
	case written.NullPassword:
		o.Verifier = new("")
	default:
		o.Verifier = new("")
		notices = append(notices, sqlerr.Noticef(sqlerr.Success, "empty string is not a valid password, clearing password"))
	}
	return o, notices, err
}

func (b *binder) bindCreateRole(s *parse.CreateRole) (*Define, error) {
	name := s.Name.Text
	options, notices, err := b.roleOptions(s.Options)
	groups, badGroup := b.roleNames(s.Options.InRoles)
	members, badMember := b.roleNames(s.Options.Members)
	admins, badAdmin := b.roleNames(s.Options.Admins)
	define := b.checkedByEdits("CREATE ROLE", catalog.CreateRole{Name: name, Options: options, IfNotExists: s.IfNotExists, Memberships: []catalog.GrantRoles{
		{Roles: groups, Members: []string{name}},
		{Roles: []string{name}, Members: members},
		{Roles: []string{name}, Members: admins, Admin: new(true)},
	}})
	define.Notices = notices
	return define, cmp.Or(checkNameLength(name, parse.Pos(0)), err, badGroup, badMember, badAdmin)
}

func (b *binder) bindAlterRole(s *parse.AlterRole) (*Define, error) {
	const tag = "ALTER ROLE"
	names, err := b.roleNames([]parse.RoleName{s.Role})
	if err != nil {
		return nil, err
	}
	if to := s.NewName.Text; to != "" {
		return b.checkedByEdits(tag, catalog.RenameRole{Name: names[0], To: to}),
			cmp.Or(checkNameLength(to, parse.Pos(0)), b.checkNotInUse(names[0], sqlerr.FeatureNotSupported, "renamed"))
	}
	if role := b.env.Catalog.Role(names[0]); role != nil && s.Default != nil {
		edit, err := b.configureRole(role, s.Default)
		return b.checkedByEdits(tag, edit), err
	}
	options, notices, err := b.roleOptions(s.Options)
	define := b.checkedByEdits(tag, catalog.AlterRole{Name: names[0], Options: options, IfExists: s.IfExists})
	define.Notices = notices
	return define, err
}

func (b *binder) configureRole(role *catalog.Role, s *parse.Set) (catalog.Edit, error) {
	edit, name, isSuperuser := catalog.ConfigureRole{Role: role.ID}, s.Name.Text, b.env.IsSuperuser()
	if name == "" {
		for _, setting := range role.Settings {
			if settings.CheckForRole(setting.Name, isSuperuser) == nil {
				edit.Reset = append(edit.Reset, setting.Name)
			}
		}
		return edit, nil
	}
	if err := settings.CheckForRole(name, isSuperuser); err != nil || s.Values == nil {
		edit.Reset = []string{name}
		return edit, err
	}
	tried, err := b.bindSet(s)
	if err != nil {
		return nil, err
	}
	shown, err := tried.Settings.Show(name)
	edit.Set = new(catalog.Setting(shown))
	return edit, err
}

func (b *binder) checkNotInUse(name string, state sqlerr.State, done string) error {
	switch role := b.env.Catalog.Role(name); {
	case role == nil:
	case role.ID == b.env.Settings.Role():
		return sqlerr.New(state, "current user cannot be %s", done)
	case role.ID == b.env.Settings.SessionRole():
		return sqlerr.New(state, "session user cannot be %s", done)
	}
	return nil
}

func (b *binder) bindDropRoles(s *parse.DropRoles) (*Define, error) {
	define := b.checkedByEdits("DROP ROLE")
	for _, name := range s.Names {
		if err := b.checkNotInUse(name.Text, sqlerr.ObjectInUse, "dropped"); err != nil {
			return nil, err
		}
		define.Edits = append(define.Edits, catalog.DropRole{Name: name.Text, IfExists: s.IfExists})
	}
	return define, nil
}

func (b *binder) bindGrantRoles(s *parse.GrantRoles) (*Define, error) {
	members, err := b.roleNames(s.Members)
	edit := catalog.GrantRoles{Members: members, Admin: s.Admin, Inherit: s.Inherit, Set: s.Set, Revoke: s.Revoke, Cascade: s.Cascade}
	for _, role := range s.Roles {
		edit.Roles = append(edit.Roles, role.Text)
	}
	if s.Grantor != nil {
		grantor, err := b.resolveRole(*s.Grantor)
		if err != nil {
			return nil, err
		}
		edit.Grantor = grantor.Name
	}
	return b.checkedByEdits(grantTag(s.Revoke)+" ROLE", edit), err
}

func (b *binder) bindReassignOwned(s *parse.ReassignOwned) (*Define, error) {
	database, missing := b.resolveDatabase(nil)
	roles, unknown := b.roleNames(s.Roles)
	heir, err := b.resolveRole(s.To)
	if err := cmp.Or(missing, unknown, err); err != nil {
		return nil, err
	}
	return b.checkedByEdits("REASSIGN OWNED", catalog.ReassignOwned{Database: database.ID, Roles: roles, To: heir.Name}), nil
}

func (b *binder) bindDropOwned(s *parse.DropOwned) (*Define, error) {
	database, err := b.resolveDatabase(nil)
	if err != nil {
		return nil, err
	}
	roles, err := b.roleNames(s.Roles)
	return b.checkedByEdits("DROP OWNED", catalog.DropOwned{Database: database.ID, Roles: roles, Cascade: s.Cascade, Disposal: b.disposal(s.Force)}), err
}

// ownedBy has a database or a schema made for a role other than the current one, if one is named.
func (b *binder) ownedBy(name *parse.RoleName, edit catalog.Edit) (catalog.Edit, error) {
	if name == nil {
		return edit, nil
	}
	owner, err := b.resolveRole(*name)
	if err != nil {
		return nil, err
	}
	return catalog.As{Role: owner.ID, Edit: edit}, b.env.Catalog.RequireBecoming(b.role(), owner)
}

func (b *binder) mayCreateDatabase() error {
	b.access.checked = true
	if !b.env.stillHolds(func(c *catalog.Catalog) bool {
		role := c.RoleByID(b.role())
		return role != nil && (role.Superuser || role.CreateDatabase)
	}) {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to create database")
	}
	return nil
}

func (s *session) User() string { return s.roleName(s.env.Settings.Role()) }

func (s *session) SessionUser() string { return s.roleName(s.env.Settings.SessionRole()) }

func (s *session) roleName(id catalog.ID) string {
	if role := s.env.Catalog.RoleByID(id); role != nil {
		return role.Name
	}
	return s.env.Settings.User()
}
