package catalog

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// A synchronous view is a View with a Base, and that table's Rollup of the same name. Reading it is
// reading its query, which the optimizer answers from the rollup. Each goes when the other does.

// SynchronousProperty is the one by which a statement insists on such a view.
const SynchronousProperty = "synchronous"

// Groups reports whether a row of one of the table's rollups may stand for several of the table's own.
func (t *Table) Groups(r *Rollup) bool {
	lacks := func(key int) bool {
		return !slices.ContainsFunc(r.Key, func(position int) bool { return r.Sources[position].SoleColumn() == t.Columns[key].ID })
	}
	return r.Model == Aggregate && (t.Model != Aggregate || slices.ContainsFunc(t.Key, lacks))
}

// Combines reports whether a rollup's column takes one of the table's, and combines its values as the table does.
func (t *Table) Combines(r *Rollup, position int) bool {
	at := t.Position(r.Sources[position].SoleColumn())
	return at >= 0 && t.Columns[at].Aggregation == r.Columns[position].Aggregation
}

// RollupOf returns the one that holds the rows of a synchronous view, or nil for any other view.
func (c *Catalog) RollupOf(view *View) *Rollup {
	if table := c.tables[view.Base]; table != nil {
		return table.RollupNamed(view.Name)
	}
	return nil
}

// SynchronousViews returns a table's, oldest first.
func (c *Catalog) SynchronousViews(table *Table) (views []*View) {
	for _, r := range table.Rollups {
		if view := c.View(table.Schema, r.Name); view != nil && view.Base == table.ID {
			views = append(views, view)
		}
	}
	return views
}

// SpokenKind is the kind by which statements name a relation: that of Relation, but for a synchronous view.
func (c *Catalog) SpokenKind(id ID) Kind {
	if view := c.views[id]; view != nil && view.Base != 0 {
		return MaterializedKind
	}
	kind, _ := c.Relation(id)
	return kind
}

func (e *editor) removeView(view *View) {
	if r := e.Catalog.RollupOf(view); r != nil {
		// It cannot fail, as the table has the rollup.
		_ = DropRollup{Table: view.Base, Rollup: r.ID}.apply(e)
	}
	e.remove(view.ID, Path{view.Schema, view.Name})
}

// renameRollupOf comes before a view is renamed.
func (e *editor) renameRollupOf(view *View, name string) error {
	if r := e.Catalog.RollupOf(view); r != nil && name != view.Name {
		return RenameRollup{Table: view.Base, Rollup: r.ID, Name: name}.apply(e)
	}
	return nil
}

// checkMovable keeps a synchronous view in the schema of its table.
func (c *Catalog) checkMovable(id ID) error {
	if view := c.views[id]; view != nil && view.Base != 0 {
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot move a synchronous view into another schema").
			WithHint(`Move the table "%s", which takes it along.`, c.tables[view.Base].Name)
	}
	return nil
}

// renameInRollups is for a table that no one else sees yet. A view's columns have names of their own.
func (t *Table) renameInRollups(column ColumnID, name string) {
	t.Rollups = slices.Clone(t.Rollups)
	for i := range t.Rollups {
		r := &t.Rollups[i]
		if at := slices.IndexFunc(r.Sources, func(source Text) bool { return source.SoleColumn() == column }); at >= 0 && r.Purpose == ForRollup {
			r.Columns = slices.Clone(r.Columns)
			r.Columns[at].Name = name
		}
	}
}
