package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/types"
)

// CheckTable verifies what is stored of some partitions, in every index of their table.
type CheckTable struct {
	Table      *catalog.Table
	Partitions []catalog.Partition
	// Columns are those of a row for each problem. If they are nil, a problem fails the statement.
	Columns []Column
}

func (*CheckTable) statement() {}

func problemColumns(s *parse.CheckTable) []Column {
	if !s.AsRows {
		return nil
	}
	text := types.Of(types.Text)
	return []Column{
		{Name: "partition_name", Type: text}, {Name: "index_name", Type: text}, {Name: "tablet_id", Type: types.Of(types.BigInt)},
		{Name: "file", Type: text}, {Name: "problem", Type: text}, {Name: "detail", Type: text},
	}
}

func (b *binder) bindCheckTable(s *parse.CheckTable) (*CheckTable, error) {
	table, err := b.resolveTableFor(s.Table, asOwner)
	if err != nil {
		return nil, err
	}
	check := &CheckTable{Table: table, Partitions: slices.Concat(table.Partitions, table.Temporary), Columns: problemColumns(s)}
	if s.Partitions != nil {
		check.Partitions, err = chosen(table, s.Partitions)
	}
	return check, err
}
