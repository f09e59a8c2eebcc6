package supervision

import (
	"fmt"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

const flexible = "format: json | unique_key_update_mode: UPDATE_FLEXIBLE_COLUMNS"

func TestFlexibleUpdatesKeepWhatEachRowLacks(t *testing.T) {
	t.Parallel()
	const (
		plain     = "(k INT PRIMARY KEY, a INT, b TEXT DEFAULT 'none'); INSERT INTO t VALUES (1, 10, 'old')"
		strict    = "(k INT PRIMARY KEY, a INT NOT NULL, b INT NOT NULL, CHECK (k < b)); INSERT INTO t VALUES (1, 10, 20)"
		checked   = "(k INT PRIMARY KEY, a INT, b INT, c INT, CHECK (a < b)); INSERT INTO t VALUES (1, 10, 20, 0)"
		counted   = "(k INT PRIMARY KEY, id SERIAL, a INT); INSERT INTO t VALUES (1, 100, 10)"
		sequenced = `(k INT, a INT, b INT, s INT) UNIQUE KEY (k) PROPERTIES ("function_column.sequence_col" = "s", "enable_unique_key_skip_bitmap_column" = "true"); INSERT INTO t VALUES (1, 10, 20, 5)`
		typed     = `(k INT, a INT) UNIQUE KEY (k) PROPERTIES ("function_column.sequence_type" = "date")`
		documents = `(k INT PRIMARY KEY, a INT, v VARIANT); INSERT INTO t SELECT n, n, '{"x":{"y":1}}' FROM generate_series(1, 8) n; ADMIN COMPACT TABLE t; DELETE FROM t WHERE k > 3`
		sign      = `"__DORIS_DELETE_SIGN__":1`
	)
	tests := []struct{ table, options, body, outcome, rows string }{
		{plain, "", `{"k":1,"a":11} {"k":2,"a":20,"other":1} {"k":3,"b":null}`, "3 0 0", "1 11 old|2 20 none|3 NULL NULL"},
		{plain, "", `{"k":1,"b":"x"} {"k":2,"a":1} {"k":1,"a":null} {"k":2,"b":"y"} {"k":2}`, "5 0 0", "1 NULL x|2 1 y"},
		{plain, "", `{"k":1,` + sign + `} {"k":1,"a":11} {"k":2,"a":1} {"k":2,` + sign + `}`, "4 0 0", "1 11 none"},
		{plain, "", `{"k":2} {"a":1}`, `must give the key column "k"; line 2`, "1 10 old"},
		{plain, " | max_filter_ratio: 0.9", `{"k":1,"a":11} {"a":1} {"k":1,"a":"x"} {"k":1,"b":"y"}`, "2 2 0", "1 11 y"},
		{strict, "", `{"k":1,"a":11} {"k":2,"a":1} {"k":2,"b":3} {"k":3,` + sign + `}`, "4 0 0", "1 11 20|2 1 3"},
		{strict, "", `{"k":1,"a":11} {"k":2,"a":1}`, `null value in column "b"`, "1 10 20"},
		{strict, "", `{"k":1,` + sign + `} {"k":1,"b":2}`, `null value in column "a"`, "1 10 20"},
		{strict, "", `{"k":1,"a":null}`, `column "a" of relation "t" violates not-null constraint; line 1`, "1 10 20"},
		{strict, "", `{"k":1,"b":0}`, "violates check constraint", "1 10 20"},
		{checked, "", `{"k":1,"c":1} {"k":1,"a":30,"b":40}`, "2 0 0", "1 30 40 1"},
		{checked, "", `{"k":1,"a":30}`, `only some of the columns of check constraint "t_check", and lacks "b"; line 1`, "1 10 20 0"},
		{counted, "", `{"k":2,"a":1} {"k":1,"a":11} {"k":2,"a":2}`, "3 0 0", "1 100 11|2 1 2"},
		{sequenced, "", `{"k":1,"a":1,"s":4} {"k":1,"b":2,"s":6} {"k":1,"b":3,"s":5}`, "3 0 0", "1 10 2 6"},
		{sequenced, "", `{"k":1,"a":1} {"k":2,"a":1} {"k":2,"b":2,"s":1} {"k":2,"a":3,"s":null}`, "4 0 0", "1 1 20 5|2 1 2 1"},
		{sequenced, "", `{"k":1,"s":9,` + sign + `} {"k":1,"a":1,"s":8} {"k":1,"b":2}`, "3 0 0", "1 NULL 2 9"},
		{typed, " | hidden_columns: __DORIS_SEQUENCE_COL__", `{"k":1,"a":1,"__DORIS_SEQUENCE_COL__":"2030-01-02"} {"k":1,"a":2,"__DORIS_SEQUENCE_COL__":"2030-01-01"}`, "2 0 0", "1 1"},
		{documents, "", `{"k":1,"a":0} {"k":2,"v":{"x":"s"}} {"k":2,"a":0} {"k":3,"v":null} {"k":4,"v":[1.50]}`, "5 0 0", `1 0 {"x": {"y": 1}}|2 0 {"x": "s"}|3 3 NULL|4 NULL [1.50]`},
		{documents, "", `{"k":1,"v":{"x":"\u0000"}}`, "unsupported Unicode escape sequence; line 1, column v", `1 1 {"x": {"y": 1}}|2 2 {"x": {"y": 1}}|3 3 {"x": {"y": 1}}`},

		{plain, " | format: csv", "", "needs the format json", "1 10 old"},
		{plain, " | columns: k, a", "", "with columns", "1 10 old"},
		{plain, ` | jsonpaths: ["$.k"]`, "", "with jsonpaths", "1 10 old"},
		{plain, " | where: a > 1", "", "with where", "1 10 old"},
		{plain, " | merge_type: DELETE", "", "with merge_type", "1 10 old"},
		{`(k INT, a INT) UNIQUE KEY (k) PROPERTIES ("enable_unique_key_merge_on_write" = "false")`, "", "", "merge-on-read", ""},
	}
	files := DefaultLimits()
	files.SmallWriteBytes, files.PieceBytes, files.SegmentRows = 0, 24, 2
	for _, limits := range []Limits{DefaultLimits(), files} {
		c := startNode(t, t.TempDir(), limits).client()
		for _, test := range tests {
			for sql := range strings.SplitSeq("DROP TABLE IF EXISTS t; CREATE TABLE t "+test.table, "; ") {
				c.run(sql)
			}
			outcome := c.load("t", flexible+test.options, strings.ReplaceAll(test.body, " ", "\n"))
			if rows := c.run("SELECT * FROM t ORDER BY 1"); !strings.Contains(outcome, test.outcome) || rows != test.rows {
				t.Errorf("%s%s: got %q and the rows %q, want %q and %q", test.body, test.options, outcome, rows, test.outcome, test.rows)
			}
		}
	}
}

func TestOnlyAFlexibleUpdateThatDeletesNeedsThatPrivilege(t *testing.T) {
	t.Parallel()
	c := startNode(t, t.TempDir(), DefaultLimits()).client()
	for _, sql := range []string{upsertTable, "CREATE ROLE writer", "GRANT INSERT, SELECT ON t TO writer", "SET ROLE writer"} {
		c.run(sql)
	}
	c.load("t", flexible, `{"k":1,"v":1,"__DORIS_DELETE_SIGN__":0}`)
	if outcome := c.load("t", flexible+" | max_filter_ratio: 1", `{"k":1,"__DORIS_DELETE_SIGN__":1}`); !strings.Contains(outcome, "permission denied") {
		t.Errorf("got %q", outcome)
	}
	c.expect("SELECT * FROM t", "1 1")
}

// Key 0 has more patches than a batch holds, in each of several files.
func TestAPrecommittedFlexibleUpdateMeetsTheRowsOfItsCommit(t *testing.T) {
	t.Parallel()
	const keys = 9000
	limits, dir := DefaultLimits(), t.TempDir()
	limits.SegmentRows = 7000
	n := startNode(t, dir, limits)
	c := n.client()
	c.run("CREATE TABLE t (k INT, a INT, b INT, c INT) UNIQUE KEY (k) DISTRIBUTED BY HASH(k) BUCKETS 1")
	var body strings.Builder
	for i := range keys {
		fmt.Fprintf(&body, `{"k":%d,"a":1}`+"\n"+`{"k":0,"b":%[1]d}`+"\n"+`{"k":%d,"b":2}`+"\n", i, keys-i)
	}
	precommit := func(table string) (*Execution, error) {
		load := parse.NewLoad(parse.Name{Parts: []string{table}})
		_, err := load.Set("format", "json")
		must(t, err)
		load.Update, load.Label, load.Precommit = parse.UpdateFlexible, table, true
		return c.Execute(load, nil)
	}
	c.run("CREATE TABLE strict (k INT PRIMARY KEY, v INT NOT NULL)")
	_, err := precommit("strict")
	expectState(t, err, sqlerr.FeatureNotSupported)
	e, err := precommit("t")
	must(t, err)
	must(t, e.Write([]byte(body.String())))
	_, err = e.Finish()
	must(t, err)
	n.stop()

	n = startNode(t, dir, limits)
	c = n.client()
	c.run("INSERT INTO t SELECT k, 100, 100, 7 FROM generate_series(0, 2999) k")
	c.run("COMMIT PREPARED 't'")
	c.expect("SELECT * FROM t WHERE k IN (0, 1, 9000) ORDER BY k", "0 1 8999 7|1 1 2 7|9000 NULL 2 NULL")
	c.expect("SELECT count(*), sum(a), sum(b) - 8999, sum(c) FROM t", "9001 9000 18000 21000")
	eventually(t, "the patches' files go", func() bool { return c.run("SELECT sum(segments) FROM sys.rowsets") == fmt.Sprint(n.files()) })
}
