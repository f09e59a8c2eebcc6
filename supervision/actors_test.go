package supervision

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

const upsertTable = "CREATE TABLE t (k INT, v INT) UNIQUE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 1"

func TestCommitsDuringASyncShareTheNext(t *testing.T) {
	const writers = 8
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run(upsertTable)
	c.run("INSERT INTO t VALUES (1, 0)")

	var commits, largestRound atomic.Int64
	n.watch(func(message host.Message) {
		switch m := message.(type) {
		case publisher.Commit:
			commits.Add(1)
		case tablet.Publish:
			largestRound.Store(max(largestRound.Load(), int64(len(m.Writes))))
		}
	})
	hold := make(chan struct{})
	n.holdIO.Store(&hold)
	var wg sync.WaitGroup
	for i := range writers {
		writer := n.client()
		wg.Go(func() {
			if _, err := writer.try(fmt.Sprintf("INSERT INTO t VALUES (1, 7), (%d, 7)", 10+i)); err != nil {
				t.Error(err)
			}
		})
	}
	eventually(t, "every commit is with the publisher", func() bool { return commits.Load() == writers })
	// Nothing is visible before its sync, and a read does not wait for it.
	c.expect("SELECT count(*), sum(v) FROM t", "1 0")
	close(hold)
	wg.Wait()
	if largestRound.Load() != writers-1 {
		t.Fatalf("the largest round had %d writes, want all but the first of %d", largestRound.Load(), writers)
	}
	c.expect("SELECT count(*), sum(v) FROM t", "9 63")
}

func TestIdleTabletsHaveNoActor(t *testing.T) {
	const permanent = 8 // The root, the publisher, the directory, the compactor, the janitor, the refresher, the parent of subscribers and one planner.
	limits := DefaultLimits()
	limits.IdleTablet = 2 * time.Millisecond
	n := startNode(t, t.TempDir(), limits)
	c := n.client()
	c.run("CREATE TABLE t (k INT, v INT) UNIQUE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 500")
	if alive := n.alive.Load(); alive != permanent {
		t.Fatalf("%d actors for tablets that were never used", alive-permanent)
	}
	for v := range 3 {
		must(t, c.copy("t", pairs(0, 300, v)))
		eventually(t, "the tablets stop", func() bool { return n.alive.Load() == permanent })
		c.expect("SELECT count(*), sum(v) FROM t", fmt.Sprint(300, " ", 300*v))
	}
	eventually(t, "their tails are given back", func() bool { return n.budget.Used() == 0 })
}

func TestASnapshotOutlivesUpsertsSwapsAndItsTable(t *testing.T) {
	limits := DefaultLimits()
	limits.TailRowsets = 4
	n := startNode(t, t.TempDir(), limits)
	c, reader := n.client(), n.client()
	c.run(upsertTable)
	must(t, c.copy("t", pairs(0, 200_000, 1)))
	c.run("INSERT INTO t VALUES (5, 1)")

	// The reader is held just before it starts to scan.
	var held atomic.Bool
	release := make(chan struct{})
	n.watch(func(message host.Message) {
		if _, isServed := message.(tablet.Served); isServed && !held.Swap(true) {
			<-release
		}
	})
	e, err := reader.start("SELECT count(*), sum(v) FROM t")
	must(t, err)
	eventually(t, "the reader has its snapshot", held.Load)
	for k := range 20 {
		c.run(fmt.Sprintf("INSERT INTO t VALUES (%d, 2)", k))
	}
	must(t, c.copy("t", pairs(100_000, 200_000, 2)))
	c.expect("SELECT count(*), sum(v) FROM t", "300000 500020")
	c.run("DROP TABLE t FORCE")
	close(release)
	if rows, err := drain(e); err != nil || rows != "200000 200000" {
		t.Fatalf("the old snapshot read %q, %v", rows, err)
	}
	eventually(t, "the dropped table's files go", func() bool { return n.files() == 0 })
}

func TestALoadCatchesUpWithWhatCommittedMeanwhile(t *testing.T) {
	limits := DefaultLimits()
	limits.SegmentRows, limits.TailRowsets = 50_000, 3
	n := startNode(t, t.TempDir(), limits)
	c, slow := n.client(), n.client()
	c.run(upsertTable)
	c.run("INSERT INTO t VALUES (0, 1)")
	var flushed atomic.Bool
	n.watch(func(message host.Message) {
		if _, isFlushed := message.(tablet.Flushed); isFlushed {
			flushed.Store(true)
		}
	})
	e, err := slow.startCopy("t", append(pairs(0, 200_000, 8), pairs(0, 200_000, 9)...))
	must(t, err)
	defer e.Close()
	eventually(t, "the load has a file", flushed.Load)

	// These replace the row that the load marked, and take the tail through swaps.
	for k := range 10 {
		c.run(fmt.Sprintf("INSERT INTO t VALUES (0, 2), (%d, 2)", k+1))
	}
	must(t, c.copy("t", pairs(190_000, 20_000, 3)))
	c.run("INSERT INTO t VALUES (7, 4)")
	_, err = e.Finish()
	must(t, err)
	c.expect("SELECT v, count(*) FROM t GROUP BY v ORDER BY v", "3 10000|9 200000")
	c.expect("SELECT sum(row_count - deleted_rows) FROM sys.rowsets", "210000")
}

