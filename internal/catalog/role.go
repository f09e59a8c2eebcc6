package catalog

import (
	"maps"
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// The roles that every catalog has, under PostgreSQL's oids.
const (
	// Public stands for all roles in a grant.
	Public ID = 0
	// Superuser exists from the first start, and owns whatever has no other owner.
	Superuser ID = 10
	// DatabaseOwner owns a database's first schema on behalf of whoever owns the database.
	DatabaseOwner ID = 6171
	ReadAllData   ID = 6181
	WriteAllData  ID = 6182
)

// SuperuserName is the name of Superuser.
const SuperuserName = "troupe"

// Role is a user or a group. Once in a catalog, it never changes.
type Role struct {
	ID   ID
	Name string

	Superuser, Inherit, CreateRole, CreateDatabase, Login bool
	// ConnectionLimit is -1 if there is none.
	ConnectionLimit int
	// Verifier is a SCRAM-SHA-256 verifier in PostgreSQL's notation, or empty. Only a superuser may see it.
	Verifier string `json:",omitzero"`
	// ValidUntil, unless nil, is the timestamptz at which the password expires.
	ValidUntil *int64       `json:",omitzero"`
	MemberOf   []Membership `json:",omitzero"`
	// Settings are the first values of variables in its connections.
	Settings []Setting `json:",omitzero"`
	// DecoyKey, which only Superuser has, is the secret from which users that do not exist get their salts.
	DecoyKey string `json:",omitzero"`
}

// Setting is a variable with its value as SHOW prints it.
type Setting struct{ Name, Value string }

// Membership makes a role a member of another.
type Membership struct {
	ID, Role, Grantor ID
	// Admin lets the member grant the role, Inherit use its privileges, and Set become it.
	Admin, Inherit, Set bool
}

// builtInRoles are stored only once they have been altered.
func builtInRoles() []*Role {
	return []*Role{
		{ID: Superuser, Name: SuperuserName, Superuser: true, Inherit: true, CreateRole: true, CreateDatabase: true, Login: true, ConnectionLimit: -1},
		{ID: DatabaseOwner, Name: "pg_database_owner", Inherit: true, ConnectionLimit: -1},
		{ID: ReadAllData, Name: "pg_read_all_data", Inherit: true, ConnectionLimit: -1},
		{ID: WriteAllData, Name: "pg_write_all_data", Inherit: true, ConnectionLimit: -1},
	}
}

// allRoles is the parent of roles' names, which no database or schema has as its id.
const allRoles = Superuser

func (c *Catalog) putRole(r *Role) { c.roles[r.ID], c.names[Path{allRoles, r.Name}] = r, r.ID }

// Role returns the role of that name, or nil.
func (c *Catalog) Role(name string) *Role { return c.roles[c.names[Path{allRoles, name}]] }

// RoleByID returns a role, or nil.
func (c *Catalog) RoleByID(id ID) *Role { return c.roles[id] }

// Roles returns every role, oldest first.
func (c *Catalog) Roles() []*Role {
	var roles []*Role
	for _, id := range slices.Sorted(maps.Keys(c.roles)) {
		roles = append(roles, c.roles[id])
	}
	return roles
}

// UndefinedRole is the error of naming a role that is not there.
func UndefinedRole(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedObject, `role "%s" does not exist`, name)
}

// IsSuperuser reports whether a role passes every check. One that has been dropped passes none.
func (c *Catalog) IsSuperuser(role ID) bool { return c.roles[role] != nil && c.roles[role].Superuser }

// reach returns a role and those that chains of such memberships lead to, nearest first.
func (c *Catalog) reach(role ID, follows func(Membership) bool) []ID {
	if c.roles[role] == nil {
		return nil
	}
	reached, seen := []ID{role}, map[ID]bool{role: true}
	for i := 0; i < len(reached); i++ {
		for _, m := range c.roles[reached[i]].MemberOf {
			if follows(m) && !seen[m.Role] {
				reached, seen[m.Role] = append(reached, m.Role), true
			}
		}
	}
	return reached
}

func (c *Catalog) inherited(role ID) []ID {
	return c.reach(role, func(m Membership) bool { return m.Inherit })
}

func (c *Catalog) groups(role ID) []ID { return c.reach(role, func(Membership) bool { return true }) }

// IsMember reports whether one role belongs to another, on whatever terms.
func (c *Catalog) IsMember(member, role ID) bool {
	return c.IsSuperuser(member) || slices.Contains(c.groups(member), role)
}

// Inherits reports whether one role has the privileges of another.
func (c *Catalog) Inherits(member, role ID) bool {
	return c.IsSuperuser(member) || slices.Contains(c.inherited(member), role)
}

// MayBecome reports whether one role may SET ROLE to another.
func (c *Catalog) MayBecome(member, role ID) bool {
	return c.IsSuperuser(member) || slices.Contains(c.reach(member, func(m Membership) bool { return m.Set }), role)
}

// Administers reports whether one role may grant another.
func (c *Catalog) Administers(member, role ID) bool {
	return c.IsSuperuser(member) || member != role && c.firstAdministrator(c.groups(member), role) != 0
}

// firstAdministrator returns the first of the candidates that holds a role with the admin option, or 0.
func (c *Catalog) firstAdministrator(candidates []ID, role ID) ID {
	for _, id := range candidates {
		if slices.ContainsFunc(c.roles[id].MemberOf, func(m Membership) bool { return m.Role == role && m.Admin }) {
			return id
		}
	}
	return 0
}
