package bind

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/meter"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// These views tell of the whole node, and not of one database.
const (
	sysQueries plan.SystemView = "queries"
	sysActors  plan.SystemView = "actors"
	sysSamples plan.SystemView = "samples"
)

var sysQueriesColumns = []catalog.Column{
	{Name: "id", Type: types.Of(types.BigInt)},
	{Name: "pid", Type: types.Of(types.Int)},
	{Name: "user_name", Type: types.Of(types.Text)},
	{Name: "database_name", Type: types.Of(types.Text)},
	{Name: "state", Type: types.Of(types.Text)},
	{Name: "query", Type: types.Of(types.Text)},
	{Name: "application_name", Type: types.Of(types.Text)},
	{Name: "started", Type: types.Of(types.TimestampTZ)},
	{Name: "duration_ms", Type: types.Of(types.Double)},
	{Name: "rows", Type: types.Of(types.BigInt)},
	{Name: "scanned_rows", Type: types.Of(types.BigInt)},
	{Name: "progress", Type: types.Of(types.Double)},
	{Name: "error_code", Type: types.Of(types.Text)},
	{Name: "error", Type: types.Of(types.Text)},
}

// queryRows lists the statements of the roles that the current one acts for.
func (b *binder) queryRows() *vector.Batch {
	rows := vector.NewBatch(catalog.TypesOf(sysQueriesColumns))
	if !b.watchesNode() {
		return rows
	}
	text, number := types.TextValue, types.IntValue
	for _, q := range b.env.Activity.Queries() {
		if !b.env.actsFor(q.Role) {
			continue
		}
		code, message := types.Null, types.Null
		if q.Failure != nil {
			code, message = text(string(q.Failure.State)), text(q.Failure.Message)
		}
		rows.AppendValues(number(q.ID), number(int64(q.PID)), text(q.User), text(q.Database), text(q.State.String()),
			text(activity.Shown(q.Text)), text(q.Application), number(types.TimestampOf(q.Started.UTC())),
			types.FloatValue(activity.Milliseconds(q.Took)), number(q.Rows), number(q.ScannedRows), fractionValue(q.Progress), code, message)
	}
	return rows
}

func (b *binder) watchesNode() bool { return b.env.Activity != nil && !b.params.describing }

func fractionValue(f meter.Fraction) types.Value {
	if value, isKnown := f.Value(); isKnown {
		return types.FloatValue(value)
	}
	return types.Null
}

var sysActorsColumns = []catalog.Column{
	{Name: "path", Type: types.Of(types.Text)},
	{Name: "parent", Type: types.Of(types.Text)},
	{Name: "kind", Type: types.Of(types.Text)},
	{Name: "mailbox", Type: types.Of(types.Int)},
	{Name: "restarts", Type: types.Of(types.BigInt)},
}

// actorRows shows tablets only to a superuser, since they tell which tables are in use.
func (b *binder) actorRows() *vector.Batch {
	rows := vector.NewBatch(catalog.TypesOf(sysActorsColumns))
	if !b.watchesNode() {
		return rows
	}
	showsTablets := b.env.IsSuperuser()
	for _, a := range b.env.Activity.Actors() {
		if a.Kind != "tablet" || showsTablets {
			rows.AppendValues(types.TextValue(a.Path), types.Value{Text: a.Parent, Null: a.Parent == ""}, types.TextValue(a.Kind),
				types.IntValue(int64(a.Mailbox)), types.IntValue(int64(a.Restarts)))
		}
	}
	return rows
}

var sysSamplesColumns = []catalog.Column{
	{Name: "time", Type: types.Of(types.TimestampTZ)},
	{Name: "memory_bytes", Type: types.Of(types.BigInt)},
	{Name: "memory_limit_bytes", Type: types.Of(types.BigInt)},
	{Name: "cache_bytes", Type: types.Of(types.BigInt)},
	{Name: "disk_bytes", Type: types.Of(types.BigInt)},
	{Name: "disk_free_bytes", Type: types.Of(types.BigInt)},
	{Name: "connections", Type: types.Of(types.BigInt)},
	{Name: "compaction_score", Type: types.Of(types.BigInt)},
	{Name: "queries", Type: types.Of(types.BigInt)},
	{Name: "commits", Type: types.Of(types.BigInt)},
	{Name: "rows_read", Type: types.Of(types.BigInt)},
	{Name: "rows_written", Type: types.Of(types.BigInt)},
	{Name: "compaction_bytes", Type: types.Of(types.BigInt)},
	{Name: "restarts", Type: types.Of(types.BigInt)},
}

func (b *binder) sampleRows() *vector.Batch {
	rows := vector.NewBatch(catalog.TypesOf(sysSamplesColumns))
	if !b.watchesNode() {
		return rows
	}
	number := types.IntValue
	for _, s := range b.env.Activity.Samples() {
		free := number(s.DiskFreeBytes)
		free.Null = s.DiskFreeBytes < 0
		rows.AppendValues(number(types.TimestampOf(s.Time.UTC())), number(s.MemoryBytes), number(s.MemoryLimitBytes), number(s.CacheBytes),
			number(s.DiskBytes), free, number(s.Connections), number(s.CompactionScore),
			number(s.Queries), number(s.Commits), number(s.RowsRead), number(s.RowsWritten), number(s.CompactionBytes), number(s.Restarts))
	}
	return rows
}
