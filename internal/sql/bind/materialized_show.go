package bind

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// asyncViewSQL returns statements that create an equal view in the current schema.
func (b *binder) asyncViewSQL(table *catalog.Table) string {
	view, speller := table.View, b.env.Speller()
	var columns []string
	for _, column := range table.Visible() {
		if columns = append(columns, parse.QuoteName(column.Name)); column.Comment != "" {
			columns[len(columns)-1] += " COMMENT " + parse.QuoteString(column.Comment)
		}
	}
	build := "BUILD IMMEDIATE "
	if view.Built.Deferred {
		build = "BUILD DEFERRED "
	} else if !view.Built.Populated {
		build = ""
	}
	name := parse.QuoteName(table.Name)
	clauses := []string{
		"CREATE MATERIALIZED VIEW " + name + " (" + strings.Join(columns, ", ") + ")",
		build + "REFRESH " + refreshMethod(view) + " ON " + triggerSQL(view.Policy),
	}
	if len(table.Key) > 0 {
		clauses = append(clauses, "DUPLICATE KEY("+columnNamesSQL(table, table.Key)+")")
	}
	if table.Comment != "" {
		clauses = append(clauses, "COMMENT "+parse.QuoteString(table.Comment))
	}
	if by := columnNamesSQL(table, table.PartitionColumns()); view.Unit != "" {
		clauses = append(clauses, fmt.Sprintf("PARTITION BY (date_trunc(%s, '%s'))", by, view.Unit))
	} else if by != "" {
		clauses = append(clauses, "PARTITION BY ("+by+")")
	}
	properties := propertiesOf(table)
	if view.GraceSeconds > 0 {
		properties = append(properties, catalog.Property{Name: gracePeriod, Value: strconv.FormatInt(view.GraceSeconds, 10)})
	}
	clauses = append(append(clauses, distributionSQL(table)...), "PROPERTIES "+propertiesSQL(properties), "AS "+speller.Query(table.Definition()))
	if !view.Built.Populated {
		clauses = append(clauses, "WITH NO DATA")
	}
	sql := strings.Join(clauses, "\n") + ";"
	for _, index := range table.Indexes {
		sql += "\n" + createIndexSQL(speller, table, &index) + ";"
	}
	if view.Paused {
		sql += "\nPAUSE MATERIALIZED VIEW JOB ON " + name + ";"
	}
	return sql
}

func refreshMethod(view *catalog.Materialized) string {
	if view.Policy.Complete {
		return "COMPLETE"
	}
	return "AUTO"
}

func triggerSQL(policy catalog.RefreshPolicy) string {
	if policy.Trigger != catalog.OnSchedule {
		return string(policy.Trigger)
	}
	return fmt.Sprintf("SCHEDULE EVERY %d %s STARTS '%s'", policy.Every, policy.Unit, policy.Starts.Format("2006-01-02 15:04:05.999999-07"))
}

// sysMaterializedViews lists the asynchronous views of the current database that the role may read.
const sysMaterializedViews plan.SystemView = "materialized_views"

var sysMaterializedViewsColumns = []catalog.Column{
	{Name: "schema_name", Type: types.Of(types.Text)},
	{Name: "view_name", Type: types.Of(types.Text)},
	{Name: "refresh_method", Type: types.Of(types.Text)},
	{Name: "refresh_trigger", Type: types.Of(types.Text)},
	{Name: "is_paused", Type: types.Of(types.Bool)},
	{Name: "grace_period", Type: types.Of(types.BigInt)},
	{Name: "is_populated", Type: types.Of(types.Bool)},
	{Name: "is_fresh", Type: types.Of(types.Bool)},
	{Name: "refreshes", Type: types.Of(types.BigInt)},
	{Name: "last_refresh", Type: types.Of(types.TimestampTZ)},
	{Name: "next_refresh", Type: types.Of(types.TimestampTZ)},
	{Name: "partitions", Type: types.Of(types.BigInt)},
	{Name: "partitions_redone", Type: types.Of(types.BigInt)},
	{Name: "last_error", Type: types.Of(types.Text)},
}

func (b *binder) materializedViewRows() *vector.Batch {
	c, rows := b.env.Catalog, vector.NewBatch(catalog.TypesOf(sysMaterializedViewsColumns))
	instant := func(t time.Time) types.Value {
		if t.IsZero() {
			return types.Null
		}
		return types.IntValue(types.TimestampOf(t))
	}
	for _, table := range c.AsyncViews() {
		view, schema := table.View, c.SchemaByID(table.Schema)
		if c.DatabaseByID(schema.Database).Name != b.env.Settings.Database() || !b.env.MayRead(table.ID) {
			continue
		}
		next, failure := types.Null, types.Null
		if view.Policy.Trigger == catalog.OnSchedule && !view.Paused {
			next = instant(view.NextRefresh())
		}
		var text string
		if b.watchesNode() {
			text = b.env.Activity.Failure(table)
		}
		// The message may quote a value of a table that only the owner can read.
		if text != "" && b.env.actsFor(c.OwnerOf(table.ID)) {
			failure = types.TextValue(text)
		} else if text != "" {
			failure = types.TextValue("<insufficient privilege>")
		}
		rows.AppendValues(types.TextValue(schema.Name), types.TextValue(table.Name), types.TextValue(refreshMethod(view)),
			types.TextValue(string(view.Policy.Trigger)), types.BoolValue(view.Paused), types.IntValue(view.GraceSeconds),
			types.BoolValue(view.Built.Populated), types.BoolValue(b.env.isFresh(table)), types.IntValue(int64(view.Built.Serial)),
			instant(view.Built.At), next, types.IntValue(int64(len(table.Partitions))), types.IntValue(int64(view.Built.Redone)), failure)
	}
	return rows
}
