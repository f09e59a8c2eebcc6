package supervision

import (
	"fmt"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// startLoad takes options as headers are written, with a bar between each two.
func (c client) startLoad(table, options string) (*Execution, error) {
	load := parse.NewLoad(parse.Name{Parts: []string{table}})
	for option := range strings.SplitSeq("column_separator: , | "+options, " | ") {
		name, value, _ := strings.Cut(option, ": ")
		if known, err := load.Set(name, value); err != nil {
			return nil, err
		} else if !known && name != "" {
			c.t.Fatalf("no option %q", name)
		}
	}
	return c.Execute(load, nil)
}

// load returns the rows loaded, filtered and unselected, or the error.
func (c client) load(table, options, body string) string {
	e, err := c.startLoad(table, options)
	if err == nil {
		defer e.Close()
		if err = e.Write([]byte(body)); err == nil {
			_, err = e.Finish()
		}
	}
	if err != nil {
		return sqlerr.From(err).Message + "; " + sqlerr.From(err).Where
	}
	return fmt.Sprint(e.Tally().Loaded, e.Tally().Count, e.Tally().Unselected)
}

func TestLoadsMapTheirFields(t *testing.T) {
	t.Parallel()
	const (
		plain     = "(k INT NOT NULL, v DOUBLE PRECISION CHECK (v < 1e7), s TEXT DEFAULT 'none')"
		keyed     = "(k INT PRIMARY KEY, v INT NOT NULL, s TEXT DEFAULT 'none'); INSERT INTO t VALUES (1, 10, 'old'), (2, 20, 'old')"
		sequenced = `(k INT, v INT) UNIQUE KEY (k) PROPERTIES ("function_column.sequence_type" = "int")`
	)
	c := startNode(t, t.TempDir(), DefaultLimits()).client()
	for _, test := range []struct{ table, options, body, outcome, rows string }{
		{plain, "columns: S, k", "a,1\n", "1 0 0", "1 NULL a"},
		{plain, "columns: k, g, v=g/1000", "1,1500\n2,5000000000\n3,2.5\n4,\n", "4 0 0", "1 1.5 none|2 5000000 none|3 0.0025 none|4 NULL none"},
		{plain, `columns: a, b, sum=a+b, k=sum*2, v=-a, s=concat(a, "+", b)`, "1,2\n", "1 0 0", "6 -1 1+2"},
		{plain, "columns: k, n, s, s=substr(s, n), v=n & 1", "1,3,abcd\n", "1 0 0", "1 1 cd"},
		{plain, "columns: s='fixed'", "1,2\n", "1 0 0", "1 2 fixed"},
		{plain, "columns: a, k=a, s=a", "1.5\n", `invalid input syntax for type integer: "1.5"; line 1, column k: a=1.5`, ""},
		{plain, "columns: a, k=cast(a AS INT)", "1.5\n", `invalid input syntax for type integer: "1.5"; line 1, column k: a=1.5`, ""},
		{plain, "columns: s=upper(s), v=v*2", "1,2,a\n", "1 0 0", "1 4 A"},
		{plain, `columns: k, user, s=user | where: user = "bob"`, "1,bob\n2,al\n", "1 0 1", "1 NULL bob"},
		{plain, "columns: k, a, v=a+1, s=a | strict_mode: false", "1,x\n2,2\n", "2 0 0", "1 NULL x|2 3 2"},
		{"(k INT, s VARCHAR(2))", "columns: a, b, k=a, s=b | strict_mode: false", "x,abc\n", "1 0 0", "NULL ab"},
		{"(k INT, a INT[], j JSONB, n INT DEFAULT 7)", "format: json | columns: w, x, y, z, k=w, a=x, j=y, n=z", `{"w":1.0,"x":[1,2],"y":"12"}`, "1 0 0", `1 {1,2} "12" 7`},
		{"(k INT, v VARIANT)", "format: json", `{"k":1,"v":{"b":1e2,"a":null}} {"k":2,"v":"{}"} {"k":3}`, "3 0 0", `1 {"a": null, "b": 100}|2 "{}"|3 NULL`},
		{"(k INT, v VARIANT)", `format: json | jsonpaths: ["$.k", "$"]`, `[{"k":1,"a":{}}]`, "1 0 0", `1 {"a": {}, "k": 1}`},
		{"(k INT, v VARIANT)", "max_filter_ratio: 0.5", "1,{\"a\":1}\n2,{\"a\":}\n", "1 1 0", `1 {"a": 1}`},
		{"(k INT, a INT[], s TEXT)", "format: json", `{"k":"","a":"[1, null]","s":""}`, "1 0 0", "NULL {1,NULL} "},
		{"(k INT, a TEXT[])", "column_separator: ;", "1;[\"a\", \"b,\\u0063\"]\n2;[]\n3;{x}\n4;[0:0]={y}\n", "4 0 0", `1 {a,"b,c"}|2 {}|3 {x}|4 [0:0]={y}`},
		{"(k INT, a TEXT[])", "", "1,[\"a]\n", `line 1, column a: "["a]"`, ""},
		{`(a INT, "A" INT)`, "", "1,2\n", "1 0 0", "1 2"},
		{`(a INT, "A" INT)`, `format: json | columns: "A", a | where: a = 1`, `{"A":2,"a":1}`, "1 0 0", "1 2"},
		{"(k INT, n SERIAL)", "columns: k | where: n > 0", "1\n", `no field or column "n"`, ""},
		{"(at TIMESTAMP, day DATE)", "columns: n, day, at=from_unixtime(n), day=str_to_date(day, '%d.%m.%Y')", "86400,31.01.2024\n", "1 0 0", "1970-01-02 00:00:00 2024-01-31"},
		{plain, "columns: k, g, v=10/g | where: k > 1 AND s = 'none'", "1,0\n2,5\n", "1 0 1", "2 2 none"},
		{plain, "columns: k, k=k*10 | preceding_filter: k < 3 | where: k > 10", "1\n2\n3\n", "1 0 2", "20 NULL none"},
		{plain, "columns: k, g, v=10/g", "1,1\n2,0\n", "too many filtered rows (1 of 2): division by zero; line 2, column v: k=2, g=0", ""},
		{plain, "columns: k, g, v=10/g | max_filter_ratio: 0.8", "1,1\n2,0\nx,1\n\\N,1\n5,1e-9\n", "1 4 0", "1 10 none"},
		{plain, "columns: k, v | max_filter_ratio: 0.5", "1,1\n2,1e8\nx,1\n", `(2 of 3): new row for relation "t" violates check constraint "t_v_check"; line 2`, ""},
		{"(k SERIAL, v INT NOT NULL DEFAULT 7, s TEXT DEFAULT 'none')", "format: json", `{"s":null}` + "\n" + `{"v":1,"k":9}`, "2 0 0", "1 7 NULL|9 1 none"},

		{keyed, "", "1,11,new\n3,30,new\n", "2 0 0", "1 11 new|2 20 old|3 30 new"},
		{keyed, "columns: k, v | partial_columns: true", "1,11\n3,30\n", "2 0 0", "1 11 old|2 20 old|3 30 none"},
		{keyed, "columns: k, v | unique_key_update_mode: UPSERT | partial_columns: true", "1,11\n", "1 0 0", "1 11 none|2 20 old"},
		{keyed, "columns: k | merge_type: delete", "1\n", "1 0 0", "2 20 old"},
		{keyed, `columns: k, v, op | merge_type: MERGE | delete: op="D"`, "1,\\N,D\n2,21,U\n", "2 0 0", "2 21 none"},
		{keyed, "hidden_columns: __DORIS_DELETE_SIGN__", "1,0,a,1\n2,21,b,0\n", "2 0 0", "2 21 b"},
		{sequenced, "columns: k, v, at | function_column.sequence_col: at", "1,10,5\n1,11,4\n", "2 0 0", "1 10"},
		{sequenced, "hidden_columns: __DORIS_SEQUENCE_COL__", "1,10,5\n1,11,4\n", "2 0 0", "1 10"},

		{sequenced, "", "1,10\n", "must give the sequence column", ""},
		{plain, "function_column.sequence_col: k", "", "has no sequence", ""},
		{plain, "merge_type: DELETE", "", "need a table with a unique key", ""},
		{keyed, "merge_type: MERGE", "", "needs a delete condition", "1 10 old|2 20 old"},
		{keyed, "partial_columns: true", "", "needs the option columns", "1 10 old|2 20 old"},
		{plain, "columns: k, K", "", "more than once", ""},
		{plain, "columns: a, b", "", "none of the names is a column", ""},
		{plain, "columns: k, v=x", "", `no field or column "x"`, ""},
		{plain, "where: k IN (SELECT 1)", "", "subquer", ""},
		{plain, "where: sum(k) > $1", "", "aggregate", ""},
		{plain, "where: k >", "", "where: syntax error", ""},
		{plain, "partitions: p1", "", `partition "p1" of relation "t" does not exist`, ""},
		{plain, "max_filter_ratio: NaN", "", "from 0 to 1", ""},
	} {
		for sql := range strings.SplitSeq("DROP TABLE IF EXISTS t; CREATE TABLE t "+test.table, "; ") {
			c.run(sql)
		}
		outcome := c.load("t", test.options, test.body)
		if rows := c.run("SELECT * FROM t ORDER BY 1"); !strings.Contains(outcome, test.outcome) || rows != test.rows {
			t.Errorf("%s: got %q and the rows %q, want %q and %q", test.options, outcome, rows, test.outcome, test.rows)
		}
	}
}

func TestLoadsComputeOverManyBatches(t *testing.T) {
	t.Parallel()
	c := startNode(t, t.TempDir(), DefaultLimits()).client()
	c.run("CREATE TABLE t (k INT, v INT, s TEXT)")
	var body strings.Builder
	for k := 1; k <= 9000; k++ {
		fmt.Fprintf(&body, "%d,%d\n", k, k%5000)
	}
	const options = "columns: k, g, v=k+0/g, s=concat('n', g) | where: k % 3 <> 0 | max_filter_ratio: 0.1"
	if outcome := c.load("t", options, body.String()); outcome != "5999 1 3000" {
		t.Errorf("got %s", outcome)
	}
	c.expect("SELECT count(DISTINCT k), bool_and(k % 3 <> 0 AND v = k AND s = concat('n', k % 5000)) FROM t", "5999 t")
}

func TestLoadsAreListedWithTheirProgress(t *testing.T) {
	t.Parallel()
	limits := DefaultLimits()
	limits.PieceBytes = 100
	n := startNode(t, t.TempDir(), limits)
	loader, watcher := n.client(), n.client()
	loader.run("CREATE TABLE t (k INT, v INT)")
	loader.run("CREATE ROLE other")
	e, err := loader.startCopy("t", pairs(1000, 1000, 7))
	must(t, err)
	watcher.expect("SELECT kind, table_name, user_name, state, bytes > 6000, loaded_rows BETWEEN 500 AND 1000 FROM sys.loads", "copy t troupe running t t")
	_, err = e.Finish()
	must(t, err)
	e, err = loader.startCopy("t", []byte("1,x\n"))
	must(t, err)
	_, err = e.Finish()
	expectState(t, err, sqlerr.InvalidTextRepresentation)
	watcher.expect("SELECT state, bytes, loaded_rows, error LIKE '%line 1, column v%' FROM sys.loads", "finished 7000 1000 NULL|failed 4 0 t")
	watcher.run("SET ROLE other")
	watcher.expect("SELECT count(*) FROM sys.loads", "0")
}
