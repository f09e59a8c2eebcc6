package sql

import (
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// The copy is made in another time zone, and must put the next row in a partition like the original's.
func TestPartitionsSurviveShowCreateTable(t *testing.T) {
	r := newRunner(t, configurations[0])
	const dynamic = `PROPERTIES ("dynamic_partition.time_unit" = "YEAR", "dynamic_partition.prefix" = "p", "dynamic_partition.end" = "0")`
	for _, c := range []struct{ zone, definition, row string }{
		{"UTC", `(a date, b int) DUPLICATE KEY(a) PARTITION BY RANGE(a, b) (PARTITION "Old" VALUES LESS THAN ('2001-01-01', -5) BUCKETS 3, PARTITION new VALUES LESS THAN MAXVALUE)`, "NULL, 1"},
		{"UTC", `(a text, b bool) PARTITION BY LIST(a, b) (PARTITION "default" VALUES IN (('it''s \', true), (NULL, false)), PARTITION rest)`, "'', NULL"},
		{"UTC", `(a char(3)) AUTO PARTITION BY LIST(a) (PARTITION p VALUES IN ('NUL', NULL))`, "'é'"},
		{"Asia/Seoul", `(a timestamptz) AUTO PARTITION BY RANGE (date_trunc(a, 'day')) ()`, "'2001-01-01 20:00Z'"},
		{"GMT+9", `(a timestamptz) AUTO PARTITION BY RANGE (date_trunc(a, 'day')) () ` + dynamic, "'2001-01-01 20:00Z'"},
	} {
		state := func() []string {
			harness.Query(t, r.conn, "INSERT INTO t VALUES ("+c.row+")")
			return harness.Query(t, r.conn, "SHOW CREATE TABLE t")
		}
		harness.Query(t, r.conn, "SET TimeZone = '"+c.zone+"'; CREATE TABLE t "+c.definition)
		create, want := strings.TrimPrefix(harness.Query(t, r.conn, "SHOW CREATE TABLE t")[0], "t "), state()
		harness.Query(t, r.conn, "DROP TABLE t; SET TimeZone = 'Europe/Paris'; "+create)
		got := state()
		// A zone may come back under another name.
		partitions := func(shown []string) string { return strings.Split(shown[0], "PROPERTIES")[0] }
		if partitions(got) != partitions(want) {
			t.Errorf("got %s\nwant %s", got, want)
		}
		harness.Query(t, r.conn, "DROP TABLE t")
	}
}

func TestParametersPrune(t *testing.T) {
	r := newRunner(t, configurations[0])
	harness.Query(t, r.conn, `CREATE TABLE t (d date, k int) DUPLICATE KEY(d)
		PARTITION BY RANGE(d) (FROM ('2001-01') TO ('2001-05') INTERVAL 1 MONTH) DISTRIBUTED BY HASH(k) BUCKETS 2;
		INSERT INTO t SELECT date '2001-01-01' + i, i FROM generate_series(0, 119) i`)
	for _, c := range []struct{ condition, params, tablets, count string }{
		{"d = $1 AND k = $2", "2001-02-01 31", "1", "1"},
		{"d = $1", "2001-04-30", "2", "1"},
		{"d > $1::timestamp AND d < $2", "2001-01-31T12:00 2001-03-01", "2", "28"},
		{"date_trunc('month', d) IN ($1, $2)", "2001-01-01 2001-04-01", "4", "61"},
		{"d = ANY ($1)", "{2001-01-05,2001-03-05,NULL}", "4", "2"},
	} {
		var params [][]byte
		for param := range strings.FieldsSeq(c.params) {
			params = append(params, []byte(param))
		}
		run := func(start string) []string {
			result := r.conn.ExecParams(t.Context(), start+" count(*) FROM t WHERE "+c.condition, params, nil, nil, nil).Read()
			harness.Check(t, result.Err)
			return harness.Lines(result.Rows)
		}
		plan, count := run("EXPLAIN SELECT"), run("SELECT")[0]
		if count != c.count || !slices.ContainsFunc(plan, func(line string) bool { return strings.HasSuffix(line, "Tablets: "+c.tablets+" of 8") }) {
			t.Errorf("%s: got %s rows by %q, want %s from %s tablets", c.condition, count, plan, c.count, c.tablets)
		}
	}
}
