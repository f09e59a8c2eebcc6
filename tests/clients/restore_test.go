//go:build clients && unix

package clients_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// postgresProgram runs one of PostgreSQL 18's clients, which must succeed.
func postgresProgram(t *testing.T, program, addr string, args ...string) {
	t.Helper()
	host, port, err := net.SplitHostPort(addr)
	harness.Check(t, err)
	cmd := exec.CommandContext(t.Context(), filepath.Join(os.Getenv("POSTGRES_BIN"), program), append([]string{"-h", host, "-p", port, "-U", "troupe"}, args...)...)
	cmd.Env = []string{"LC_ALL=C.UTF-8"}
	harness.Run(t, cmd)
}

// testdata/shop_probes.sql has one statement on each line, which must do the same on both sides.
func TestADumpFromPostgreSQLLoads(t *testing.T) {
	probes, err := os.ReadFile("testdata/shop_probes.sql")
	harness.Check(t, err)
	postgres, dump := harness.StartPostgres(t), filepath.Join(t.TempDir(), "dump.sql")
	postgresProgram(t, "psql", postgres, "-X", "-v", "ON_ERROR_STOP=1", "-f", "testdata/shop.sql")
	postgresProgram(t, "pg_dump", postgres, "-f", dump)

	data := t.TempDir()
	troupe := harness.Start(t, data)
	postgresProgram(t, "psql", troupe.PG, "-X", "-v", "ON_ERROR_STOP=1", "-f", dump)
	troupe.Stop(syscall.SIGKILL)
	ours, theirs := harness.Connect(t, harness.Start(t, data).PG), harness.Connect(t, postgres)

	for probe := range strings.Lines(string(probes)) {
		probe, fails := strings.CutPrefix(probe, "!")
		want, got := theirs.ExecParams(t.Context(), probe, nil, nil, nil, nil).Read(), ours.ExecParams(t.Context(), probe, nil, nil, nil, nil).Read()
		if (want.Err != nil) != fails || !fails && len(want.Rows) == 0 {
			t.Fatalf("%sPostgreSQL gave %v and %d rows", probe, want.Err, len(want.Rows))
		}
		if harness.State(got.Err) != harness.State(want.Err) {
			t.Errorf("%sTroupe: %v\nPostgreSQL: %v", probe, got.Err, want.Err)
		}
		if got, want := strings.Join(harness.Lines(got.Rows), "\n"), strings.Join(harness.Lines(want.Rows), "\n"); got != want {
			got, want = fromFirstDifference(got, want)
			t.Errorf("%sTroupe:\n%.1000s\nPostgreSQL:\n%.1000s", probe, got, want)
		}
	}
}

func TestADumpHasTheRowsOfEveryPartition(t *testing.T) {
	from, to, dump := harness.Start(t, t.TempDir()).PG, harness.Start(t, t.TempDir()).PG, filepath.Join(t.TempDir(), "dump.sql")
	harness.Query(t, harness.Connect(t, from), `CREATE TABLE t (k int PRIMARY KEY) AUTO PARTITION BY LIST(k) (); INSERT INTO t VALUES (1), (2);
		ALTER TABLE t ADD TEMPORARY PARTITION draft VALUES IN (3); INSERT INTO t TEMPORARY PARTITION (draft) VALUES (3)`)
	postgresProgram(t, "pg_dump", from, "-f", dump)
	postgresProgram(t, "psql", to, "-X", "-v", "ON_ERROR_STOP=1", "-f", dump)
	harness.Expect(t, harness.Connect(t, to), "TABLE t ORDER BY k", "1", "2")
}

// PostgreSQL has no synchronous views, so TestCatalogs cannot dump one.
func TestADumpKeepsEachKindOfMaterializedView(t *testing.T) {
	t.Parallel()
	source, target := harness.Start(t, t.TempDir()).PG, harness.Start(t, t.TempDir()).PG
	harness.Query(t, harness.Connect(t, source), `CREATE TABLE sales (shop INT, n INT); INSERT INTO sales VALUES (1, 2), (1, 3);
		CREATE MATERIALIZED VIEW kept AS SELECT shop, sum(n) FROM sales GROUP BY shop;
		CREATE MATERIALIZED VIEW refreshed AS SELECT shop, sum FROM kept WITH DATA`)
	dump, want := dumpOf(t, source)
	postgresProgram(t, "psql", target, "-X", "-v", "ON_ERROR_STOP=1", "-f", dump)
	_, got := dumpOf(t, target)
	expectSameText(t, got, want)

	conn := harness.Connect(t, target)
	harness.Query(t, conn, "INSERT INTO sales VALUES (1, 10)")
	harness.Expect(t, conn, "SELECT /*+ USE_MV(kept) */ sum FROM kept", "15")
	harness.Expect(t, conn, "SELECT sum FROM refreshed", "5")
}

func TestADumpKeepsSketches(t *testing.T) {
	t.Parallel()
	source, target := harness.Start(t, t.TempDir()).PG, harness.Start(t, t.TempDir()).PG
	harness.Query(t, harness.Connect(t, source), `CREATE TABLE t (k INT, b BITMAP BITMAP_UNION, h HLL HLL_UNION, s AGG_STATE<avg(int)> GENERIC) AGGREGATE KEY (k);
		INSERT INTO t SELECT i % 2, to_bitmap(i), hll_hash(i), avg_state(i) FROM generate_series(1, 999) i`)
	dump, _ := dumpOf(t, source)
	postgresProgram(t, "psql", target, "-X", "-v", "ON_ERROR_STOP=1", "-f", dump)
	harness.Expect(t, harness.Connect(t, target), "SELECT bitmap_union_count(b), hll_union_agg(h), avg_merge(s)::int FROM t", "999 999 500")
}
