package supervision

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupe-db/troupe/actors/compactor"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	manualTable = upsertTable + ` PROPERTIES ("disable_auto_compaction" = "true")`
	enableAuto  = `ALTER TABLE t SET ("disable_auto_compaction" = "false")`
	liveRowsets = "SELECT start_version, end_version, row_count, deleted_rows FROM sys.rowsets ORDER BY 1"
	jobStates   = "SELECT state FROM sys.compactions"
)

// briskLimits shortens the waits of the compactor and the janitor, but leaves no tablet quiet.
func briskLimits() Limits {
	limits := DefaultLimits()
	limits.Janitor, limits.Compaction.Every, limits.Compaction.QuietAfter = 2*time.Millisecond, 2*time.Millisecond, time.Hour
	return limits
}

// startUnmerged returns a node whose table t has the keys below 60,000 in five
// files that overlap, and sums to 200,000. Nothing compacts it unasked.
func startUnmerged(t *testing.T, limits Limits) (*testNode, client) {
	n := startNode(t, t.TempDir(), limits)
	c := n.client()
	c.run(manualTable)
	for i := range 5 {
		must(t, c.copy("t", pairs(i*10_000, 20_000, i+1)))
	}
	return n, c
}

func (c client) await(sql, want string) {
	c.t.Helper()
	eventually(c.t, sql+" gives "+want, func() bool {
		// A restart can fail any statement.
		got, err := c.try(sql)
		return err == nil && got == want
	})
}

// awaitNoStrayFile waits until the folder has just the files of the live rowsets.
func (n *testNode) awaitNoStrayFile(c client) {
	n.t.Helper()
	eventually(n.t, "every file is a live rowset's", func() bool {
		listed, err := c.try("SELECT coalesce(sum(segments), 0) FROM sys.rowsets")
		return err == nil && listed == fmt.Sprint(n.files())
	})
}

// runAside starts a statement on a connection of its own, and returns the wait for its end.
func (n *testNode) runAside(sql string) (client, func() error) {
	c, result := n.client(), make(chan error, 1)
	go func() {
		_, err := c.try(sql)
		result <- err
	}()
	return c, func() error { return <-result }
}

// stall holds up the actor that is about to get the first message of a type.
type stall struct {
	reached atomic.Bool
	open    chan struct{}
	release func()
}

func stallFirst[M host.Message](n *testNode) *stall {
	s := &stall{open: make(chan struct{})}
	s.release = sync.OnceFunc(func() { close(s.open) })
	n.t.Cleanup(s.release)
	n.watch(func(message host.Message) {
		if _, matches := message.(M); matches && !s.reached.Swap(true) {
			<-s.open
		}
	})
	return s
}

// tally counts the deliveries of a type of message.
func tally[M host.Message](n *testNode) *atomic.Int64 {
	count := new(atomic.Int64)
	n.watch(func(message host.Message) {
		if _, matches := message.(M); matches {
			count.Add(1)
		}
	})
	return count
}

func TestMarksPublishedDuringAMergeReachItsOutput(t *testing.T) {
	n, c := startUnmerged(t, briskLimits())
	leased := stallFirst[tablet.Leased](n)
	_, compacted := n.runAside("ADMIN COMPACT TABLE t")
	eventually(t, "the lease is granted", leased.reached.Load)
	c.run("INSERT INTO t VALUES (0, 100)")
	c.run("DELETE FROM t WHERE k BETWEEN 9998 AND 10001")
	must(t, c.copy("t", pairs(45_000, 20_000, 6)))
	const byValue, want = "SELECT v, count(*) FROM t GROUP BY v ORDER BY v", "1 9997|2 9998|3 10000|4 10000|5 5000|6 20000|100 1"
	c.expect(byValue, want)
	leased.release()
	must(t, compacted())
	c.expect("SELECT end_version, row_count, deleted_rows FROM sys.rowsets WHERE start_version = 0", "6 60000 15005")
	c.expect(byValue, want)
	n.stop()
	startNode(t, n.dir, briskLimits()).client().expect(byValue, want)
}

