package server_test

import (
	"syscall"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestTruncatedFilesAreRemoved(t *testing.T) {
	addr, countFiles := startEager(t)
	conn := harness.Connect(t, addr)
	harness.Query(t, conn, "CREATE TABLE t AS SELECT 1 AS k")
	awaitFiles(t, countFiles, func(n int) bool { return n == 1 })
	harness.Query(t, conn, "BEGIN; INSERT INTO t VALUES (2); TRUNCATE t FORCE; INSERT INTO t VALUES (3); TRUNCATE t FORCE; COMMIT")
	awaitFiles(t, countFiles, none)
}

func TestNoValueOfASequenceIsGivenAgainAfterAKill(t *testing.T) {
	dir := t.TempDir()
	server := harness.Start(t, dir)
	conn := harness.Connect(t, server.PG)
	harness.Query(t, conn, "CREATE SEQUENCE queried; CREATE SEQUENCE stored; CREATE TABLE t (k bigint DEFAULT nextval('stored'))")
	harness.Query(t, conn, "INSERT INTO t VALUES (DEFAULT), (DEFAULT)")
	harness.Query(t, conn, "BEGIN")
	harness.Expect(t, conn, "SELECT nextval('queried') FROM generate_series(1, 2)", "1", "2")
	server.Stop(syscall.SIGKILL)
	harness.Expect(t, harness.Connect(t, harness.Start(t, dir).PG), "SELECT nextval('queried'), nextval('stored')", "3 3")
}

func TestTheBinAcrossAKill(t *testing.T) {
	dir := t.TempDir()
	server := harness.Start(t, dir)
	conn := harness.Connect(t, server.PG)
	harness.Query(t, conn, "CREATE TABLE t (k int, v int) AUTO PARTITION BY LIST(k) ()")
	for _, round := range []struct{ row, force string }{{"1, 10", ""}, {"1, 20", ""}, {"1, 30", " FORCE"}} {
		harness.Query(t, conn, "INSERT INTO t VALUES ("+round.row+")")
		harness.Query(t, conn, "ALTER TABLE t DROP PARTITION p11"+round.force)
	}
	server.Stop(syscall.SIGKILL)

	conn = harness.Connect(t, harness.Start(t, dir).PG)
	harness.Expect(t, conn, "SELECT count(*) FROM sys.recycle_bin", "2")
	older := harness.Query(t, conn, "SELECT min(id) FROM sys.recycle_bin")[0]
	harness.Query(t, conn, "RECOVER PARTITION p11 "+older+" FROM t")
	harness.Expect(t, conn, "TABLE t", "1 10")
}
