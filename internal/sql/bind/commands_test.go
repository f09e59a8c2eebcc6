package bind

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

var rewriteTranscripts = flag.Bool("rewrite-commands", false, "rewrite the transcripts in testdata/commands")

// console binds commands, and applies those that change the catalog or the settings.
type console struct{ env Env }

func newConsole(t *testing.T) *console {
	t.Helper()
	edited, err := catalog.New(catalog.Objects{}).Apply([]catalog.Edit{catalog.CreateDatabase{Name: catalog.FirstDatabase}})
	if err != nil {
		t.Fatal(err)
	}
	initial, err := settings.New(catalog.New(catalog.Objects{}), "troupe", catalog.FirstDatabase, nil)
	if err != nil {
		t.Fatal(err)
	}
	return &console{Env{Catalog: edited.Catalog, Settings: initial, Now: time.Date(2031, 5, 1, 10, 0, 0, 0, time.UTC)}}
}

// run returns what a statement did, in lines of text.
func (c *console) run(sql string) ([]string, error) {
	statements, err := parse.Parse(sql)
	if err != nil {
		return nil, err
	}
	bound, err := Bind(statements[0], c.env, nil)
	if err != nil {
		return nil, err
	}
	switch bound := bound.(type) {
	case *Define:
		edited, err := c.env.Catalog.Apply(bound.Edits)
		if err != nil {
			return nil, err
		}
		c.env.Catalog = edited.Catalog
		var lines []string
		for _, notice := range append(bound.Notices, edited.Notices...) {
			lines = append(lines, "NOTICE "+notice.Message)
		}
		return append(lines, bound.Tag), nil
	case *Set:
		c.env.Settings = bound.Settings
		return []string{bound.Tag}, nil
	case *CopyFrom:
		var fields, row []string
		for _, field := range bound.Fields {
			fields = append(fields, field.Name)
		}
		for _, e := range bound.Row {
			row = append(row, expr.Format(e, fields))
		}
		return []string{fmt.Sprintf("fields %v make %v", fields, row), optionsLine(bound.Options)}, nil
	case *CopyTo:
		return append(plan.Explain(bound.Query.Plan, plan.ExplainOptions{}).Lines(false), namesAndTypes(bound.Query.Columns), optionsLine(bound.Options)), nil
	default:
		return listingLines(bound.(*Query)), nil
	}
}

func listingLines(query *Query) []string {
	var cells []string
	for _, column := range query.Columns {
		cells = append(cells, column.Name)
	}
	lines := []string{strings.Join(cells, " | ")}
	rows := query.Plan.(*plan.Values).Rows
	for row := range rows.Len {
		for i, column := range rows.Columns {
			if cells[i] = column.Value(row).Text; column.IsNull(row) {
				cells[i] = "NULL"
			}
		}
		lines = append(lines, strings.TrimRight(strings.Join(cells, " | "), " "))
	}
	return lines
}