func TestMarksPendingAcrossMergesReachTheirOutput(t *testing.T) {
	limits := briskLimits()
	limits.SegmentRows = 50_000
	n, c := startUnmerged(t, limits)
	flushes := tally[tablet.Flushed](n)
	e, err := n.client().startCopy("t", pairs(5_000, 300_000, 9))
	must(t, err)
	defer e.Close()
	eventually(t, "the load has a file", func() bool { return flushes.Load() >= 2 })
	c.run("ADMIN COMPACT TABLE t")
	c.run("INSERT INTO t VALUES (-1, 1), (6000, 7)")
	c.run("ADMIN COMPACT TABLE t")
	_, err = e.Finish()
	must(t, err)
	c.expect("SELECT v, count(*) FROM t GROUP BY v ORDER BY v", "1 5001|9 300000")
	c.expect(liveRowsets, "0 7 60001 55000|8 8 300000 0")
	n.awaitNoStrayFile(c)
}

func TestALapsedLeaseIsGrantedAgain(t *testing.T) {
	limits := briskLimits()
	limits.Compaction.LeaseTerm = 300 * time.Millisecond
	n, c := startUnmerged(t, limits)
	leased := stallFirst[tablet.Leased](n)
	_, compacted := n.runAside("ADMIN COMPACT TABLE t")
	eventually(t, "the lease is granted", leased.reached.Load)
	time.Sleep(limits.Compaction.LeaseTerm)
	leased.release()
	must(t, compacted())
	c.expect("SELECT state, error FROM sys.compactions LIMIT 1", "failed "+tablet.ErrLeaseLost.Error())
	c.expect(liveRowsets, "0 6 60000 0")
	n.awaitNoStrayFile(c)
}

func TestAMergeOutlastsItsTermByRenewals(t *testing.T) {
	limits := briskLimits()
	limits.Compaction.LeaseTerm = time.Second
	n, c := startUnmerged(t, limits)
	renewals, disk := tally[tablet.Renew](n), make(chan struct{})
	n.holdIO.Store(&disk)
	_, compacted := n.runAside("ADMIN COMPACT TABLE t")
	// Each is delivered twice, and four take a term.
	eventually(t, "a term has passed", func() bool { return renewals.Load() > 2*4 })
	c.expect("SELECT kind, state, start_version, end_version, input_rowsets, input_rows FROM sys.compactions", "full running 0 6 5 100000")
	close(disk)
	must(t, compacted())
	c.expect("SELECT state, progress, output_rows FROM sys.compactions", "done 1 60000")
}

func TestAPanicAtAnyStepOfACompactionLosesNothing(t *testing.T) {
	for name, arm := range map[string]func(*testNode) *atomic.Int64{
		"the directory loses a survey":      panicOn[tablet.Survey](1),
		"the tablet loses a survey":         panicOn[tablet.Survey](2),
		"the compactor loses a report":      panicOn[tablet.Report](1),
		"the directory loses a request":     panicOn[tablet.AskLease](1),
		"the tablet loses a request":        panicOn[tablet.AskLease](2),
		"the compactor loses a lease":       panicOn[tablet.Leased](1),
		"the compactor dies with its files": panicOnceMerged,
		"the directory loses a result":      panicOn[tablet.Merged](1),
		"the tablet loses a result":         panicOn[tablet.Merged](2),
		"the publisher loses a swap":        panicOn[tablet.Offer](1),
		"the compactor loses the end":       panicOn[tablet.LeaseEnded](1),
		"the publisher loses a reclaim":     panicOn[publisher.Reclaim](1),
		"the janitor loses the files":       panicOn[publisher.Reclaimed](1),
	} {
		for _, start := range []string{"ADMIN COMPACT TABLE t", enableAuto} {
			t.Run(name+"/"+start[:5], func(t *testing.T) {
				t.Parallel()
				n, c := startUnmerged(t, briskLimits())
				left := arm(n)
				c.run(start)
				eventually(t, "the panic", func() bool { return left.Load() <= 0 })
				c.await("SELECT end_version, row_count FROM sys.rowsets WHERE row_count > 0", "6 60000")
				c.await("SELECT count(*), sum(v) FROM t", "60000 200000")
				n.awaitNoStrayFile(c)
			})
		}
	}
}

