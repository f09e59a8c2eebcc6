package planner

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/rowset"
)

// inspected returns the tablets that a system view tells of, partition by partition. sys.partitions leaves out those of rollups.
func (s *statement) inspected(scan *plan.SystemScan) (tablets []tablet.Address) {
	tables := []*catalog.Table{scan.Table}
	if scan.Table == nil {
		tables = s.visibleTables()
	}
	if scan.View != plan.SysPartitions {
		tables = catalog.WithIndexes(tables...)
	}
	for _, table := range tables {
		if scan.View == plan.SysVariantPaths && !slices.ContainsFunc(table.Columns, func(c catalog.Column) bool { return c.Variant }) {
			continue
		}
		for _, p := range slices.Concat(table.Partitions, table.Temporary) {
			for bucket := range p.Buckets {
				tablets = append(tablets, tablet.Address{Tablet: p.Tablet(bucket), Table: table})
			}
		}
	}
	return tablets
}

// appendPartitionRow does so for the first tablet of each partition, which the others follow.
func (v systemView) appendPartitionRow(rows *vector.Batch, at int) {
	table, id := v.tablets[at].Table, v.tablets[at].Tablet
	p := table.PartitionOf(id)
	isTemporary := p == nil
	if isTemporary {
		p = table.TemporaryOf(id)
	}
	if p.FirstTablet != id {
		return
	}
	var version meta.Version
	var liveRows, bytes int64
	var newest time.Time
	for _, r := range slices.Concat[[]rowset.RowsetSummary](v.summaries[at : at+p.Buckets]...) {
		if version, liveRows, bytes = max(version, r.End), liveRows+r.Rows-r.DeletedRows, bytes+r.Bytes; r.Created.After(newest) {
			newest = r.Created
		}
	}
	bounds, written := "", types.Null
	if table.Partitioning != nil {
		bounds = cmp.Or(strings.TrimPrefix(table.ValuesSQL(p), "VALUES "), "DEFAULT")
	}
	if !newest.IsZero() {
		written = number(types.TimestampOf(newest.UTC()))
	}
	rows.AppendValues(types.TextValue(v.catalog.SchemaByID(table.Schema).Name), types.TextValue(table.Name), types.TextValue(p.Name),
		number(cmp.Or(p.ID, table.ID)), types.BoolValue(isTemporary), textOrNull(columnNames(table, table.PartitionColumns())), textOrNull(bounds),
		types.TextValue(cmp.Or(columnNames(table, table.HashedOn), "RANDOM")), number(p.Buckets), number(version), written, number(liveRows), number(bytes),
		textOrNull(table.StoragePolicyOf(p)))
}

func columnNames(table *catalog.Table, positions []int) string {
	names := make([]string, len(positions))
	for i, position := range positions {
		names[i] = table.Columns[position].Name
	}
	return strings.Join(names, ", ")
}
