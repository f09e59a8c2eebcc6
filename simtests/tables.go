package simtests

import (
	"fmt"
	"strings"

	"github.com/troupe-db/troupe/simtests/model"
)

const timeSeriesFiles = 10

// kind is one way to declare a table.
type kind struct {
	model.Schema
	// keyClause follows the columns.
	keyClause   string
	mergesReads bool
}

var (
	keyless   = kind{Schema: model.Schema{Keying: model.KeepsBoth}}
	duplicate = kind{Schema: model.Schema{Keying: model.KeepsBoth}, keyClause: "DUPLICATE KEY(k)"}
	aggregate = kind{model.Schema{Keying: model.Combines}, "AGGREGATE KEY(k)", true}
	primary   = kind{Schema: model.Schema{Keying: model.Refuses}}
)

func unique(mergesReads, sequenced bool) kind {
	return kind{model.Schema{Keying: model.Replaces, Sequenced: sequenced}, "UNIQUE KEY(k)", mergesReads}
}

// kinds has merge-on-write most often, as it has the most to go wrong.
var kinds = []kind{
	keyless, duplicate, aggregate, primary, primary, unique(true, false), unique(true, true),
	unique(false, false), unique(false, false), unique(false, true), unique(false, true),
}

// table is a name that always has one definition, however often it is dropped.
type table struct {
	kind
	// place is the table's among the plan's.
	place  int
	name   string
	create string
	home   home
	// keys is how many there are to choose from.
	keys int
	// stream is nil unless it has a job.
	stream *stream
	// kept is nil unless it has an asynchronous view.
	kept *materialized
	model.Layout
	model.Calendar
	// partitionPerKey says that loads make partitions, which the model need not know of.
	partitionPerKey bool
	// renamesLast keeps its last partition for the statements that know both of its names.
	renamesLast bool
	// indexes are those that it may have.
	indexes                    []int64
	addsColumns, hasWideValues bool
	// hasDocuments gives it documentColumns.
	hasDocuments bool
}

func (t *table) schema() model.Schema {
	schema := t.Schema
	schema.Layout, schema.Calendar = t.Layout, t.Calendar
	return schema
}

func (t *table) creating() *statement {
	return &statement{table: t, sql: t.create, op: model.Create{Schema: t.schema()}}
}

// mayDivide gives some tables partitions that every key fits.
func (t *table) mayDivide(d dice) {
	switch d.IntN(8) {
	case 0, 1:
		t.divide(d, false)
	case 2:
		t.partitionPerKey = t.keys <= 12 && t.kind != keyless
	}
}

// randomTables calls shape on each before it writes its definition.
func randomTables(d dice, count, scale int, shape func(*table)) []*table {
	tables := make([]*table, count)
	for i := range tables {
		t := &table{kind: oneOf(d, kinds...), place: i, name: fmt.Sprint("t", i+1), keys: scale * oneOf(d, 4, 4, 12, 12, 40)}
		shape(t)
		t.create, tables[i] = t.definition(d), t
	}
	return tables
}

func (t *table) definition(d dice) string {
	columns := fmt.Sprintf("k INT, a BIGINT, b INT DEFAULT %d, s BIGINT, note TEXT", model.DefaultB)
	switch t.kind {
	case keyless:
		columns += ", id BIGSERIAL"
	case primary:
		columns += ", PRIMARY KEY (k)"
	case aggregate:
		columns = "k INT, a BIGINT SUM, b INT REPLACE_IF_NOT_NULL, s BIGINT MAX, note TEXT REPLACE"
	}
	if t.hasDocuments {
		columns += t.documentColumns()
	}
	keyClause := t.keyClause
	if t.Keeps > 0 {
		columns, keyClause = strings.Replace(columns, ",", ", d DATETIME NOT NULL,", 1), strings.Replace(keyClause, "(k)", "(k, d)", 1)
	}
	spread := "HASH(k)"
	if t.Keying == model.KeepsBoth && d.oneIn(2) {
		spread = "RANDOM"
	}
	if spread = fmt.Sprintf("DISTRIBUTED BY %s BUCKETS %d", spread, oneOf(d, 1, 1, 2, 3)); t.kind == keyless && d.oneIn(2) {
		spread = ""
	}
	properties := []string{
		`"storage_page_size" = "4096"`,
		fmt.Sprintf(`"compression" = "%s"`, oneOf(d, "lz4", "lz4", "snappy", "no_compression")),
		fmt.Sprintf(`"vertical_compaction_num_columns_per_group" = "%d"`, oneOf(d, 1, 2, 20)),
	}
	if t.Keying == model.Replaces && t.mergesReads {
		properties = append(properties, `"enable_unique_key_merge_on_write" = "false"`)
	}
	if !t.mergesReads && t.Keying != model.KeepsBoth && d.oneIn(4) {
		properties = append(properties, `"store_row_column" = "true"`)
	}
	if t.Sequenced {
		properties = append(properties, `"function_column.sequence_col" = "s"`)
	}
	if t.kind == duplicate && d.oneIn(4) {
		properties = append(properties, `"compaction_policy" = "time_series"`, fmt.Sprintf(`"time_series_compaction_file_count_threshold" = "%d"`, timeSeriesFiles))
	}
	if t.Keeps > 0 {
		properties = append(properties, t.calendarProperties())
	}
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s) %s %s %s PROPERTIES (%s)", t.name, columns, keyClause, t.partitioning(), spread, strings.Join(properties, ", "))
}