// panicOnceMerged restarts the compactor once its merge has made a file.
func panicOnceMerged(n *testNode) *atomic.Int64 {
	left, disk, before := new(atomic.Int64), make(chan struct{}), n.files()
	left.Store(1)
	n.watch(func(message host.Message) {
		switch message.(type) {
		case tablet.Leased:
			if n.holdIO.CompareAndSwap(nil, &disk) {
				go func() {
					for n.files() == before {
						time.Sleep(time.Millisecond)
					}
					n.tree.Send(n.tree.Child(compactorName), compactor.Withdraw{})
				}()
			}
		case compactor.Withdraw:
			if left.Add(-1) == 0 {
				close(disk)
				panic("injected")
			}
		}
	})
	return left
}

func TestAMergeThatCanNeverLandLeavesTheTabletAsItWas(t *testing.T) {
	n, c := startUnmerged(t, briskLimits())
	before := c.run(liveRowsets)
	n.watch(func(message host.Message) {
		if _, isOffer := message.(tablet.Offer); isOffer {
			panic("injected")
		}
	})
	if _, err := c.try("ADMIN COMPACT TABLE t"); err == nil {
		t.Fatal("it succeeded without a swap")
	}
	c.await(liveRowsets, before)
	n.awaitNoStrayFile(c)
}

func TestACancelledCompactionLeavesTheTabletAsItWas(t *testing.T) {
	n, c := startUnmerged(t, briskLimits())
	before := c.run(liveRowsets)
	withdrawals, disk := tally[compactor.Withdraw](n), make(chan struct{})
	n.holdIO.Store(&disk)
	admin, compacted := n.runAside("ADMIN COMPACT TABLE t")
	eventually(t, "the merge has a file", func() bool { return n.files() > 5 })
	admin.Cancel()
	expectState(t, compacted(), sqlerr.QueryCanceled)
	eventually(t, "the compactor hears", func() bool { return withdrawals.Load() > 0 })
	close(disk)
	c.await(jobStates, "cancelled")
	c.expect(liveRowsets, before)
	n.awaitNoStrayFile(c)
}

func TestAdminCompactWaitsForARunningMerge(t *testing.T) {
	n, c := startUnmerged(t, briskLimits())
	leased := stallFirst[tablet.Leased](n)
	c.run(enableAuto)
	eventually(t, "a merge starts by itself", leased.reached.Load)
	c.run("INSERT INTO t VALUES (1, 2)")
	_, compacted := n.runAside("ADMIN COMPACT TABLE t")
	leased.release()
	must(t, compacted())
	c.expect("SELECT kind, state, start_version, end_version FROM sys.compactions", "cumulative done 2 6|full done 0 7")
	c.expect(liveRowsets, "0 7 60000 0")
}

func TestAdminCompactTakesManyRowsetsInPasses(t *testing.T) {
	limits := briskLimits()
	limits.Compaction.MostScore = 3
	_, c := startUnmerged(t, limits)
	c.run("ADMIN COMPACT TABLE t")
	c.expect("SELECT end_version, input_rowsets FROM sys.compactions", "4 3|6 3")
	c.expect(liveRowsets, "0 6 60000 0")
}

func TestAdminCompactNarrowsItsMergeBeforeItGivesUp(t *testing.T) {
	n, c := startUnmerged(t, briskLimits())
	hog := n.budget.NewAccount()
	hog.Charge(n.budget.Limit())
	_, err := c.try("ADMIN COMPACT TABLE t")
	expectState(t, err, sqlerr.OutOfMemory)
	hog.Close()
	c.expect("SELECT state, input_rowsets FROM sys.compactions", "failed 5|failed 2")
}

