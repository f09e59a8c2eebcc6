//go:build linux

package server_test

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

const endlessCounter = "WITH RECURSIVE c(n) AS (SELECT 1::bigint UNION ALL SELECT n + 1 FROM c) "

// A batch of these rows has more text than the server has memory.
func TestWideValuesAreComputedAFewRowsAtATime(t *testing.T) {
	const rows, width = 2048, 40_000
	p := harness.Start(t, t.TempDir(), "--memory", "64MiB", "--threads", "2")
	conn := harness.Connect(t, p.PG)
	harness.Query(t, conn, fmt.Sprintf("CREATE TABLE w (k int, t text); INSERT INTO w SELECT g, lpad(g::text, %d, 'x') FROM generate_series(1, %d) g", width, rows))
	for _, c := range []struct {
		sql  string
		want int
	}{
		{"SELECT sum(octet_length(t || t || '!')) FROM w", rows * (2*width + 1)},
		{"SELECT sum(g) FROM generate_series(1, 2048) g WHERE octet_length(repeat('x', 40000 + g)) > 42000", 48 * (2001 + 2048) / 2},
		{"SELECT count(*) FROM generate_series(1, 2048) a JOIN generate_series(1, 2048) b ON lpad(a::text, 40000) = lpad((2 * b)::text, 40000)", rows / 2},
		{"SELECT sum(a) FROM generate_series(1, 64) a JOIN generate_series(1, 32) b ON octet_length(repeat('x', 40000 + a - b)) = 40001", 32 * (2 + 33) / 2},
		{"SELECT count(DISTINCT lpad((g % 1000)::text, 40000)) FROM generate_series(1, 2048) g", 1000},
		{"SELECT k FROM w ORDER BY t || '!' OFFSET 2047", 9},
		{"SELECT sum(octet_length(l)) FROM (SELECT lag(repeat('x', 40000 + g % 1)) OVER (ORDER BY g) l FROM generate_series(1, 2048) g) t", (rows - 1) * width},
		{"SELECT sum(octet_length(c)) FROM (SELECT g, repeat('x', 40000) c FROM generate_series(1, 2048) g ORDER BY 2, 1 OFFSET 1) t", (rows - 1) * width},
		{"SELECT count(*) FROM generate_series(1, 2048) g, string_to_table(repeat('x', 40000 + g) || ',', ',')", 2 * rows},
		{"SELECT count(*) FROM w WHERE t = lpad('7', 40000, 'x')", 1},
	} {
		harness.Expect(t, conn, c.sql, fmt.Sprint(c.want))
	}
}

func TestHugeValuesCountAgainstTheLimit(t *testing.T) {
	const memoryBytes = 64 << 20
	p := harness.Start(t, t.TempDir(), "--memory", fmt.Sprint(memoryBytes), "--threads", "2")
	var running sync.WaitGroup
	for _, sql := range []string{
		"SELECT length(repeat('x', 250000000))",
		"SELECT length(repeat('x', 250000000 + g)) FROM generate_series(1, 9) g",
		"SELECT length(repeat('x', 30000000) || 'y')",
		"SELECT cardinality(array_fill(1, ARRAY[30000000]))",
		"SELECT cardinality(string_to_array(repeat('x', 20000000), NULL))",
		"SELECT length(array_to_string(array_fill(1, ARRAY[10000]), repeat('x', 20000)))",
		"SELECT jsonb_typeof(('[' || repeat('1,', 5000000) || '1]')::jsonb)",
		"SELECT count(*) FROM json_array_elements(('[' || repeat('1,', 1500000) || '1]')::json)",
		"SELECT jsonb_agg(g) IS NULL FROM generate_series(1, 1000000) g",
		"SELECT repeat('x', 30000000)",
		"WITH RECURSIVE c(t) AS (SELECT 'x' UNION ALL SELECT t || t FROM c) SELECT count(*) FROM c",
	} {
		conn := harness.Connect(t, p.PG)
		running.Go(func() {
			if err := conn.Exec(t.Context(), sql).Close(); harness.State(err) != "53200" {
				t.Errorf("%s: got %v, want 53200", sql, err)
			}
		})
	}
	running.Wait()

	// Each takes half of the limit, so none may keep it.
	conn := harness.Connect(t, p.PG)
	harness.Eventually(t, func() error {
		return conn.Exec(t.Context(), "SELECT octet_length(repeat('x', 32000000)) UNION ALL SELECT octet_length(repeat('y', 32000000))").Close()
	})
	if got := harness.Query(t, conn, "SELECT repeat('x', 5000000 + g) FROM generate_series(1, 12) g"); len(got) != 12 || len(got[11]) != 5_000_012 {
		t.Errorf("got %d huge rows", len(got))
	}
	if peak := p.PeakBytes(); peak > 4*memoryBytes {
		t.Errorf("the server's peak was %d MiB", peak>>20)
	}
}

