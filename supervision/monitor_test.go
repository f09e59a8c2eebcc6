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
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/settings"
)

func TestAScanShowsItsProgress(t *testing.T) {
	n, c := startUnmerged(t, DefaultLimits())
	watcher := n.client()
	const doing = "SELECT %s FROM sys.queries WHERE query LIKE 'SELECT k%%'"
	e, err := c.start("SELECT k FROM t" + strings.Repeat(" UNION ALL SELECT k FROM t", 7))
	must(t, err)
	// A query runs only a few batches ahead of its client.
	var seen []float64
	for {
		batch, err := e.Next()
		if must(t, err); batch == nil {
			break
		}
		var progress float64
		_, err = fmt.Sscan(watcher.run(fmt.Sprintf(doing, "progress")), &progress)
		must(t, err)
		if len(seen) > 0 && progress < seen[len(seen)-1] {
			t.Errorf("%v after %v", progress, seen)
		}
		seen = append(seen, progress)
	}
	if middle := seen[len(seen)/2]; seen[0] > 0.3 || middle < 0.4 || middle > 0.8 {
		t.Errorf("progress went %v", seen)
	}
	watcher.expect(fmt.Sprintf(doing, "state || ' ' || progress || ' ' || rows || ' ' || scanned_rows"), "done 1 480000 800000")
}

func TestBackupsAndChecksShowTheirProgress(t *testing.T) {
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run("CREATE TABLE t (k INT, v INT) DUPLICATE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 4")
	must(t, c.copy("t", pairs(0, 100_000, 1)))
	for _, sql := range []string{"ADMIN CHECK TABLE t", "BACKUP TO 'file://" + t.TempDir() + "'"} {
		var wasMidway atomic.Bool
		n.watch(func(host.Message) {
			for _, q := range c.appendRunning(nil, time.Now()) {
				if progress, _ := q.Progress.Value(); progress > 0.4 && progress < 0.6 {
					wasMidway.Store(true)
				}
			}
		})
		if c.run(sql); !wasMidway.Load() {
			t.Errorf("%s was never half done", sql)
		}
	}
}

func TestRowsThatAnIndexRulesOutAreNotRead(t *testing.T) {
	n, c := startUnmerged(t, DefaultLimits())
	before := n.Read().RowsRead
	c.expect("SELECT count(*) FROM t WHERE k BETWEEN 1 AND 10", "10")
	if read := n.Read().RowsRead - before; read < 10 || read > 5000 {
		t.Errorf("%d rows were read", read)
	}
}

func TestFloodsPushOutOnlyTheirOwnKind(t *testing.T) {
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	session, err := n.Connect("troupe", "troupe", []settings.Setting{{Name: "application_name", Value: consolePoll}})
	must(t, err)
	defer session.Close()
	console := client{session, t}

	c.run("SELECT 'kept slow', pg_sleep(0.1)")
	c.try("SELECT 'kept failed', 1/0")
	c.run("SELECT 'kept brief'")
	counted := n.Read().Queries
	for range 2 * queriesPerClass {
		console.run("SELECT 'poll'")
		console.try("SELECT 'poll', 1/0")
	}
	if now := n.Read().Queries; now != counted {
		t.Errorf("polls took the count from %d to %d", counted, now)
	}
	const kept = "SELECT count(*) FROM sys.queries WHERE query LIKE 'SELECT ''kept%'"
	c.expect(kept, "3")
	c.expect("SELECT count(*) FROM sys.queries WHERE query LIKE 'SELECT ''poll%'", fmt.Sprint(recentPolls))

	for range 3 {
		flooder := n.client()
		for range queriesPerClass {
			flooder.run("SELECT 'flood'")
		}
	}
	c.expect(kept+" AND query NOT LIKE '%brief%'", "2")
	c.expect("SELECT count(*) FROM sys.queries WHERE state = 'done' AND duration_ms < 10 AND application_name = ''", fmt.Sprint(queriesPerClass))
}

// listingAlone returns all that a lookup does for the sake of those who watch.
func listingAlone(s *Session) func() {
	statement, e := new(parse.Select), &Execution{session: s, begun: true}
	ended, _ := s.done(Result{Command: "SELECT", Rows: 1, Counted: true}, nil)
	return func() {
		s.Note("SELECT v FROM t WHERE k = $1")
		e.last = nil
		s.list(e, statement)
		e.outlook.Progress().Read(1)
		e.last = ended.last
		e.unlist()
	}
}

