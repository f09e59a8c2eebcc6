package bind

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const sysBuilds plan.SystemView = "builds"

var sysBuildsColumns = []catalog.Column{
	{Name: "id", Type: types.Of(types.BigInt)},
	{Name: "kind", Type: types.Of(types.Text)},
	{Name: "database_name", Type: types.Of(types.Text)},
	{Name: "schema_name", Type: types.Of(types.Text)},
	{Name: "table_name", Type: types.Of(types.Text)},
	{Name: "table_id", Type: types.Of(types.BigInt)},
	{Name: "index_name", Type: types.Of(types.Text)},
	{Name: "index_id", Type: types.Of(types.BigInt)},
	{Name: "state", Type: types.Of(types.Text)},
	{Name: "started", Type: types.Of(types.TimestampTZ)},
	{Name: "ended", Type: types.Of(types.TimestampTZ)},
	{Name: "tablets", Type: types.Of(types.BigInt)},
	{Name: "converted_tablets", Type: types.Of(types.BigInt)},
	{Name: "converted_rows", Type: types.Of(types.BigInt)},
	{Name: "error", Type: types.Of(types.Text)},
}

// buildRows has a row for each index that is or was built for a table which the role owns, in any database.
func (b *binder) buildRows() *vector.Batch {
	c, rows := b.env.Catalog, vector.NewBatch(catalog.TypesOf(sysBuildsColumns))
	if b.env.Activity == nil {
		return rows
	}
	text := types.TextValue
	number := func(n int64) types.Value { return types.IntValue(n) }
	moment := func(at time.Time) types.Value {
		if at.IsZero() {
			return types.Null
		}
		return number(types.TimestampOf(at.UTC()))
	}
	for _, build := range b.env.Activity.Builds() {
		table := c.TableByID(build.Table)
		if table == nil || b.env.require(b.env.Settings.Role(), table.ID, asOwner) != nil {
			continue
		}
		schema, database := c.SchemaByID(table.Schema), b.env.Settings.Database()
		if schema.Owner == 0 {
			database = c.DatabaseByID(schema.Database).Name
		} else if schema.Owner != b.env.Connection {
			continue
		}
		for _, r := range build.Rollups {
			id := number(int64(r.ID))
			id.Null = r.ID == 0
			rows.AppendValues(number(int64(build.ID)), text(string(r.Purpose)), text(database), text(schema.Name), text(table.Name), number(int64(table.ID)),
				text(cmp.Or(r.Name, table.Name)), id, text(string(build.State)), moment(build.Started), moment(build.Ended),
				number(int64(build.Tablets)), number(int64(build.Converted)), number(build.Rows), types.Value{Text: build.Error, Null: build.Error == ""})
		}
	}
	return rows
}

const (
	buildHead = `JobId=id TableName=table_name CreateTime=date_trunc('second',started)::timestamp FinishTime=date_trunc('second',ended)::timestamp `
	buildTail = ` TransactionId State=state Msg=coalesce(error,'') Progress=converted_tablets||'/'||tablets Timeout`
)

func (b *binder) bindShowBuilds(s *parse.ShowBuilds) (*Query, error) {
	columns, kind := `BaseIndexName=table_name RollupIndexName=index_name RollupId=index_id`, "<>"
	if s.Rewrites {
		columns, kind = `IndexName=index_name IndexId=index_id OriginIndexId=table_id SchemaVersion`, "="
	}
	database, inSchema := b.env.Settings.Database(), ""
	if s.From.Parts != nil {
		schema, err := b.usableSchema(s.From.Parts)
		if err != nil {
			return nil, pointAt(s.From, err)
		}
		if inSchema = " AND schema_name = " + parse.QuoteString(schema.Name); schema.Owner == 0 {
			database = b.env.Catalog.DatabaseByID(schema.Database).Name
		}
	}
	where := fmt.Sprintf("WHERE kind %s '%s' AND database_name = %s%s", kind, catalog.ForRewrite, parse.QuoteString(database), inSchema)
	return b.bindReport(report{sysBuilds, strings.Fields(buildHead + columns + buildTail), where}, *s.Clauses, nil)
}

// CancelBuild stops the Build that Pick finds, and waits for its end.
type CancelBuild struct {
	Table  *catalog.Table
	parsed *parse.CancelBuild
}

func (*CancelBuild) statement() {}

func (b *binder) bindCancelBuild(s *parse.CancelBuild) (*CancelBuild, error) {
	table, err := b.resolveTable(s.Table)
	return &CancelBuild{table, s}, err
}

// Pick returns the id of the one that it means.
func (c *CancelBuild) Pick(builds []activity.Build) (uint64, error) {
	s, table := c.parsed, c.Table
	at := slices.IndexFunc(builds, func(build activity.Build) bool {
		return build.Table == table.ID && build.Ended.IsZero() && s.Rewrites == (build.Rollups[0].Purpose == catalog.ForRewrite) &&
			(s.Jobs == nil || slices.Contains(s.Jobs, build.ID))
	})
	if at >= 0 {
		return builds[at].ID, nil
	}
	work := "rollup or view of table %q is being built"
	if s.Rewrites {
		work = "rewrite of table %q is under way"
	}
	if s.Jobs != nil {
		work = "such " + work
	}
	return 0, sqlerr.New(sqlerr.ObjectNotInState, "no "+work, table.Name).At(s.Table.Position())
}
