package server_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

func eager(config *supervision.Config) { config.Limits = harness.EagerLimits() }

func await(t *testing.T, conn *pgconn.PgConn, sql string, rows ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		results, err := conn.Exec(t.Context(), sql).ReadAll()
		if err != nil {
			return fmt.Errorf("%s: %w", sql, err)
		}
		if got := harness.Lines(results[len(results)-1].Rows); !slices.Equal(got, rows) {
			return fmt.Errorf("%s\ngot %q, want %q", sql, got, rows)
		}
		return nil
	})
}

func expectRefusal(t *testing.T, conn *pgconn.PgConn, sql, state, text string) {
	t.Helper()
	if _, err := conn.Exec(t.Context(), sql).ReadAll(); harness.State(err) != state || !strings.Contains(err.Error(), text) {
		t.Fatalf("%s\ngot %v, want %s with %q", sql, err, state, text)
	}
}

// roles returns the leader, and the other members.
func roles(c *harness.Cluster) (leader *harness.Member, others []*harness.Member) {
	leader = c.Leader()
	return leader, slices.DeleteFunc(slices.Clone(c.Members), func(m *harness.Member) bool { return m == leader })
}

// fill gives each of a table's tablets so many more rowsets.
func fill(t *testing.T, conn *pgconn.PgConn, table string, loads int) {
	t.Helper()
	for range loads {
		harness.Query(t, conn, "INSERT INTO "+table+" SELECT k, md5(random()::text) FROM generate_series(1, 4000) k")
	}
}

const (
	uncompactedTable = `CREATE TABLE t (k INT, v TEXT) DUPLICATE KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 12 PROPERTIES ("disable_auto_compaction" = "true")`
	mostRowsets      = "SELECT max(n) FROM (SELECT count(*) AS n FROM sys.rowsets WHERE table_name = 't' AND row_count > 0 GROUP BY tablet_id) s"
)

func TestEachNodeCompactsItsOwnTablets(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 3, eager)
	_, others := roles(c)
	conn := others[0].Connect()
	harness.Query(t, conn, uncompactedTable)
	fill(t, conn, "t", 3)
	harness.Query(t, conn, "ADMIN COMPACT TABLE t")
	harness.Expect(t, conn, mostRowsets, "1")
	harness.Expect(t, others[1].Connect(), `SELECT count(*), count(DISTINCT c.node), bool_and(c.node = t.node)
		FROM sys.compactions c JOIN sys.tablets t USING (tablet_id) WHERE state = 'done'`, "12 3 t")

	harness.Query(t, conn, "CREATE INDEX ON t (v) USING INVERTED")
	harness.Expect(t, conn, "SELECT bool_and(indexed) FROM sys.rowsets", "t")

	// The statement begins while the others still count on the node, and must not end without its tablets.
	fill(t, conn, "t", 1)
	others[1].Cut()
	harness.Query(t, conn, "ADMIN COMPACT TABLE t")
	harness.Expect(t, conn, mostRowsets, "1")
	others[1].Mend()
	c.Settle()

	// Now tablets leave and come back while their merges run.
	for round := range 4 {
		fill(t, conn, "t", 1)
		compacting := conn.Exec(t.Context(), "ADMIN COMPACT TABLE t")
		time.Sleep(time.Duration(round) * 3 * time.Millisecond)
		others[1].Stop()
		others[1].Start()
		harness.Check(t, compacting.Close())
		harness.Expect(t, conn, mostRowsets, "1")
		c.Settle()
	}
	harness.Expect(t, conn, "SELECT count(*) FROM t", "32000")
	harness.ExpectNoFailedCompaction(t, conn)
}

