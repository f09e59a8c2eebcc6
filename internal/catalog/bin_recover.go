package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Recover brings an entry back from the recycle bin, with what was dropped along with it.
type Recover struct {
	Entry BinKey
	// Name, unless empty, replaces the one that it had. Rows then come back as a new table.
	Name string
	// Empty are the partitions that rows may take the place of, since a claim keeps them empty.
	Empty []Partition
	// Searched is as for AddPartitions.
	Searched ID
}

func (edit Recover) apply(e *editor) error {
	d := e.Catalog.bin.find(edit.Entry)
	switch {
	case d == nil || !e.Catalog.OwnsDiscarded(e.actor, d):
		return sqlerr.New(sqlerr.SerializationFailure, "the entry left the recycle bin while the statement ran")
	case d.Kind != DroppedDatabase && !e.Catalog.Has(d.Parent):
		return sqlerr.New(sqlerr.SerializationFailure, "%s was dropped while the statement ran", d.Location)
	case d.Kind == DroppedRows && edit.Name != "":
		return e.recoverAsTable(d, edit.Name)
	case d.IsPart():
		return e.recoverPart(d, edit)
	}
	name := cmp.Or(edit.Name, d.Name)
	if e.Catalog.names[Path{d.Parent, name}] != 0 {
		return d.Kind.taken(name)
	}
	if lack := e.Catalog.lackOf(d); lack != "" {
		return sqlerr.New(sqlerr.ObjectNotInState, "cannot recover %q: %s", d.Name, lack)
	}
	e.restore(d, name)
	for _, kept := range d.Content.Views {
		if err := e.renameRollupOf(kept, e.Catalog.views[kept.ID].Name); err != nil {
			return err
		}
	}
	all := append([]*Discarded{d}, e.restoreMembers(d)...)
	for _, member := range e.unshelve(all) {
		for _, table := range member.Content.Tables {
			if err := e.dropLostDefaults(table.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

func (k BinKind) taken(name string) *sqlerr.Error {
	err := Duplicated(name)
	if k == DroppedDatabase {
		err = sqlerr.New(sqlerr.DuplicateDatabase, "database %q already exists", name)
	} else if k == DroppedSchema {
		err = sqlerr.New(sqlerr.DuplicateSchema, "schema %q already exists", name)
	}
	return err.WithHint("Give it another name with RECOVER %s ... AS.", strings.ToUpper(string(k)))
}

// restoreMembers restores and returns what was dropped along with an entry. A view waits for what it reads, and is given up if that does not come.
func (e *editor) restoreMembers(whole *Discarded) (restored []*Discarded) {
	c := e.Catalog
	waiting := slices.DeleteFunc(c.bin.within(whole.Kind, whole.ID), func(d *Discarded) bool { return !d.Along })
	for before := -1; before < len(restored); {
		before = len(restored)
		waiting = slices.DeleteFunc(waiting, func(d *Discarded) bool {
			if !c.Has(d.Parent) || c.lackOf(d) != "" {
				return false
			}
			e.restore(d, d.Name)
			restored = append(restored, d)
			return true
		})
	}
	// The others are in a schema that was dropped earlier.
	waiting = slices.DeleteFunc(waiting, func(d *Discarded) bool { return !c.Has(d.Parent) })
	for _, d := range waiting {
		e.warn(sqlerr.Success, "view %q is not recovered: %s", d.Name, c.lackOf(d))
	}
	e.free(waiting)
	return restored
}

// lackOf says why a view cannot come back, or nothing.
func (c *Catalog) lackOf(d *Discarded) string {
	if d.Reads == nil {
		return ""
	}
	if c.roles[d.Owner] == nil {
		return "its owner, whose privileges it reads with, has been dropped"
	}
	for _, id := range slices.Sorted(maps.Keys(d.Reads)) {
		if !c.Has(id) {
			return "a relation that it reads has been dropped"
		} else if table := c.tables[id]; table != nil && table.Version != d.Reads[id] {
			return "the columns of " + c.describe(id) + " have changed"
		}
	}
	return ""
}

// restore puts an entry's objects in the catalog. Its indexes, sequences and synchronous views give way to whatever has taken their names.
func (e *editor) restore(d *Discarded, name string) {
	e.revive(d.ID)
	switch content := d.Content; {
	case d.Kind == DroppedDatabase:
		database := *content.Databases[0]
		database.Name = name
		e.putDatabase(&database)
	case d.Kind == DroppedSchema:
		schema := *content.Schemas[0]
		schema.Name = name
		e.putSchema(&schema)
	case d.Kind == DroppedTable:
		e.restoreTable(content.Tables[0], name)
	}
	for _, kept := range d.Content.Sequences {
		sequence := *kept
		sequence.Name = e.vacantName(sequence.Schema, sequence.Name, sequence.ID)
		e.revive(sequence.ID)
		e.putSequence(&sequence)
	}
	for _, kept := range d.Content.Views {
		view := *kept
		view.Name = e.vacantName(view.Schema, view.Name, view.ID)
		e.revive(view.ID)
		e.putView(&view)
	}
	for _, access := range d.Content.Access {
		e.restoreAccess(*access)
	}
}

func (e *editor) restoreTable(kept *Table, name string) {
	table := kept.named(name)
	e.Catalog.names[Path{table.Schema, name}] = table.ID
	table.Indexes = slices.Clone(table.Indexes)
	for i, index := range table.Indexes {
		if table.Indexes[i].Name = e.vacantName(table.Schema, index.Name, index.ID); index.IsDoris() && table.Indexes[i].Name != index.Name {
			table.Indexes[i].Alias = index.LocalName()
		}
	}
	if table.PrimaryKey != "" {
		table.PrimaryKey = e.vacantName(table.Schema, table.PrimaryKey, table.KeyObjects.Index)
	}
	e.putTable(table)
}

// named returns a copy of the table under a name. The one partition of a table without Partitioning has it too.
func (t *Table) named(name string) *Table {
	table := *t
	if table.Name = name; t.Partitioning == nil {
		table.Partitions = []Partition{t.Partitions[0]}
		table.Partitions[0].Name = name
	}
	return &table
}

// vacantName gives a relation the name that it wants, with a number if that is taken.
func (e *editor) vacantName(schema ID, wanted string, id ID) string {
	name := wanted
	for try := 1; e.Catalog.names[Path{schema, name}] != 0; try++ {
		name = derivedName(wanted, nil, numbered("", try))
	}
	if name != wanted {
		e.warn(sqlerr.Success, "%q is recovered as %q, since its name is taken", wanted, name)
	}
	e.Catalog.names[Path{schema, name}] = id
	return name
}

// restoreAccess leaves out the roles that have been dropped. What one of them owned goes to Superuser.
func (e *editor) restoreAccess(a Access) {
	isGone := func(role ID) bool { return role != Public && e.Catalog.roles[role] == nil }
	e.revive(a.Key())
	if e.putAccess(a); isGone(a.Owner) {
		e.setOwner(a.Object, Superuser)
	}
	a = e.Catalog.accessOf(a.Object)
	living := func(grants []Grant) []Grant {
		return slices.DeleteFunc(slices.Clone(grants), func(g Grant) bool { return isGone(g.Grantee) || isGone(g.Grantor) })
	}
	a.Grants = founded(living(a.Grants), a.Owner)
	a.Defaults = slices.DeleteFunc(slices.Clone(a.Defaults), func(d Defaults) bool { return isGone(d.Creator) })
	for i := range a.Defaults {
		a.Defaults[i].Grants = living(a.Defaults[i].Grants)
	}
	e.putAccess(a)
}

// dropLostDefaults does what dropping a sequence would have done to a table, had that not been in the bin.
func (e *editor) dropLostDefaults(id ID) error {
	table := e.Catalog.tables[id]
	for _, column := range table.Columns {
		if e.checkMentions(column.Default) != nil {
			e.warn(sqlerr.Success, "%s comes back without its default, whose sequence has been dropped", e.Catalog.describeColumn(id, column.ID))
			if err := (SetDefault{Table: id, Column: column.ID}).apply(e); err != nil {
				return err
			}
		}
	}
	return nil
}
