package server_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

// startEager starts a node that writes a file for every load, and tidies up at once.
func startEager(t *testing.T) (addr string, countFiles func() int) {
	config := supervision.Config{DataDir: t.TempDir(), MemoryBytes: 256 << 20, Threads: 2, Limits: harness.EagerLimits()}
	config.Limits.SmallWriteBytes = 0
	addr, _ = harness.StartNode(t, config)
	return addr, func() int {
		files, err := filepath.Glob(filepath.Join(config.DataDir, "segments", "*.seg"))
		harness.Check(t, err)
		return len(files)
	}
}

func stateOf(t *testing.T, conn *pgconn.PgConn, sql string) string {
	if _, err := conn.Exec(t.Context(), sql).ReadAll(); err != nil {
		return harness.State(err)
	}
	return "ok"
}

func expectState(t *testing.T, conn *pgconn.PgConn, sql, want string) {
	t.Helper()
	if got := stateOf(t, conn, sql); got != want {
		t.Fatalf("%s: got %s, want %s", sql, got, want)
	}
}

func awaitFiles(t *testing.T, countFiles func() int, wanted func(int) bool) {
	t.Helper()
	harness.Eventually(t, func() error {
		if n := countFiles(); !wanted(n) {
			return fmt.Errorf("there are %d files", n)
		}
		return nil
	})
}

func none(n int) bool { return n == 0 }

func TestTemporaryTablesArePrivateAndGoWithTheirConnection(t *testing.T) {
	addr, countFiles := startEager(t)
	owner, other := harness.Connect(t, addr), harness.Connect(t, addr)
	harness.Query(t, owner, "CREATE TABLE shared (k int); CREATE TEMP VIEW v AS TABLE shared")
	harness.Query(t, owner, "CREATE TEMP TABLE t AS SELECT 1 AS k; CREATE INDEX ON t (k)")
	awaitFiles(t, countFiles, func(n int) bool { return n == 1 })

	expectState(t, other, "SELECT * FROM pg_temp.t", "42P01")
	expectState(t, other, "DROP TABLE t", "42P01")
	expectState(t, other, "DROP TABLE shared", "2BP01")
	harness.Expect(t, other, "SHOW TABLES", "shared")
	harness.Expect(t, other, "SELECT table_name FROM sys.tablets UNION ALL SELECT table_name FROM sys.indexes", "shared")
	harness.Query(t, other, "CREATE TEMP TABLE t AS SELECT 2 AS k")
	harness.Expect(t, other, "TABLE t", "2")
	harness.Query(t, other, "DISCARD TEMP")
	harness.Expect(t, owner, "TABLE t", "1")

	// The client vanishes without a word.
	harness.Check(t, owner.Conn().Close())
	awaitFiles(t, countFiles, none)
	expectState(t, other, "DROP TABLE shared", "ok")
}

func TestCancelledCreateTableAsLeavesNothing(t *testing.T) {
	addr, countFiles := startEager(t)
	creator, other := harness.Connect(t, addr), harness.Connect(t, addr)
	ended := make(chan string, 1)
	go func() {
		ended <- stateOf(t, creator, "CREATE TABLE t AS SELECT i, repeat('x', 200) AS s FROM generate_series(1, 1e12::bigint) i")
	}()
	awaitFiles(t, countFiles, func(n int) bool { return n > 0 })
	expectState(t, other, "TABLE t", "42P01")
	harness.Check(t, creator.CancelRequest(t.Context()))
	if state := <-ended; state != "57014" {
		t.Fatalf("got %s, want 57014", state)
	}
	awaitFiles(t, countFiles, none)
	harness.Expect(t, other, "SHOW TABLES")
}

func TestCreateTableAsTakesParameters(t *testing.T) {
	addr, _ := startEager(t)
	conn := harness.Connect(t, addr)
	const sql = "CREATE TABLE t AS SELECT i, $2 AS s FROM generate_series(1, $1::int) i"
	result := conn.ExecParams(t.Context(), sql, [][]byte{[]byte("2"), []byte("x")}, nil, nil, nil).Read()
	if harness.Check(t, result.Err); result.CommandTag.String() != "SELECT 2" {
		t.Errorf("the tag is %s", result.CommandTag)
	}
	harness.Expect(t, conn, "SELECT * FROM t ORDER BY i", "1 x", "2 x")
}

func TestRacingDefinitions(t *testing.T) {
	addr, _ := startEager(t)
	conns := []*pgconn.PgConn{harness.Connect(t, addr), harness.Connect(t, addr)}
	for _, race := range []struct{ setup, first, second, outcomes string }{
		{"CREATE TABLE t (k int)", "CREATE VIEW v AS TABLE t", "DROP TABLE t", "ok 2BP01, 42P01 ok"},
		{
			"CREATE VIEW a AS SELECT 1 AS k; CREATE VIEW b AS SELECT 1 AS k",
			"CREATE OR REPLACE VIEW a AS TABLE b", "CREATE OR REPLACE VIEW b AS TABLE a", "ok 42P17, 42P17 ok",
		},
		{"", "CREATE TABLE t AS SELECT 1", "CREATE TABLE t AS SELECT 2", "ok 42P07, 42P07 ok"},
		{"", "CREATE TABLE IF NOT EXISTS t AS SELECT 1", "CREATE TABLE IF NOT EXISTS t AS SELECT 2", "ok ok"},
		{"CREATE TABLE t AS SELECT 1 AS k", "ALTER TABLE t ADD PRIMARY KEY (k)", "CREATE INDEX i ON t (k); DROP INDEX i", "ok ok"},
	} {
		for range 10 {
			harness.Query(t, conns[0], "DROP SCHEMA public CASCADE; CREATE SCHEMA public; "+race.setup)
			var running sync.WaitGroup
			states := make([]string, 2)
			for i, sql := range []string{race.first, race.second} {
				running.Go(func() { states[i] = stateOf(t, conns[i], sql) })
			}
			if running.Wait(); !strings.Contains(race.outcomes, strings.Join(states, " ")) {
				t.Fatalf("%s beside %s: got %s, want one of %s", race.first, race.second, states, race.outcomes)
			}
		}
	}
}

func TestViewsThatExpandTooFar(t *testing.T) {
	addr, _ := startEager(t)
	conn := harness.Connect(t, addr)
	chain := func(name, body string, length int) {
		var sql strings.Builder
		fmt.Fprintf(&sql, "CREATE VIEW %s0 AS SELECT 1 AS k;", name)
		for i := range length {
			fmt.Fprintf(&sql, "CREATE VIEW %s%d AS "+body+";", name, i+1, fmt.Sprint(name, i))
		}
		harness.Query(t, conn, sql.String())
	}
	chain("doubling", "SELECT k FROM %[3]s UNION ALL SELECT k FROM %[3]s", 40)
	harness.Expect(t, conn, "SELECT count(*) FROM doubling8", "256")
	expectState(t, conn, "TABLE doubling40", "54001")
	chain("deep", strings.Repeat("SELECT k + 1 AS k FROM (", 50)+"TABLE %s"+strings.Repeat(") x", 50), 100)
	harness.Expect(t, conn, "TABLE deep10", "501")
	expectState(t, conn, "TABLE deep100", "54001")

	// An error in a subquery would point into the view's text, which the client has not sent.
	chain("testing", "SELECT k FROM %[3]s WHERE EXISTS (TABLE %[3]s)", 20)
	_, err := conn.Exec(t.Context(), "TABLE testing20").ReadAll()
	if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.Position != 0 || !strings.HasPrefix(e.Where, `view "testing`) {
		t.Fatalf("got %#v", err)
	}
}
