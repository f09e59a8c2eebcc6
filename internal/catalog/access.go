package catalog

import (
	"maps"
	"slices"
)

// Access says who owns an object and who may use it. Once in a catalog, it never
// changes. An object without one belongs to Superuser, and has the default grants.
type Access struct {
	Object, Owner ID
	// Grants is nil until the first GRANT or REVOKE, and empty once all are revoked.
	Grants []Grant
	// Defaults are for objects yet to be made in this database or schema.
	Defaults []Defaults `json:",omitzero"`
}

// Defaults are the grants of one role's new objects. A database's replace the class's own, and a schema's add to them.
type Defaults struct {
	ID, Creator ID
	Class       Class
	Grants      []Grant
}

// Key is the id under which it is stored, which no object has.
func (a *Access) Key() ID { return a.Object | 1<<63 }

func (c *Catalog) accessOf(object ID) Access {
	if a := c.access[object]; a != nil {
		return *a
	}
	// A database's first schema is made right after it.
	if schema := c.schemas[object]; schema != nil && object == schema.Database+1 {
		return Access{Object: object, Owner: DatabaseOwner, Grants: append(SchemaClass.DefaultGrants(DatabaseOwner), Grant{Grantor: DatabaseOwner, Privileges: Usage})}
	}
	return Access{Object: object, Owner: Superuser}
}

// ClassOf returns "" if the id is not that of an object with privileges.
func (c *Catalog) ClassOf(object ID) Class {
	switch {
	case c.tables[object] != nil, c.views[object] != nil:
		return TableClass
	case c.sequences[object] != nil:
		return SequenceClass
	case c.schemas[object] != nil:
		return SchemaClass
	case c.databases[object] != nil:
		return DatabaseClass
	default:
		return ""
	}
}

// Has reports whether an id is that of an object with an owner.
func (c *Catalog) Has(object ID) bool { return c.ClassOf(object) != "" || c.indexed[object] != 0 }

// OwnerOf returns the role that owns a database, a schema or a relation. An index has its table's owner.
func (c *Catalog) OwnerOf(object ID) ID {
	if table := c.indexed[object]; table != 0 {
		object = table
	}
	return c.accessOf(object).Owner
}

// ACL returns an object's grants as pg_class.relacl has them: nil until the first GRANT or REVOKE.
func (c *Catalog) ACL(object ID) []Grant { return c.accessOf(object).Grants }

// Grants returns those that hold of an object, the default ones too.
func (c *Catalog) Grants(object ID) []Grant {
	if grants := c.ACL(object); grants != nil {
		return grants
	}
	return c.ClassOf(object).DefaultGrants(c.OwnerOf(object))
}

// DefaultsIn returns what ALTER DEFAULT PRIVILEGES has set for a database or a schema.
func (c *Catalog) DefaultsIn(object ID) []Defaults { return c.accessOf(object).Defaults }

// standing returns the roles whose privileges on an object a role has.
func (c *Catalog) standing(role, object ID) []ID {
	roles := c.inherited(role)
	if database := c.databaseOf(object); database != 0 && slices.Contains(roles, c.OwnerOf(database)) {
		roles = append(roles, DatabaseOwner)
	}
	return roles
}

// databaseOf returns 0 for what is temporary.
func (c *Catalog) databaseOf(object ID) ID {
	for object != 0 && c.databases[object] == nil {
		_, path := c.identify(object)
		object = path.Parent
	}
	return object
}

// identify returns the word for an object in a message, and where it is.
func (c *Catalog) identify(object ID) (noun string, path Path) {
	if kind, path := c.Relation(object); kind != "" {
		return string(kind), path
	} else if schema := c.schemas[object]; schema != nil {
		return "schema", Path{schema.Database, schema.Name}
	} else if database := c.databases[object]; database != nil {
		return "database", Path{0, database.Name}
	}
	return "object", Path{}
}

// Owns reports whether a role may do what an object's owner may.
func (c *Catalog) Owns(role, object ID) bool {
	return c.IsSuperuser(role) || slices.Contains(c.standing(role, object), c.OwnerOf(object))
}

// Held returns the privileges that a role, or Public, has on an object, and those that it may grant.
func (c *Catalog) Held(role, object ID) (privileges, options Privileges) {
	all := c.ClassOf(object).Privileges()
	if c.IsSuperuser(role) {
		return all, all
	}
	if role != Public && c.roles[role] == nil {
		return 0, 0
	}
	roles := c.standing(role, object)
	for _, g := range c.Grants(object) {
		if g.Grantee == Public || slices.Contains(roles, g.Grantee) {
			privileges, options = privileges|g.Privileges, options|g.Options
		}
	}
	if slices.Contains(roles, c.OwnerOf(object)) {
		options = all
	}
	var schemas Privileges
	if c.schemas[object] != nil {
		schemas = Usage
	}
	if slices.Contains(roles, ReadAllData) {
		privileges |= all & (schemas | Select)
	}
	if slices.Contains(roles, WriteAllData) {
		privileges |= all & (schemas | Insert | Update | Delete)
	}
	return privileges, options
}

// Allows reports whether a role has any of some privileges on an object.
func (c *Catalog) Allows(role, object ID, anyOf Privileges) bool {
	held, _ := c.Held(role, object)
	return held&anyOf != 0
}

// accesses returns those that are stored, oldest object first.
func (c *Catalog) accesses() (all []*Access) {
	for _, id := range slices.Sorted(maps.Keys(c.access)) {
		all = append(all, c.access[id])
	}
	return all
}

func (e *editor) putAccess(a Access) {
	e.Catalog.access[a.Object] = &a
	e.Diff.Added.Access = append(e.Diff.Added.Access, &a)
}

func (e *editor) removeAccess(object ID) {
	if a := e.Catalog.access[object]; a != nil {
		delete(e.Catalog.access, object)
		e.Diff.Removed = append(e.Diff.Removed, a.Key())
	}
}

// IDOf returns the object that has a name, or 0.
func (c *Catalog) IDOf(path Path) ID { return c.names[path] }

// AllInSchema returns a schema's relations of a class, oldest first.
func (c *Catalog) AllInSchema(schema ID, class Class) []ID {
	return slices.DeleteFunc(c.relationsIn(schema), func(id ID) bool { return c.ClassOf(id) != class })
}
