package bind

import (
	"slices"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sql/plan/optimize"
	"github.com/troupe-db/troupe/internal/types/zone"
)

// planQuery is plan for a statement that may read asynchronous views in place of their tables.
func (b *binder) planQuery(dst *plan.Node, r logical.Relation) error {
	if len(b.views.scans) > 0 && !b.params.describing && len(b.locks.all) == 0 {
		b.views.offered = b.readableViews()
	}
	if len(b.views.offered) < 2 || b.env.Statistics == nil {
		return b.plan(dst, r.Node, r.Columns)
	}
	// The choice among them comes before all else that the optimizer does, so its figures are got first.
	for _, view := range b.views.offered {
		b.env.Statistics(view.Table)
		for _, id := range b.env.Catalog.OriginOf(view.Table).Tables {
			b.env.Statistics(b.env.Catalog.TableByID(id))
		}
	}
	return b.whenInformed(func() error { return b.plan(dst, r.Node, r.Columns) })
}

func (b *binder) readableViews() (views []optimize.View) {
	for _, table := range b.env.Catalog.AsyncViews() {
		demand := b.hints.Demand(table.ID)
		// One that is not demanded could take the place of one that is, or of a rollup.
		if demand == nil && (len(b.hints.Demands) > 0 || !b.hints.Allows(table.ID)) {
			continue
		}
		obstacle := b.obstacleTo(table)
		if obstacle == "" {
			obstacle = "Its owner cannot run its query any more."
			if view, ok := b.standIn(table); ok {
				views, obstacle = append(views, view), "The query's rows do not follow from its own."
			}
		}
		if demand != nil {
			demand.Obstacle = obstacle
		}
	}
	return views
}

// standIn binds a view's query, in its own time zone, beside the statement's.
func (b *binder) standIn(table *catalog.Table) (view optimize.View, ok bool) {
	// A binder that fails is not fit to go on, and the view's own tables are not the query's.
	inner := *b
	inner.views.scans = nil
	if own := table.View.Definition.Zone; own != b.env.Settings.Location().String() {
		view.OtherZone, inner.build.Clock.Zone = own, zone.Named(own)
	}
	r, err := inner.statementScope().readView(table.Definition())
	if err != nil {
		return view, false
	}
	b.columns, b.origins, b.shapes = inner.columns, inner.origins, inner.shapes
	view.Table, view.Relation = table, r.relation()
	return view, true
}

// obstacleTo returns a sentence on why a view cannot stand in for its tables, or "".
func (b *binder) obstacleTo(table *catalog.Table) string {
	view, origin := table.View, b.env.Catalog.OriginOf(table)
	switch tables := origin.Tables; {
	case len(tables) == 0 || slices.ContainsFunc(tables, func(id catalog.ID) bool { return b.views.scans[id] == 0 }):
		return "The query does not read all of its tables."
	case !view.Built.Populated || view.Built.Deferred:
		return "It has not been refreshed."
	case view.Built.Unsteady:
		return "It depends on more than tables, such as the time or chance."
	case view.Built.Texts != origin.Texts:
		return "A view that it reads has been replaced since it was refreshed, or a parser that it searches by."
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
