package supervision

import (
	"regexp"
	"testing"
)

func TestExplainAnalyze(t *testing.T) {
	limits := DefaultLimits()
	limits.SpillBytes = 1 << 20
	c := startNode(t, t.TempDir(), limits).client()
	c.run(upsertTable)
	for _, step := range []struct{ sql, want string }{
		{"INSERT INTO t SELECT i, i FROM generate_series(1, 200000) i", `^Insert on t.*Expand[^|]* rows=200000\)`},
		{"SELECT count(*) FROM t a JOIN t b ON a.v = b.v + 1", `Join[^|]* rows=199999\).*spilled bytes=[1-9]`},
		// A join's filter, and then a sort's cutoff, let the scan skip pages.
		{"SELECT v FROM t JOIN (VALUES (5), (150000)) wanted(k) USING (k)", `Scan on t[^|]* rows=2\).*skipped=[1-9]`},
		{"SELECT * FROM t ORDER BY v LIMIT 3", `Scan on t.*skipped=[1-9]`},
		{"UPDATE t SET v = 0 WHERE k <= 2 RETURNING k", `^Update on t.*Scan on t[^|]* rows=2\)`},
	} {
		if got := c.run("EXPLAIN ANALYZE " + step.sql); !regexp.MustCompile(step.want).MatchString(got) {
			t.Errorf("%s\ngot:  %s\nwant: %s", step.sql, got, step.want)
		}
	}
	c.expect("SELECT count(*), count(*) FILTER (WHERE v = 0) FROM t", "200000 2")
}
