package supervision

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

func (c client) parquet(query string) string {
	e, err := c.start("COPY (" + query + ") TO STDOUT (FORMAT parquet)")
	must(c.t, err)
	defer e.Close()
	var out bytes.Buffer
	must(c.t, e.WriteParquet(&out))
	return out.String()
}

func TestParquetColumnsBecomeFields(t *testing.T) {
	t.Parallel()
	const (
		plain    = "(k INT NOT NULL, v VARCHAR(2), s TEXT DEFAULT 'none')"
		unitless = "too many filtered rows (1 of 1): a number in a Parquet file does not say its unit, as an interval needs; line 1, column a: "
		mixed    = "SELECT * FROM (VALUES (1, 'a'), (5000000000, 'b'), (3, 'long'), (NULL, 'd'), (5, NULL)) AS r (k, v)"
	)
	c := startNode(t, t.TempDir(), DefaultLimits()).client()
	for _, test := range []struct{ table, options, query, outcome, rows string }{
		{plain, "", `SELECT 'a' AS "V", 'x' AS other, 1::int8 AS k`, "1 0 0", "1 a none"},
		{plain, "", `SELECT 2 AS "K", 1 AS k, NULL AS s`, "1 0 0", "1 NULL NULL"},
		{plain, "", "SELECT 1 AS k WHERE false", "0 0 0", ""},
		{plain, "columns: n, k=n*2 | where: k > 2", "SELECT n FROM generate_series(1, 2) AS n", "1 0 1", "4 NULL none"},
		{plain, "", mixed, `too many filtered rows (3 of 5): value "5000000000" is out of range for type integer; line 2, column k: "5000000000"`, ""},
		{plain, "max_filter_ratio: 0.6", mixed, "2 3 0", "1 a none|5 NULL none"},
		{plain, "max_filter_ratio: 0.4 | strict_mode: false", mixed, "3 2 0", "1 a none|3 lo none|5 NULL none"},
		{plain, "", `SELECT 1 AS k, '\xff'::bytea AS s`, `too many filtered rows (1 of 1): invalid byte sequence for encoding "UTF8": 0xff; line 1, column s: "\xff"`, ""},
		{plain, "", "SELECT 1.5::float8 AS k", `too many filtered rows (1 of 1): invalid input syntax for type integer: "1.5"; line 1, column k: "1.5"`, ""},
		{plain, "", "SELECT 1 AS id", "the Parquet file has none of the columns to load: it has (id), and not (k, v, s); ", ""},
		{"(a CHAR(2), b CHAR(2))", "where: a = b", "SELECT 'a' AS a, 'a ' AS b", "1 0 0", "a  a "},
		{"(a INTERVAL)", "", "SELECT 5000000::int8 AS a", unitless + `"5000000"`, ""},
		{"(a INTERVAL[])", "", "SELECT ARRAY[5] AS a", unitless + `"{5}"`, ""},
		{"(ab INT)", "", `SELECT 1 AS "Ab", 2 AS "AB"`, `the Parquet file's columns "Ab" and "AB" both match column "ab"; `, ""},
		{"(a BIGINT, b INT, c INT, d NUMERIC(4,1), e FLOAT8, f TEXT, g TEXT)", "",
			`SELECT 1e16::float8 AS a, 20.00 AS b, true AS c, 1.25 AS d, 0.5::real AS e, false AS f, '\x6869'::bytea AS g`, "1 0 0", "10000000000000000 20 1 1.3 0.5 false hi"},
		{"(a TIMESTAMP, b TIMESTAMP(0), c INTERVAL, d UUID)", "",
			"SELECT date '2024-01-02' AS a, timestamp '2024-01-02 03:04:05.6' AS b, interval '-1 us' AS c, decode(repeat('ab', 16), 'hex') AS d", "1 0 0",
			"2024-01-02 00:00:00 2024-01-02 03:04:06 -00:00:00.000001 abababab-abab-abab-abab-abababababab"},
		{"(a JSONB, b INT[], c TEXT[], d JSONB, e JSONB)", "",
			`SELECT ARRAY[1, NULL] AS a, '[[1, 2], [3, 4]]'::jsonb AS b, ARRAY[1.5] AS c, '{"a":1}'::text AS d, ROW(1) AS e`, "1 0 0", `[1, null] {{1,2},{3,4}} {1.5} {"a": 1} {"f1": 1}`},
	} {
		c.run("CREATE TABLE t " + test.table)
		if got := c.load("t", "format: parquet | "+test.options, c.parquet(test.query)); got != test.outcome {
			t.Errorf("%s: got %s, want %s", test.query, got, test.outcome)
		}
		c.expect("SELECT * FROM t ORDER BY 1", test.rows)
		c.run("DROP TABLE t FORCE")
	}
}

