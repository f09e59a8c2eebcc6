package catalog

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// As makes an edit in a role's name, so that the role owns what it creates. Any other edit is Superuser's.
type As struct {
	Role ID
	Edit Edit
}

func (edit As) apply(e *editor) error {
	if e.Catalog.roles[edit.Role] == nil {
		return sqlerr.New(sqlerr.UndefinedObject, "the current role has been dropped")
	}
	outer := e.actor
	e.actor = edit.Role
	err := edit.Edit.apply(e)
	e.actor = outer
	return err
}

// adopt gives a new object to the acting role, with that role's default grants.
func (e *editor) adopt(object ID) { e.adoptFor(e.actor, object) }

func (e *editor) adoptFor(owner, object ID) {
	c := e.Catalog
	if c.OwnerOf(object) == DatabaseOwner {
		return
	}
	class, access := c.ClassOf(object), Access{Object: object, Owner: owner}
	if database := c.databaseOf(object); database != 0 && database != object {
		access.Grants = c.defaultsFor(database, owner, class)
		if _, path := c.identify(object); path.Parent != database {
			for _, g := range c.defaultsFor(path.Parent, owner, class) {
				if access.Grants == nil {
					access.Grants = class.DefaultGrants(owner)
				}
				access.Grants = withGrant(access.Grants, g)
			}
		}
	}
	if access.Owner != Superuser || access.Grants != nil {
		e.putAccess(access)
	}
}

// defaultsFor returns nil if the database or schema has none.
func (c *Catalog) defaultsFor(place, creator ID, class Class) []Grant {
	all := c.DefaultsIn(place)
	if i := slices.IndexFunc(all, func(d Defaults) bool { return d.Creator == creator && d.Class == class }); i >= 0 {
		return all[i].Grants
	}
	return nil
}

// Require fails unless a role has one of some privileges on an object.
func (c *Catalog) Require(role, object ID, anyOf Privileges) error {
	if c.Allows(role, object, anyOf) {
		return nil
	}
	noun, path := c.identify(object)
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for %s %s", noun, path.Name)
}

// RequireOwner fails unless a role owns an object.
func (c *Catalog) RequireOwner(role, object ID) error {
	if c.Owns(role, object) {
		return nil
	}
	noun, path := c.identify(object)
	return sqlerr.New(sqlerr.InsufficientPrivilege, "must be owner of %s %s", noun, path.Name)
}

// RequireBecoming fails unless one role may act as another.
func (c *Catalog) RequireBecoming(role ID, other *Role) error {
	if c.MayBecome(role, other.ID) {
		return nil
	}
	return sqlerr.New(sqlerr.InsufficientPrivilege, `must be able to SET ROLE "%s"`, other.Name)
}

// mayDrop lets a schema's owner drop what it holds. A drop finds its objects
// by name, so only the edit knows which they are when it commits.
func (e *editor) mayDrop(object ID) error {
	c := e.Catalog
	if _, path := c.identify(object); c.schemas[path.Parent] != nil && c.Owns(e.actor, path.Parent) {
		return nil
	}
	return c.RequireOwner(e.actor, object)
}

func (e *editor) role(name string) (*Role, error) {
	if role := e.Catalog.Role(name); role != nil {
		return role, nil
	}
	return nil, UndefinedRole(name)
}

// roleIDs takes an empty name for Public.
func (e *editor) roleIDs(names []string) ([]ID, error) {
	ids := make([]ID, len(names))
	for i, name := range names {
		if name == "" {
			continue
		}
		role, err := e.role(name)
		if err != nil {
			return nil, err
		}
		ids[i] = role.ID
	}
	return ids, nil
}

func (e *editor) warn(state sqlerr.State, format string, args ...any) {
	e.Notices = append(e.Notices, sqlerr.Noticef(state, format, args...))
}

func denied(action string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to %s", action)
}