// In a cluster a Flushed may come by way of an earlier owner, after the Commit that has its file.
func TestAFlushedThatTrailsItsCommitCostsNoRow(t *testing.T) {
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run(upsertTable)
	c.run("INSERT INTO t VALUES (0, 1)")
	// Each message is seen at the directory, and then at the tablet.
	var flushes, commits atomic.Int64
	n.watch(func(message host.Message) {
		switch m := message.(type) {
		case tablet.Commit:
			commits.Add(1)
		case tablet.Flushed:
			if flushes.Add(1) == 2 {
				eventually(t, "the Commit is on its way", func() bool { return commits.Load() > 0 })
				n.tree.Send(n.envs.planners.Tablets, m)
				n.tree.Send(n.envs.planners.Tablets, m)
				eventually(t, "a Flushed is behind it", func() bool { return flushes.Load() == 4 })
			}
		}
	})
	must(t, c.copy("t", pairs(0, 20_000, 2)))
	c.expect("SELECT v, count(*) FROM t GROUP BY v", "2 20000")
}

func TestAFullTailBecomesOneRowsetForEachRun(t *testing.T) {
	limits := DefaultLimits()
	limits.TailRowsets = 4
	c := startNode(t, t.TempDir(), limits).client()
	c.run(upsertTable)
	const rowsets = "SELECT start_version, end_version, row_count, deleted_rows, segments FROM sys.rowsets ORDER BY 1"
	c.run("INSERT INTO t VALUES (1, 1), (2, 1)")
	c.run("INSERT INTO t VALUES (2, 2), (3, 2)")
	must(t, c.copy("t", pairs(3, 10_000, 3)))
	c.run("INSERT INTO t VALUES (4, 4)")
	c.expect(rowsets, "0 1 0 0 0|2 2 2 1 0|3 3 2 1 0|4 4 10000 1 1|5 5 1 0 0")
	c.run("INSERT INTO t VALUES (1, 5)")
	eventually(t, "the swap", func() bool { return strings.Count(c.run(rowsets), "|") == 3 })
	c.expect(rowsets, "0 1 0 0 0|2 3 1 0 1|4 4 10000 1 1|5 6 2 0 1") // Dead rows are not written.
	c.expect("SELECT k, v FROM t WHERE k < 6 ORDER BY k", "1 5|2 2|3 3|4 4|5 3")
}

func TestAnUnfinishedLoadLeavesNothing(t *testing.T) {
	limits := DefaultLimits()
	limits.SegmentRows = 20_000
	n := startNode(t, t.TempDir(), limits)
	c := n.client()
	c.run(upsertTable)
	for name, end := range map[string]func(loading client, e *Execution){
		"abandoned":    func(_ client, e *Execution) { e.Close() },
		"disconnected": func(loading client, _ *Execution) { loading.Close() },
		"cancelled": func(loading client, e *Execution) {
			loading.Cancel()
			_, err := e.Finish()
			expectState(t, err, sqlerr.QueryCanceled)
		},
		"bad row": func(_ client, e *Execution) {
			must(t, e.Write([]byte("x,1\n")))
			_, err := e.Finish()
			expectState(t, err, sqlerr.InvalidTextRepresentation)
		},
		"table replaced": func(_ client, e *Execution) {
			c.run("DROP TABLE t FORCE")
			c.run(upsertTable)
			_, err := e.Finish()
			expectState(t, err, sqlerr.UndefinedTable)
		},
	} {
		loading := n.client()
		e, err := loading.startCopy("t", pairs(0, 300_000, 1))
		must(t, err)
		eventually(t, name+": files are written", func() bool { return n.files() > 1 })
		end(loading, e)
		eventually(t, name+": files and memory go", func() bool { return n.files() == 0 && n.budget.Used() < 1<<20 })
		c.expect("SELECT count(*) FROM t", "0")
	}
}

func TestAClientThatDoesNotReadHoldsUpOnlyItself(t *testing.T) {
	n := startNode(t, t.TempDir(), DefaultLimits())
	c, stalled := n.client(), n.client()
	c.run(upsertTable)
	must(t, c.copy("t", pairs(0, 400_000, 1)))
	e, err := stalled.start("SELECT k FROM t")
	must(t, err)
	c.run("INSERT INTO t VALUES (-1, 1)")
	c.expect("SELECT count(*) FROM t", "400001")

	// Had the query run ahead of its client, it would be over and could not be cancelled.
	stalled.Cancel()
	_, err = drain(e)
	expectState(t, err, sqlerr.QueryCanceled)
}
