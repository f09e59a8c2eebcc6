package parse

import "strings"

// ungrantable are the kinds of object on which Troupe keeps no privileges.
var ungrantable = []string{
	"all functions", "all procedures", "all routines", "domain", "foreign data wrapper", "foreign server", "function", "language",
	"large object", "parameter", "procedure", "resource", "routine", "tablespace", "type", "workload group",
}

func (p *parser) grantOrRevoke(at Pos) Statement {
	roles := &GrantRoles{Pos: at, Revoke: p.next().is("revoke")}
	if roles.Revoke && p.peek(1).is("option") && !p.at("grant") {
		*p.membershipOption(roles) = new(false)
		p.expect("option for")
		roles.Roles = list(p, p.plainRoleName)
		return p.grantRoles(roles)
	}
	grant := p.privileges(at, roles.Revoke)
	if !p.at("on") && grant.Privileges != nil && !grant.Option {
		roles.Roles = grant.Privileges
		return p.grantRoles(roles)
	}
	p.expect("on")
	p.grantObjects(grant)
	return p.grantees(grant)
}

// privileges reads a list that may yet turn out to be one of roles.
func (p *parser) privileges(at Pos, revoke bool) *Grant {
	grant := &Grant{Pos: at, Revoke: revoke, Option: revoke && p.accept("grant option for")}
	if !p.accept("all privileges", "all") {
		grant.Privileges = list(p, func() Ident {
			if p.at("select", "references", "create") {
				return p.label()
			}
			return p.plainRoleName()
		})
	}
	p.refuseAs("a privilege on columns", "(")
	for _, name := range grant.Privileges {
		if p.at("on") && strings.HasSuffix(name.Text, "_priv") {
			refuse(name.Pos, "Doris's privilege "+strings.ToUpper(name.Text))
		}
	}
	return grant
}

func (p *parser) grantObjects(grant *Grant) {
	// Each of these words may also be a table's name.
	if next := p.peek(1); next.is("to") || next.is("from") || next.is(",") || next.is(".") {
		grant.Kind = "table"
	} else if p.refuseAfter("a privilege on ", ungrantable...); p.at("all tables", "all sequences") {
		p.next()
		grant.Kind, grant.AllInSchemas = strings.TrimSuffix(p.next().text, "s"), true
		p.expect("in schema")
		grant.Objects = list(p, p.schemaName)
		return
	} else if grant.Kind = "table"; p.at("table", "sequence", "schema", "database") {
		grant.Kind = p.next().text
	}
	p.refuseAs("a privilege on *", "*")
	grant.Objects = list(p, func() Name { return p.objectName(grant.Kind) })
	p.refuseAs("a privilege on *", ". *")
}

func (p *parser) grantees(grant *Grant) *Grant {
	grant.Grantees = p.recipients(grant.Revoke)
	grant.Option = grant.Option || !grant.Revoke && p.accept("with grant option")
	grant.Grantor = p.grantedBy()
	grant.Cascade = grant.Revoke && p.cascades()
	return grant
}

func (p *parser) recipients(revoke bool) []RoleName {
	if revoke {
		p.expect("from")
	} else {
		p.expect("to")
	}
	return list(p, func() RoleName {
		p.accept("group")
		return p.roleName()
	})
}

func (p *parser) grantedBy() *RoleName {
	if p.accept("granted by") {
		return new(p.roleName())
	}
	return nil
}

func (p *parser) grantRoles(grant *GrantRoles) *GrantRoles {
	grant.Members = p.recipients(grant.Revoke)
	for more := !grant.Revoke && p.accept("with"); more; more = p.accept(",") {
		at, option := p.pos(), p.membershipOption(grant)
		if !p.at("option", "true", "false") {
			p.unexpected()
		}
		once(at, option, !p.next().is("false"))
	}
	grant.Grantor = p.grantedBy()
	grant.Cascade = grant.Revoke && p.cascades()
	return grant
}

func (p *parser) membershipOption(grant *GrantRoles) **bool {
	switch {
	case p.accept("admin"):
		return &grant.Admin
	case p.accept("inherit"):
		return &grant.Inherit
	default:
		p.expect("set")
		return &grant.Set
	}
}

func (p *parser) alterDefaultPrivileges(at Pos) *AlterDefaultPrivileges {
	alter := &AlterDefaultPrivileges{Pos: at}
	for !p.at("grant", "revoke") {
		if alter.Creators == nil && p.accept("for role", "for user") {
			alter.Creators = list(p, p.roleName)
		} else if alter.Schemas == nil && p.accept("in schema") {
			alter.Schemas = list(p, p.schemaName)
		} else {
			p.unexpected()
		}
	}
	grant := p.privileges(at, p.next().is("revoke"))
	p.expect("on")
	p.refuseAfter("a privilege on ", "functions", "routines", "types", "large objects")
	if !p.at("tables", "sequences", "schemas") {
		p.unexpected()
	}
	grant.Kind = strings.TrimSuffix(p.next().text, "s")
	alter.Grant = p.grantees(grant)
	return alter
}
