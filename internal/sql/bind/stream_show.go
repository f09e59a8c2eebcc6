package bind

import (
	"cmp"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const sysLoads plan.SystemView = "loads"

var sysLoadsColumns = []catalog.Column{
	{Name: "id", Type: types.Of(types.BigInt)},
	{Name: "kind", Type: types.Of(types.Text)},
	{Name: "label", Type: types.Of(types.Text)},
	{Name: "schema_name", Type: types.Of(types.Text)},
	{Name: "table_name", Type: types.Of(types.Text)},
	{Name: "user_name", Type: types.Of(types.Text)},
	{Name: "state", Type: types.Of(types.Text)},
	{Name: "started", Type: types.Of(types.Timestamp)},
	{Name: "seconds", Type: types.Of(types.Double)},
	{Name: "bytes", Type: types.Of(types.BigInt)},
	{Name: "loaded_rows", Type: types.Of(types.BigInt)},
	{Name: "filtered_rows", Type: types.Of(types.BigInt)},
	{Name: "unselected_rows", Type: types.Of(types.BigInt)},
	{Name: "lag", Type: types.Of(types.BigInt)},
	{Name: "error", Type: types.Of(types.Text)},
	{Name: "progress", Type: types.Of(types.Double)},
	{Name: "node", Type: types.Of(types.Text)},
}

// loadRows lists the loads into the database's tables by the roles that the current one acts for, since an error may quote a row.
func (b *binder) loadRows() *vector.Batch {
	c, rows := b.env.Catalog, vector.NewBatch(catalog.TypesOf(sysLoadsColumns))
	if b.env.Activity == nil {
		return rows
	}
	visible := map[catalog.ID]*catalog.Table{}
	for _, table := range c.VisibleTables(b.env.Settings.Database(), b.env.Connection) {
		visible[table.ID] = table
	}
	for _, load := range b.env.Activity.Loads() {
		table, user, lag := visible[load.Table], types.Null, types.Null
		if table == nil || !b.env.actsFor(load.Role) {
			continue
		}
		if role := c.RoleByID(load.Role); role != nil {
			user = types.TextValue(role.Name)
		}
		if load.Lag != nil {
			lag = types.IntValue(*load.Lag)
		}
		seconds := max(cmp.Or(load.Ended, b.env.StatementBegan).Sub(load.Started).Seconds(), 0)
		rows.AppendValues(types.IntValue(int64(load.ID)), types.TextValue(load.Kind), textUnlessEmpty(load.Label),
			types.TextValue(c.SchemaByID(table.Schema).Name), types.TextValue(table.Name), user, types.TextValue(load.State),
			types.IntValue(types.TimestampOf(load.Started.UTC())), types.FloatValue(seconds), types.IntValue(load.Bytes),
			types.IntValue(load.Loaded), types.IntValue(load.Filtered), types.IntValue(load.Unselected), lag, textUnlessEmpty(load.Error), fractionValue(load.Progress),
			types.TextValue(load.Node))
	}
	return rows
}
