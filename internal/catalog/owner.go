package catalog

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// SetOwner gives an object to another role.
type SetOwner struct {
	Object ID
	To     string
}

func (edit SetOwner) apply(e *editor) error {
	c := e.Catalog
	heir, err := e.role(edit.To)
	switch {
	case err != nil:
		return err
	case c.ClassOf(edit.Object) == "":
		return errObjectDropped
	case c.OwnerOf(edit.Object) == heir.ID:
		return nil
	case c.tableOwning(edit.Object) != nil:
		sequence := c.sequences[edit.Object]
		return sqlerr.New(sqlerr.FeatureNotSupported, `cannot change owner of sequence "%s"`, sequence.Name).
			WithDetail(`Sequence "%s" is linked to table "%s".`, sequence.Name, c.tables[sequence.Table].Name)
	}
	if err := cmp.Or(c.RequireOwner(e.actor, edit.Object), c.RequireBecoming(e.actor, heir), e.mayPlace(edit.Object, heir.ID)); err != nil {
		return err
	}
	e.setOwner(edit.Object, heir.ID)
	return nil
}

// tableOwning returns nil for anything but a sequence that belongs to a column.
func (c *Catalog) tableOwning(object ID) *Table {
	if sequence := c.sequences[object]; sequence != nil {
		return c.tables[sequence.Table]
	}
	return nil
}

func (c *Catalog) checkSameOwner(s *Sequence) error {
	if c.tables[s.Table] != nil && c.OwnerOf(s.Table) != c.OwnerOf(s.ID) {
		return sqlerr.New(sqlerr.ObjectNotInState, "sequence must have same owner as table it is linked to")
	}
	return nil
}

// mayPlace keeps a change of owner from doing what dropping and creating the object could not.
func (e *editor) mayPlace(object, heir ID) error {
	c := e.Catalog
	switch _, path := c.identify(object); {
	case c.IsSuperuser(e.actor):
	case c.databases[object] != nil:
		if !c.roles[e.actor].CreateDatabase {
			return denied("change owner of database")
		}
	case c.schemas[object] != nil:
		return c.Require(e.actor, path.Parent, Create)
	case c.databaseOf(object) != 0:
		return c.Require(heir, path.Parent, Create)
	}
	return nil
}

// setOwner also puts the heir in the old owner's place in every grant. A table takes its sequences along.
func (e *editor) setOwner(object, heir ID) {
	access := e.Catalog.accessOf(object)
	if old := access.Grants; len(old) > 0 {
		access.Grants = nil
		for _, g := range old {
			if g.Grantee == access.Owner {
				g.Grantee = heir
			}
			if g.Grantor == access.Owner {
				g.Grantor = heir
			}
			access.Grants = withGrant(access.Grants, g)
		}
	}
	access.Owner = heir
	e.putAccess(access)
	for _, sequence := range e.Catalog.OwnedSequences(object) {
		e.setOwner(sequence.ID, heir)
	}
}

// holders returns roles whose belongings the acting role may dispose of.
func (e *editor) holders(names []string, action string) ([]ID, error) {
	ids, err := e.roleIDs(names)
	for i, id := range ids {
		if !e.Catalog.Inherits(e.actor, id) {
			return nil, denied(action+" objects").WithDetail(`That takes the privileges of role "%s".`, names[i])
		}
		if id < firstID {
			return nil, sqlerr.New(sqlerr.DependentObjectsExist,
				"cannot %s objects owned by role %s because they are required by the database system", action, names[i])
		}
	}
	return ids, err
}

// accessesWithin returns those of a database's objects, of temporary ones, and of all databases themselves.
func (c *Catalog) accessesWithin(database ID) []*Access {
	return slices.DeleteFunc(c.accesses(), func(a *Access) bool {
		in := c.databaseOf(a.Object)
		return in != database && in != 0 && in != a.Object
	})
}

// ReassignOwned gives what some roles own in a database, and their databases, to another.
type ReassignOwned struct {
	Database ID
	Roles    []string
	To       string
}

