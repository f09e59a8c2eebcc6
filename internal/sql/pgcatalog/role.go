package pgcatalog

import (
	"fmt"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
)

type role = *catalog.Role

// roleName is that of a grantee too.
func (r *Reader) roleName(id catalog.ID) string {
	if id == catalog.Public {
		return "PUBLIC"
	}
	return r.RoleName(uint32(id))
}

// RoleName implements expr.Catalogs.
func (r *Reader) RoleName(oid uint32) string {
	if role := r.Catalog.RoleByID(catalog.ID(oid)); role != nil {
		return role.Name
	}
	return fmt.Sprintf("unknown (OID=%d)", oid)
}

func roleID(r role) value { return number(r.ID) }

func nameOfRole(r role) value { return text(r.Name) }

func isSuperuser(r role) value { return boolean(r.Superuser) }

func createsDatabases(r role) value { return boolean(r.CreateDatabase) }

func validUntil(r role) value {
	if r.ValidUntil == nil {
		return null
	}
	return number(*r.ValidUntil)
}

func configuration(r role) value {
	return only(len(r.Settings) > 0, array(types.Text, r.Settings, func(s catalog.Setting) value { return text(s.Name + "=" + s.Value) }))
}

// verifier is only for relations that are secret.
func verifier(r role) value { return optional(r.Verifier) }

var roleColumns = columns[role]{
	"oid": roleID, "rolname": nameOfRole, "rolsuper": isSuperuser, "rolcreatedb": createsDatabases, "rolvaliduntil": validUntil,
	"rolinherit":    func(r role) value { return boolean(r.Inherit) },
	"rolcreaterole": func(r role) value { return boolean(r.CreateRole) },
	"rolcanlogin":   func(r role) value { return boolean(r.Login) },
	"rolconnlimit":  func(r role) value { return number(r.ConnectionLimit) },
}

var userColumns = columns[role]{
	"usesysid": roleID, "usename": nameOfRole, "usesuper": isSuperuser, "usecreatedb": createsDatabases, "valuntil": validUntil, "useconfig": configuration,
}

func (r *Reader) rolesThatLogIn(do bool) []role {
	return kept(r.Catalog.Roles(), func(r role) bool { return r.Login == do })
}

func (r *Reader) pgRoles() rows {
	return rowsOf(r.Catalog.Roles(), roleColumns, columns[role]{"rolconfig": configuration})
}

func (r *Reader) pgAuthid() rows {
	return rowsOf(r.Catalog.Roles(), roleColumns, columns[role]{"rolpassword": verifier})
}

func (r *Reader) pgUser() rows { return rowsOf(r.rolesThatLogIn(true), userColumns) }

func (r *Reader) pgShadow() rows {
	return rowsOf(r.rolesThatLogIn(true), userColumns, columns[role]{"passwd": verifier})
}

func (r *Reader) pgDBRoleSetting() rows {
	configured := kept(r.Catalog.Roles(), func(r role) bool { return len(r.Settings) > 0 })
	return rowsOf(configured, columns[role]{"setrole": roleID, "setconfig": configuration})
}

type membership struct {
	member role
	catalog.Membership
}

func (r *Reader) memberships() (all []membership) {
	for _, member := range r.Catalog.Roles() {
		for _, m := range member.MemberOf {
			all = append(all, membership{member, m})
		}
	}
	return all
}

func (r *Reader) pgAuthMembers() rows {
	return rowsOf(r.memberships(), columns[membership]{
		"oid":            func(m membership) value { return number(m.ID) },
		"roleid":         func(m membership) value { return number(m.Role) },
		"member":         func(m membership) value { return number(m.member.ID) },
		"grantor":        func(m membership) value { return number(m.Grantor) },
		"admin_option":   func(m membership) value { return boolean(m.Admin) },
		"inherit_option": func(m membership) value { return boolean(m.Inherit) },
		"set_option":     func(m membership) value { return boolean(m.Set) },
	})
}

func (r *Reader) pgGroup() rows {
	members := map[catalog.ID][]role{}
	for _, m := range r.memberships() {
		members[m.Role] = append(members[m.Role], m.member)
	}
	return rowsOf(r.rolesThatLogIn(false), columns[role]{
		"groname": nameOfRole, "grosysid": roleID,
		"grolist": func(group role) value { return array(types.OID, append([]role{}, members[group.ID]...), roleID) },
	})
}
