package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// RoleOptions are what CREATE ROLE and ALTER ROLE set. Those that are nil stay as they are.
type RoleOptions struct {
	Superuser, Inherit, CreateRole, CreateDatabase, Login *bool
	ConnectionLimit                                       *int
	ValidUntil                                            *int64
	// Verifier is empty to remove the password. DecoyKey comes with it, and is kept if there is none yet.
	Verifier *string
	DecoyKey string
}

func (o RoleOptions) applyTo(e *editor, role Role) {
	assign(&role.Superuser, o.Superuser)
	assign(&role.Inherit, o.Inherit)
	assign(&role.CreateRole, o.CreateRole)
	assign(&role.CreateDatabase, o.CreateDatabase)
	assign(&role.Login, o.Login)
	assign(&role.ConnectionLimit, o.ConnectionLimit)
	assign(&role.Verifier, o.Verifier)
	if o.ValidUntil != nil {
		role.ValidUntil = o.ValidUntil
	}
	e.putRole(role)
	if keeper := *e.Catalog.roles[Superuser]; keeper.DecoyKey == "" && o.DecoyKey != "" {
		keeper.DecoyKey = o.DecoyKey
		e.putRole(keeper)
	}
}

func assign[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

func isOn(option *bool) bool { return option != nil && *option }

func (e *editor) putRole(role Role) {
	e.Catalog.putRole(&role)
	e.Diff.Added.Roles = append(e.Diff.Added.Roles, &role)
}

func checkRoleName(name string) error {
	if name == "public" || name == "none" || strings.HasPrefix(name, "pg_") {
		return sqlerr.New(sqlerr.ReservedName, `role name "%s" is reserved`, name)
	}
	return nil
}

func duplicateRole(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.DuplicateObject, `role "%s" already exists`, name)
}

// CreateRole adds a role. A creator who is no superuser gets the admin option on it.
type CreateRole struct {
	Name        string
	Options     RoleOptions
	IfNotExists bool
	// Memberships are granted once it is there.
	Memberships []GrantRoles
}

func (edit CreateRole) apply(e *editor) error {
	creator := e.Catalog.roles[e.actor]
	switch refusal := denied("create role"); {
	case creator.Superuser:
	case !creator.CreateRole:
		return refusal.WithDetail("Only roles with the CREATEROLE attribute may create roles.")
	case isOn(edit.Options.Superuser):
		return refusal.WithDetail("Only superusers may create superusers.")
	case isOn(edit.Options.CreateDatabase) && !creator.CreateDatabase:
		return refusal.WithDetail("Only roles with the CREATEDB attribute may pass it on.")
	}
	if err := checkRoleName(edit.Name); err != nil {
		return err
	}
	if e.Catalog.Role(edit.Name) != nil {
		return e.exists(edit.IfNotExists, duplicateRole(edit.Name))
	}
	id := e.takeIDs(1)
	edit.Options.applyTo(e, Role{ID: id, Name: edit.Name, Inherit: true, ConnectionLimit: -1})
	if !creator.Superuser {
		e.setMemberships(creator.ID, append(slices.Clip(creator.MemberOf), Membership{ID: e.takeIDs(1), Role: id, Grantor: Superuser, Admin: true}))
	}
	for _, grant := range edit.Memberships {
		if err := grant.apply(e); err != nil {
			return err
		}
	}
	return nil
}

// mayManage fails unless the acting role may alter, rename or drop a role.
func (e *editor) mayManage(verb string, role *Role) error {
	switch actor := e.Catalog.roles[e.actor]; {
	case strings.HasPrefix(role.Name, "pg_"):
		return checkRoleName(role.Name)
	case actor.Superuser:
	case role.Superuser:
		return denied(verb+" role").WithDetail("Only superusers may %s a superuser.", verb)
	case !actor.CreateRole || !e.Catalog.Administers(e.actor, role.ID):
		return denied(verb+" role").WithDetail(`That takes the CREATEROLE attribute and the ADMIN option on role "%s".`, role.Name)
	}
	return nil
}

// AlterRole changes a role's options. Any role may change its own password.
type AlterRole struct {
	Name     string
	Options  RoleOptions
	IfExists bool
}

func (edit AlterRole) apply(e *editor) error {
	role, actor, o := e.Catalog.Role(edit.Name), e.Catalog.roles[e.actor], edit.Options
	if role == nil {
		return e.missing(edit.IfExists, UndefinedRole(edit.Name))
	}
	if role != actor || strings.HasPrefix(role.Name, "pg_") || o != (RoleOptions{Verifier: o.Verifier, DecoyKey: o.DecoyKey}) {
		if err := e.mayManage("alter", role); err != nil {
			return err
		}
	}
	switch {
	case o.Superuser != nil && !actor.Superuser:
		return denied("alter role").WithDetail("Only superusers may change the SUPERUSER attribute.")
	case o.CreateDatabase != nil && !actor.Superuser && !actor.CreateDatabase:
		return denied("alter role").WithDetail("Only roles with the CREATEDB attribute may change it.")
	case role.ID == Superuser && o.Superuser != nil && !*o.Superuser:
		return sqlerr.Unsupported(`taking the SUPERUSER attribute from "%s"`, role.Name)
	case o.Superuser != nil && !*o.Superuser:
		if err := e.Catalog.checkOwnsNoSubscription(role); err != nil {
			return err
		}
	}
	o.applyTo(e, *role)
	return nil
}

