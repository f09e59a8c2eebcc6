package supervision

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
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

var panicSeeds = flag.Uint64("panic-seeds", 4, "how many seeds of random panics to run")

// ledger is what one writer knows. Its write number i puts rowsOf(i) rows with v = i in each table.
type ledger struct {
	acknowledged, failed map[int]bool
}

func rowsOf(write int) int { return []int{1, 2, 400}[write%3] }

var ledgerTables = map[string]string{
	"kept":     "DUPLICATE KEY(k)",
	"replaced": "UNIQUE KEY(k)",
}

func TestPanicsCostNoCommittedRow(t *testing.T) {
	const writers, writes = 3, 60
	for seed := range *panicSeeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			limits := DefaultLimits()
			limits.SmallWriteBytes, limits.TailRowsets, limits.SegmentRows = 2<<10, 5, 120
			limits.IdleTablet, limits.Janitor = 3*time.Millisecond, 3*time.Millisecond
			n := startNode(t, dir, limits)
			for name, key := range ledgerTables {
				n.client().run("CREATE TABLE " + name + " (k INT, v INT) " + key + " DISTRIBUTED BY HASH(k) BUCKETS 2")
			}
			panics := panicAtRandom(n, seed)
			ledgers := make([]ledger, writers)
			var wg sync.WaitGroup
			for w := range ledgers {
				ledgers[w] = ledger{map[int]bool{}, map[int]bool{}}
				wg.Go(func() { ledgers[w].write(n, w*writes, writes) })
			}
			wg.Wait()
			n.see.Store(nil)
			if panics.Load() < 10 {
				t.Fatalf("only %d panics", panics.Load())
			}
			for _, l := range ledgers {
				l.check(t, n)
			}
			n.stop()
			n = startNode(t, dir, limits)
			for _, l := range ledgers {
				l.check(t, n)
			}
		})
	}
}

func panicAtRandom(n *testNode, seed uint64) *atomic.Int64 {
	var mu sync.Mutex
	var panics atomic.Int64
	r := rand.New(rand.NewPCG(seed, 0))
	n.watch(func(message host.Message) {
		odds := 120
		if _, isNotice := message.(host.Restarted); isNotice {
			odds *= 10 // Every actor hears of each panic, which would otherwise cause more than one more.
		}
		mu.Lock()
		defer mu.Unlock()
		if r.IntN(odds) == 0 {
			panics.Add(1)
			panic("injected")
		}
	})
	return &panics
}

// write adds to "kept", and overwrites in "replaced" keys that every writer shares.
func (l ledger) write(n *testNode, first, count int) {
	c := n.client()
	for write := first; write < first+count; write++ {
		err := c.copy("kept", pairs(0, rowsOf(write), write))
		l.acknowledged[write], l.failed[write] = err == nil, err != nil && !sqlerr.Is(err, sqlerr.CompletionUnknown)
		_ = c.copy("replaced", pairs(0, rowsOf(write), write))
		if rows, err := c.try("SELECT count(*) - count(DISTINCT k) FROM replaced"); err == nil && rows != "0" {
			n.t.Errorf("after write %d, %s keys show twice", write, rows)
		}
		if c.gone != nil {
			c = n.client()
		}
	}
}

func (l ledger) check(t *testing.T, n *testNode) {
	var rows, upserted string
	// A restart that was under way when the panics stopped can still fail a statement.
	eventually(t, "reads work", func() bool {
		c := n.client()
		var first, second error
		rows, first = c.try("SELECT v, count(*) FROM kept GROUP BY v")
		upserted, second = c.try("SELECT count(*), count(DISTINCT k) FROM replaced")
		return first == nil && second == nil
	})
	if upserted != "400 400" {
		t.Errorf("the upserted table has %s rows and keys", upserted)
	}
	found := map[int]int{}
	for row := range strings.SplitSeq(rows, "|") {
		v, count, _ := strings.Cut(row, " ")
		write, _ := strconv.Atoi(v)
		found[write], _ = strconv.Atoi(count)
	}
	succeeded := 0
	for write, acknowledged := range l.acknowledged {
		whole, absent := found[write] == rowsOf(write), found[write] == 0
		if acknowledged && !whole || l.failed[write] && !absent || !whole && !absent {
			t.Errorf("write %d (acknowledged %t, failed %t) has %d of %d rows", write, acknowledged, l.failed[write], found[write], rowsOf(write))
		}
		if acknowledged {
			succeeded++
		}
	}
	if succeeded < len(l.acknowledged)/4 {
		t.Errorf("only %d of %d writes succeeded", succeeded, len(l.acknowledged))
	}
}

