package sql

import (
	"fmt"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

// each joins the copies of a format, in which %[1]d counts from 1 and %[2]d from 0.
func each(count int, format, separator string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format+"%.0[3]s", i+1, i, "")
	}
	return strings.Join(items, separator)
}

func TestAHugeStatementIsAnsweredOrRefused(t *testing.T) {
	const many, tooComplex = 100_000, "54001"
	addr, _ := harness.StartNode(t, supervision.Config{DataDir: t.TempDir(), Threads: 2, MemoryBytes: 1 << 30, Limits: supervision.DefaultLimits()})
	conn := harness.Connect(t, addr)
	harness.Query(t, conn, "CREATE TABLE t (k int, v int); INSERT INTO t VALUES (1, 1), (2, NULL)")
	nested := func(depth int, before, middle string) string {
		return strings.Repeat(before, depth) + middle + strings.Repeat(")", depth)
	}
	for name, c := range map[string]struct{ sql, want string }{
		"list":               {"SELECT count(*) FROM t JOIN t u USING (k) WHERE k IN (" + each(many, "%[1]d", ",") + ")", "2"},
		"conditions":         {"SELECT count(*) FROM t JOIN t u USING (k) WHERE " + each(many/10, "t.v = %[1]d AND u.v > %[2]d", " OR "), "1"},
		"values":             {"SELECT count(*) FROM (VALUES " + each(many, "(%[1]d, random())", ",") + ") v", "100000"},
		"union":              {"SELECT count(*) FROM (" + each(many, "SELECT %[1]d", " UNION ") + ") u", "100000"},
		"union of scans":     {each(many, "SELECT k FROM t", " UNION "), tooComplex},
		"intersections":      {each(many, "SELECT 1", " INTERSECT "), tooComplex},
		"subqueries":         {"SELECT " + nested(many, "(SELECT ", "1"), tooComplex},
		"deep correlation":   {"SELECT k FROM t WHERE " + nested(100, "EXISTS (SELECT FROM t u WHERE u.v = t.k AND ", "true"), "1"},
		"doubling NOT IN":    {"SELECT k FROM t WHERE " + nested(30, "v NOT IN (SELECT v FROM t u WHERE u.k = t.v AND ", "true"), tooComplex},
		"doubling CTEs":      {"WITH c0 AS (SELECT 1 k), " + each(100, "c%[1]d AS NOT MATERIALIZED (SELECT a.k FROM c%[2]d a, c%[2]d b)", ",") + " TABLE c100", "1"},
		"hundreds of tables": {"SELECT count(*) FROM t t0, " + each(300, "t t%[1]d", ",") + " WHERE " + each(300, "t%[1]d.k = t%[2]d.v", " AND "), "1"},
	} {
		results, err := conn.Exec(t.Context(), c.sql).ReadAll()
		got := harness.State(err)
		if err == nil {
			got = strings.Join(harness.Lines(results[0].Rows), ", ")
		}
		if got != c.want {
			t.Errorf("%s: got %s (%v), want %s", name, got, err, c.want)
		}
	}
}