// A role's settings stay far below what a connection may have, so that they cannot keep it from logging in.
const (
	maxRoleSettings     = 100
	maxRoleSettingBytes = 4096
)

// ConfigureRole changes a role's settings. Any role may change its own.
type ConfigureRole struct {
	Role  ID
	Reset []string
	// Set may be nil.
	Set *Setting
}

func (edit ConfigureRole) apply(e *editor) error {
	current := e.Catalog.roles[edit.Role]
	if current == nil {
		return errObjectDropped
	}
	if current.ID != e.actor || strings.HasPrefix(current.Name, "pg_") {
		if err := e.mayManage("alter", current); err != nil {
			return err
		}
	}
	role := *current
	role.Settings = slices.DeleteFunc(slices.Clone(role.Settings), func(s Setting) bool {
		return slices.ContainsFunc(edit.Reset, func(name string) bool { return strings.EqualFold(name, s.Name) })
	})
	if s := edit.Set; s != nil {
		if i := slices.IndexFunc(role.Settings, func(old Setting) bool { return strings.EqualFold(old.Name, s.Name) }); i >= 0 {
			role.Settings[i] = *s
		} else {
			role.Settings = append(role.Settings, *s)
		}
		if len(role.Settings) > maxRoleSettings || len(s.Name)+len(s.Value) > maxRoleSettingBytes {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "a role may have %d settings, of %d bytes each", maxRoleSettings, maxRoleSettingBytes)
		}
	}
	e.putRole(role)
	return nil
}

// RenameRole gives a role another name. Its password stays valid.
type RenameRole struct{ Name, To string }

func (edit RenameRole) apply(e *editor) error {
	role, err := e.role(edit.Name)
	if err != nil {
		return err
	}
	if err := cmp.Or(checkRoleName(edit.To), e.mayManage("rename", role)); err != nil {
		return err
	}
	switch {
	case role.ID == Superuser:
		return sqlerr.Unsupported(`renaming "%s"`, role.Name)
	case e.Catalog.Role(edit.To) != nil:
		return duplicateRole(edit.To)
	}
	delete(e.Catalog.names, Path{allRoles, role.Name})
	renamed := *role
	renamed.Name = edit.To
	e.putRole(renamed)
	return nil
}

// DropRole removes a role that owns nothing and appears in no grant.
type DropRole struct {
	Name     string
	IfExists bool
}

func (edit DropRole) apply(e *editor) error {
	c := e.Catalog
	role := c.Role(edit.Name)
	if actor := c.roles[e.actor]; !actor.Superuser && !actor.CreateRole {
		return denied("drop role").WithDetail("Only roles with the CREATEROLE attribute may drop roles.")
	}
	if role == nil {
		return e.missing(edit.IfExists, UndefinedRole(edit.Name))
	}
	if role.ID < firstID && c.IsSuperuser(e.actor) {
		return sqlerr.New(sqlerr.DependentObjectsExist, "cannot drop role %s because it is required by the database system", role.Name)
	}
	if err := e.mayManage("drop", role); err != nil {
		return err
	}
	if ties := c.tiesOf(role.ID); len(ties) > 0 {
		const mostLines = 100
		return sqlerr.New(sqlerr.DependentObjectsExist, `role "%s" cannot be dropped because some objects depend on it`, role.Name).
			WithDetail("%s", strings.Join(ties[:min(len(ties), mostLines)], "\n")).WithHint("Use REASSIGN OWNED and DROP OWNED first.")
	}
	e.dropMemberships(func(m Membership) bool { return m.Role == role.ID })
	e.removeJobs(func(j *Job) bool { return j.Owner == role.ID })
	delete(c.roles, role.ID)
	e.remove(role.ID, Path{allRoles, role.Name})
	return nil
}

// tiesOf describes what keeps a role from being dropped.
func (c *Catalog) tiesOf(role ID) (ties []string) {
	for _, a := range c.accesses() {
		noun, path := c.identify(a.Object)
		if a.Owner == role {
			ties = append(ties, "owner of "+noun+" "+path.Name)
		} else if slices.ContainsFunc(a.Grants, involving(role)) {
			ties = append(ties, "privileges for "+noun+" "+path.Name)
		}
		if slices.ContainsFunc(a.Defaults, func(d Defaults) bool { return d.Creator == role || slices.ContainsFunc(d.Grants, involving(role)) }) {
			ties = append(ties, "default privileges in "+noun+" "+path.Name)
		}
	}
	for _, job := range matching(c.jobs, func(j *Job) bool { return j.Owner == role && !j.HasEnded() }) {
		ties = append(ties, "owner of routine load "+job.Name)
	}
	for _, s := range matching(c.subscriptions, func(s *Subscription) bool { return s.Owner == role }) {
		ties = append(ties, "owner of subscription "+s.Name)
	}
	for _, member := range c.Roles() {
		for _, m := range member.MemberOf {
			if m.Grantor == role && member.ID != role {
				ties = append(ties, "privileges for membership of role "+member.Name+" in role "+c.roles[m.Role].Name)
			}
		}
	}
	return ties
}

func involving(role ID) func(Grant) bool {
	return func(g Grant) bool { return g.Grantee == role || g.Grantor == role }
}
