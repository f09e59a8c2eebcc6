package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

func (b *binder) bindBuildIndex(s *parse.BuildIndex) (*Compact, error) {
	table, err := b.resolveTableFor(s.Table, catalog.Maintain)
	if err != nil {
		return nil, err
	}
	if name := s.Index.Text; name != "" && table.IndexNamed(name) == nil {
		return nil, sqlerr.New(sqlerr.UndefinedObject, "index %q of table %q does not exist", name, table.Name).At(s.Index.Position())
	}
	table, err = narrowed(table, s.Partitions)
	return &Compact{Tag: "BUILD INDEX", Table: table, Kind: "INDEX"}, err
}

// buildIndexColumns are Doris's. A build is no job here, but the state of a partition's files.
var buildIndexColumns = []string{
	"JobId", "TableName=table_name", "PartitionName=partition_name", "AlterInvertedIndexes", "CreateTime", "FinishTime", "TransactionId",
	"State=CASE WHEN bool_and(indexed) THEN 'FINISHED' ELSE 'RUNNING' END", "Msg",
	"Progress=sum(CASE WHEN indexed THEN segments ELSE 0 END) || '/' || sum(segments)",
}

func (b *binder) bindShowBuildIndex(s *parse.ShowBuildIndex) (*Query, error) {
	where := "WHERE indexed IS NOT NULL"
	if s.From.Parts != nil {
		schema, err := b.usableSchema(s.From.Parts)
		if err != nil {
			return nil, pointAt(s.From, err)
		}
		if schema.Owner == 0 && b.env.Catalog.DatabaseByID(schema.Database).Name != b.env.Settings.Database() {
			return nil, sqlerr.Unsupported("SHOW BUILD INDEX of another database").At(s.From.Position()).WithHint("Change to it with USE.")
		}
		where += " AND schema_name = " + parse.QuoteString(schema.Name)
	}
	query := *s.Clauses
	for _, column := range []string{"tablename", "partitionname"} {
		query.OrderBy = append(slices.Clip(query.OrderBy), parse.OrderItem{Expr: &parse.ColumnRef{Pos: s.Pos, Column: column}})
	}
	return b.bindReport(report{plan.SysRowsets, buildIndexColumns, where + " GROUP BY schema_name, table_name, partition_name"}, query, nil)
}
