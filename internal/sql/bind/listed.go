package bind

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector"
)

// listedView is a view of the schema sys whose rows the binder knows.
type listedView struct {
	columns []catalog.Column
	rows    func(*binder) *vector.Batch
}

var listedViews = map[plan.SystemView]listedView{}

// Some of the rows are bound from statements, so an initializer would depend on itself.
func init() {
	listedViews[sysActors] = listedView{sysActorsColumns, (*binder).actorRows}
	listedViews[sysBuilds] = listedView{sysBuildsColumns, (*binder).buildRows}
	listedViews[sysIndexes] = listedView{sysIndexesColumns, (*binder).indexRows}
	listedViews[sysLoads] = listedView{sysLoadsColumns, (*binder).loadRows}
	listedViews[sysMaterializedViews] = listedView{sysMaterializedViewsColumns, (*binder).materializedViewRows}
	listedViews[sysNodes] = listedView{sysNodesColumns, (*binder).nodeRows}
	listedViews[sysQueries] = listedView{sysQueriesColumns, (*binder).queryRows}
	listedViews[sysRecycleBin] = listedView{sysRecycleBinColumns, (*binder).binRows}
	listedViews[sysSamples] = listedView{sysSamplesColumns, (*binder).sampleRows}
	listedViews[sysSubscriptions] = listedView{sysSubscriptionsColumns, (*binder).subscriptionRows}
	listedViews[sysSubscriptionTables] = listedView{sysSubscriptionTablesColumns, (*binder).subscriptionTableRows}
}

// systemViewNames has those of every view of the schema sys, in no order.
func systemViewNames() []string {
	names := plan.SystemViewNames()
	for view := range listedViews {
		names = append(names, string(view))
	}
	return names
}