func (edit ReassignOwned) apply(e *editor) error {
	c := e.Catalog
	owners, refused := e.holders(edit.Roles, "reassign")
	heir, err := e.role(edit.To)
	if err := cmp.Or(refused, err); err != nil {
		return err
	}
	if !c.Inherits(e.actor, heir.ID) {
		return denied("reassign objects").WithDetail(`That takes the privileges of role "%s".`, heir.Name)
	}
	for _, a := range c.accessesWithin(edit.Database) {
		if slices.Contains(owners, a.Owner) && c.tableOwning(a.Object) == nil {
			if err := cmp.Or(c.RequireBecoming(e.actor, heir), e.mayPlace(a.Object, heir.ID)); err != nil {
				return err
			}
			e.setOwner(a.Object, heir.ID)
		}
	}
	for _, old := range matching(c.jobs, ownedJobs(edit.Database, owners)) {
		if err := c.RequireBecoming(e.actor, heir); err != nil {
			return err
		}
		job := *old
		job.Owner = heir.ID
		e.putJob(job)
	}
	return e.reassignSubscriptions(edit.Database, owners, heir)
}

// DropOwned removes what some roles own in a database, and what they have been granted there and on databases.
type DropOwned struct {
	Database ID
	Roles    []string
	Cascade  bool
	Disposal Disposal
}

func (edit DropOwned) apply(e *editor) error {
	c := e.Catalog
	owners, err := e.holders(edit.Roles, "drop")
	if err != nil {
		return err
	}
	var relations, schemas []ID
	var dependents []dependency
	for _, a := range c.accessesWithin(edit.Database) {
		switch {
		case !slices.Contains(owners, a.Owner), c.databases[a.Object] != nil:
		case c.schemas[a.Object] != nil:
			schemas = append(schemas, a.Object)
		default:
			relations = append(relations, a.Object)
		}
	}
	doomed := slices.Clone(relations)
	for _, schema := range schemas {
		for _, id := range c.relationsIn(schema) {
			if !slices.Contains(owners, c.OwnerOf(id)) {
				doomed, dependents = append(doomed, id), append(dependents, dependency{relation: id, on: schema})
			}
		}
	}
	return e.discard(slices.Concat(schemas, relations), edit.Disposal, func() error {
		if err := e.cascade(edit.Cascade, slices.Concat(relations, schemas), append(dependents, c.readers(doomed)...)); err != nil {
			return err
		}
		e.removeJobs(ownedJobs(edit.Database, owners))
		for _, id := range relations {
			if c.ClassOf(id) != "" {
				e.removeRelation(id)
			}
		}
		for _, id := range schemas {
			e.removeSchema(c.schemas[id])
		}
		return edit.revokeAll(e, owners)
	})
}

func (edit DropOwned) revokeAll(e *editor, roles []ID) error {
	c := e.Catalog
	for _, a := range c.accessesWithin(edit.Database) {
		access := *a
		isTheirs := func(g Grant) bool { return slices.Contains(roles, g.Grantee) && g.Grantee != a.Owner }
		access.Grants = founded(slices.DeleteFunc(slices.Clone(a.Grants), isTheirs), a.Owner)
		changed := !slices.Equal(access.Grants, a.Grants)
		access.Defaults = slices.Clone(a.Defaults)
		for i, d := range a.Defaults {
			if c.databaseOf(a.Object) != edit.Database {
				break
			}
			kept := slices.DeleteFunc(slices.Clone(d.Grants), func(g Grant) bool { return slices.Contains(roles, g.Grantee) })
			if slices.Contains(roles, d.Creator) {
				kept = c.unaltered(a.Object, d)
			}
			access.Defaults[i].Grants, changed = kept, changed || !slices.Equal(kept, d.Grants)
		}
		if changed {
			e.putDefaults(access)
		}
	}
	e.dropMemberships(func(m Membership) bool { return slices.Contains(roles, m.Grantor) })
	for _, role := range c.Roles() {
		if err := e.settleMemberships(role.ID, true); err != nil {
			return err
		}
	}
	return nil
}
