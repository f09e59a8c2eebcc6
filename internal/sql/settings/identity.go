package settings

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// noRole is the value of the variable role until SET ROLE.
const noRole = "none"

// identity is who a connection is. It goes by ids, so that a later role of the same name is a stranger.
type identity struct {
	// login has authenticated. SET SESSION AUTHORIZATION changes session, and SET ROLE current.
	login, session, current catalog.ID
	loginName               string
	// roles is what a change of them is checked against. It lasts for one change, so that it cannot go stale.
	roles *catalog.Catalog
}

func (id identity) isSuperuser() bool { return id.roles != nil && id.roles.IsSuperuser(id.current) }

// Role returns whose privileges count.
func (s *Settings) Role() catalog.ID { return s.identity.current }

// SessionRole returns session_user.
func (s *Settings) SessionRole() catalog.ID { return s.identity.session }

// LoginRole returns who has connected.
func (s *Settings) LoginRole() catalog.ID { return s.identity.login }

// Among makes a change that may set role or session_authorization to one of a catalog's roles.
func (s *Settings) Among(roles *catalog.Catalog, change func(*Settings) (*Settings, error)) (*Settings, error) {
	changed, err := change(s.knowing(roles))
	if err != nil {
		return nil, err
	}
	return changed.knowing(nil), nil
}

func (s *Settings) knowing(roles *catalog.Catalog) *Settings {
	changed := *s
	if changed.identity.roles = roles; s.lasting != nil {
		changed.lasting = s.lasting.knowing(roles)
	}
	return &changed
}

// changeIdentity sets role or session_authorization.
func changeIdentity(a assignment) (string, error) {
	id := &a.settings.identity
	c, isSession := id.roles, a.variable.name != "role"
	if c == nil {
		return "", a.unsupported()
	}
	role := c.Role(a.value)
	if isSession && a.value == id.loginName {
		role = c.RoleByID(id.login)
	} else if !isSession && a.value == noRole {
		role = c.RoleByID(id.session)
	}
	switch {
	case role == nil:
		return "", sqlerr.New(sqlerr.InvalidParameterValue, `role "%s" does not exist`, a.value)
	case !isSession && !c.MayBecome(id.session, role.ID):
		return "", sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied to set role "%s"`, a.value)
	case isSession && role.ID != id.login && !c.IsSuperuser(id.login):
		return "", sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied to set session authorization "%s"`, a.value)
	case isSession:
		id.session = role.ID
	}
	id.current, a.settings.user = role.ID, role.Name
	return a.value, nil
}

// followIdentity brings the variables that depend on who the user is up to date, after a change of one.
func (s *Settings) followIdentity(changed *variable) error {
	for i, v := range variables {
		switch v.name {
		case "is_superuser":
			if s.values[i] = "off"; s.identity.isSuperuser() {
				s.values[i] = "on"
			}
		case "role":
			if changed.name != v.name {
				s.values[i] = noRole
			}
		case "search_path":
			if err := s.assign(i, s.values[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// logIn is the first change of new settings.
func (s *Settings) logIn(roles *catalog.Catalog, user string) error {
	role := roles.Role(user)
	if role == nil {
		return sqlerr.New(sqlerr.InvalidAuthorization, `role "%s" does not exist`, user).WithHint(`The first user is "%s".`, catalog.SuperuserName)
	}
	s.identity = identity{login: role.ID, loginName: user, roles: roles}
	i, err := find("session_authorization")
	if err != nil {
		return err
	}
	return s.assign(i, user)
}

func (v *variable) checkGuard(isSuperuser bool) error {
	if v.guarded && !isSuperuser {
		return sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied to set parameter "%s"`, v.name)
	}
	return nil
}

// CheckForRole fails unless ALTER ROLE may set or reset a variable.
func CheckForRole(name string, bySuperuser bool) error {
	if isCustom(name) {
		return nil
	}
	i, err := find(name)
	if err != nil {
		return err
	}
	if v := variables[i]; v.identifies || slices.Contains(modes, v.name) {
		return sqlerr.Unsupported("%s as a setting of a role", v.name)
	}
	return variables[i].checkGuard(bySuperuser)
}
