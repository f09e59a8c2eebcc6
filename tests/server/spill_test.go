//go:build long && linux

package server_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

const (
	spillMemoryBytes = 512 << 20
	// Row k of the table big has v = k * scatter % bigRows. The two are coprime, so each v occurs once.
	bigRows    = 20_000_000
	scatter    = 7_654_321
	windowRows = 2_000_000
	bigSum     = bigRows * (bigRows - 1) / 2
)

// spillingQueries each need more memory than there is.
var spillingQueries = []struct{ name, sql, want string }{
	{"groups", "SELECT count(*), max(n), sum(k), sum(length(note)) FROM (SELECT note, count(*) AS n, min(k) AS k FROM big GROUP BY v, note) g",
		fmt.Sprint(bigRows, 1, bigSum, noteBytes*bigRows)},
	{"join", fmt.Sprintf("SELECT count(*), sum(b.v), count(*) FILTER (WHERE a.k * %d %% %d <> b.k OR a.note = b.note AND a.k <> b.k) FROM big a JOIN big b ON a.v = b.k", scatter, bigRows),
		fmt.Sprint(bigRows, bigSum, 0)},
	// The window's rows are fewer, and are wide so that they still do not fit.
	{"window", fmt.Sprintf(`SELECT count(*), count(*) FILTER (WHERE n = v + 1 AND before = v - 1 AND running = v * (v + 1) / 2 AND moving = least(v, 100000) + 1 AND total = %d), max(length(wide))
		FROM (SELECT v, wide, row_number() OVER w AS n, lag(v, 1, -1) OVER w AS before, sum(v) OVER w AS running, count(k) OVER (w RANGE 100000 PRECEDING) AS moving,
		sum(v) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) AS total
		FROM (SELECT k, v, repeat(note, 16) AS wide FROM big WHERE v < %d) b WINDOW w AS (ORDER BY v)) t`, windowRows*(windowRows-1)/2, windowRows),
		fmt.Sprint(windowRows, windowRows, 16*noteBytes)},
}

const (
	sortingQuery = "SELECT v, k, note FROM big ORDER BY v"
	noteBytes    = 16
)

func loadBig(t *testing.T, conn *pgconn.PgConn) {
	harness.Query(t, conn, `CREATE TABLE big (k BIGINT, v BIGINT, note TEXT) DUPLICATE KEY(k) PROPERTIES ("disable_auto_compaction" = "true")`)
	harness.Query(t, conn, "CREATE TABLE small (k INT); INSERT INTO small VALUES (2), (1), (2)")
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() {
		out := bufio.NewWriterSize(writer, 1<<16)
		for k := range uint64(bigRows) {
			fmt.Fprintf(out, "%d\t%d\t%016x\n", k, k*scatter%bigRows, k*0x9E3779B97F4A7C15)
		}
		writer.CloseWithError(out.Flush())
	}()
	_, err := conn.CopyFrom(t.Context(), reader, "COPY big FROM STDIN")
	harness.Check(t, err)
}

func answers(ctx context.Context, conn *pgconn.PgConn, sql string, want ...string) error {
	result := conn.ExecParams(ctx, sql, nil, nil, nil, nil).Read()
	if got := harness.Lines(result.Rows); result.Err != nil || !slices.Equal(got, want) {
		return fmt.Errorf("%s: got %q and error %v, want %q", sql, got, result.Err, want)
	}
	return nil
}

func sortsBig(ctx context.Context, conn *pgconn.PgConn) error {
	result, next := conn.ExecParams(ctx, sortingQuery, nil, nil, nil, nil), 0
	for ; result.NextRow(); next++ {
		v, _ := strconv.Atoi(string(result.Values()[0]))
		if k, _ := strconv.Atoi(string(result.Values()[1])); v != next || k*scatter%bigRows != v {
			return fmt.Errorf("row %d of the sort is %s", next, result.Values())
		}
	}
	if _, err := result.Close(); err != nil || next != bigRows {
		return fmt.Errorf("the sort gave %d rows and error %v", next, err)
	}
	return nil
}

