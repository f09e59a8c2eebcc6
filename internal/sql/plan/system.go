package plan

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
)

// The views of the schema sys. They list the tables of the current database.
const (
	SysTablets     SystemView = "tablets"
	SysRowsets     SystemView = "rowsets"
	SysCompactions SystemView = "compactions"
)

// Columns returns the view's columns, or nil if there is no such view.
func (v SystemView) Columns() []catalog.Column { return systemColumns[v] }

var systemColumns = map[SystemView][]catalog.Column{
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
