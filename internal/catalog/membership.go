package catalog

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// GrantRoles makes roles members of others, or with Revoke undoes that.
type GrantRoles struct {
	Roles, Members []string
	// Grantor is optional.
	Grantor string
	// Admin, Inherit and Set change those options unless nil. A Revoke with none of them ends the membership.
	Admin, Inherit, Set *bool
	Revoke, Cascade     bool
}

func (edit GrantRoles) apply(e *editor) error {
	members, err := e.roleIDs(edit.Members)
	if err != nil {
		return err
	}
	for _, name := range edit.Roles {
		role, err := e.role(name)
		if err != nil {
			return err
		}
		grantor, err := edit.grantorOf(e, role)
		if err != nil {
			return err
		}
		for _, member := range members {
			if err := edit.change(e, role, e.Catalog.roles[member], grantor); err != nil {
				return err
			}
		}
		if err := e.settleMemberships(role.ID, edit.Cascade); err != nil {
			return err
		}
	}
	return nil
}

// grantorOf returns whose admin option the acting role uses.
func (edit GrantRoles) grantorOf(e *editor, role *Role) (ID, error) {
	c, verb := e.Catalog, "grant"
	if edit.Revoke {
		verb = "revoke"
	}
	refusal, candidates := denied(verb+` role "`+role.Name+`"`), c.inherited(e.actor)
	switch {
	case role.ID == DatabaseOwner:
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, `role "%s" cannot have explicit members`, role.Name)
	case role.Superuser && !c.IsSuperuser(e.actor):
		return 0, refusal.WithDetail("Only superusers may %s a superuser.", verb)
	case edit.Grantor != "":
		named, err := e.role(edit.Grantor)
		if err != nil {
			return 0, err
		}
		if !c.Inherits(e.actor, named.ID) {
			return 0, refusal.WithDetail(`That takes the privileges of role "%s".`, named.Name)
		}
		if candidates = []ID{named.ID}; named.ID == Superuser && c.IsSuperuser(e.actor) {
			return Superuser, nil
		}
	case c.IsSuperuser(e.actor):
		return Superuser, nil
	}
	if grantor := c.firstAdministrator(candidates, role.ID); grantor != 0 {
		return grantor, nil
	}
	return 0, refusal.WithDetail(`That takes the ADMIN option on role "%s".`, role.Name)
}

func (edit GrantRoles) change(e *editor, role, member *Role, grantor ID) error {
	c, held := e.Catalog, slices.Clone(member.MemberOf)
	i := slices.IndexFunc(held, func(m Membership) bool { return m.Role == role.ID && m.Grantor == grantor })
	switch {
	case edit.Revoke && i < 0:
		e.warn(sqlerr.Warning, `role "%s" has not been granted membership in role "%s" by role "%s"`, member.Name, role.Name, c.roles[grantor].Name)
		return nil
	case edit.Revoke && edit.Admin == nil && edit.Inherit == nil && edit.Set == nil:
		e.setMemberships(member.ID, slices.Delete(held, i, i+1))
		return nil
	case member.ID == DatabaseOwner:
		return sqlerr.New(sqlerr.FeatureNotSupported, `role "%s" cannot be a member of any role`, member.Name)
	case slices.Contains(c.groups(role.ID), member.ID):
		return sqlerr.New(sqlerr.InvalidGrantOperation, `role "%s" is a member of role "%s"`, role.Name, member.Name)
	case i < 0:
		i, held = len(held), append(held, Membership{ID: e.takeIDs(1), Role: role.ID, Grantor: grantor, Inherit: member.Inherit, Set: true})
	}
	assign(&held[i].Admin, edit.Admin)
	assign(&held[i].Inherit, edit.Inherit)
	assign(&held[i].Set, edit.Set)
	if !edit.Revoke && slices.Equal(held, member.MemberOf) {
		e.Notices = append(e.Notices, sqlerr.Noticef(sqlerr.Success,
			`role "%s" has already been granted membership in role "%s" by role "%s"`, member.Name, role.Name, c.roles[grantor].Name))
	}
	e.setMemberships(member.ID, held)
	return nil
}

// settleMemberships ends those in a role to which no chain of admin options leads from Superuser any more.
func (e *editor) settleMemberships(role ID, cascade bool) error {
	granted := map[ID][]ID{}
	for _, member := range e.Catalog.Roles() {
		for _, m := range member.MemberOf {
			if m.Role == role && m.Admin {
				granted[m.Grantor] = append(granted[m.Grantor], member.ID)
			}
		}
	}
	administers := map[ID]bool{}
	for queue := []ID{Superuser}; len(queue) > 0; queue = queue[1:] {
		if !administers[queue[0]] {
			administers[queue[0]], queue = true, append(queue, granted[queue[0]]...)
		}
	}
	if e.dropMemberships(func(m Membership) bool { return m.Role == role && !administers[m.Grantor] }) && !cascade {
		return errDependentPrivileges
	}
	return nil
}

var errDependentPrivileges = sqlerr.New(sqlerr.DependentObjectsExist, "dependent privileges exist").WithHint("Use CASCADE to revoke them too.")

func (e *editor) dropMemberships(ends func(Membership) bool) (found bool) {
	for _, member := range e.Catalog.Roles() {
		if slices.ContainsFunc(member.MemberOf, ends) {
			e.setMemberships(member.ID, slices.DeleteFunc(slices.Clone(member.MemberOf), ends))
			found = true
		}
	}
	return found
}

func (e *editor) setMemberships(member ID, held []Membership) {
	changed := *e.Catalog.roles[member]
	changed.MemberOf = held
	e.putRole(changed)
}
