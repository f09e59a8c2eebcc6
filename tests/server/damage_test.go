package server_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestDamagedSegmentIsNamedAndCostsOnlyItsTable(t *testing.T) {
	dir := t.TempDir()
	p := harness.Start(t, dir)
	conn := harness.Connect(t, p.PG)
	harness.Query(t, conn, "CREATE TABLE hurt (k INT, v TEXT); CREATE TABLE whole (k INT, v TEXT)")
	harness.Check(t, copyNoise(t, conn, "hurt", 10_000))
	victim := segmentFiles(t, dir)[0]
	harness.Check(t, copyNoise(t, conn, "whole", 10_000))
	stopCleanly(t, p, syscall.SIGTERM)
	original, err := os.ReadFile(victim)
	harness.Check(t, err)

	flipped := func(at int) func() error {
		data := []byte(string(original))
		data[at] ^= 1
		return func() error { return os.WriteFile(victim, data, 0o600) }
	}
	for _, c := range []struct {
		name   string
		damage func() error
	}{
		{"a bit of a page", flipped(len(original) / 2)},
		{"a bit of the footer", flipped(len(original) - 10)},
		{"cut short", func() error { return os.WriteFile(victim, original[:len(original)/2], 0o600) }},
		{"missing", func() error { return os.Remove(victim) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			harness.Check(t, c.damage())
			p := harness.Start(t, dir)
			conn := harness.Connect(t, p.PG)
			err := conn.Exec(t.Context(), "SELECT sum(k), count(DISTINCT v) FROM hurt").Close()
			if harness.State(err) != "XX001" || !strings.Contains(err.Error(), filepath.Base(victim)) {
				t.Errorf("got %v, want XX001 that names %s", err, victim)
			}
			harness.Expect(t, conn, "SELECT sum(k), count(DISTINCT v) FROM whole", "49995000 10000")
			stopCleanly(t, p, syscall.SIGTERM)
		})
	}
}

// The damage is in a column that the build only copies.
func TestAnIndexBuildLeavesADamagedFileToBeRestored(t *testing.T) {
	dir := t.TempDir()
	conn := harness.Connect(t, harness.Start(t, dir).PG)
	harness.Query(t, conn, "CREATE TABLE t (k INT, v TEXT) DUPLICATE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 1")
	harness.Check(t, copyNoise(t, conn, "t", 10_000))
	victim := segmentFiles(t, dir)[0]
	flip := func() {
		data, err := os.ReadFile(victim)
		harness.Check(t, err)
		data[len(data)/2] ^= 1
		harness.Check(t, os.WriteFile(victim, data, 0o600))
	}

	flip()
	harness.Query(t, conn, "CREATE INDEX ON t (k)")
	if err := conn.Exec(t.Context(), "BUILD INDEX ON t").Close(); harness.State(err) != "XX001" || !strings.Contains(err.Error(), filepath.Base(victim)) {
		t.Fatalf("got %v, want XX001 that names %s", err, victim)
	}
	flip()
	harness.Query(t, conn, "BUILD INDEX ON t")
	harness.Expect(t, conn, "SELECT bool_and(indexed) FROM sys.rowsets", "t")
	harness.Expect(t, conn, "SELECT sum(k), count(DISTINCT v) FROM t", "49995000 10000")
}
