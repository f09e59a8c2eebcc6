//go:build linux && fulldisk

package server_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// mountSmallDisk needs root, which is why this file has a build tag.
func mountSmallDisk(t *testing.T) string {
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=256m"); err != nil {
		t.Fatalf("cannot mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { harness.Check(t, syscall.Unmount(dir, 0)) })
	return dir
}

// fillDisk takes every free byte, as another program might.
func fillDisk(t *testing.T, path string) {
	file, err := os.Create(path)
	harness.Check(t, err)
	defer file.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
}

func expectDiskFull(t *testing.T, err error) {
	t.Helper()
	if harness.State(err) != "53100" {
		t.Fatalf("got %v, want 53100", err)
	}
}

func TestFullDiskByOwnLoads(t *testing.T) {
	const rowsPerLoad = 100_000
	dir := mountSmallDisk(t)
	p := harness.Start(t, dir)
	conn := harness.Connect(t, p.PG)
	harness.Query(t, conn, "CREATE TABLE old (k INT, v TEXT); CREATE TABLE t (k INT, v TEXT)")
	harness.Check(t, copyNoise(t, conn, "old", 4*rowsPerLoad))
	rows := 0
	err := copyNoise(t, conn, "t", rowsPerLoad)
	for ; err == nil; err = copyNoise(t, conn, "t", rowsPerLoad) {
		rows += rowsPerLoad
	}
	expectDiskFull(t, err)
	harness.Expect(t, conn, "SELECT count(v) FROM t", fmt.Sprint(rows))

	stopCleanly(t, p, syscall.SIGTERM)
	conn = harness.Connect(t, harness.Start(t, dir).PG)
	harness.Expect(t, conn, "SELECT count(v) FROM t", fmt.Sprint(rows))
	expectDiskFull(t, copyNoise(t, conn, "t", 2*rowsPerLoad))

	// Dropping a table is the way out.
	harness.Query(t, conn, "DROP TABLE old FORCE")
	harness.Eventually(t, func() error { return copyNoise(t, conn, "t", rowsPerLoad) })
	harness.Expect(t, conn, "SELECT count(v) FROM t", fmt.Sprint(rows+rowsPerLoad))
}

func TestFullDiskByAnotherProgram(t *testing.T) {
	disk := mountSmallDisk(t)
	dir, ballast := filepath.Join(disk, "data"), filepath.Join(disk, "ballast")
	p := harness.Start(t, dir)
	conn := harness.Connect(t, p.PG)
	harness.Query(t, conn, "CREATE TABLE t (k INT, v TEXT) UNIQUE KEY(k); INSERT INTO t VALUES (-1, 'small')")
	harness.Check(t, copyNoise(t, conn, "t", 10_000))
	expectOnlyReads := func(conn *pgconn.PgConn, rows string) {
		t.Helper()
		expectDiskFull(t, copyNoise(t, conn, "t", 30_000))
		expectDiskFull(t, conn.Exec(t.Context(), "INSERT INTO t VALUES (-2, 'refused')").Close())
		harness.Expect(t, conn, "SELECT count(v) FROM t", rows)
	}
	fillDisk(t, ballast)
	expectOnlyReads(conn, "10001")
	harness.Check(t, os.Remove(ballast))
	harness.Check(t, copyNoise(t, conn, "t", 20_000))

	for _, signal := range []os.Signal{syscall.SIGTERM, os.Kill} {
		fillDisk(t, ballast)
		p.Stop(signal)
		p = harness.Start(t, dir)
		conn = harness.Connect(t, p.PG)
		expectOnlyReads(conn, "20001")
		harness.Check(t, os.Remove(ballast))
		harness.Query(t, conn, "INSERT INTO t VALUES (-1, 'again')")
	}
	harness.Expect(t, conn, "SELECT k, v FROM t WHERE k < 0", "-1 again")
}

func TestFullDiskStopsCompactionUntilThereIsRoom(t *testing.T) {
	const loads, rows = 8, 30_000
	disk := mountSmallDisk(t)
	dir, ballast := filepath.Join(disk, "data"), filepath.Join(disk, "ballast")
	conn := harness.Connect(t, harness.Start(t, dir).PG)
	harness.Query(t, conn, `CREATE TABLE t (k INT, v TEXT) DUPLICATE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 1 PROPERTIES ("disable_auto_compaction" = "true")`)
	for range loads {
		harness.Check(t, copyNoise(t, conn, "t", rows))
	}
	const layout = "SELECT start_version, end_version, row_count, bytes FROM sys.rowsets ORDER BY 1"
	const totals = "SELECT count(*), count(DISTINCT v) FROM t"
	before := harness.Query(t, conn, layout)
	expectUnchanged := func() {
		t.Helper()
		harness.Expect(t, conn, layout, before...)
		harness.Expect(t, conn, totals, fmt.Sprint(loads*rows, rows))
		expectOnlyListedFiles(t, conn, dir)
	}
	// No room at all; room for the first part of the output; and room for commits but for no segment.
	for _, freeBytes := range []int64{0, 65 << 20, 50 << 20} {
		fillDisk(t, ballast)
		info, err := os.Stat(ballast)
		harness.Check(t, err)
		harness.Check(t, os.Truncate(ballast, info.Size()-freeBytes))
		expectDiskFull(t, conn.Exec(t.Context(), "ADMIN COMPACT TABLE t").Close())
		expectUnchanged()
	}

	const failures = "SELECT count(*) FROM sys.compactions WHERE state = 'failed'"
	asked := harness.Query(t, conn, failures)[0]
	harness.Query(t, conn, `ALTER TABLE t SET ("disable_auto_compaction" = "false")`)
	harness.Eventually(t, func() error {
		if harness.Query(t, conn, failures)[0] == asked {
			return errors.New("no compaction has failed unasked")
		}
		return nil
	})
	expectUnchanged()

	harness.Check(t, os.Remove(ballast))
	harness.Eventually(t, func() error {
		if len(harness.Query(t, conn, layout)) == len(before) {
			return errors.New("compaction has not resumed")
		}
		return nil
	})
	harness.Expect(t, conn, totals, fmt.Sprint(loads*rows, rows))
	expectOnlyListedFiles(t, conn, dir)
}

func TestFullDiskEndsABackupAndLeavesTheEarlierOne(t *testing.T) {
	small := mountSmallDisk(t)
	url, conn := "file://"+small+"/backup", harness.Connect(t, harness.Start(t, t.TempDir()).PG)
	harness.Query(t, conn, "CREATE TABLE t (k INT, v TEXT); CREATE TABLE later (k INT, v TEXT)")
	harness.Check(t, copyNoise(t, conn, "t", 10_000))
	harness.Query(t, conn, "BACKUP TO '"+url+"'")
	files := countFiles(t, small, "backup/*")

	// That leaves a few MiB above the reserve, and so the backup fails halfway.
	harness.Check(t, os.WriteFile(filepath.Join(small, "filler"), make([]byte, 154<<20), 0o600))
	harness.Check(t, copyNoise(t, conn, "later", 200_000))
	expectDiskFull(t, conn.Exec(t.Context(), "BACKUP TO '"+url+"'").Close())
	if left := countFiles(t, small, "backup/*"); left != files {
		t.Errorf("the backup had %d files, and has %d", files, left)
	}
	restored := harness.Connect(t, harness.Start(t, t.TempDir(), "--restore", url).PG)
	harness.Expect(t, restored, "SELECT (SELECT count(v) FROM t), (SELECT count(v) FROM later)", "10000 0")

	harness.Check(t, os.Remove(filepath.Join(small, "filler")))
	harness.Query(t, conn, "BACKUP TO '"+url+"'")
}
