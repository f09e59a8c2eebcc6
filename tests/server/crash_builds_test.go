package server_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestAKillLeavesABuildWholeOrAbsent(t *testing.T) {
	const (
		rows            = 2000 // A load of so many writes files.
		rollup, rewrite = "ALTER TABLE t ADD ROLLUP r (k, pad)", "ALTER TABLE t ALTER pad TYPE BYTEA USING pad::bytea"
	)
	dir := t.TempDir()
	p := harness.Start(t, dir)
	conn := harness.Connect(t, p.PG)
	harness.Query(t, conn, "CREATE TABLE t (k INT, pad TEXT) UNIQUE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 1")
	harness.Check(t, copyNoise(t, conn, "t", rows))
	const digest = "SELECT count(*), md5(string_agg(pad::bytea::text, '' ORDER BY k)) FROM t"
	want := harness.Query(t, conn, digest)

	await := func(query string) {
		t.Helper()
		harness.Eventually(t, func() error {
			if got := harness.Query(t, conn, query); len(got) == 0 {
				return fmt.Errorf("no row from %s", query)
			}
			return nil
		})
	}
	// startBehind leaves a build waiting for a transaction, once a load has written to its hidden index too.
	startBehind := func(build string) (earlier *pgconn.PgConn) {
		earlier = harness.Connect(t, p.PG)
		harness.Query(t, earlier, "BEGIN; INSERT INTO t VALUES (-1, 'lost')")
		harness.Connect(t, p.PG).Exec(t.Context(), build)
		await("SELECT 1 FROM pg_stat_activity WHERE wait_event IS NOT NULL AND state = 'active'")
		harness.Check(t, copyNoise(t, conn, "t", rows))
		return earlier
	}
	kill := func(indexes, padType string) {
		t.Helper()
		p.Stop(os.Kill)
		p = harness.Start(t, dir)
		conn = harness.Connect(t, p.PG)
		harness.Expect(t, conn, "SELECT string_agg(index_name, ',' ORDER BY index_name) FROM sys.tablets", indexes)
		harness.Expect(t, conn, "SELECT pg_typeof(pad) FROM t LIMIT 1", padType)
		harness.Expect(t, conn, digest, want...)
		expectOnlyListedFiles(t, conn, dir)
	}

	startBehind(rollup)
	kill("t", "text")

	// The rewrite commits its rows, and then waits for a later transaction's lock.
	earlier := startBehind(rewrite)
	harness.Query(t, harness.Connect(t, p.PG), "BEGIN; UPDATE t SET pad = 'lost' WHERE k = 1")
	harness.Query(t, earlier, "ROLLBACK")
	await("SELECT 1 FROM sys.builds, pg_stat_activity a WHERE converted_rows > 0 AND wait_event IS NOT NULL AND a.state = 'active'")
	kill("t", "text")

	harness.Query(t, conn, "BEGIN; ALTER TABLE t ADD id SERIAL; "+rewrite+"; "+rollup)
	kill("t", "text")

	harness.Query(t, conn, rewrite)
	harness.Query(t, conn, rollup)
	kill("r,t", "bytea")
	harness.Expect(t, conn, "SELECT /*+ USE_MV(t.r) */"+digest[len("SELECT"):], want...)
}
