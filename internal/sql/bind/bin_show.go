package bind

import (
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const sysRecycleBin plan.SystemView = "recycle_bin"

var sysRecycleBinColumns = []catalog.Column{
	{Name: "id", Type: types.Of(types.BigInt)},
	{Name: "type", Type: types.Of(types.Text)},
	{Name: "name", Type: types.Of(types.Text)},
	{Name: "location", Type: types.Of(types.Text)},
	{Name: "database_id", Type: types.Of(types.BigInt)},
	{Name: "table_id", Type: types.Of(types.BigInt)},
	{Name: "partition_id", Type: types.Of(types.BigInt)},
	{Name: "dropped", Type: types.Of(types.TimestampTZ)},
	{Name: "bytes", Type: types.Of(types.BigInt)},
}

// binRows lists the role's entries in every database, oldest first. A schema or a database has no bytes but those that its tables list.
func (b *binder) binRows() *vector.Batch {
	rows := vector.NewBatch(catalog.TypesOf(sysRecycleBinColumns))
	if b.params.describing {
		return rows
	}
	optional := func(id catalog.ID) types.Value {
		if id == 0 {
			return types.Null
		}
		return types.IntValue(int64(id))
	}
	for _, d := range b.ownEntries(b.env.Catalog.Bin()) {
		if d.Kind == catalog.DroppedRelation {
			continue
		}
		table, partition := idsOf(d)
		rows.AppendValues(optional(d.ID), types.TextValue(string(d.Kind)), types.TextValue(b.nameOf(d)), types.Value{Text: d.Location, Null: d.Location == ""},
			optional(d.Database), optional(table), optional(partition), types.IntValue(types.TimestampOf(time.UnixMicro(d.At).UTC())), types.IntValue(b.env.StoredBytes(d.Tablets())))
	}
	return rows
}

// idsOf returns those of the table and of the partition that an entry is or was in, or 0.
func idsOf(d *catalog.Discarded) (table, partition catalog.ID) {
	switch {
	case d.IsPart():
		return d.Parent, d.ID
	case d.Kind == catalog.DroppedTable:
		return d.ID, 0
	}
	return 0, 0
}

// nameOf returns the one by which RECOVER finds an entry. Rows follow their table's.
func (b *binder) nameOf(d *catalog.Discarded) string {
	if d.Kind != catalog.DroppedRows {
		return d.Name
	} else if table := b.env.Catalog.TableByID(d.Parent); table != nil {
		return table.Name
	}
	return d.Content.Tables[0].Name
}

// bindShowBin has Doris's columns, and two more.
func (b *binder) bindShowBin(s *parse.ShowBin) (*Query, error) {
	remote := "'0 bytes'"
	if len(b.env.Catalog.Resources()) > 0 {
		remote = "NULL::text" // An entry's bytes are counted wherever they are.
	}
	sql := `SELECT type AS "Type", name AS "Name", database_id AS "DbId", table_id AS "TableId", partition_id AS "PartitionId",
		date_trunc('second', dropped)::timestamp AS "DropTime", pg_size_pretty(bytes) AS "DataSize", ` + remote + ` AS "RemoteDataSize",
		id AS "Id", location AS "Location" FROM sys.recycle_bin`
	if s.Operator != "" {
		sql += " WHERE name " + s.Operator + " " + parse.QuoteString(s.Name)
	}
	query, _, err := parse.ParseQuery(sql)
	if err != nil {
		return nil, unplaced(err)
	}
	bound, err := b.bindQuery(query)
	if err != nil {
		return nil, unplaced(err)
	}
	bound.Tag = "SHOW"
	return bound, nil
}