func (c *console) mustRun(t *testing.T, sql string) []string {
	t.Helper()
	lines, err := c.run(sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return lines
}

// TestCommandTranscripts runs the lines that begin with "> ", and expects the lines under each.
func TestCommandTranscripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/commands/*.txt")
	if len(paths) == 0 {
		t.Fatal("no transcripts")
	}
	for _, path := range paths {
		want, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		c := newConsole(t)
		var got strings.Builder
		for line := range strings.Lines(string(want)) {
			sql, isCommand := strings.CutPrefix(line, "> ")
			if isCommand || line == "\n" || line[0] == '#' {
				got.WriteString(line)
			}
			if !isCommand {
				continue
			}
			lines, err := c.run(sql)
			if err != nil {
				e := sqlerr.From(err)
				lines = []string{fmt.Sprintf("ERROR %s %s", e.State, e.Message)}
				if e.Position > 0 {
					lines[0] += fmt.Sprintf(" @ %.12s", strings.Fields(sql[e.Position-1:])[0])
				}
			}
			got.WriteString(strings.Join(lines, "\n") + "\n")
			if !*rewriteTranscripts && !strings.HasPrefix(string(want), got.String()) {
				t.Fatalf("%s: %sgot:\n%s", path, line, strings.Join(lines, "\n"))
			}
		}
		if *rewriteTranscripts {
			if err := os.WriteFile(path, []byte(got.String()), 0o644); err != nil {
				t.Fatal(err)
			}
		} else if got.String() != string(want) {
			t.Errorf("%s expects more than its last command printed", path)
		}
	}
}

func TestShowCreateTableRoundTrip(t *testing.T) {
	for _, sql := range []string{
		`CREATE TABLE t (a int, b text)`,
		`CREATE TABLE t (a int, b int, c int, d int) DISTRIBUTED BY RANDOM BUCKETS 1`,
		`CREATE TABLE t (a float, b int) DISTRIBUTED BY RANDOM BUCKETS 3`,
		`CREATE TABLE t (a string, b int) DISTRIBUTED BY HASH(b, a) BUCKETS AUTO`,
		`CREATE TABLE t (k int, s decimal(9,2) SUM DEFAULT "0", m datetime(3) MAX NOT NULL) DISTRIBUTED BY RANDOM`,
		`CREATE TABLE t (v real REPLACE_IF_NOT_NULL, b varchar(3), a largeint) AGGREGATE KEY(a, b)`,
		`CREATE TABLE t (a tinyint, b bool, c numeric, d varchar, e date, f timestamp, g smallint, h double) UNIQUE KEY(c, a)
			PROPERTIES ("enable_unique_key_merge_on_write" = "false", "compression" = "ZLIB", "storage_page_size" = "5000", "disable_auto_compaction" = "true")`,
		`CREATE TABLE "a""; DROP TABLE b; --" ("select" int, "A b" text DEFAULT "it's ""x"" \" COMMENT E'line\n\\'' */ --', "1" int, "é" int,
			` + "`back``tick`" + ` int, index varchar(3), exclude int, key int, "left" int, time date) UNIQUE KEY("select", "A b", "left") COMMENT $$'"$$`,
		`CREATE TABLE t (a serial, b smallserial COMMENT 'b', c bigserial, d bigint AUTO_INCREMENT(0), PRIMARY KEY (b, a))`,
		`CREATE TABLE t (a int GENERATED ALWAYS AS IDENTITY (INCREMENT -2) CONSTRAINT "my key" PRIMARY KEY,
			b int8 GENERATED BY DEFAULT AS IDENTITY (START 7)) DISTRIBUTED BY HASH(a) BUCKETS 2`,
		`CREATE TABLE t (k int, "S""q" date) UNIQUE KEY(k) PROPERTIES ("delete_sign_retention_seconds" = "0", 'function_column.sequence_col' = 'S"q')`,
		`CREATE TABLE t (k int) UNIQUE KEY(k) PROPERTIES ("function_column.sequence_type" = "DATETIME(3)", "vertical_compaction_num_columns_per_group" = "9")`,
		`CREATE TABLE t (k int) PROPERTIES ("compaction_policy" = "time_series", "time_series_compaction_goal_size_mbytes" = "11",
			"time_series_compaction_file_count_threshold" = "12", "time_series_compaction_time_threshold_seconds" = "61",
			"time_series_compaction_empty_rowsets_threshold" = "3", "time_series_compaction_level_threshold" = "2")`,
		`CREATE TABLE if (index numeric(5,1), a text DEFAULT 'x' -- one
			'y' || /* two */ $q$'$q$ -- three
			COMMENT 'z', b int DEFAULT - 1 NOT NULL, c timestamp(0) DEFAULT CURRENT_TIMESTAMP(0) COMMENT 'c', d bool DEFAULT (1 IS NULL AND true))`,
	} {
		first, second := newConsole(t), newConsole(t)
		onlyTable := func(c *console) *catalog.Table {
			schema, _ := (&binder{env: c.env}).currentSchema()
			return c.env.Catalog.Tables(schema.ID)[0]
		}
		first.mustRun(t, sql)
		name := onlyTable(first).Name
		printed := strings.TrimPrefix(first.mustRun(t, "SHOW CREATE TABLE "+parse.QuoteName(name))[1], name+" | ")
		second.mustRun(t, printed)
		if got, want := onlyTable(second), onlyTable(first); !reflect.DeepEqual(got, want) {
			t.Errorf("%s\n got %+v\nwant %+v", printed, got, want)
		}
	}
}

func TestTableLimits(t *testing.T) {
	columns := make([]string, maxTableColumns+1)
	for i := range columns {
		columns[i] = fmt.Sprintf("c%d int", i)
	}
	c := newConsole(t)
	c.mustRun(t, "CREATE TABLE widest ("+strings.Join(columns[1:], ",")+")")
	c.mustRun(t, "COPY widest TO STDOUT")
	c.mustRun(t, "CREATE SCHEMA "+strings.Repeat("n", maxNameBytes))
	long := strings.Repeat("n", maxNameBytes+1)
	for sql, want := range map[string]sqlerr.State{
		"CREATE TABLE t (" + strings.Join(columns, ",") + ")": sqlerr.TooManyColumns,
		"CREATE TABLE t (" + long + " int)":                   sqlerr.NameTooLong,
		"CREATE TABLE " + long + " (a int)":                   sqlerr.NameTooLong,
		"CREATE SCHEMA " + long:                               sqlerr.NameTooLong,
		"CREATE DATABASE " + long:                             sqlerr.NameTooLong,
	} {
		if _, err := c.run(sql); !sqlerr.Is(err, want) {
			t.Errorf("%.30s: got %v, want %s", sql, err, want)
		}
	}
}