func TestASpoolGoesWithItsLoad(t *testing.T) {
	t.Parallel()
	limits := DefaultLimits()
	limits.PieceBytes = 256
	n := startNode(t, t.TempDir(), limits)
	c := n.client()
	c.run("CREATE TABLE t (k INT, v TEXT)")
	file := c.parquet("SELECT k, nullif(k % 5, 0) AS v FROM generate_series(1, 3000) AS k")
	for state, end := range map[sqlerr.State]func(*Execution) error{
		sqlerr.BadCopyFormat: func(e *Execution) error { _, err := e.Finish(); return err },
		sqlerr.QueryCanceled: func(e *Execution) error { c.Cancel(); return e.Write([]byte(file)) },
	} {
		e, err := c.start("COPY t FROM STDIN (FORMAT parquet)")
		must(t, err)
		if must(t, e.Write([]byte(file[:len(file)/2]))); n.files() != 1 {
			t.Errorf("%d files", n.files())
		}
		if expectState(t, end(e), state); n.files() != 0 {
			t.Errorf("%d files are left", n.files())
		}
		e.Close()
	}
	e, err := c.start("COPY t FROM STDIN (FORMAT parquet)")
	must(t, err)
	expectState(t, e.Write(pairs(1, 100, 1)), sqlerr.BadCopyFormat)
	e.Close()
	c.expect("SELECT error FROM sys.loads WHERE error LIKE 'Parquet%'", "Parquet file is cut short: it does not end with PAR1")
	if got := c.load("t", "format: parquet", file); got != "3000 0 0" {
		t.Error(got)
	}
	c.expect("SELECT count(*), count(v) FROM t WHERE v IS NOT DISTINCT FROM nullif(k % 5, 0)::text", "3000 2400")
}

func TestCopyToAndFromFiles(t *testing.T) {
	t.Parallel()
	c, dir := startNode(t, t.TempDir(), DefaultLimits()).client(), t.TempDir()
	c.run("CREATE TABLE t (k INT, v TEXT[])")
	c.run(`INSERT INTO t VALUES (1, '{"a,b"}'), (2, NULL)`)
	c.run("CREATE TABLE u (k INT, v TEXT[])")
	for _, test := range []struct{ name, to, from, start string }{
		{"a.csv", "", "", "1\t{"},
		{"a.csv", "CSV HEADER", "CSV HEADER", "k,v\n"},
		{"a.parquet", "BINARY", "BINARY", "PGCOPY"},
		{"a.NDJSON", "", "", `{"k":1`},
		{"a.json.gz", "", "(FORMAT json)", "\x1f\x8b"},
		{"a.zst", "CSV", "CSV", "\x28\xb5\x2f\xfd"},
		{"a.parquet", "(COMPRESSION zstd)", "", "PAR1"},
		{"a.parquet.gz", "", "", "\x1f\x8b"},
	} {
		path := filepath.Join(dir, test.name)
		c.run(fmt.Sprintf("COPY (TABLE t ORDER BY k) TO '%s' %s", path, test.to))
		if data, err := os.ReadFile(path); !bytes.HasPrefix(data, []byte(test.start)) {
			t.Errorf("%v: %q, %v", test, data, err)
		}
		c.run(fmt.Sprintf("COPY u FROM '%s' %s", path, test.from))
		c.expect("TABLE u ORDER BY k", `1 {"a,b"}|2 NULL`)
		c.run("TRUNCATE u FORCE")
	}
}

