package parse

// RoleName names a role. Keyword, if set, is "current_user", "session_user" or "public", and stands in place of Text.
type RoleName struct {
	Ident
	Keyword string
}

// RoleOptions are those of CREATE ROLE and ALTER ROLE. Each is nil unless given.
type RoleOptions struct {
	Superuser, Inherit, CreateRole, CreateDatabase, Login *bool
	ConnectionLimit                                       *int
	ValidUntil                                            *string
	// Password is empty for PASSWORD NULL too, which sets NullPassword.
	Password     *string
	NullPassword bool
	// InRoles, Members and Admins are for CREATE ROLE.
	InRoles, Members, Admins []RoleName
}

// CreateRole is CREATE ROLE, USER or GROUP.
type CreateRole struct {
	Pos
	Name        Ident
	IfNotExists bool
	Options     RoleOptions
}

// AlterRole changes a role's options or, if NewName is set, its name.
type AlterRole struct {
	Pos
	Role     RoleName
	IfExists bool
	Options  RoleOptions
	NewName  Ident
	// Default, unless nil, is the role's SET, or its RESET if that has no values. RESET ALL has no name either.
	Default *Set
}

// DropRoles is DROP ROLE, USER or GROUP.
type DropRoles struct {
	Pos
	Names    []Ident
	IfExists bool
}

// GrantRoles is a GRANT or a REVOKE of membership.
type GrantRoles struct {
	Pos
	Roles               []Ident
	Members             []RoleName
	Grantor             *RoleName
	Admin, Inherit, Set *bool
	Revoke, Cascade     bool
}

// Grant is a GRANT or a REVOKE of privileges.
type Grant struct {
	Pos
	// Privileges is nil for ALL.
	Privileges []Ident
	// Kind is "table", "sequence", "schema" or "database". With AllInSchemas, Objects names schemas.
	Kind         string
	Objects      []Name
	AllInSchemas bool
	Grantees     []RoleName
	Grantor      *RoleName
	// Option is WITH GRANT OPTION, or GRANT OPTION FOR.
	Option, Revoke, Cascade bool
}

// AlterDefaultPrivileges has a Grant without objects.
type AlterDefaultPrivileges struct {
	Pos
	Creators []RoleName
	Schemas  []Name
	Grant    *Grant
}

// AlterOwner is ALTER ... OWNER TO.
type AlterOwner struct {
	Pos
	// Kind is "table", "view", "sequence", "schema" or "database".
	Kind     string
	Name     Name
	IfExists bool
	To       RoleName
}

// ReassignOwned is REASSIGN OWNED BY.
type ReassignOwned struct {
	Pos
	Roles []RoleName
	To    RoleName
}

// DropOwned is DROP OWNED BY.
type DropOwned struct {
	Pos
	Roles          []RoleName
	Cascade, Force bool
}

func (*CreateRole) statement()             {}
func (*AlterRole) statement()              {}
func (*DropRoles) statement()              {}
func (*GrantRoles) statement()             {}
func (*Grant) statement()                  {}
func (*AlterDefaultPrivileges) statement() {}
func (*AlterOwner) statement()             {}
func (*ReassignOwned) statement()          {}
func (*DropOwned) statement()              {}