func TestACompactorLooksAtTheTabletsThatComeToIt(t *testing.T) {
	t.Parallel()
	isFirst := true
	c := harness.StartCluster(t, 1, eager, func(config *supervision.Config) {
		if isFirst {
			config.Limits.Compaction.LeastScore, config.Limits.Compaction.QuietAfter = 1000, time.Hour
		}
		isFirst = false
	})
	second := c.Add(false)
	c.Settle()
	conn := second.Connect()
	harness.Query(t, conn, "CREATE TABLE t (k INT, v TEXT) DUPLICATE KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 12")
	fill(t, conn, "t", 4)
	// This wakes no tablet, which would then report by itself.
	const merged = "SELECT node, count(DISTINCT tablet_id) FROM sys.compactions WHERE state = 'done' GROUP BY 1"
	await(t, conn, merged, "node2 6")
	harness.Query(t, conn, "ALTER SYSTEM DECOMMISSION NODE 'node1'")
	await(t, conn, merged, "node2 12")
}

func TestTheLeadersDutiesMoveWithIt(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 3, eager)
	leader, others := roles(c)
	conn, leaving := others[0].Connect(), others[1].Connect()
	harness.Query(t, conn, "CREATE TABLE n (k INT); INSERT INTO n VALUES (1)")
	harness.Query(t, conn, "CREATE MATERIALIZED VIEW v BUILD IMMEDIATE REFRESH COMPLETE ON COMMIT AS SELECT 12 / sum(k) AS share FROM n")
	const state = "SELECT refreshes, is_fresh, last_error FROM sys.materialized_views"
	harness.Query(t, conn, "INSERT INTO n VALUES (1)")
	await(t, conn, state, "2 t NULL")
	harness.Query(t, conn, "INSERT INTO n VALUES (-2)")
	await(t, conn, state, "2 f division by zero")

	// Only those of t are large.
	files := func() (large int) {
		for _, path := range segmentFiles(t, c.FilesDir) {
			if info, err := os.Stat(path); err == nil && info.Size() > 8<<10 {
				large++
			}
		}
		return large
	}
	harness.Query(t, conn, uncompactedTable)
	harness.Query(t, leaving, "CREATE TEMP TABLE scratch (k INT)")
	// A leader that is cut off cannot know what the others have committed, so it may not even remove its own orphans.
	doomed := leader.Connect()
	harness.Query(t, doomed, "BEGIN; INSERT INTO t SELECT k, md5(k::text) FROM generate_series(1, 60000) k; SELECT count(*) FROM t")
	leader.Cut()
	harness.Query(t, doomed, "ROLLBACK")
	if c.Settle(); files() != 12 {
		t.Fatalf("%d of the load's 12 files are left", files())
	}
	leader.Stop()

	await(t, conn, state, "2 f division by zero")
	harness.Query(t, conn, "INSERT INTO n VALUES (3)")
	await(t, conn, state, "3 t NULL")
	harness.Expect(t, conn, "TABLE v", "4")

	const temporary = "SELECT count(*) FROM pg_class WHERE relname = 'scratch'"
	harness.Expect(t, leaving, temporary, "1")
	harness.Check(t, leaving.Close(t.Context()))
	harness.Eventually(t, func() error {
		if left := others[0].Node.Catalog().TemporarySchemas(); len(left) > 0 {
			return fmt.Errorf("the janitor has left %v", left)
		}
		return nil
	})

	leader.Mend()
	leader.Start()
	fill(t, conn, "t", 2)
	harness.Query(t, conn, "ADMIN COMPACT TABLE t")
	harness.Query(t, conn, "DROP MATERIALIZED VIEW v; DROP TABLE n FORCE")
	harness.Eventually(t, func() error {
		if got := files(); got != 12 {
			return fmt.Errorf("%d files are left for 12 merged tablets", got)
		}
		return nil
	})
	harness.Query(t, conn, "ADMIN CHECK TABLE t")
}

func TestBuildsAreSeenAndCancelledFromAnyNode(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 2)
	here, there, holder := c.Members[0].Connect(), c.Members[1].Connect(), c.Members[0].Connect()
	harness.Query(t, here, "CREATE TABLE t (k INT, n INT) DUPLICATE KEY (k)")
	harness.Query(t, holder, "BEGIN; INSERT INTO t VALUES (1, 1)")
	building := there.Exec(t.Context(), "ALTER TABLE t ADD ROLLUP r (n)")
	await(t, here, "SELECT index_name, state FROM sys.builds", "r WAITING_TXN")
	harness.Query(t, here, "CANCEL ALTER TABLE ROLLUP FROM t")
	if _, err := building.ReadAll(); harness.State(err) != "57014" {
		t.Errorf("the build ended with %v", err)
	}
	harness.Expect(t, here, "SELECT index_name, state FROM sys.builds", "r CANCELLED")

	// A number that is meant for another node must not hit a connection of this one.
	harness.Expect(t, here, fmt.Sprintf("SELECT pg_terminate_backend(%d)", there.PID()), "f")
}

