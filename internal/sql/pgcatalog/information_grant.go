package pgcatalog

import "github.com/troupe-db/troupe/internal/catalog"

// granted is one privilege of a grant on a table or a view, or on its column.
type granted struct {
	attribute
	catalog.Grant
}

// grants lists those that a role whose privileges the current one has gave or got.
func (r *Reader) grants(withPublic bool, among catalog.Privileges) (all []granted) {
	for _, c := range kept(r.classesOf(tableKind, viewKind), func(c *class) bool { return c.system == nil }) {
		for _, g := range r.Catalog.Grants(c.oid) {
			isToPublic := g.Grantee == catalog.Public
			if !r.Catalog.Inherits(r.role, g.Grantor) && !either(isToPublic, withPublic, r.Catalog.Inherits(r.role, g.Grantee)) {
				continue
			}
			for _, g.Privileges = range each(g.Privileges & among) {
				all = append(all, granted{attribute{class: c}, g})
			}
		}
	}
	return all
}

func (r *Reader) grantColumns() columns[granted] {
	return columns[granted]{
		"grantor":        func(g granted) value { return text(r.roleName(g.Grantor)) },
		"grantee":        func(g granted) value { return text(r.roleName(g.Grantee)) },
		"privilege_type": func(g granted) value { return text(nameOfPrivilege(g.Privileges)) },
		"is_grantable":   func(g granted) value { return yesOrNo(g.Options&g.Privileges != 0 || r.Catalog.Owns(g.Grantee, g.oid)) },
	}
}

func (r *Reader) tableGrants(withPublic bool) rows {
	// The SQL standard has no MAINTAIN.
	return rowsOf(r.grants(withPublic, ^catalog.Maintain), named(r, "table", granted.path), r.grantColumns(), columns[granted]{
		"with_hierarchy": func(g granted) value { return yesOrNo(g.Privileges == catalog.Select) },
	})
}

func (r *Reader) tablePrivileges() rows { return r.tableGrants(true) }

func (r *Reader) roleTableGrants() rows { return r.tableGrants(false) }

func (r *Reader) columnGrants(withPublic bool) rows {
	var all []granted
	for _, g := range r.grants(withPublic, columnPrivileges) {
		for _, a := range g.attributes() {
			all = append(all, granted{a, g.Grant})
		}
	}
	return rowsOf(all, named(r, "table", granted.path), r.grantColumns(), columns[granted]{
		"column_name": func(g granted) value { return text(g.column().Name) },
	})
}

func (r *Reader) columnPrivileges() rows { return r.columnGrants(true) }

func (r *Reader) roleColumnGrants() rows { return r.columnGrants(false) }

func (r *Reader) enabledRoles() rows {
	enabled := kept(r.Catalog.Roles(), func(other role) bool { return r.Catalog.Inherits(r.role, other.ID) })
	return rowsOf(enabled, columns[role]{"role_name": nameOfRole})
}

func (r *Reader) applicableRoles() rows {
	applicable := kept(r.memberships(), func(m membership) bool { return r.Catalog.Inherits(r.role, m.member.ID) })
	return rowsOf(applicable, columns[membership]{
		"grantee":      func(m membership) value { return text(m.member.Name) },
		"role_name":    func(m membership) value { return text(r.roleName(m.Role)) },
		"is_grantable": func(m membership) value { return yesOrNo(m.Admin) },
	})
}
