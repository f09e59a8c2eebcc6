//go:build long && unix

package server_test

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

func number(t *testing.T, conn *pgconn.PgConn, sql string) int {
	t.Helper()
	n, err := strconv.Atoi(harness.Query(t, conn, sql)[0])
	harness.Check(t, err)
	return n
}

func TestSingleRowCommitsLeaveFewRowsets(t *testing.T) {
	const commits, writers, fewDozen = 100_000, 16, 36
	for name, key := range map[string]string{"duplicate": "DUPLICATE KEY(k)", "merge_on_write": "UNIQUE KEY(k)"} {
		t.Run(name, func(t *testing.T) {
			p := harness.Start(t, t.TempDir())
			conn := harness.Connect(t, p.PG)
			harness.Query(t, conn, "CREATE TABLE t (k INT, v INT) "+key+" DISTRIBUTED BY HASH(k) BUCKETS 1")
			var running sync.WaitGroup
			for first := range writers {
				conn := harness.Connect(t, p.PG)
				running.Go(func() {
					for i := first; i < commits; i += writers {
						// The keys come in no order, so that rowsets overlap and cannot just be linked.
						if err := conn.Exec(t.Context(), fmt.Sprintf("INSERT INTO t VALUES (%d, 1)", i*7919%commits)).Close(); err != nil {
							t.Error(err)
							return
						}
					}
				})
			}
			running.Wait()

			// A rowset of the tail has a row and no file.
			tail := number(t, conn, "SELECT count(*) FROM sys.rowsets WHERE segments = 0 AND row_count = 1")
			others := number(t, conn, "SELECT count(*) FROM sys.rowsets WHERE segments > 0 OR row_count <> 1")
			t.Logf("%d rowsets, and %d in the tail", others, tail)
			if others > fewDozen || tail > 2*supervision.DefaultLimits().TailRowsets {
				t.Error("that is too many")
			}
			harness.Expect(t, conn, "SELECT version FROM sys.tablets", fmt.Sprint(commits+1))
			harness.Expect(t, conn, "SELECT count(DISTINCT k), sum(v) FROM t", fmt.Sprint(commits, commits))
			harness.ExpectNoFailedCompaction(t, conn)
		})
	}
}

const overwrittenRows = 100_000

func TestOverwrittenTablesGiveTheirSpaceBack(t *testing.T) {
	const overwrites = 20
	for name, definition := range map[string]string{
		"merge_on_write": "(k INT, v TEXT, round INT) UNIQUE KEY(k)",
		"merge_on_read":  `(k INT, v TEXT, round INT) UNIQUE KEY(k) PROPERTIES ("enable_unique_key_merge_on_write" = "false")`,
		"aggregate":      "(k INT, v TEXT REPLACE, round INT MAX) AGGREGATE KEY(k)",
	} {
		for way, write := range map[string]func(*testing.T, *pgconn.PgConn, int){"copy": writeByCopy, "small_inserts": writeBySmallInserts} {
			t.Run(name+"/"+way, func(t *testing.T) {
				t.Parallel()
				dir := t.TempDir()
				conn := harness.Connect(t, harness.Start(t, dir).PG)
				harness.Query(t, conn, "CREATE TABLE t "+definition)
				// The smallest that a fresh load can be: nothing of it is in the commit log.
				writeByCopy(t, conn, 0)
				fresh := measureFolder(t, dir)
				for round := 1; round <= overwrites; round++ {
					write(t, conn, round)
				}
				var now folderSize
				harness.Eventually(t, func() error {
					// The segments have a tighter bound, or two whole copies of the table could pass by a few bytes.
					if now = measureFolder(t, dir); now.wholeBytes >= 2*fresh.wholeBytes || now.segmentBytes >= fresh.segmentBytes*7/4 {
						return fmt.Errorf("after a minute the folder takes %+v, and with a fresh load took %+v", now, fresh)
					}
					return nil
				})
				t.Logf("fresh %+v, overwritten %+v", fresh, now)
				harness.Expect(t, conn, "SELECT round, count(*), count(DISTINCT v) FROM t GROUP BY round", fmt.Sprint(overwrites, overwrittenRows, overwrittenRows))
				harness.ExpectNoFailedCompaction(t, conn)
			})
		}
	}
}

func writeByCopy(t *testing.T, conn *pgconn.PgConn, round int) {
	var lines []byte
	for k := range overwrittenRows {
		lines = fmt.Appendf(lines, "%d\t%s\t%d\n", k, appendNoise(nil, round*overwrittenRows+k), round)
	}
	_, err := conn.CopyFrom(t.Context(), bytes.NewReader(lines), "COPY t FROM STDIN")
	harness.Check(t, err)
}

// writeBySmallInserts keeps each statement small enough to travel in its commit record.
func writeBySmallInserts(t *testing.T, conn *pgconn.PgConn, round int) {
	tuples := make([]string, 250)
	for first := 0; first < overwrittenRows; first += len(tuples) {
		for i := range tuples {
			tuples[i] = fmt.Sprintf("(%d, '%s', %d)", first+i, appendNoise(nil, round*overwrittenRows+first+i), round)
		}
		harness.Query(t, conn, "INSERT INTO t VALUES "+strings.Join(tuples, ", "))
	}
}