func TestRunawaysEndAtTheLimitOnTemporaryFiles(t *testing.T) {
	dataDir := t.TempDir()
	conn := harness.Connect(t, harness.Start(t, dataDir, "--memory", "16MiB").PG)
	harness.Expect(t, conn, "SHOW temp_file_limit", "16GB")
	harness.Query(t, conn, "SET temp_file_limit = '4MB'")
	for _, sql := range []string{
		"WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n FROM c, generate_series(1, 50)) SELECT count(*) FROM c",
		"SELECT a, b FROM generate_series(1, 100000) a, generate_series(1, 100000) b ORDER BY a + b",
		endlessCounter + "SELECT n, lpad(n::text, 500) FROM c ORDER BY 2",
	} {
		if err := conn.Exec(t.Context(), sql).Close(); harness.State(err) != "53400" {
			t.Errorf("%s: got %v, want 53400", sql, err)
		}
	}
	harness.Eventually(t, func() error {
		if files := segmentFiles(t, dataDir); len(files) > 0 {
			return fmt.Errorf("%v are left", files)
		}
		return nil
	})
}

// Each statement would run for hours.
func TestATimeoutEndsTheWorkAndNotOnlyTheWait(t *testing.T) {
	p := harness.Start(t, t.TempDir(), "--threads", "2")
	conn := harness.Connect(t, p.PG)
	harness.Query(t, conn, "SET statement_timeout = 150")
	for _, sql := range []string{
		endlessCounter + "SELECT count(*) FROM c",
		"SELECT repeat('ab', 5000000) ~ '((a|b){30}){30}c'",
		`SELECT repeat('ab', 5000000) ~ '((a|b){30}){30}\mc'`,
		"SELECT regexp_count(repeat('a', 3000000), 'a*b|a')",
		"SELECT count(*) FROM regexp_matches(repeat('a', 3000000), 'a*b|a', 'g')",
		"SELECT repeat('a', 50000000) LIKE '%' || repeat('a_', 500) || 'b%'",
		"SELECT count(*) FROM generate_series(1, 100000) a, generate_series(1, 10000000) b WHERE md5(a::text || b) = ''",
	} {
		if err := conn.Exec(t.Context(), sql).Close(); harness.State(err) != "57014" {
			t.Errorf("%s: got %v, want 57014", sql, err)
		}
	}
	harness.Eventually(t, func() error {
		before := cpuTicks(t, p)
		time.Sleep(300 * time.Millisecond)
		if ticks := cpuTicks(t, p) - before; ticks > 1 {
			return fmt.Errorf("the server has worked for %d more ticks", ticks)
		}
		return nil
	})
}

// cpuTicks returns the time that a process has spent in its own code.
func cpuTicks(t *testing.T, p *harness.Process) int {
	t.Helper()
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.PID()))
	harness.Check(t, err)
	ticks, err := strconv.Atoi(string(bytes.Fields(stat)[13]))
	harness.Check(t, err)
	return ticks
}
