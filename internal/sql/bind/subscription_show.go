package bind

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	sysSubscriptions      plan.SystemView = "subscriptions"
	sysSubscriptionTables plan.SystemView = "subscription_tables"
)

var sysSubscriptionsColumns = []catalog.Column{
	{Name: "name", Type: types.Of(types.Text)},
	{Name: "state", Type: types.Of(types.Text)},
	{Name: "source", Type: types.Of(types.Text)},
	{Name: "publications", Type: types.ArrayOf(types.Of(types.Text))},
	{Name: "slot", Type: types.Of(types.Text)},
	{Name: "tables", Type: types.Of(types.BigInt)},
	{Name: "tables_copied", Type: types.Of(types.BigInt)},
	{Name: "progress", Type: types.Of(types.Double)},
	{Name: "applied_lsn", Type: types.Of(types.Text)},
	{Name: "source_lsn", Type: types.Of(types.Text)},
	{Name: "lag_bytes", Type: types.Of(types.BigInt)},
	{Name: "lag_seconds", Type: types.Of(types.Double)},
	{Name: "transactions", Type: types.Of(types.BigInt)},
	{Name: "changes", Type: types.Of(types.BigInt)},
	{Name: "commits", Type: types.Of(types.BigInt)},
	{Name: "copied_rows", Type: types.Of(types.BigInt)},
	{Name: "error", Type: types.Of(types.Text)},
	{Name: "last_error", Type: types.Of(types.Text)},
	{Name: "last_error_at", Type: types.Of(types.TimestampTZ)},
	{Name: "remark", Type: types.Of(types.Text)},
	{Name: "node", Type: types.Of(types.Text)},
}

// subscriptionStatuses has those of the current database. Only a superuser sees any, since they name the source and an error may quote a row.
func (b *binder) subscriptionStatuses() (statuses []*activity.Status) {
	if !b.watchesNode() || !b.env.IsSuperuser() {
		return nil
	}
	c := b.env.Catalog
	for _, s := range c.Subscriptions() {
		if c.DatabaseByID(s.Database).Name == b.env.Settings.Database() {
			statuses = append(statuses, activity.StatusOf(s, b.env.Activity.Subscriber(s.ID)))
		}
	}
	return statuses
}

func valueIf(isKnown bool, value types.Value) types.Value {
	if !isKnown {
		return types.Null
	}
	return value
}

func textUnlessEmpty(text string) types.Value { return valueIf(text != "", types.TextValue(text)) }

// textArray is NULL past an array's limits.
func textArray(texts []string) types.Value {
	var array types.ArrayBuilder
	for _, text := range texts {
		array.AddText([]byte(text))
	}
	held, err := array.AppendTo(nil)
	return valueIf(err == nil, types.Borrowed(held))
}

func (b *binder) subscriptionRows() *vector.Batch {
	rows := vector.NewBatch(catalog.TypesOf(sysSubscriptionsColumns))
	text, number := types.TextValue, types.IntValue
	place := func(lsn replication.LSN) types.Value { return valueIf(lsn != 0, text(lsn.String())) }
	for _, s := range b.subscriptionStatuses() {
		var copied int64
		for _, t := range s.Tables() {
			if t.State == activity.TableCopied || t.Copy == nil && t.NeedsCopy == "" {
				copied++
			}
		}
		progress, isCopying := s.Progress()
		lagBytes, hasLagBytes := s.LagBytes()
		lag, hasLag := s.Lag(b.env.StatementBegan)
		rows.AppendValues(text(s.Name), text(string(s.State)), text(s.Source), textArray(s.Publications), textUnlessEmpty(s.Slot),
			number(int64(len(s.Mirrors))), number(copied), valueIf(isCopying, types.FloatValue(progress)),
			place(s.Applied), place(s.SourceEnd), valueIf(hasLagBytes, number(lagBytes)), valueIf(hasLag, types.FloatValue(lag.Seconds())),
			number(s.Transactions), number(s.Changes), number(s.Commits), number(s.CopiedRows),
			textUnlessEmpty(s.Obstacle), textUnlessEmpty(s.LastError.Message), valueIf(s.LastError.State != "", number(types.TimestampOf(s.LastError.At.UTC()))),
			textUnlessEmpty(s.Remark), textUnlessEmpty(s.Node))
	}
	return rows
}

var sysSubscriptionTablesColumns = []catalog.Column{
	{Name: "subscription", Type: types.Of(types.Text)},
	{Name: "schema_name", Type: types.Of(types.Text)},
	{Name: "table_name", Type: types.Of(types.Text)},
	{Name: "state", Type: types.Of(types.Text)},
	{Name: "reason", Type: types.Of(types.Text)},
	{Name: "copied_rows", Type: types.Of(types.BigInt)},
	{Name: "expected_rows", Type: types.Of(types.BigInt)},
}

func (b *binder) subscriptionTableRows() *vector.Batch {
	rows, text := vector.NewBatch(catalog.TypesOf(sysSubscriptionTablesColumns)), types.TextValue
	for _, s := range b.subscriptionStatuses() {
		for _, t := range s.Tables() {
			copied, expected := types.Null, types.Null
			if t.Copy != nil {
				copied, expected = types.IntValue(t.Copy.Rows), valueIf(t.Copy.Expected >= 0, types.IntValue(t.Copy.Expected))
			}
			rows.AppendValues(text(s.Name), text(t.Source.Schema), text(t.Source.Name), text(string(t.State)), textUnlessEmpty(t.NeedsCopy), copied, expected)
		}
	}
	return rows
}
