package parse

import (
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// accessStatement reads a statement about roles, owners or privileges, and returns nil if none comes next.
func (p *parser) accessStatement(at Pos) Statement {
	switch {
	case p.at("create user mapping", "alter user mapping", "drop user mapping") && (p.peek(3).is("for") || p.peek(3).is("if")):
		refuse(at, "USER MAPPING")
	case p.accept("create user"):
		return p.createRole(at, true)
	case p.accept("create role", "create group"):
		return p.createRole(at, false)
	case p.accept("alter user", "alter role", "alter group"):
		return p.alterRole(at)
	case p.accept("drop user", "drop role", "drop group"):
		drop := &DropRoles{Pos: at, IfExists: p.accept("if exists")}
		drop.Names = list(p, p.plainRoleName)
		return drop
	case p.at("grant", "revoke"):
		return p.grantOrRevoke(at)
	case p.accept("alter default privileges"):
		return p.alterDefaultPrivileges(at)
	case p.accept("reassign owned by"):
		reassign := &ReassignOwned{Pos: at, Roles: list(p, p.roleName)}
		p.expect("to")
		reassign.To = p.roleName()
		return reassign
	case p.accept("drop owned by"):
		drop := &DropOwned{Pos: at, Roles: list(p, p.roleName)}
		drop.Cascade, drop.Force = p.dropOptions()
		return drop
	case p.atAlterOwner():
		p.next()
		alter := &AlterOwner{Pos: at, Kind: p.next().text, IfExists: p.accept("if exists")}
		p.accept("only")
		alter.Name = p.objectName(alter.Kind)
		p.expect("owner to")
		alter.To = p.roleName()
		return alter
	}
	return nil
}

func (p *parser) atAlterOwner() bool {
	if !p.at("alter table", "alter view", "alter sequence", "alter schema", "alter database") {
		return false
	}
	n := 2
	if p.peek(n).is("if") && p.peek(n+1).is("exists") {
		n += 2
	}
	if p.peek(n).is("only") {
		n++
	}
	for dots := 0; dots < 2 && p.peek(n+1).is("."); dots++ {
		n += 2
	}
	return p.peek(n + 1).is("owner")
}

func (p *parser) objectName(kind string) Name {
	switch kind {
	case "database":
		return p.name(1)
	case "schema":
		return p.schemaName()
	default:
		return p.tableName()
	}
}

func (p *parser) cascades() bool { return !p.accept("restrict") && p.accept("cascade") }

// plainRoleName also takes Doris's 'name'@'%'.
func (p *parser) plainRoleName() Ident {
	name := Ident{Pos: p.pos()}
	if p.token.kind == stringToken && p.token.text != "" {
		name.Text = p.next().text
	} else if name = p.roleWord(); name.Text == "none" {
		fail(name.Pos, sqlerr.New(sqlerr.ReservedName, `role name "none" is reserved`))
	}
	if at := p.pos(); p.accept("@") && p.dorisString() != "%" {
		refuse(at, "a user's host other than '%'")
	}
	return name
}

func (p *parser) roleWord() Ident {
	if p.token.kind == wordToken && p.token.class() == reserved {
		p.unexpected()
	}
	return p.label()
}

func (p *parser) roleName() RoleName {
	at := Ident{Pos: p.pos()}
	switch {
	case p.accept("current_user", "current_role"):
		return RoleName{at, "current_user"}
	case p.accept("session_user"):
		return RoleName{at, "session_user"}
	}
	name := p.plainRoleName()
	if name.Text == "public" {
		return RoleName{at, "public"}
	}
	return RoleName{Ident: name}
}

func (p *parser) createRole(at Pos, isUser bool) *CreateRole {
	create := &CreateRole{Pos: at, IfNotExists: p.accept("if not exists")}
	create.Name = p.plainRoleName()
	if create.Options = p.roleOptions(true); isUser && create.Options.Login == nil {
		create.Options.Login = new(true)
	}
	return create
}

func (p *parser) alterRole(at Pos) Statement {
	p.refuseAfter("ALTER ROLE ", "all")
	alter := &AlterRole{Pos: at, IfExists: p.accept("if exists")}
	alter.Role = p.roleName()
	p.refuseAfter("ALTER ROLE ... ", "in database", "add user", "drop user")
	switch {
	case p.accept("rename to"):
		alter.NewName = p.plainRoleName()
	case p.accept("set"):
		alter.Default = p.setting(at)
	case p.accept("reset"):
		alter.Default = &Set{Pos: at, Name: p.variableOrAll()}
	default:
		alter.Options = p.roleOptions(false)
	}
	return alter
}

func (p *parser) roleOptions(creating bool) (o RoleOptions) {
	flags := map[string]**bool{"superuser": &o.Superuser, "inherit": &o.Inherit, "createrole": &o.CreateRole, "createdb": &o.CreateDatabase, "login": &o.Login}
	for p.accept("with"); !p.atStatementEnd(); {
		p.refuseAfter("the role option ", "replication", "bypassrls", "unencrypted password", "sysid", "identified by password", "identified with",
			"default role", "password_history", "password_expire", "failed_login_attempts", "password_lock_time", "account_lock", "account_unlock", "comment")
		at := p.pos()
		word, negated := strings.CutPrefix(p.token.text, "no")
		switch {
		case p.token.kind == wordToken && flags[word] != nil:
			p.next()
			once(at, flags[word], !negated)
		case p.accept("noreplication", "nobypassrls"): // They hold of every role.
		case p.accept("password null"):
			once(at, &o.Password, "")
			o.NullPassword = true
		case p.accept("password", "encrypted password"):
			once(at, &o.Password, p.take(stringToken).text)
		case p.accept("identified by"):
			once(at, &o.Password, p.dorisString())
		case p.accept("valid until"):
			once(at, &o.ValidUntil, p.take(stringToken).text)
		case p.accept("connection limit"):
			limit, err := strconv.ParseInt(p.optionValue(), 10, 32)
			if err != nil || limit < -1 {
				fail(at, sqlerr.New(sqlerr.InvalidParameterValue, "invalid connection limit"))
			}
			once(at, &o.ConnectionLimit, int(limit))
		case creating && p.accept("in role", "in group"):
			o.InRoles = append(o.InRoles, list(p, p.roleName)...)
		case creating && p.accept("role", "user"):
			o.Members = append(o.Members, list(p, p.roleName)...)
		case creating && p.accept("admin"):
			o.Admins = append(o.Admins, list(p, p.roleName)...)
		default:
			p.unexpected()
		}
	}
	return o
}

func once[T any](at Pos, option **T, value T) {
	if *option != nil {
		failSyntax(at, "conflicting or redundant options")
	}
	*option = &value
}