func TestATableDroppedUnderAMergeLeavesNothing(t *testing.T) {
	n, c := startUnmerged(t, briskLimits())
	leased := stallFirst[tablet.Leased](n)
	c.run(enableAuto)
	eventually(t, "a merge starts by itself", leased.reached.Load)
	c.run("DROP TABLE t FORCE")
	eventually(t, "its inputs go", func() bool { return n.files() == 0 })
	surrenders := tally[tablet.Surrender](n)
	leased.release()
	eventually(t, "the merge ends", func() bool { return surrenders.Load() > 0 })
	c.expect("SELECT count(*) FROM sys.compactions WHERE state <> 'cancelled'", "0")
	eventually(t, "files and memory go", func() bool { return n.files() == 0 && n.budget.Used() < 1<<20 })
}

func TestAStartFindsWhatIsLeftToMerge(t *testing.T) {
	idle := briskLimits()
	idle.Compaction.LeastScore = 100
	n := startNode(t, t.TempDir(), idle)
	c := n.client()
	c.run("CREATE TABLE t (k INT, v INT) DUPLICATE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 12")
	for v := range 5 {
		must(t, c.copy("t", pairs(0, 20_000, v)))
	}
	n.stop()
	c = startNode(t, n.dir, briskLimits()).client()
	c.await("SELECT kind, state, count(*) FROM sys.compactions GROUP BY kind, state", "cumulative done 12")
	c.expect("SELECT count(*), sum(v) FROM t", "100000 200000")
}

func TestADamagedFileIsReportedOnce(t *testing.T) {
	n, _ := startUnmerged(t, briskLimits())
	n.stop()
	paths, err := filepath.Glob(filepath.Join(n.dir, "segments", "*"))
	must(t, err)
	sound, err := os.ReadFile(paths[0])
	must(t, err)
	must(t, os.WriteFile(paths[0], sound[:len(sound)/2], 0o600))

	n = startNode(t, n.dir, briskLimits())
	c, requests := n.client(), tally[tablet.AskLease](n)
	before := c.run(liveRowsets)
	c.run(enableAuto)
	c.await(jobStates, "failed")
	if reason := c.run("SELECT error FROM sys.compactions"); !strings.Contains(reason, paths[0]) {
		t.Fatalf("%q does not name the file", reason)
	}
	c.expect(liveRowsets, before)
	must(t, c.copy("t", pairs(100_000, 20_000, 0)))
	time.Sleep(100 * briskLimits().Compaction.Every)
	if asked := requests.Load() / 2; asked != 1 {
		t.Fatalf("the compactor tried %d times", asked)
	}
	_, err = c.try("ADMIN COMPACT TABLE t")
	expectState(t, err, sqlerr.DataCorrupted)
	n.awaitNoStrayFile(c)

	must(t, os.WriteFile(paths[0], sound, 0o600))
	c.run("ADMIN COMPACT TABLE t")
	c.expect("SELECT count(*), sum(v) FROM t", "80000 200000")
}

func TestAMergeWaitsOutALackOfMemory(t *testing.T) {
	n, c := startUnmerged(t, briskLimits())
	hog := n.budget.NewAccount()
	surrenders := tally[tablet.Surrender](n)
	hog.Charge(n.budget.Limit())
	c.run(enableAuto)
	eventually(t, "it has tried again", func() bool { return surrenders.Load() >= 2*2 })
	hog.Close()
	c.await("SELECT count(*) > 0 FROM sys.compactions WHERE state = 'done'", "t")
	c.expect("SELECT state, error FROM sys.compactions LIMIT 1", "failed out of memory")
	c.expect("SELECT count(*), sum(v) FROM t", "60000 200000")
	n.awaitNoStrayFile(c)
}
