package server_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestLargeWorkSpillsOrFailsAlone(t *testing.T) {
	const memoryBytes, loadBytes = 40 << 20, 5 * 40 << 20
	const rows = loadBytes / noiseRowBytes
	p := harness.Start(t, t.TempDir(), "--memory", fmt.Sprint(memoryBytes), "--threads", "2")
	conn, bystander := harness.Connect(t, p.PG), harness.Connect(t, p.PG)
	totals := fmt.Sprint(rows, " ", rows*(rows-1)/2)
	for table, key := range map[string]string{"logs": "DUPLICATE KEY(k)", "mirror": "UNIQUE KEY(k)"} {
		harness.Query(t, conn, "CREATE TABLE "+table+" (k BIGINT, v TEXT) "+key)
		harness.Check(t, copyNoise(t, conn, table, rows))
		harness.Expect(t, conn, "SELECT count(v), sum(k) FROM "+table, totals)
	}

	harness.Expect(t, conn, "SELECT count(DISTINCT v) FROM logs", fmt.Sprint(rows))
	harness.Expect(t, conn, "SELECT v FROM logs GROUP BY v HAVING count(*) > 1")
	greatest := harness.Query(t, conn, "SELECT max(v) FROM logs")
	harness.Expect(t, conn, fmt.Sprint("SELECT v FROM logs ORDER BY v OFFSET ", rows-1), greatest...)

	// One value cannot spill.
	if err := conn.Exec(t.Context(), "SELECT length(string_agg(v, '')) FROM logs").Close(); harness.State(err) != "53200" {
		t.Errorf("got %v, want 53200", err)
	}
	harness.Expect(t, bystander, "SELECT count(v), sum(k) FROM logs", totals)
	harness.Expect(t, conn, "SELECT count(DISTINCT v) FROM logs WHERE k < 50000", "50000")

	if runtime.GOOS == "linux" {
		peak := p.PeakBytes()
		if t.Logf("the server's peak was %d MiB", peak>>20); peak >= loadBytes {
			t.Errorf("the server took as much memory as a whole load")
		}
	}
}
