package supervision

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/storage/blob"
)

func TestALongQueryKeepsItsFilesThroughCompactions(t *testing.T) {
	n, c := startUnmerged(t, briskLimits())
	served := stallFirst[tablet.Served](n)
	e, err := n.client().start("SELECT count(*), sum(v) FROM t")
	must(t, err)
	eventually(t, "the reader has its snapshot", served.reached.Load)
	for v := range 4 {
		must(t, c.copy("t", pairs(0, 60_000, v)))
		c.run("DELETE FROM t WHERE k < 100")
		c.run("ADMIN COMPACT TABLE t")
	}
	reclaims := tally[publisher.Reclaimed](n)
	eventually(t, "the janitor has been by", func() bool { return reclaims.Load() > 2 })
	served.release()
	if rows, err := drain(e); err != nil || rows != "60000 200000" {
		t.Fatalf("the old snapshot read %q, %v", rows, err)
	}
	eventually(t, "its files go", func() bool { return n.files() == 1 })
	c.expect("SELECT count(*), sum(v) FROM t", "59900 179700")
}

func TestOnlyADroppedTablesFilesGo(t *testing.T) {
	n, c := startUnmerged(t, briskLimits())
	c.run("CREATE TABLE kept (k INT, v INT) DUPLICATE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 2")
	must(t, c.copy("kept", pairs(0, 50_000, 1)))
	c.run("DROP TABLE t FORCE")
	eventually(t, "its files go", func() bool { return n.files() == 2 })
	c.expect("SELECT sum(v) FROM kept", "50000")
}

func TestTheBinKeepsFilesUntilTheyExpire(t *testing.T) {
	limits := briskLimits()
	n, c := startUnmerged(t, limits)
	files := n.files()
	c.run("TRUNCATE t")
	must(t, c.copy("t", pairs(0, 50_000, 1)))
	c.run("DROP TABLE t")
	n.stop()

	n = startNode(t, n.dir, limits)
	c = n.client()
	c.run("RECOVER TABLE t")
	c.run("RECOVER TABLE t AS earlier")
	c.expect("SELECT (SELECT sum(v) FROM t), (SELECT sum(v) FROM earlier)", "50000 200000")
	c.run("DROP TABLE t")
	c.run("DROP CATALOG RECYCLE BIN WHERE name = 't'")
	eventually(t, "the freed files go", func() bool { return n.files() == files })
	c.run("DROP SCHEMA public CASCADE")
	n.stop()

	limits.Bin = time.Millisecond
	n = startNode(t, n.dir, limits)
	eventually(t, "the expired files go", func() bool { return n.files() == 0 })
	n.client().expect("SELECT count(*) FROM sys.recycle_bin", "0")
}

func TestALoadsFilesStayWhileItRunsAndGoWhenItIsAbandoned(t *testing.T) {
	limits := briskLimits()
	limits.SegmentRows = 50_000
	n, c := startUnmerged(t, limits)
	c.run("CREATE TABLE other (k INT, v INT) DUPLICATE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 1")
	load := func(table string) *Execution {
		before := n.files()
		e, err := n.client().startCopy(table, pairs(0, 300_000, 1))
		must(t, err)
		eventually(t, "the load has a file", func() bool { return n.files() > before })
		return e
	}
	abandoned, slow := load("t"), load("other")
	defer slow.Close()
	sweeps := tally[publisher.Passed](n)
	abandoned.Close()
	eventually(t, "a sweep", func() bool { return sweeps.Load() > 0 })
	_, err := slow.Finish()
	must(t, err)
	n.awaitNoStrayFile(c)
	c.expect("SELECT sum(v) FROM t", "200000")
	c.expect("SELECT sum(v) FROM other", "300000")
}

func TestASweepFollowsARestartAndSparesForeignFiles(t *testing.T) {
	n, c := startUnmerged(t, briskLimits())
	orphan, foreign := filepath.Join(n.dir, "segments", blob.ID{Writer: 7}.String()), filepath.Join(n.dir, "segments", "notes.txt")
	must(t, os.WriteFile(orphan, nil, 0o600))
	must(t, os.WriteFile(foreign, nil, 0o600))
	panicOn[tablet.Fragment](2)(n)
	c.expect("SELECT sum(v) FROM t", "200000")
	eventually(t, "the orphan goes", func() bool { return n.files() == 6 })
	_, err := os.Stat(foreign)
	must(t, err)
}

