package supervision

import (
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// claimStage stops one statement just as its claim is granted, and counts what happens meanwhile.
type claimStage struct {
	held    atomic.Bool
	release chan struct{}
	// claims counts deliveries, of which a tablet's message has two.
	claims  atomic.Int64
	running sync.WaitGroup
	node    *testNode
}

func holdAtClaim(n *testNode, sql string) *claimStage {
	s := &claimStage{release: make(chan struct{}), node: n}
	n.watch(s.see)
	s.start(func(c client) error { _, err := c.try(sql); return err })
	eventually(n.t, "the claim is granted", s.held.Load)
	return s
}

func (s *claimStage) see(message host.Message) {
	switch message.(type) {
	case tablet.Claimed:
		if !s.held.Swap(true) {
			<-s.release
		}
	case tablet.Claim:
		s.claims.Add(1)
	}
}

func (s *claimStage) start(work func(client) error) {
	c := s.node.client()
	s.running.Go(func() {
		if err := work(c); err != nil {
			s.node.t.Error(err)
		}
	})
}

// queue starts work, and returns once it waits at the tablet.
func (s *claimStage) queue(work func(client) error) {
	before := s.claims.Load()
	s.start(work)
	eventually(s.node.t, "the next claim is queued", func() bool { return s.claims.Load() >= before+2 })
}

func (s *claimStage) queueSQL(sql string) {
	s.queue(func(c client) error { _, err := c.try(sql); return err })
}

func (s *claimStage) finish() {
	close(s.release)
	s.running.Wait()
}

func TestWritersOfAClaimedKeyGoInTurn(t *testing.T) {
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run(upsertTable)
	c.run("INSERT INTO t VALUES (1, 1), (2, 1)")
	stage := holdAtClaim(n, "UPDATE t SET v = v + 1 WHERE k = 1")
	c.run("UPDATE t SET v = 7 WHERE k = 2")
	c.run("INSERT INTO t VALUES (3, 3)")
	stage.queueSQL("INSERT INTO t VALUES (1, 10)")
	stage.queueSQL("INSERT INTO t VALUES (1, 5) ON CONFLICT (k) DO UPDATE SET v = t.v * excluded.v")
	// It matches now, but no longer once it has its turn.
	stage.queueSQL("DELETE FROM t WHERE v = 1")
	stage.queue(func(c client) error { return c.copy("t", pairs(2, 10_000, 4)) })
	c.expect("SELECT * FROM t ORDER BY k", "1 1|2 7|3 3")
	stage.finish()
	c.expect("SELECT * FROM t WHERE k < 4 ORDER BY k", "1 50|2 4|3 4")
}

func TestNewRowsPassAnUpdateButNotAPredicate(t *testing.T) {
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run("CREATE TABLE t (k INT, v INT) DUPLICATE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 1")
	c.run("INSERT INTO t VALUES (1, 1)")
	stage := holdAtClaim(n, "UPDATE t SET v = v + 1 WHERE k = 1")
	c.run("INSERT INTO t VALUES (2, 1)")
	stage.queueSQL("UPDATE t SET v = v * 10")
	stage.finish()
	c.expect("SELECT * FROM t ORDER BY k", "1 20|2 10")

	stage = holdAtClaim(n, "DELETE FROM t WHERE k = 1")
	stage.queueSQL("INSERT INTO t VALUES (1, 3)")
	stage.finish()
	c.expect("SELECT * FROM t ORDER BY k", "1 3|2 10")
}

func TestAStatementThatLostItsClaimRunsAgain(t *testing.T) {
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run(upsertTable)
	c.run("INSERT INTO t VALUES (1, 1)")

	// The first update is held after it has read the row, and its tablet then restarts.
	var held, crash atomic.Bool
	var served atomic.Int64
	release := make(chan struct{})
	n.watch(func(message host.Message) {
		switch message.(type) {
		case tablet.Served:
			if served.Add(1) == 2 {
				held.Store(true)
				<-release
			}
		case tablet.Inspect:
			if crash.Swap(false) {
				panic("injected")
			}
		}
	})
	var wg sync.WaitGroup
	slow := n.client()
	wg.Go(func() {
		if rows, err := slow.try("UPDATE t SET v = v + 1 RETURNING v"); rows != "12" || err != nil {
			t.Errorf("the update returned %q, %v", rows, err)
		}
	})
	eventually(t, "the row is read", held.Load)
	crash.Store(true)
	c.run("SELECT * FROM sys.tablets")
	c.run("UPDATE t SET v = v + 10")
	close(release)
	wg.Wait()
	c.expect("SELECT v FROM t", "12")
}

func TestWritersWaitForARewrite(t *testing.T) {
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run("CREATE TABLE t (k INT, v INT) DISTRIBUTED BY HASH(k) BUCKETS 1")
	c.run("INSERT INTO t VALUES (1, 1)")
	stage := holdAtClaim(n, "ALTER TABLE t ADD PRIMARY KEY (k)")
	stage.queueSQL("INSERT INTO t VALUES (2, 2)")
	stage.queueSQL("UPDATE t SET v = 5 WHERE k = 1")
	stage.queue(func(c client) error {
		if _, err := c.try("INSERT INTO t VALUES (1, 9)"); !sqlerr.Is(err, sqlerr.UniqueViolation) {
			return fmt.Errorf("a duplicate that waited for the key got %v", err)
		}
		return nil
	})
	stage.queue(func(c client) error { return c.copy("t", pairs(3, 1, 3)) })
	stage.finish()
	c.expect("SELECT * FROM t ORDER BY k", "1 5|2 2|3 3")
}

func TestARewriteWaitsForACopy(t *testing.T) {
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run("CREATE TABLE t (k INT, v INT) DISTRIBUTED BY HASH(k) BUCKETS 2")
	e, err := n.client().startCopy("t", pairs(1, 2, 1))
	must(t, err)
	stage := &claimStage{release: make(chan struct{}), node: n}
	stage.held.Store(true)
	n.watch(stage.see)
	stage.queueSQL("ALTER TABLE t ADD PRIMARY KEY (k)")
	c.run("INSERT INTO t VALUES (3, 3)")
	_, err = e.Finish()
	must(t, err)
	stage.finish()
	c.run("INSERT INTO t VALUES (2, 2) ON CONFLICT (k) DO UPDATE SET v = t.v + 1")
	c.expect("SELECT * FROM t ORDER BY k", "1 1|2 2|3 3")
}

func TestWritersOfFilesAreSlowedWhileCompactionLags(t *testing.T) {
	limits := DefaultLimits()
	limits.SmallWriteBytes, limits.SlowWritesAbove = 1<<10, 1
	n := startNode(t, t.TempDir(), limits)
	c := n.client()
	c.run(upsertTable)
	var delay atomic.Int64
	n.watch(func(message host.Message) {
		if outcome, isOutcome := message.(publisher.Outcome); isOutcome {
			delay.Store(int64(outcome.Delay))
		}
	})
	// Four rowsets are too few for a merge.
	var delays []time.Duration
	for i := range 4 {
		must(t, c.copy("t", pairs(1000*i, 1000, 1)))
		delays = append(delays, time.Duration(delay.Load()))
	}
	if delays[1] != 0 || delays[2] == 0 || delays[3] <= delays[2] {
		t.Errorf("the delays were %v", delays)
	}
	if c.run("INSERT INTO t VALUES (1, 1)"); delay.Load() != 0 {
		t.Error("a small write was slowed")
	}
}

func TestPanicsLoseNoUpdate(t *testing.T) {
	const writers, updates = 4, 40
	tables := []string{
		upsertTable,
		upsertTable + ` PROPERTIES ("enable_unique_key_merge_on_write" = "false")`,
		"CREATE TABLE t (k INT, v INT) DISTRIBUTED BY HASH(k) BUCKETS 2",
		"CREATE TABLE t (k INT PRIMARY KEY, v INT) DISTRIBUTED BY HASH(k) BUCKETS 2",
	}
	for seed := range *panicSeeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			limits := DefaultLimits()
			limits.TailRowsets, limits.IdleTablet, limits.Janitor = 3, 3*time.Millisecond, 3*time.Millisecond
			n := startNode(t, t.TempDir(), limits)
			model, increment := int(seed)%len(tables), "UPDATE t SET v = v + 1"
			if model == len(tables)-1 {
				increment = "INSERT INTO t VALUES (1, 0), (2, 0), (3, 0) ON CONFLICT (k) DO UPDATE SET v = t.v + 1"
			}
			n.client().run(tables[model])
			n.client().run("INSERT INTO t VALUES (1, 0), (2, 0), (3, 0)")
			panicAtRandom(n, seed)
			var acknowledged, unknown atomic.Int64
			var wg sync.WaitGroup
			for range writers {
				wg.Go(func() {
					c := n.client()
					for range updates {
						if _, err := c.try(increment); err == nil {
							acknowledged.Add(1)
						} else if sqlerr.Is(err, sqlerr.CompletionUnknown) {
							unknown.Add(1)
						}
						if c.gone != nil {
							c = n.client()
						}
					}
				})
			}
			wg.Wait()
			n.see.Store(nil)
			var result string
			eventually(t, "reads work", func() (ok bool) {
				rows, err := n.client().try("SELECT min(v) FROM t HAVING min(v) = max(v) AND count(*) = 3")
				result = rows
				return err == nil
			})
			v, err := strconv.ParseInt(result, 10, 64)
			if low := acknowledged.Load(); err != nil || v < low || v > low+unknown.Load() || low < writers*updates/4 {
				t.Errorf("the rows have %q after %d updates and %d unknown outcomes", result, low, unknown.Load())
			}
		})
	}
}
