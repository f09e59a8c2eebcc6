package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// backupKills are more with the tag long.
var backupKills = 2

const (
	// Each row of the table churn has the same round. They are too many for a small write.
	churnRows = 20_000
	churn     = "INSERT INTO churn SELECT g, %d, md5(g::text) FROM generate_series(1, %d) g"
)

func countFiles(t *testing.T, dir, pattern string) int {
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	harness.Check(t, err)
	return len(paths)
}

// Each server but the first is restored from the place that its killed predecessor was backing up to, and backs up there in turn.
func TestBackupsUnderLoadRestoreToOneCommittedState(t *testing.T) {
	t.Parallel()
	place, server := t.TempDir(), harness.Start(t, t.TempDir())
	all := openBank(t, server)
	harness.Query(t, harness.Connect(t, server.PG), "CREATE TABLE churn (k INT, round INT, noise TEXT) UNIQUE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 4;"+fmt.Sprintf(churn, 0, churnRows))
	round, interrupted := 0, 0
	for kills := 0; kills < backupKills || interrupted == 0; kills++ {
		// promised is the ledger from before the last backup that was acknowledged.
		var promised []string
		var backups atomic.Int64
		backUp := func(conn *pgconn.PgConn) error {
			before, err := execute(t.Context(), conn, "SELECT teller, count(*) FROM ledger GROUP BY 1")
			if err == nil {
				_, err = execute(t.Context(), conn, "BACKUP TO 'file://%s'", place)
			}
			if err == nil {
				promised = before
				backups.Add(1)
			}
			return err
		}
		rewrite := func(conn *pgconn.PgConn) error {
			round++
			_, err := execute(t.Context(), conn, churn, round, churnRows)
			if err == nil {
				_, err = execute(t.Context(), conn, "ADMIN COMPACT TABLE churn")
			}
			return err
		}
		isMidway := func() bool { return countFiles(t, place, "*.meta") > countFiles(t, place, "*.manifest") }
		transferUntilKilled(t, server, all, func() bool { return backups.Load() > 2 && isMidway() }, backUp, rewrite)
		if isMidway() {
			interrupted++
		}

		server = harness.Start(t, t.TempDir(), "--restore", "file://"+place)
		conn := harness.Connect(t, server.PG)
		harness.Check(t, audit(t.Context(), t, conn))
		harness.Expect(t, conn, "SELECT count(*), count(DISTINCT k), count(DISTINCT round) FROM churn", fmt.Sprint(churnRows, churnRows, 1))
		least := map[int]int{}
		for _, row := range promised {
			var id, count int
			fmt.Sscan(row, &id, &count)
			least[id] = count
		}
		for _, w := range all {
			stored := ledgerOf(t, conn, w)
			if stored < least[w.id] || stored > w.acknowledged+1 {
				t.Fatalf("teller %d has %d transfers, and had %d before the backup and %d at the kill", w.id, stored, least[w.id], w.acknowledged)
			}
			w.acknowledged = stored
		}
	}
}

func TestAKilledRestoreNeverServesAndCanBeRunAgain(t *testing.T) {
	t.Parallel()
	url, conn := "file://"+t.TempDir(), harness.Connect(t, harness.Start(t, t.TempDir()).PG)
	harness.Query(t, conn, "CREATE TABLE t (k INT, v TEXT) DUPLICATE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 64")
	harness.Check(t, copyNoise(t, conn, "t", 100_000))
	harness.Query(t, conn, "BACKUP TO '"+url+"'")

	var dir string
	for attempts := 0; dir == "" || countFiles(t, dir, "restore-unfinished") == 0; attempts++ {
		if dir = t.TempDir(); attempts == 20 {
			t.Fatal("no kill came within a restore")
		}
		p := harness.Launch(t, dir, "--restore", url)
		for deadline := time.Now().Add(time.Minute); countFiles(t, dir, "segments/*") == 0; time.Sleep(100 * time.Microsecond) {
			if time.Now().After(deadline) {
				t.Fatal("the restore copies nothing")
			}
		}
		p.Stop(os.Kill)
	}
	code, stderr := harness.Launch(t, dir).Wait()
	expectExit(t, 1, "did not finish. Run the restore again", code, stderr)

	p := harness.Start(t, dir, "--restore", url)
	harness.Expect(t, harness.Connect(t, p.PG), "SELECT sum(k), count(DISTINCT v) FROM t", "4999950000 100000")
	stopCleanly(t, p, os.Interrupt)
	code, stderr = harness.Launch(t, dir, "--restore", url).Wait()
	expectExit(t, 1, "it is not empty", code, stderr)
}