func TestTypeSpellings(t *testing.T) {
	for spelling, want := range map[string]string{
		"BOOLEAN": "boolean", "int2": "smallint", "bigint(20)": "bigint", "LARGEINT": "largeint", "pg_catalog.int4": "integer",
		"FLOAT": "double precision", "FLOAT(24)": "real", "FLOAT(25)": "double precision", "DOUBLE": "double precision",
		"DECIMAL": "numeric", "DECIMALV3(38, 9)": "numeric(38,9)", "dec(5)": "numeric(5,0)",
		"STRING": "text", "varchar(*)": "character varying", "char varying(2)": "character varying(2)", "DATEV2": "date",
		"DATETIME": "timestamp without time zone", "DATETIMEV2(0)": "timestamp(0) without time zone",
		"char(3)": "character(3)", "char": "character(1)", "bpchar": "bpchar", "timestamptz(3)": "timestamp(3) with time zone",
		"jsonb ARRAY": "jsonb[]", "varchar(2)[]": "character varying(2)[]", "uuid(1)": "42601", "char(0)": "22023",
		"timetz": "0A000", "serial": "0A000", "numeric(39)": "0A000", "numeric(2,3)": "0A000",
		"numeric(0)": "22023", "numeric(1,1,1)": "22023", "varchar(0)": "22023", "float(54)": "22023", "timestamp(7)": "22023",
		"text(1)": "42601", "integr": "42704",
	} {
		cast, err := parse.ParseExpr("a::" + spelling)
		if err != nil {
			t.Fatalf("%s: %v", spelling, err)
		}
		resolved, err := resolveType(cast.(*parse.Cast).Type)
		got := resolved.String()
		if err != nil {
			got = string(sqlerr.From(err).State)
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", spelling, got, want)
		}
	}
}

func TestDescribeCommands(t *testing.T) {
	c := newConsole(t)
	c.mustRun(t, "CREATE TABLE t (a int)")
	c.mustRun(t, "CREATE TABLE u (k int PRIMARY KEY, d date)")
	c.mustRun(t, "CREATE TABLE sums (k int, n int SUM)")
	text, integer, date := types.Of(types.Text), types.Of(types.Int), types.Of(types.Date)
	for sql, want := range map[string]Description{
		"EXPLAIN SELECT a FROM t WHERE a = $1":                                          {Params: []types.Type{types.Of(types.Int)}, Columns: []Column{{Name: "QUERY PLAN", Type: text}}},
		"INSERT INTO t VALUES ($1)":                                                     {Params: []types.Type{types.Of(types.Int)}},
		"INSERT INTO t VALUES ($1) RETURNING a, $2":                                     {Params: []types.Type{integer, text}, Columns: []Column{{Name: "a", Type: integer}, {Name: "?column?", Type: text}}},
		"INSERT INTO u VALUES ($1) ON CONFLICT (k) DO UPDATE SET d = $2 WHERE u.k > $3": {Params: []types.Type{integer, date, integer}},
		"INSERT INTO u (k, __doris_delete_sign__) VALUES ($1, $2)":                      {Params: []types.Type{integer, types.Of(types.SmallInt)}},
		"UPDATE u SET d = $1 WHERE k = $2 RETURNING *":                                  {Params: []types.Type{date, integer}, Columns: []Column{{Name: "k", Type: integer}, {Name: "d", Type: date}}},
		"UPDATE t SET a = a + $1":                                                       {Params: []types.Type{integer}},
		"DELETE FROM sums WHERE k <> $1 AND k IN ($2, $3) RETURNING n":                  {Params: []types.Type{integer, integer, integer}, Columns: []Column{{Name: "n", Type: integer}}},
		"EXPLAIN DELETE FROM t WHERE a = $1 RETURNING a":                                {Params: []types.Type{integer}, Columns: []Column{{Name: "QUERY PLAN", Type: text}}},
		"SHOW timezone":      {Columns: []Column{{Name: "TimeZone", Type: text}}},
		"SELECT":             {Columns: []Column{}},
		"COPY t TO STDOUT":   {},
		"DROP TABLE not_yet": {},
	} {
		statements, err := parse.Parse(sql)
		if err != nil {
			t.Fatal(err)
		}
		got, err := Describe(statements[0], c.env, nil)
		for i := range got.Columns {
			got.Columns[i].Base = Base{} // It is tested over the wire.
		}
		if err != nil || fmt.Sprint(got.Params) != fmt.Sprint(want.Params) || !reflect.DeepEqual(got.Columns, want.Columns) {
			t.Errorf("%s: got %+v, %v, want %+v", sql, got, err, want)
		}
	}
}

func namesAndTypes(columns []Column) string {
	var all []string
	for _, column := range columns {
		all = append(all, fmt.Sprintf("{%s %s}", column.Name, column.Type))
	}
	return fmt.Sprint(all)
}

// optionsLine leaves out the clock, which is the same for every statement.
func optionsLine(o format.Options) string {
	return fmt.Sprintf("{CSV:%v Delimiter:%v Quote:%v Escape:%v Null:%v Header:%v ForceQuote:%v ForceNotNull:%v ForceNull:%v}",
		o.Kind == format.CSV, o.Delimiter, o.Quote, o.Escape, o.Null, o.Header, o.ForceQuote, o.ForceNotNull, o.ForceNull)
}
