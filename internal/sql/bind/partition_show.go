package bind

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
)

// report is a SHOW statement of Doris's, as a query on a view of the schema sys.
type report struct {
	view plan.SystemView
	// columns are each a name, and after = its value. One without a value means nothing here.
	columns []string
	tail    string
}

var (
	partitionsReport = report{view: plan.SysPartitions, columns: strings.Fields(`PartitionId=partition_id PartitionName=partition_name
		VisibleVersion=version VisibleVersionTime=last_written State='NORMAL' PartitionKey=partition_key Range=bounds
		DistributionKey=distribution_key Buckets=buckets ReplicationNum StorageMedium CooldownTime RemoteStoragePolicy=storage_policy
		LastConsistencyCheckTime DataSize=bytes IsInMemory ReplicaAllocation IsMutable=true RowCount=row_count`)}
	tabletsReport = report{view: plan.SysRowsets, tail: "GROUP BY tablet_id", columns: strings.Fields(`TabletId=tablet_id ReplicaId BackendId SchemaHash
		Version=max(end_version) LstSuccessVersion=max(end_version) LstFailedVersion LstFailedTime LocalDataSize=sum(bytes-remote_bytes)::bigint
		RemoteDataSize=sum(remote_bytes)::bigint RowCount=sum(row_count-deleted_rows)::bigint State='NORMAL' LstConsistencyCheckTime CheckVersion VersionCount=count(*)
		QueryHits PathHash MetaUrl CompactionStatus`)}
)

// systemPart stands in FROM for the rows of a system view that are about one table.
type systemPart struct {
	*parse.TableRef
	view  plan.SystemView
	table *catalog.Table
}

func (b *binder) bindShowStorage(s *parse.ShowStorage) (*Query, error) {
	table, err := b.resolveTableFor(s.Table.Name, catalog.Select)
	if err == nil {
		table, err = narrowed(table, s.Table.Partitions)
	}
	if err != nil {
		return nil, err
	}
	r, query := partitionsReport, *s.Clauses
	if s.Tablets {
		r = tabletsReport
		query.OrderBy = append(slices.Clip(query.OrderBy), parse.OrderItem{Expr: &parse.ColumnRef{Pos: s.Pos, Column: "tabletid"}})
	}
	switch {
	case s.Temporary && table.Partitioning == nil:
		return nil, table.NotPartitioned().At(s.Table.Position())
	case s.Temporary:
		table = table.Only(table.Temporary)
	default:
		table = table.Only(table.Partitions)
	}
	return b.bindReport(r, query, table)
}

// bindReport lets the statement's own clauses name the columns in any letter case, since those are folded. A table, unless nil, is the only one that it is about.
func (b *binder) bindReport(r report, query parse.Select, table *catalog.Table) (*Query, error) {
	names, items := make([]string, len(r.columns)), make([]string, len(r.columns))
	for i, column := range r.columns {
		name, value, hasValue := strings.Cut(column, "=")
		if !hasValue {
			value = "NULL"
		}
		names[i], items[i] = name, value+" AS "+name
	}
	rows, _, err := parse.ParseQuery(fmt.Sprintf("SELECT %s FROM sys.%s %s", strings.Join(items, ", "), r.view, r.tail))
	if err != nil {
		return nil, err
	}
	if table != nil {
		rows.From = systemPart{rows.From.(*parse.TableRef), r.view, table}
	}
	query.Items = []parse.SelectItem{{Expr: &parse.Star{Pos: query.Pos}}}
	query.From = &parse.Subquery{Pos: query.Pos, Query: rows}
	bound, err := b.bindQuery(&query)
	if err != nil {
		return nil, err
	}
	bound.Tag = "SHOW"
	for i, name := range names {
		bound.Columns[i].Name = name
	}
	return bound, nil
}

// rotationColumns are Doris's.
var rotationColumns = strings.Fields(`TableName Enable TimeUnit Start End Prefix Buckets ReplicationNum ReplicaAllocation StartOf
	LastUpdateTime LastSchedulerTime State LastCreatePartitionMsg LastDropPartitionMsg ReservedHistoryPeriods`)

func (b *binder) bindShowDynamicPartitions(s *parse.ShowDynamicPartitions) (*Query, error) {
	schema, err := b.usableSchema(s.From.Parts)
	if err != nil {
		return nil, pointAt(s.From, err)
	}
	l := newListing(rotationColumns...)
	for _, table := range b.env.Catalog.Tables(schema.ID) {
		if table.Rotation != nil && table.Rotation.Rule().Unit != "" && b.env.MayRead(table.ID) {
			l.rows.AppendValues(b.rotationRow(table)...)
		}
	}
	return l.query("SHOW"), nil
}

func (b *binder) rotationRow(table *catalog.Table) (row []types.Value) {
	r, rule := table.Rotation, table.Rotation.Rule()
	buckets, startOf, state := rule.Buckets, "", "NORMAL"
	if buckets == 0 {
		buckets = table.Buckets()
	}
	if rule.Unit == "WEEK" {
		startOf = strings.ToUpper(time.Weekday(rule.FirstWeekday % 7).String())
	} else if rule.Unit == "MONTH" {
		startOf = fmt.Sprint(rule.FirstMonthday)
	}
	if r.CreateFailure != "" || r.DropFailure != "" {
		state = "ERROR"
	}
	shown := func(at time.Time) string { return at.In(b.env.Settings.Location()).Format(time.DateTime) }
	for _, text := range []string{
		table.Name, strconv.FormatBool(rule.Enabled), rule.Unit, fmt.Sprint(rule.Start), fmt.Sprint(rule.End), rule.Prefix, fmt.Sprint(buckets), "", "", startOf,
		shown(r.Set), shown(r.Turned), state, r.CreateFailure, r.DropFailure, catalog.Lookup(r.Properties, catalog.DynamicPrefix+"reserved_history_periods"),
	} {
		row = append(row, types.Value{Text: text, Null: text == ""})
	}
	return row
}