func TestAFailedCopyLeavesNoFile(t *testing.T) {
	t.Parallel()
	n, dir := startNode(t, t.TempDir(), DefaultLimits()), t.TempDir()
	c := n.client()
	c.run("CREATE TABLE t (k INT)")
	must(t, os.WriteFile(dir+"/old", []byte("1\nx\n"), 0o600))
	must(t, os.WriteFile(dir+"/old.gz", []byte("\x1f\x8b\x08"), 0o600))
	must(t, os.Symlink(n.dir+"/segments", dir+"/link"))
	for sql, state := range map[string]sqlerr.State{
		"COPY (SELECT 1 / (50000 - n) FROM generate_series(1, 50000) AS n) TO 'DIR/old'": sqlerr.DivisionByZero,
		"COPY (SELECT '{{1}}'::int[]) TO 'DIR/new.parquet'":                              sqlerr.FeatureNotSupported,
		"COPY (SELECT 1, 2) TO 'DIR/new.parquet'":                                        sqlerr.DuplicateColumn,
		"COPY t TO 'DIR/new.parquet' (HEADER)":                                           sqlerr.SyntaxError,
		"COPY t TO 'DIR/new.parquet' (COMPRESSION lzo)":                                  sqlerr.FeatureNotSupported,
		"COPY t TO 'DIR/new' (COMPRESSION gzip)":                                         sqlerr.FeatureNotSupported,
		"COPY t TO 'DIR/new.bz2'":                                                        sqlerr.FeatureNotSupported,
		"COPY t TO 'DIR/none/new'":                                                       sqlerr.UndefinedFile,
		"COPY t TO 'DIR/link/new'":                                                       sqlerr.InsufficientPrivilege,
		"COPY t TO 'DIR/link/../new'":                                                    sqlerr.InsufficientPrivilege,
		"COPY t TO 'DIR'":                                                                sqlerr.WrongObjectType,
		"COPY t FROM 'DIR'":                                                              sqlerr.WrongObjectType,
		"COPY t FROM 'DIR/none'":                                                         sqlerr.UndefinedFile,
		"COPY t FROM 'DIR/old'":                                                          sqlerr.InvalidTextRepresentation,
		"COPY t FROM 'DIR/old' (FORMAT parquet)":                                         sqlerr.BadCopyFormat,
		"COPY t FROM 'DIR/old.gz'":                                                       sqlerr.BadCopyFormat,
	} {
		c.run("BEGIN")
		if _, err := c.try(strings.Replace(sql, "DIR", dir, 1)); !sqlerr.Is(err, state) || c.Status() != 'E' {
			t.Errorf("%s: got %v and the status %c, want %s", sql, err, c.Status(), state)
		}
		c.run("ROLLBACK")
	}
	if must(t, os.Chmod(dir+"/old", 0o400)); os.Geteuid() != 0 { // No mode stops root.
		_, err := c.try("COPY t TO '" + dir + "/old'")
		expectState(t, err, sqlerr.InsufficientPrivilege)
	}
	c.run("SET statement_timeout = 20")
	_, err := c.try("COPY (SELECT generate_series(1, 1000000000000)) TO '" + dir + "/new.parquet'")
	expectState(t, err, sqlerr.QueryCanceled)
	old, _ := os.ReadFile(dir + "/old")
	if left, _ := os.ReadDir(dir); len(left) != 3 || string(old) != "1\nx\n" {
		t.Errorf("left are %v, and the old file has %q", left, old)
	}
}
