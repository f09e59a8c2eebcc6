package supervision

import (
	"math"
	"sync/atomic"
	"testing"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
)

func TestStatisticsAreMeasuredOnlyWhenNeeded(t *testing.T) {
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	var facts atomic.Pointer[catalog.Table]
	var measured atomic.Bool
	n.watch(func(message host.Message) {
		if m, isMeasure := message.(tablet.Measure); isMeasure && m.Table.Name == "facts" {
			facts.Store(m.Table)
			measured.Store(true)
		}
	})
	const join = "SELECT count(*) FROM facts JOIN kinds ON kind = id"
	expect := func(sql, want string, measures bool) {
		t.Helper()
		if c.expect(sql, want); measured.Swap(false) != measures {
			t.Fatalf("%s: measured is %v", sql, !measures)
		}
	}
	expectFigures := func(rows int64, kinds, nullShare float64) {
		t.Helper()
		got := n.snapshots.Statistics.Lookup(facts.Load())
		if kind := got.Columns[1]; got.Rows != rows || math.Abs(kind.Distinct/kinds-1) > 0.05 || math.Abs(kind.NullShare-nullShare) > 0.01 {
			t.Fatalf("got %+v", got)
		}
	}
	c.run("CREATE TABLE facts (k int PRIMARY KEY, kind int) DISTRIBUTED BY HASH(k) BUCKETS 3")
	c.run("CREATE TABLE kinds (id int)")
	c.run("INSERT INTO kinds VALUES (1)")
	c.run("INSERT INTO facts VALUES (-1, 1), (-2, NULL)")
	expect("SELECT count(*) FROM facts", "2", false)
	expect(join, "1", true)
	expectFigures(2, 1, 0.5)
	expect(join, "1", false)

	c.run("INSERT INTO facts SELECT n, n % 1000 FROM generate_series(1, 60000) n")
	expect(join, "61", true)
	expectFigures(60002, 1000, 0)
	c.run("INSERT INTO facts VALUES (-3, 1)")
	expect(join, "62", false)
	c.run("DELETE FROM facts WHERE k > 30000")
	expect(join, "32", true)
	expectFigures(30003, 1000, 0)

	if c.run("DROP TABLE facts"); n.snapshots.Statistics.Lookup(facts.Load()) != nil {
		t.Error("a dropped table's figures are kept")
	}

	c.run("CREATE TABLE facts AUTO PARTITION BY LIST(kind) () AS SELECT n % 2 AS kind FROM generate_series(1, 100) n")
	expect(join, "50", true)
	c.run("INSERT INTO facts VALUES (2)")
	expect(join, "50", false)
	c.run("ALTER TABLE facts DROP PARTITION p11")
	expect(join, "0", true)
	c.run("RECOVER PARTITION p11 FROM facts")
	expect(join, "50", true)
}
