package catalog

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Change is what a GRANT or a REVOKE does, whatever to.
type Change struct {
	// Privileges is 0 for ALL.
	Privileges Privileges
	// Grantees has an empty name for Public.
	Grantees []string
	// Option grants the grant option too, or revokes only that.
	Option, Revoke, Cascade bool
}

// wanted returns the privileges that it means for a class.
func (ch Change) wanted(class Class) (Privileges, error) {
	if foreign := ch.Privileges &^ class.Privileges(); foreign != 0 {
		return 0, sqlerr.New(sqlerr.InvalidGrantOperation, "invalid privilege type %s for %s", foreign.Names()[0], class)
	}
	if ch.Option && !ch.Revoke && slices.Contains(ch.Grantees, "") {
		return 0, sqlerr.New(sqlerr.InvalidGrantOperation, "grant options can only be granted to roles")
	}
	return cmp.Or(ch.Privileges, class.Privileges()), nil
}

// applied returns a copy of the grants, which is not nil, with the change made by a grantor.
func (ch Change) applied(grants []Grant, grantor ID, grantees []ID, privileges Privileges) []Grant {
	grants = append([]Grant{}, grants...)
	if !ch.Revoke {
		for _, grantee := range grantees {
			g := Grant{Grantee: grantee, Grantor: grantor, Privileges: privileges}
			if ch.Option {
				g.Options = privileges
			}
			grants = withGrant(grants, g)
		}
	}
	for i, g := range grants {
		if ch.Revoke && g.Grantor == grantor && slices.Contains(grantees, g.Grantee) {
			if grants[i].Options &^= privileges; !ch.Option {
				grants[i].Privileges &^= privileges
			}
		}
	}
	return slices.DeleteFunc(grants, Grant.isEmpty)
}

func (g Grant) isEmpty() bool { return g.Privileges == 0 }

// withGrant returns a copy that has one more, united with any between the same roles.
func withGrant(grants []Grant, added Grant) []Grant {
	grants = slices.Clone(grants)
	for i, g := range grants {
		if g.Grantee == added.Grantee && g.Grantor == added.Grantor {
			grants[i].Privileges, grants[i].Options = g.Privileges|added.Privileges, g.Options|added.Options
			return grants
		}
	}
	return append(grants, added)
}

// founded returns a copy without the privileges to which no chain of grant options leads from the owner.
func founded(grants []Grant, owner ID) []Grant {
	options := map[ID]Privileges{owner: ^Privileges(0)}
	for grew := true; grew; {
		grew = false
		for _, g := range grants {
			if more := g.Options & options[g.Grantor] &^ options[g.Grantee]; more != 0 {
				options[g.Grantee], grew = options[g.Grantee]|more, true
			}
		}
	}
	kept := slices.Clone(grants)
	for i, g := range kept {
		kept[i].Privileges, kept[i].Options = g.Privileges&options[g.Grantor], g.Options&options[g.Grantor]
	}
	return slices.DeleteFunc(kept, Grant.isEmpty)
}

// GrantPrivileges changes the grants of objects, as far as the acting role's grant options reach.
type GrantPrivileges struct {
	Objects []ID
	Change
}

func (edit GrantPrivileges) apply(e *editor) error {
	c := e.Catalog
	grantees, err := e.roleIDs(edit.Grantees)
	if err != nil {
		return err
	}
	for _, object := range edit.Objects {
		class := c.ClassOf(object)
		if class == "" {
			return errObjectDropped
		}
		wanted, err := edit.wanted(class)
		if err := cmp.Or(err, c.Require(e.actor, object, class.Privileges())); err != nil && !(c.Owns(e.actor, object) && wanted != 0) {
			return err
		}
		grantor, granted := c.bestGrantor(e.actor, object, wanted)
		if granted == 0 || granted != wanted && edit.Privileges != 0 {
			edit.warnOfRest(e, object, granted)
		}
		access := c.accessOf(object)
		changed := edit.applied(c.Grants(object), grantor, grantees, granted)
		if access.Grants = founded(changed, access.Owner); !edit.Cascade && !slices.Equal(access.Grants, changed) {
			return errDependentPrivileges
		}
		e.putAccess(access)
	}
	return nil
}

var errObjectDropped = sqlerr.New(sqlerr.UndefinedObject, "an object that the statement names has been dropped")

func (edit GrantPrivileges) warnOfRest(e *editor, object ID, granted Privileges) {
	amount := "not all"
	if granted == 0 {
		amount = "no"
	}
	if _, path := e.Catalog.identify(object); edit.Revoke {
		e.warn(sqlerr.PrivilegeNotRevoked, `%s privileges could be revoked for "%s"`, amount, path.Name)
	} else {
		e.warn(sqlerr.PrivilegeNotGranted, `%s privileges were granted for "%s"`, amount, path.Name)
	}
}

// bestGrantor returns the one among a role and those that it inherits which can grant the most of some privileges, and which those are.
func (c *Catalog) bestGrantor(role, object ID, wanted Privileges) (grantor ID, granted Privileges) {
	if c.Owns(role, object) {
		return c.OwnerOf(object), wanted
	}
	options := map[ID]Privileges{}
	for _, g := range c.Grants(object) {
		options[g.Grantee] |= g.Options & wanted
	}
	grantor = role
	for _, candidate := range c.standing(role, object) {
		if bits.OnesCount16(uint16(options[candidate])) > bits.OnesCount16(uint16(granted)) {
			grantor, granted = candidate, options[candidate]
		}
	}
	return grantor, granted
}

// AlterDefaults changes the grants of the objects that some roles will make in a database or a schema.
type AlterDefaults struct {
	Place    ID
	Creators []string
	Class    Class
	Change
}

func (edit AlterDefaults) apply(e *editor) error {
	c := e.Catalog
	creators, unknownCreator := e.roleIDs(edit.Creators)
	grantees, unknownGrantee := e.roleIDs(edit.Grantees)
	wanted, invalid := edit.wanted(edit.Class)
	if err := cmp.Or(unknownCreator, unknownGrantee, invalid); err != nil {
		return err
	}
	if c.ClassOf(edit.Place) == "" {
		return errObjectDropped
	}
	access := c.accessOf(edit.Place)
	access.Defaults = slices.Clone(access.Defaults)
	for _, creator := range creators {
		if !c.Inherits(e.actor, creator) {
			return denied("change default privileges")
		}
		i := slices.IndexFunc(access.Defaults, func(d Defaults) bool { return d.Creator == creator && d.Class == edit.Class })
		if i < 0 {
			fresh := Defaults{ID: e.takeIDs(1), Creator: creator, Class: edit.Class}
			fresh.Grants = c.unaltered(edit.Place, fresh)
			i, access.Defaults = len(access.Defaults), append(access.Defaults, fresh)
		}
		access.Defaults[i].Grants = edit.applied(access.Defaults[i].Grants, creator, grantees, wanted)
	}
	e.putDefaults(access)
	return nil
}

// unaltered returns the grants with which defaults would have no effect.
func (c *Catalog) unaltered(place ID, d Defaults) []Grant {
	if c.databases[place] == nil {
		return nil
	}
	return d.Class.DefaultGrants(d.Creator)
}

// putDefaults is putAccess, less the defaults that have no effect. It changes access.Defaults in place.
func (e *editor) putDefaults(access Access) {
	access.Defaults = slices.DeleteFunc(access.Defaults, func(d Defaults) bool { return slices.Equal(d.Grants, e.Catalog.unaltered(access.Object, d)) })
	e.putAccess(access)
}
