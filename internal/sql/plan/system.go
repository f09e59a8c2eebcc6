package plan

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// The views of the schema sys. All but SysFunctions list the tables of the current database.
const (
	SysPartitions   SystemView = "partitions"
	SysTablets      SystemView = "tablets"
	SysRowsets      SystemView = "rowsets"
	SysCompactions  SystemView = "compactions"
	SysFunctions    SystemView = "functions"
	SysVariantPaths SystemView = "variant_paths"
)

// Columns returns the view's columns, or nil if there is no such view.
func (v SystemView) Columns() []catalog.Column { return systemColumns[v] }

// SystemViewNames has those of the views that have Columns, in no order.
func SystemViewNames() (names []string) {
	for view := range systemColumns {
		names = append(names, string(view))
	}
	return names
}

// Functions returns the rows of SysFunctions, which are those of the registry.
func Functions() *Values {
	rows := vector.NewBatch((&SystemScan{View: SysFunctions}).Types())
	for _, s := range expr.Signatures() {
		rows.AppendValues(types.TextValue(s.Name), types.TextValue(s.Class), types.TextValue(s.Arguments()),
			types.TextValue(s.Result), types.TextValue(s.Topic))
	}
	return &Values{Rows: rows}
}

var systemColumns = map[SystemView][]catalog.Column{
	SysFunctions: {
		systemColumn("name", types.Text),
		systemColumn("kind", types.Text),
		systemColumn("arguments", types.Text),
		systemColumn("result", types.Text),
		systemColumn("topic", types.Text),
	},
	SysPartitions: {
		systemColumn("schema_name", types.Text),
		systemColumn("table_name", types.Text),
		systemColumn("partition_name", types.Text),
		systemColumn("partition_id", types.BigInt),
		systemColumn("is_temporary", types.Bool),
		systemColumn("partition_key", types.Text),
		systemColumn("bounds", types.Text),
		systemColumn("distribution_key", types.Text),
		systemColumn("buckets", types.BigInt),
		systemColumn("version", types.BigInt),
		systemColumn("last_written", types.TimestampTZ),
		systemColumn("row_count", types.BigInt),
		systemColumn("bytes", types.BigInt),
		systemColumn("storage_policy", types.Text),
	},
	SysTablets: tabletColumns(
		systemColumn("node", types.Text),
		systemColumn("version", types.BigInt),
		systemColumn("cumulative_point", types.BigInt),
		systemColumn("compaction_score", types.BigInt),
	),
	SysRowsets: tabletColumns(
		systemColumn("start_version", types.BigInt),
		systemColumn("end_version", types.BigInt),
		systemColumn("row_count", types.BigInt),
		systemColumn("deleted_rows", types.BigInt),
		systemColumn("segments", types.BigInt),
		systemColumn("bytes", types.BigInt),
		systemColumn("delete_predicate", types.Text),
		systemColumn("indexed", types.Bool),
		systemColumn("resource", types.Text),
		systemColumn("remote_bytes", types.BigInt),
	),
	SysVariantPaths: tabletColumns(
		systemColumn("column_name", types.Text),
		catalog.Column{Name: "path", Type: types.ArrayOf(types.Of(types.Text))},
		systemColumn("type", types.Text),
		systemColumn("value_count", types.BigInt),
		systemColumn("bytes", types.BigInt),
	),
	SysCompactions: tabletColumns(
		systemColumn("kind", types.Text),
		systemColumn("state", types.Text),
		systemColumn("start_version", types.BigInt),
		systemColumn("end_version", types.BigInt),
		systemColumn("input_rowsets", types.BigInt),
		systemColumn("input_rows", types.BigInt),
		systemColumn("input_bytes", types.BigInt),
		systemColumn("progress", types.Double),
		systemColumn("output_rows", types.BigInt),
		systemColumn("output_bytes", types.BigInt),
		systemColumn("linked_bytes", types.BigInt),
		systemColumn("started", types.Timestamp),
		systemColumn("seconds", types.Double),
		systemColumn("error", types.Text),
		systemColumn("node", types.Text),
	),
}

// tabletColumns puts the columns that identify a tablet before the given ones.
func tabletColumns(rest ...catalog.Column) []catalog.Column {
	return append([]catalog.Column{
		systemColumn("schema_name", types.Text),
		systemColumn("table_name", types.Text),
		systemColumn("partition_name", types.Text),
		systemColumn("index_name", types.Text),
		systemColumn("tablet_id", types.BigInt),
	}, rest...)
}

func systemColumn(name string, kind types.Kind) catalog.Column {
	return catalog.Column{Name: name, Type: types.Of(kind)}
}
