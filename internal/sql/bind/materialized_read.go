package bind

import (
	"slices"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sql/plan/optimize"
)

// planQuery is plan for a statement that reads only the snapshot that it is bound on, and so may read asynchronous views in place of their tables.
func (b *binder) planQuery(dst *plan.Node, r *result) error {
	if len(b.views.scans) > 0 && !b.params.describing && len(b.locks.all) == 0 {
		b.views.offered = b.readableViews()
	}
	return b.plan(dst, r.node, r.ids())
}

func (b *binder) readableViews() (views []optimize.View) {
	isRead := func(table catalog.ID) bool { return b.views.scans[table] > 0 }
	for _, table := range b.env.Catalog.AsyncViews() {
		tables, demand := b.env.Catalog.OriginOf(table).Tables, b.hints.Demand(table.ID)
		// One that is not demanded could take the place of one that is, or of a rollup.
		if demand == nil && (len(b.hints.Demands) > 0 || !b.hints.Allows(table.ID)) {
			continue
		}
		obstacle := "The query does not read all of its tables."
		if len(tables) > 0 && !slices.ContainsFunc(tables, func(id catalog.ID) bool { return !isRead(id) }) {
			obstacle = b.obstacleTo(table, tables)
		}
		if obstacle == "" {
			// A binder that fails is not fit to go on, and the view's own tables are not the query's.
			inner := *b
			inner.views.scans = nil
			if r, err := inner.statementScope().readView(table.Definition()); err != nil {
				obstacle = "Its owner cannot run its query any more."
			} else {
				b.columns, b.origins, b.shapes = inner.columns, inner.origins, inner.shapes
				views, obstacle = append(views, optimize.View{Table: table, Relation: r.relation()}), "The query's rows do not follow from its own."
			}
		}
		if demand != nil {
			demand.Obstacle = obstacle
		}
	}
	return views
}

// obstacleTo returns a sentence on why a view of some tables cannot stand in for them, or "".
func (b *binder) obstacleTo(table *catalog.Table, tables []catalog.ID) string {
	view := table.View
	switch {
	case !view.Built.Populated || view.Built.Deferred:
		return "It has not been refreshed."
	case view.Built.Unsteady || *b.build.Unsteady:
		return "It, or the query, depends on more than tables, such as the time or chance."
	case view.Definition.Zone != b.env.Settings.Location().String():
		return "It is refreshed in the time zone " + view.Definition.Zone + "."
	case slices.ContainsFunc(tables, b.env.History.HasWritten):
		return "The transaction has written to its tables."
	case b.env.isFresh(table) || b.isInGrace(table, tables):
		return ""
	default:
		return "Its tables have changed since it was refreshed."
	}
}

// isInGrace lets only the owner of the tables make the answers of other roles stale.
func (b *binder) isInGrace(table *catalog.Table, tables []catalog.ID) bool {
	c, view := b.env.Catalog, table.View
	owner := c.OwnerOf(table.ID)
	return b.env.StatementBegan.Before(view.Built.Since.Add(time.Duration(view.GraceSeconds)*time.Second)) && view.GraceSeconds > 0 &&
		(owner == b.role() || !slices.ContainsFunc(tables, func(id catalog.ID) bool { return !c.Owns(owner, id) }))
}
