package catalog

import (
	"cmp"
	"slices"
	"time"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// View is a named query. Once in a catalog, it never changes.
type View struct {
	ID      ID
	Schema  ID
	Name    string
	Comment string `json:",omitzero"`
	// Columns have only names, types and comments.
	Columns []Column
	// References says what the names of relations in Query stood for when it was written.
	Query      Text
	References map[string]Reference `json:",omitzero"`
	// Keyed are the tables whose primary keys let Query leave columns out of a GROUP BY.
	Keyed []ID `json:",omitzero"`
	// Outputs are what Query itself calls the columns.
	Outputs []string
	// Zone and Created are those in which its literals are read, such as a time without an offset, or 'today'.
	Zone    string
	Created time.Time
	// Base is set for a synchronous view: it is the table that has its rows.
	Base ID `json:",omitzero"`
}

// Reference is a relation as a view knows it.
type Reference struct {
	// ID is a table's, a view's or a sequence's, the oid of one of PostgreSQL's catalogs, or 0 for the view of the schema sys that has the name.
	ID ID `json:",omitzero"`
	// Columns has the names that they had. The view goes on using those, and does not see columns that are added later.
	Columns []string
	// IDs are those of a table's Columns, and Used says which of them the query names.
	IDs  []ColumnID `json:",omitzero"`
	Used ColumnSet  `json:",omitzero"`
}

// Uses reports whether the query needs a column of a table.
func (v *View) Uses(table ID, column ColumnID) bool {
	for _, reference := range v.References {
		if reference.ID == table && reference.Used.Has(column) {
			return true
		}
	}
	return false
}

// checkColumns refuses a view that was bound before a column of it was dropped or changed.
func (c *Catalog) checkColumns(view *View, versions map[ID]uint32) error {
	for _, id := range view.Reads() {
		if table, version := c.tables[id], versions[id]; table != nil && version != 0 && table.Version != version {
			return table.alteredMeanwhile()
		}
	}
	return nil
}

// View returns the view of that name, or nil.
func (c *Catalog) View(schema ID, name string) *View { return c.views[c.names[Path{schema, name}]] }

// ViewByID returns a view, or nil.
func (c *Catalog) ViewByID(id ID) *View { return c.views[id] }

// Views returns a schema's views, oldest first.
func (c *Catalog) Views(schema ID) []*View {
	return matching(c.views, func(v *View) bool { return v.Schema == schema })
}

// Reads returns the tables, views and sequences that the query names, oldest first.
func (v *View) Reads() []ID {
	ids := v.Query.Sequences()
	for _, reference := range v.References {
		if !reference.ID.IsBuiltIn() {
			ids = append(ids, reference.ID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// CreateView adds a view, or gives one another query.
type CreateView struct {
	View View
	// Owner is as for CreateTable.
	Owner                  Connection
	OrReplace, IfNotExists bool
	// Versions are those of the tables that it was bound on.
	Versions map[ID]uint32
}

func (edit CreateView) apply(e *editor) (err error) {
	view, c := edit.View, e.Catalog
	if view.Schema, err = e.schemaFor(Path{view.Schema, view.Name}, edit.Owner); err != nil {
		return err
	}
	if err := e.checkReads(&view, edit.Versions); err != nil {
		return err
	}
	switch kind := c.KindOf(view.Schema, view.Name); {
	case kind == "":
		view.ID = e.takeIDs(1)
		defer e.adopt(view.ID)
	case !edit.OrReplace:
		return e.exists(edit.IfNotExists, Duplicated(view.Name))
	case c.SpokenKind(c.Named(view.Schema, view.Name)) != ViewKind:
		return ViewKind.Mismatch(view.Name)
	default:
		old := c.View(view.Schema, view.Name)
		if err := cmp.Or(c.RequireOwner(e.actor, old.ID), checkReplacement(old.Columns, view.Columns)); err != nil {
			return err
		}
		view.Comment, view.Columns = old.Comment, slices.Concat(old.Columns, view.Columns[len(old.Columns):])
		if view.ID = old.ID; c.readsItself(&view) {
			return sqlerr.New(sqlerr.InvalidObjectDefinition, `view "%s" would read itself`, view.Name).
				WithHint("Use CREATE RECURSIVE VIEW for a recursive query.")
		}
	}
	e.putView(&view)
	return nil
}

func (e *editor) checkReads(view *View, versions map[ID]uint32) error {
	for _, id := range view.Reads() {
		if kind, _ := e.Catalog.Relation(id); kind == "" {
			return sqlerr.New(sqlerr.SerializationFailure, "a relation that view %q reads has been dropped", view.Name)
		}
	}
	return e.Catalog.checkColumns(view, versions)
}

// checkReplacement lets columns be added only at the end, so that the views which read the old ones keep their meaning.
func checkReplacement(old, next []Column) error {
	if len(next) < len(old) {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "cannot drop columns from view")
	}
	for i, was := range old {
		switch now := next[i]; {
		case now.Name != was.Name:
			return sqlerr.New(sqlerr.InvalidTableDefinition, `cannot change name of view column "%s" to "%s"`, was.Name, now.Name)
		case now.Type != was.Type:
			return sqlerr.New(sqlerr.InvalidTableDefinition, `cannot change data type of view column "%s" from %s to %s`, was.Name, was.Type, now.Type)
		}
	}
	return nil
}

func (c *Catalog) readsItself(view *View) bool {
	seen := map[ID]bool{}
	for queue := view.Reads(); len(queue) > 0 && !seen[view.ID]; queue = queue[1:] {
		if read := c.QueryOf(queue[0]); read != nil && !seen[read.ID] {
			seen[read.ID], queue = true, append(queue, read.Reads()...)
		}
	}
	return seen[view.ID]
}