func TestQueriesLargerThanMemorySpill(t *testing.T) {
	dataDir := t.TempDir()
	p := harness.Start(t, dataDir, "--memory", fmt.Sprint(spillMemoryBytes))
	conn := harness.Connect(t, p.PG)
	loadBig(t, conn)
	stored := segmentFiles(t, dataDir)
	spillFiles := func() int {
		return len(slices.DeleteFunc(segmentFiles(t, dataDir), func(path string) bool { return slices.Contains(stored, path) }))
	}
	expectFiles := func(t *testing.T, some bool) {
		t.Helper()
		harness.Eventually(t, func() error {
			if count := spillFiles(); count > 0 != some {
				return fmt.Errorf("there are %d temporary files", count)
			}
			return nil
		})
	}
	expectPeak := func(t *testing.T) {
		t.Helper()
		peak := p.PeakBytes()
		if t.Logf("the server's peak so far is %d MiB", peak>>20); peak >= spillMemoryBytes*5/4 {
			t.Error("that is a quarter over the limit")
		}
	}

	jobs := map[string]func(context.Context, *pgconn.PgConn) error{"sort": sortsBig}
	statements := []string{sortingQuery}
	for _, q := range spillingQueries {
		jobs[q.name] = func(ctx context.Context, conn *pgconn.PgConn) error { return answers(ctx, conn, q.sql, q.want) }
		statements = append(statements, q.sql)
	}
	// beside runs large queries at once, and short ones until those are done.
	beside := func(t *testing.T, names ...string) {
		var running sync.WaitGroup
		for _, name := range names {
			conn := harness.Connect(t, p.PG)
			running.Go(func() {
				if err := jobs[name](t.Context(), conn); err != nil {
					t.Error(err)
				}
			})
		}
		finished, finish := context.WithCancel(t.Context())
		defer running.Wait()
		go func() { running.Wait(); finish() }()
		var slowest time.Duration
		for short := harness.Connect(t, p.PG); finished.Err() == nil; time.Sleep(50 * time.Millisecond) {
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			start := time.Now()
			err := answers(ctx, short, "SELECT k, count(*) FROM small GROUP BY k ORDER BY k", "1 1", "2 2")
			cancel()
			harness.Check(t, err)
			slowest = max(slowest, time.Since(start))
		}
		t.Logf("the slowest short query took %v", slowest)
		expectFiles(t, false)
		expectPeak(t)
	}
	t.Run("together", func(t *testing.T) { beside(t, "groups", "join", "sort") })
	t.Run("window", func(t *testing.T) { beside(t, "window") })

	t.Run("stopped", func(t *testing.T) {
		for _, sql := range statements {
			ended := make(chan error, 1)
			go func() { ended <- conn.Exec(t.Context(), sql).Close() }()
			expectFiles(t, true)
			harness.Check(t, conn.CancelRequest(t.Context()))
			if err := <-ended; harness.State(err) != "57014" {
				t.Errorf("%s, canceled: got %v", sql, err)
			}
			expectFiles(t, false)

			harness.Query(t, conn, "SET statement_timeout = 200")
			if err := conn.Exec(t.Context(), sql).Close(); harness.State(err) != "57014" {
				t.Errorf("%s, with a timeout: got %v", sql, err)
			}
			harness.Query(t, conn, "RESET statement_timeout")
			expectFiles(t, false)
		}
		// Each canceled query held half of the limit. If any still did, this one would have to spill.
		result := conn.ExecParams(t.Context(), "SELECT v, k, note FROM big WHERE k < 3000000 ORDER BY v", nil, nil, nil, nil)
		if !result.NextRow() || spillFiles() > 0 {
			t.Error("a sort of a third of the limit did not run in memory")
		}
		_, err := result.Close()
		harness.Check(t, err)
		expectPeak(t)
	})
}
