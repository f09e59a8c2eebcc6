package races

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

// withoutMerges starts a node whose compactor never catches up by itself, and whose every write is a file.
func withoutMerges(t *testing.T, properties string) *arena {
	limits := supervision.DefaultLimits()
	limits.SmallWriteBytes, limits.SlowWritesAbove = 0, 4
	limits.Compaction.LeastScore, limits.Compaction.QuietAfter = 1<<30, time.Hour
	a := &arena{T: t, config: supervision.Config{DataDir: t.TempDir(), MemoryBytes: 256 << 20, Threads: 2, Limits: limits}}
	a.start()
	harness.Query(t, a.conn, "CREATE TABLE t (k INT) DUPLICATE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 1 PROPERTIES ("+properties+")")
	return a
}

// insertOverlapping adds a rowset that no merge can just link.
func insertOverlapping(c client) error { return c.change(2, "INSERT INTO t VALUES (0), (1)") }

func (a *arena) pileUp(writers, writesEach int) {
	a.together(writers, func(_ int, c client) error {
		return times(writesEach, func(int) error { return insertOverlapping(c) })
	})
	harness.Expect(a.T, a.conn, "SELECT count(*) FROM sys.rowsets WHERE row_count > 0", fmt.Sprint(writers*writesEach))
}

// quickestWrite is the least of several, which a busy machine can hardly raise.
func (a *arena) quickestWrite(writes int) time.Duration {
	c, took := a.connect(), make([]time.Duration, writes)
	for i := range took {
		began := time.Now()
		harness.Check(a.T, insertOverlapping(c))
		took[i] = time.Since(began)
	}
	return slices.Min(took)
}

func TestWritersAreSlowedWhileCompactionLags(t *testing.T) {
	t.Parallel()
	const heldBack = 200 * time.Millisecond
	a := withoutMerges(t, `"disable_auto_compaction" = "false"`)
	a.pileUp(50, 3)
	if took := a.quickestWrite(2); took < heldBack {
		t.Errorf("behind 150 rowsets, a write took only %v", took)
	}
	harness.Query(t, a.conn, "ADMIN COMPACT TABLE t")
	if took := a.quickestWrite(10); took >= heldBack {
		t.Errorf("after the merge, a write still took %v", took)
	}
	harness.Expect(t, a.conn, "SELECT k, count(*) FROM t GROUP BY k ORDER BY k", "0 162", "1 162")
}

// Doris refuses a load beyond 2,000 rowsets in a tablet.
func TestNoWriterIsRefusedForTooManyVersions(t *testing.T) {
	for _, disabled := range []bool{false, true} {
		t.Run(fmt.Sprint("disable_auto_compaction=", disabled), func(t *testing.T) {
			t.Parallel()
			a := withoutMerges(t, fmt.Sprintf(`"disable_auto_compaction" = "%t"`, disabled))
			a.pileUp(210, 10)
			harness.Query(t, a.conn, "ADMIN COMPACT TABLE t")
			harness.Expect(t, a.conn, "SELECT end_version, row_count FROM sys.rowsets", "2101 4200")
		})
	}
}