// panicOn makes whichever actor gets a message of type M panic on its nth delivery. A message
// to a tablet is delivered twice, first to the directory.
func panicOn[M host.Message](nth int64) func(*testNode) *atomic.Int64 {
	return func(n *testNode) *atomic.Int64 {
		left := new(atomic.Int64)
		left.Store(nth)
		n.watch(func(message host.Message) {
			if _, matches := message.(M); matches && left.Add(-1) == 0 {
				panic("injected")
			}
		})
		return left
	}
}

func TestClientsDoNotNoticeTabletsAndThePublisherRestart(t *testing.T) {
	for name, arm := range map[string]func(*testNode) *atomic.Int64{
		"the directory loses a fragment":    panicOn[tablet.Fragment](1),
		"the tablet loses a fragment":       panicOn[tablet.Fragment](2),
		"the tablet loses a flush":          panicOn[tablet.Flushed](2),
		"the tablet loses a commit":         panicOn[tablet.Commit](2),
		"the tablet loses a publish":        panicOn[tablet.Publish](2),
		"the tablet loses an outcome":       panicOn[tablet.Outcome](2),
		"the directory loses an outcome":    panicOn[tablet.Outcome](1),
		"the publisher loses a transaction": panicOn[publisher.Commit](1),
		"the publisher loses a proposal":    panicOn[tablet.Proposal](1),
		"the publisher loses a swap":        panicOn[tablet.Offer](1),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			limits := DefaultLimits()
			limits.TailRowsets = 2
			n := startNode(t, t.TempDir(), limits)
			c := n.client()
			c.run(upsertTable)
			c.run("INSERT INTO t VALUES (1, 1), (-1, 1)")
			left := arm(n)
			must(t, c.copy("t", pairs(0, 10_000, 2)))
			c.run("INSERT INTO t VALUES (2, 3)")
			c.expect("SELECT count(*), sum(v) FROM t", "10001 20002")
			eventually(t, "the panic", func() bool { return left.Load() <= 0 })
			c.run("INSERT INTO t VALUES (-1, 5)")
			c.expect("SELECT count(*), sum(v) FROM t", "10001 20006")
			c.expect("SELECT version FROM sys.tablets", "5")
		})
	}
}

func TestARequestThatAlwaysPanicsFailsAlone(t *testing.T) {
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run(upsertTable)
	n.watch(func(message host.Message) {
		switch message.(type) {
		case tablet.Fragment, tablet.Publish:
			panic("injected")
		}
	})
	for _, sql := range []string{"SELECT * FROM t", "INSERT INTO t VALUES (1, 1)"} {
		_, err := c.try(sql)
		expectState(t, err, sqlerr.InternalError)
	}
	n.see.Store(nil)
	c.run("INSERT INTO t VALUES (2, 2)")
	c.expect("SELECT * FROM t", "2 2")
}

func TestAPlannerThatPanicsKeepsItsSession(t *testing.T) {
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run(upsertTable)
	c.run("SET application_name = 'kept'")
	panicOn[publisher.Outcome](1)(n)
	_, err := c.try("INSERT INTO t VALUES (1, 1)")
	expectState(t, err, sqlerr.CompletionUnknown)
	c.expect("SELECT *, current_setting('application_name') FROM t", "1 1 kept")
}
