package troupe_test

import (
	"database/sql"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/troupe-db/troupe"
)

func TestSlowQueryIsTheDefaultOfTheSetting(t *testing.T) {
	log := new(journal)
	db := start(t, troupe.Config{Logger: log.logger(), SlowQuery: 19500 * time.Microsecond})
	expectRow(t, db.QueryRow(t.Context(), "SHOW log_min_duration_statement"), "20ms")
	run(t, db, "SELECT pg_sleep(0.02)")
	run(t, db, "SET log_min_duration_statement = -1; SELECT 'unlogged', pg_sleep(0.02)")
	if text := log.String(); !strings.Contains(text, `query="SELECT pg_sleep(0.02)"`) || strings.Contains(text, "unlogged") {
		t.Error(text)
	}
	for _, slow := range []time.Duration{-1, 25 * 24 * time.Hour} {
		if _, err := troupe.Start(troupe.Config{DataDir: t.TempDir(), SlowQuery: slow}); err == nil || !strings.Contains(err.Error(), "slow") {
			t.Errorf("%v: got %v", slow, err)
		}
	}
}

func TestEachStatementIsListedUnderItsOwnText(t *testing.T) {
	db := start(t, troupe.Config{})
	run(t, db, "CREATE TABLE t (k INT) ; ; /* second */ (SELECT 1) UNION SELECT 2;INSERT INTO t VALUES (1)")
	pool := sql.OpenDB(db.Connector(troupe.Session{}))
	defer pool.Close()
	pool.SetMaxOpenConns(1)
	first, err := pool.Prepare("SELECT k FROM t WHERE k = $1")
	must(t, err)
	_, err = pool.Prepare("SELECT 'never run'")
	must(t, err)
	expectRow(t, first.QueryRow(1), "1")
	expectRow(t, db.QueryRow(t.Context(), "SELECT string_agg(query || ': ' || rows, ', ' ORDER BY id) FROM sys.queries WHERE state = 'done'"),
		"CREATE TABLE t (k INT): 0, (SELECT 1) UNION SELECT 2: 2, INSERT INTO t VALUES (1): 1, COMMIT: 0, SELECT k FROM t WHERE k = $1: 1")
}

func TestOrdinaryUseLogsNothing(t *testing.T) {
	log, dir := new(journal), t.TempDir()
	for range 2 {
		db := start(t, troupe.Config{DataDir: dir, Logger: log.logger(), System: newSystem(log), PGAddr: "127.0.0.1:0", HTTPAddr: "127.0.0.1:0"})
		run(t, db, "CREATE TABLE t (k INT PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 50000)")
		run(t, db, "DELETE FROM t WHERE k < 10")
		run(t, db, "ADMIN COMPACT TABLE t")
		expectState(t, errorOf(db.Exec(t.Context(), "INSERT INTO t VALUES (10)")), "23505")
		run(t, db, "DROP TABLE t FORCE")
		must(t, db.Close())
	}
	for line := range strings.Lines(log.String()) {
		// The test's own systems announce themselves.
		if !strings.Contains(line, "actor system started") {
			t.Error(line)
		}
	}
}

func TestOnlyLibrariesPagesAreOnTheDefaultMux(t *testing.T) {
	start(t, troupe.Config{HTTPAddr: "127.0.0.1:0"})
	for path, isServed := range map[string]bool{"/": false, "/debug/pprof/": false, "/debug/requests": true, "/metrics": false, "/debug/vars": true} {
		if _, pattern := http.DefaultServeMux.Handler(httptest.NewRequest("GET", path, nil)); (pattern != "") != isServed {
			t.Errorf("%s is served by %q", path, pattern)
		}
	}
}
