package bind

import (
	"cmp"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Privileges are checked here, each time that a statement is bound to run. A
// statement that forgets to ask is refused more often than it should be, never less:
//
//   - A name becomes a relation through resolveFor, which checks a privilege, or
//     through resolveTable, which admits only the owner.
//   - Naming a column of the table that a statement changes takes SELECT.
//   - Only a superuser may edit the catalog by a statement that has checked nothing.

// asOwner stands where a privilege is asked for, and asks for ownership.
const asOwner catalog.Privileges = 0

// accessState is what the binder keeps of privileges.
type accessState struct {
	checked bool
	// unreadable has the refusal for each column of a changed table that the role may not
	// read. refusal is that of the first one which the statement names.
	unreadable map[logical.ID]error
	refusal    error
	// mirrorOwner, unless 0, owns the table that a subscription's statement names.
	mirrorOwner catalog.ID
}

// role returns whose privileges count: within a view, its owner's.
func (b *binder) role() catalog.ID {
	if view := b.views.reading; view != nil && view.ID != 0 {
		return b.env.Catalog.OwnerOf(view.ID)
	}
	return b.env.Settings.Role()
}

// require fails unless the role has one of some privileges on a database, a schema or a relation.
// As in PostgreSQL, anyone may describe a statement, or define a view, that they could not run.
func (b *binder) require(object catalog.ID, anyOf catalog.Privileges) error {
	b.access.checked = true
	if b.params.describing || b.views.references != nil && anyOf == catalog.Select {
		return nil
	}
	return b.env.require(b.role(), object, anyOf)
}

func (env Env) require(role, object catalog.ID, anyOf catalog.Privileges) error {
	check := func(c *catalog.Catalog) error {
		if anyOf == asOwner {
			return c.RequireOwner(role, object)
		}
		return c.Require(role, object, anyOf)
	}
	if env.Since.hasEnded(func(c *catalog.Catalog) bool { return check(c) == nil }) && env.Since.Now.Has(object) {
		return check(env.Since.Now)
	}
	return check(env.Catalog)
}

// Changed has the committed catalogs of a transaction's snapshot and of the present.
// What has been revoked between them counts, or an open transaction would keep it for as long as it liked.
type Changed struct{ Then, Now *catalog.Catalog }

func (c Changed) hasEnded(holds func(*catalog.Catalog) bool) bool {
	return c.Then != c.Now && holds(c.Then) && !holds(c.Now)
}

func (env Env) stillHolds(holds func(*catalog.Catalog) bool) bool {
	return holds(env.Catalog) && !env.Since.hasEnded(holds)
}

// IsSuperuser reports whether the current role is one.
func (env Env) IsSuperuser() bool {
	return env.stillHolds(func(c *catalog.Catalog) bool { return c.IsSuperuser(env.Settings.Role()) })
}

// MayRead reports whether the current role may see a relation's values.
func (env Env) MayRead(relation catalog.ID) bool {
	return env.require(env.Settings.Role(), relation, catalog.Select) == nil
}

// actsFor reports whether the current role has the privileges of another.
func (env Env) actsFor(role catalog.ID) bool {
	return env.stillHolds(func(c *catalog.Catalog) bool { return c.Inherits(env.Settings.Role(), role) })
}

// requireSuperuser guards what reaches beyond the database, such as the server's files or its network.
func (b *binder) requireSuperuser(action string) error {
	if b.access.checked = true; b.env.IsSuperuser() {
		return nil
	}
	return sqlerr.New(sqlerr.InsufficientPrivilege, "must be superuser to %s", action)
}

// checkedByEdits is for a statement whose edits ask what the acting role may do, or need not.
func (b *binder) checkedByEdits(tag string, edits ...catalog.Edit) *Define {
	b.access.checked = true
	return &Define{Tag: tag, Edits: edits}
}

// resolveFor finds a relation on which the role has one of some privileges. All may read the system's.
func (b *binder) resolveFor(name parse.Name, anyOf catalog.Privileges) (relation, error) {
	r, err := b.lookUp(name)
	if id, _ := r.identity(); err == nil && b.env.Catalog.ClassOf(id) != "" {
		if err = b.require(id, anyOf); b.env.Settings.Subscription() != 0 {
			b.access.mirrorOwner = b.env.Catalog.OwnerOf(id)
		}
	} else if r.virtual != nil && anyOf&catalog.Select == 0 {
		err = unchangeableCatalog(r.virtual, name)
	}
	return r, err
}

// mayUse reports whether names are looked up in a schema of the search path.
func (env Env) mayUse(schema *catalog.Schema) bool {
	return schema != nil && env.require(env.Settings.Role(), schema.ID, catalog.Usage) == nil
}

// usableSchema is resolveSchema for finding what a schema holds.
func (b *binder) usableSchema(qualifiers []string) (*catalog.Schema, error) {
	schema, err := b.resolveSchema(qualifiers)
	if err != nil {
		return nil, err
	}
	return schema, b.env.require(b.env.Settings.Role(), schema.ID, catalog.Usage)
}

// guardColumns notes columns that hold a row of the table that the statement changes.
func (b *binder) guardColumns(table *catalog.Table, columns []logical.ID) {
	if b.params.describing || b.env.Catalog.TableByID(table.ID) == nil {
		return
	}
	if refusal := b.env.require(b.role(), table.ID, catalog.Select); refusal != nil {
		if b.access.unreadable == nil {
			b.access.unreadable = map[logical.ID]error{}
		}
		for _, id := range columns {
			b.access.unreadable[id] = refusal
		}
	}
}

func (a *accessState) noteUse(column logical.ID) { a.refusal = cmp.Or(a.refusal, a.unreadable[column]) }

// authorize has the last word on a bound statement, and puts its edits in the role's name.
func (b *binder) authorize(bound Statement) error {
	if define, ok := bound.(*Define); ok && len(define.Edits) > 0 {
		if !b.access.checked {
			if err := b.requireSuperuser("run " + define.Tag); err != nil {
				return err
			}
		}
		for i, edit := range define.Edits {
			define.Edits[i] = catalog.As{Role: b.role(), Edit: b.mirroring(edit)}
		}
	}
	if build, ok := bound.(*Build); ok {
		if err := b.require(build.Table.ID, asOwner); err != nil {
			return err
		}
		for i, edit := range build.Edits {
			build.Edits[i] = catalog.As{Role: b.role(), Edit: b.mirroring(edit)}
		}
	}
	if fill, ok := bound.(*Fill); ok {
		fill.Create.Creator = b.role()
	}
	return b.access.refusal
}