func TestNodesAreListedAndRemoved(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 3)
	observer := c.Add(true)
	c.Settle()
	leader, others := roles(c)
	stays, conn := others[0], others[0].Connect()
	harness.Query(t, conn, uncompactedTable)
	fill(t, conn, "t", 1)
	await(t, conn, "SELECT role, count(*), bool_and(alive), bool_and(tablet_groups > 0) FROM sys.nodes GROUP BY 1 ORDER BY 1", "follower 2 t t", "leader 1 t t", "observer 1 t t")
	harness.Expect(t, conn, "SELECT node FROM sys.nodes WHERE role = 'leader' OR is_self ORDER BY is_self", leader.Address, stays.Address)

	expectRefusal(t, conn, `ALTER SYSTEM DROP FOLLOWER "`+observer.Address+`"`, "42809", "is observer")
	expectRefusal(t, conn, "ALTER SYSTEM DECOMMISSION NODE '"+stays.Address+"'", "55006", "through a connection to it")
	expectRefusal(t, observer.Connect(), "ALTER SYSTEM DECOMMISSION NODE 'node1', 'node2', 'node3'", "55000", "the last node that votes")
	expectRefusal(t, conn, "BEGIN; ALTER SYSTEM DECOMMISSION NODE '"+observer.Address+"'", "25001", "")
	harness.Query(t, conn, "ROLLBACK")

	// A drain outlasts its statement, and lets an open transaction commit.
	busy, idle := leader.Connect(), leader.Connect()
	harness.Query(t, busy, "BEGIN; INSERT INTO t VALUES (0, 'last')")
	decommission := `ALTER SYSTEM DECOMMISSION BACKEND "` + leader.Address + `"`
	harness.Query(t, conn, "SET statement_timeout = '300ms'")
	expectRefusal(t, conn, decommission, "57014", "timeout")
	harness.Query(t, conn, "RESET statement_timeout")
	await(t, conn, "SELECT node, role, tablet_groups FROM sys.nodes WHERE leaving", leader.Address+" follower 0")
	expectRefusal(t, idle, "SELECT 1", "57P03", "leaving")
	harness.Query(t, busy, "COMMIT")
	await(t, conn, "SELECT count(*) FROM sys.nodes", "3")
	observer.Stop()
	await(t, conn, "SELECT node FROM sys.nodes WHERE NOT alive", observer.Address)
	harness.Query(t, conn, `ALTER SYSTEM DROP OBSERVER "`+observer.Address+`"`)
	harness.Expect(t, conn, "SELECT node FROM sys.nodes ORDER BY 1", stays.Address, others[1].Address)
	harness.Expect(t, conn, "SELECT DISTINCT node FROM sys.tablets ORDER BY 1", stays.Address, others[1].Address)
	harness.Expect(t, conn, "SELECT count(*) FROM t", "4001")

	// With no majority left, a client that asks for stale reads can still see why.
	others[1].Stop()
	stale := harness.Connect(t, stays.PG, func(config *pgconn.Config) { config.RuntimeParams["max_staleness"] = "1h" })
	await(t, stale, "SELECT node FROM sys.nodes WHERE alive", stays.Address)
}

func TestALoneNodeStays(t *testing.T) {
	t.Parallel()
	conn := startConsumer(t).conn
	harness.Expect(t, conn, "SELECT node, role, alive, tablet_groups FROM sys.nodes", "local leader t NULL")
	expectRefusal(t, conn, "ALTER SYSTEM DECOMMISSION NODE 'local'", "55000", "the last node that votes")
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