func TestTheFilesOfACommitInFlightAreNotOrphans(t *testing.T) {
	type marker struct{}
	n := startNode(t, t.TempDir(), briskLimits())
	c := n.client()
	c.run(manualTable)
	disk := make(chan struct{})
	finishSync := sync.OnceFunc(func() { close(disk) })
	defer finishSync()
	var syncing atomic.Bool
	var barriers, passed atomic.Int64
	n.watch(func(message host.Message) {
		switch message.(type) {
		case tablet.Proposal: // The publisher answers it with the sync, and only that is held.
			n.holdIO.Store(&disk)
			n.tree.Send(n.tree.Child(publisherName), marker{})
		case marker:
			n.holdIO.Store(nil)
			syncing.Store(true)
		case publisher.Barrier:
			barriers.Add(1)
		case publisher.Passed:
			passed.Add(1)
		}
	})
	loading := n.client()
	var finished sync.WaitGroup
	finished.Go(func() { _ = loading.copy("t", pairs(0, 60_000, 9)) })
	eventually(t, "the record is being synced", syncing.Load)

	// The planner dies, and the load's writer with it.
	n.tree.Stop(loading.planner)
	finished.Wait()
	eventually(t, "the janitor suspects the file", func() bool { return barriers.Load() > 0 })
	time.Sleep(20 * briskLimits().Janitor)
	if n.files() != 1 || passed.Load() > 0 {
		t.Fatalf("%d files are left, and %d barriers were passed", n.files(), passed.Load())
	}
	finishSync()
	eventually(t, "the sweep goes on", func() bool { return passed.Load() > 0 })
	c.await("SELECT sum(v) FROM t", "540000")
	n.stop()
	startNode(t, n.dir, briskLimits()).client().expect("SELECT sum(v) FROM t", "540000")
}

// roomTaken counts blocks, as Badger's files are sparse.
func (n *testNode) roomTaken() (sizeBytes int64) {
	_ = filepath.WalkDir(n.dir, func(path string, _ fs.DirEntry, _ error) error {
		var stat syscall.Stat_t
		if syscall.Stat(path, &stat) == nil {
			sizeBytes += stat.Blocks * 512
		}
		return nil
	})
	return sizeBytes
}

func TestAnOverwrittenTableShrinksBack(t *testing.T) {
	const columns = "CREATE TABLE t (k INT, v TEXT"
	for model, create := range map[string]string{
		"on write":  columns + ") UNIQUE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 2",
		"on read":   columns + `) UNIQUE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 2 PROPERTIES ("enable_unique_key_merge_on_write" = "false")`,
		"aggregate": columns + " REPLACE) AGGREGATE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 2",
		"duplicate": columns + ") DUPLICATE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 2",
	} {
		for size, rowsPerWrite := range map[string]int{"large": 8000, "small": 400} {
			t.Run(model+"/"+size, func(t *testing.T) {
				t.Parallel()
				const rows = 8000
				limits := briskLimits()
				limits.Compaction.QuietAfter = 200 * time.Millisecond
				n := startNode(t, t.TempDir(), limits)
				c := n.client()
				c.run(create)
				must(t, c.copy("t", noisyRows(0, rows, 0)))
				fresh := n.roomTaken()
				for round := 1; round <= 20; round++ {
					if model == "duplicate" {
						c.run("DELETE FROM t WHERE k >= 0")
					}
					for first := 0; first < rows; first += rowsPerWrite {
						must(t, c.copy("t", noisyRows(first, rowsPerWrite, round)))
					}
				}
				eventually(t, "the folder shrinks", func() bool { return n.roomTaken() < 2*fresh })
				c.expect("SELECT count(*) FROM t WHERE v LIKE '20-%'", fmt.Sprint(rows))
			})
		}
	}
}

// noisyRows returns lines that do not compress much, so that they outweigh an empty folder.
func noisyRows(first, count, round int) []byte {
	var text strings.Builder
	for k := first; k < first+count; k++ {
		fmt.Fprintf(&text, "%d,%d-", k, round)
		for i := range 6 {
			fmt.Fprintf(&text, "%x", uint64(6*k+i+round)*0x9e3779b97f4a7c15)
		}
		text.WriteByte('\n')
	}
	return []byte(text.String())
}