func BenchmarkListingAStatement(b *testing.B) {
	node, err := Start(Config{DataDir: b.TempDir(), MemoryBytes: 64 << 20, Threads: 1, Limits: DefaultLimits()})
	if err != nil {
		b.Fatal(err)
	}
	defer node.Stop()
	s, err := node.Connect("troupe", "troupe", nil)
	if err != nil {
		b.Fatal(err)
	}
	defer s.Close()
	for list := listingAlone(s); b.Loop(); {
		list()
	}
}

func TestListingAStatementAllocatesNothing(t *testing.T) {
	c := startNode(t, t.TempDir(), DefaultLimits()).client()
	list := listingAlone(c.Session)
	for range queriesPerClass {
		list()
	}
	if allocations := testing.AllocsPerRun(100, list); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
	c.expect("SELECT count(*) >= 200 FROM sys.queries WHERE query LIKE '%$1'", "t")
}

func TestLongTextsAreCut(t *testing.T) {
	c := startNode(t, t.TempDir(), DefaultLimits()).client()
	c.try("SELECT '" + strings.Repeat("é", 5000) + "'::int")
	c.expect("SELECT octet_length(query) BETWEEN 1000 AND 1023 AND octet_length(error) <= 1023 FROM sys.queries WHERE state = 'failed'", "t")
}

func TestActorsAreListedWithTheirRestarts(t *testing.T) {
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run(upsertTable)
	panicOn[publisher.Commit](1)(n)
	c.run("INSERT INTO t VALUES (1, 1)")
	c.expect("SELECT path || ' ' || restarts FROM sys.actors WHERE restarts > 0", "troupe/publisher 1")
	c.expect("SELECT max(restarts) FROM sys.samples", "1")
	c.expect("SELECT DISTINCT parent FROM sys.actors WHERE kind = 'tablet'", "troupe/tablets")

	other := n.client()
	const planners = "SELECT count(*) FROM sys.actors WHERE kind = 'planner'"
	c.expect(planners, "2")
	other.Terminate(ErrShutdown)
	eventually(t, "a stopped actor leaves the list", func() bool { return c.run(planners) == "1" })
}

func TestCompactionIsMetered(t *testing.T) {
	limits := briskLimits()
	limits.SmallWriteBytes = 0
	n := startNode(t, t.TempDir(), limits)
	c := n.client()
	c.run("CREATE TABLE t (k INT, v INT) DUPLICATE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 1")
	release := make(chan struct{})
	resume := sync.OnceFunc(func() { close(release) })
	defer resume()
	n.watch(func(message host.Message) {
		if _, isLease := message.(tablet.Leased); isLease {
			<-release
		}
	})
	for range limits.Compaction.LeastScore {
		must(t, c.copy("t", pairs(0, 2000, 1)))
	}
	eventually(t, "the score is that of sys.tablets", func() bool {
		score := n.Read().CompactionScore
		return score > 0 && fmt.Sprint(score) == c.run("SELECT compaction_score FROM sys.tablets")
	})
	resume()
	c.run("ADMIN COMPACT TABLE t")
	eventually(t, "the score falls", func() bool { return n.Read().CompactionScore == 0 })
	r := n.Read()
	c.expect("SELECT sum(output_bytes) FROM sys.compactions", fmt.Sprint(r.CompactionBytes))
	if r.CompactionsDone == 0 || r.CompactionBytes == 0 || r.WrittenTablets != 1 {
		t.Errorf("%+v", *r)
	}
	c.run("DROP TABLE t FORCE")
	eventually(t, "the dropped files no longer count", func() bool { return n.Read().DiskBytes <= r.DiskBytes-r.CompactionBytes })
}

func TestSamplesAreTakenAndBounded(t *testing.T) {
	node, err := Start(Config{DataDir: t.TempDir(), MemoryBytes: 64 << 20, Threads: 1, Limits: DefaultLimits(), SampleEvery: 100 * time.Microsecond})
	must(t, err)
	n := &testNode{Node: node, t: t}
	t.Cleanup(n.stop)
	c := n.client()
	first := c.run("SELECT min(time) FROM sys.samples")
	eventually(t, "the oldest gives way", func() bool {
		time.Sleep(20 * time.Millisecond)
		return c.run("SELECT min(time) FROM sys.samples") != first
	})
	c.expect("SELECT count(*) FROM sys.samples", fmt.Sprint(keptSamples+1))
	c.expect("SELECT bool_and(grows) FROM (SELECT queries >= lag(queries) OVER (ORDER BY time) AS grows FROM sys.samples) s", "t")
}
