package supervision

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupe-db/troupe/actors/subscriber"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/supervision/mirrortest"
)

// hasty is a host on which a subscriber's rests are noted and skipped, and whose clock a test can put forward.
type hasty struct {
	host.Host
	rests chan time.Duration
	ahead atomic.Int64
}

// backoffs are the delays of no other timer.
var backoffs = []time.Duration{100e6, 200e6, 400e6, 800e6, 1600e6, 3200e6, 5000e6}

func (h *hasty) Now() time.Time { return h.Host.Now().Add(time.Duration(h.ahead.Load())) }

func (h *hasty) After(delay time.Duration, fire func()) (cancel func()) {
	if slices.Contains(backoffs, delay) {
		h.rests <- delay
		delay = 0
	}
	return h.Host.After(delay, fire)
}

// scripted is a node with the subscription "s" of the tables a and b.
type scripted struct {
	*testNode
	client
	script *mirrortest.Script
	clock  *hasty
	t      *testing.T
	log    string
}

func startScripted(t *testing.T, dir string) *scripted {
	s := &scripted{script: mirrortest.New(), clock: &hasty{Host: host.NewMachine(2), rests: make(chan time.Duration, 100)}, t: t, log: filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(s.log)
	must(t, err)
	t.Cleanup(func() { log.Close() })
	s.testNode = &testNode{spy: &spy{Host: s.clock}, t: t, dir: dir}
	s.Node, err = Start(Config{DataDir: dir, MemoryBytes: 256 << 20, Limits: DefaultLimits(), Host: s.spy, Logger: slog.New(slog.NewTextHandler(log, nil))})
	must(t, err)
	t.Cleanup(s.stop)
	if s.client = s.testNode.client(); len(s.Node.Catalog().Subscriptions()) == 0 {
		s.run("CREATE TABLE a (k INT)")
		s.run("CREATE TABLE b (k INT)")
		s.commit(nil, mirrortest.Subscribe(s.Node.Catalog(), "s", "a", "b"))
	}
	return s
}

func subscribed(t *testing.T) *scripted {
	t.Parallel()
	s := startScripted(t, t.TempDir())
	s.MirrorBy(s.script)
	return s
}

func (s *scripted) commit(advance *catalog.Advance, edits ...catalog.Edit) {
	s.t.Helper()
	mirrortest.Amend(s.t, s.Execute, advance, edits...)
}

func (s *scripted) alter(change func(*catalog.AlterSubscription)) {
	edit := s.Node.Catalog().Subscriptions()[0].Altered()
	change(&edit)
	s.commit(nil, edit)
}

func (s *scripted) next() *mirrortest.Attempt {
	s.t.Helper()
	return mirrortest.Await(s.t, s.script.Attempts)
}

func (s *scripted) shows(columns, want string) {
	s.t.Helper()
	s.expect("SELECT "+columns+" FROM sys.subscriptions", want)
}

func (s *scripted) logged(text string) int {
	log, err := os.ReadFile(s.log)
	must(s.t, err)
	return strings.Count(string(log), text)
}

func TestAnAttemptStartsOnlyOnceItsPredecessorHasEnded(t *testing.T) {
	s := subscribed(t)
	const actors = "SELECT count(*) FROM sys.actors WHERE kind = 'subscriber' AND mailbox = 0"
	a := s.next()
	for name, replace := range map[string]func(){
		"a new generation": func() { s.alter(func(e *catalog.AlterSubscription) { e.Source = "another" }) },
		"the parent's panic": func() {
			panicOn[subscriber.Changed](1)(s.testNode)
			s.wakeSubscribers()
		},
		"the root's panic": func() {
			panicOn[connectLost](1)(s.testNode)
			s.tree.Send(s.tree.Root(), connectLost{})
		},
	} {
		const path = "SELECT path FROM sys.actors WHERE kind = 'subscriber'"
		s.awaitRows(actors, "1")
		old := s.run(path)
		replace()
		mirrortest.Await(t, a.Stopped)
		eventually(t, "a successor", func() bool {
			s.client = s.testNode.client()
			now, err := s.try(path)
			return err == nil && now != "" && !strings.Contains(now, old)
		})
		if time.Sleep(20 * time.Millisecond); len(s.script.Attempts) > 0 {
			t.Fatalf("after %s, two attempts run", name)
		}
		a.Tell(activity.Attempt{Counts: activity.Counts{Changes: 5}})
		a.End(context.Canceled)
		if a = s.next(); a.Subscription != s.Node.Catalog().Subscriptions()[0] {
			t.Fatalf("after %s, the attempt has %+v", name, a.Subscription)
		}
	}
	s.shows("changes, last_error", "15 NULL")

	// Its own edits begin no generation, and the next attempt sees them.
	s.commit(nil, mirrortest.Copied(a.Subscription))
	a.End(nil)
	if a = s.next(); a.Mirrors[0].NeedsCopy != "" || len(s.clock.rests) > 0 {
		t.Fatalf("after %d rests, the attempt has %+v", len(s.clock.rests), a.Mirrors)
	}
	s.commit(nil, catalog.DropSubscription{ID: a.ID, Generation: a.Generation})
	mirrortest.Await(t, a.Stopped)
	a.End(context.Canceled)
	s.awaitRows(actors, "0")
	eventually(t, "the report is forgotten", func() bool { return s.Subscriber(a.ID).Changes == 0 })
}

func TestFailuresBackOffAndAreLoggedOnce(t *testing.T) {
	s := subscribed(t)
	a := s.next()
	fail := func(err error, rest time.Duration) {
		t.Helper()
		a.End(err)
		if got := mirrortest.Await(t, s.clock.rests); got != rest*time.Millisecond {
			t.Fatalf("after %v it rests for %v, want %d ms", err, got, rest)
		}
		a = s.next()
	}
	away := func(port int) error {
		return sqlerr.New(sqlerr.ConnectionFailure, "the source is away, from port %d", port).WithHint("Start it.")
	}
	fail(away(1), 100)
	fail(sqlerr.New(sqlerr.NumericOutOfRange, "secret is too large"), 200)
	s.shows("state, error", "connecting secret is too large")
	fail(sqlerr.New(sqlerr.NotNullViolation, "secret is null"), 400)
	fail(subscriber.Panic("a bug"), 800)
	s.shows("error", "the subscriber failed; the server's log has the cause")
	s.expect("SELECT kind FROM sys.actors WHERE restarts = 1", "subscriber")
	for i, rest := range []time.Duration{1600, 3200, 5000} {
		fail(away(100*i), rest)
	}
	// Neither a brief run nor a long wait for the source ends the outage.
	a.Tell(activity.Attempt{Phase: activity.Following})
	s.shows("state, error, last_error", "following NULL the source is away, from port 200\nStart it.")
	fail(away(2), 5000)
	s.clock.ahead.Add(int64(time.Minute))
	fail(away(3), 5000)
	if got := fmt.Sprint(s.logged("is away"), s.logged("22003"), s.logged("23502"), s.logged("secret"), s.logged("a bug")); got != "1 1 1 0 1" {
		t.Fatalf("the log has the causes %s times", got)
	}
	a.Tell(activity.Attempt{Phase: activity.Following})
	s.clock.ahead.Add(int64(time.Minute))
	fail(away(4), 100)
	if logged, failures := s.logged("is away"), s.Subscriber(a.ID).Failures; logged != 2 || failures != 10 {
		t.Fatalf("%d outages are logged, and %d failures counted", logged, failures)
	}
	s.stop()
	mirrortest.Await(t, a.Stopped)
	a.End(context.Canceled)
}

type panicsOnce struct {
	*mirrortest.Script
	hasPanicked atomic.Bool
}

func (p *panicsOnce) Attempt(s *catalog.Subscription, tell func(activity.Attempt), ended func(error)) func() {
	if !p.hasPanicked.Swap(true) {
		panic("injected")
	}
	return p.Script.Attempt(s, tell, ended)
}

func TestAnAttemptThatNeverBeganHoldsNoOtherUp(t *testing.T) {
	t.Parallel()
	s := startScripted(t, t.TempDir())
	s.MirrorBy(&panicsOnce{Script: s.script})
	s.next()
	s.expect("SELECT kind FROM sys.actors WHERE restarts = 1", "subscriber")
}

func TestTheViewsFollowASubscription(t *testing.T) {
	s := subscribed(t)
	const tables, lag = "SELECT table_name, state, reason, copied_rows, expected_rows FROM sys.subscription_tables", "applied_lsn, source_lsn, lag_bytes, round(lag_seconds / 3600)"
	a := s.next()
	s.shows("*", `s connecting dbname=shop {all,"a,b"} s 2 0 NULL NULL NULL NULL NULL 0 0 0 0 NULL NULL NULL NULL local`)
	s.expect("TABLE sys.subscription_tables", "s public a waiting it is new NULL NULL|s public b waiting it is new NULL NULL")

	copying := func(first, second activity.Copy) {
		first.Table, second.Table = a.Mirrors[0].Table, a.Mirrors[1].Table
		a.Tell(activity.Attempt{Phase: activity.Copying, Copies: []activity.Copy{first, second}})
	}
	copying(activity.Copy{Rows: 1000, Expected: 3000, HasBegun: true}, activity.Copy{Expected: 1000})
	s.shows("state, tables_copied, round(100 * progress)", "copying 0 25")
	s.expect(tables, "a copying it is new 1000 3000|b waiting it is new 0 1000")
	copying(activity.Copy{Rows: 5000, Expected: 3000, HasBegun: true, IsDone: true}, activity.Copy{Rows: 7, Expected: -1, HasBegun: true})
	s.shows("tables_copied, progress, copied_rows", "1 0.5 0")
	s.expect(tables, "a copied it is new 5000 3000|b copying it is new 7 NULL")

	mark, copied := replication.Mark{LSN: 1<<32 + 16, System: "one", AsOf: s.Node.Now().Add(-2 * time.Hour)}, mirrortest.Copied(a.Subscription)
	copied.Mirrors[1].Source.Terms = ""
	s.commit(mark.Advance(a.Subscription, 0), copied)
	told := activity.Attempt{
		Phase: activity.Following, Applied: mark.LSN + 16, SourceEnd: mark.LSN + 32, AsOf: mark.AsOf.Add(time.Hour), Remark: "c is new",
		Counts: activity.Counts{Transactions: 3, Changes: 9, Commits: 2, CopiedRows: 5007},
	}
	a.Tell(told)
	s.shows("state, tables_copied, progress, remark, "+lag, "following 2 NULL c is new 1/20 1/30 16 1")
	s.expect(tables, "a following NULL NULL NULL|b unpublished NULL NULL NULL")
	told.IsCurrent = true
	a.Tell(told)
	s.shows("lag_seconds", "0")

	a.End(nil)
	a = s.next()
	a.Tell(activity.Attempt{Counts: activity.Counts{Transactions: 1, Changes: 1, Commits: 1}})
	s.shows("state, transactions, changes, commits, copied_rows, remark, "+lag, "connecting 4 10 3 5007 c is new 1/20 1/30 16 1")

	s.alter(func(e *catalog.AlterSubscription) {
		e.Pause = &catalog.Pause{Reason: "the slot is lost", At: time.Unix(60, 0)}
	})
	mirrortest.Await(t, a.Stopped)
	a.End(sqlerr.New(sqlerr.SerializationFailure, "it has changed"))
	s.shows("state, error, changes, "+lag, "paused the slot is lost 10 1/20 1/30 16 1")
	s.awaitRows("SELECT last_error FROM sys.subscriptions", "the slot is lost")
	s.alter(func(e *catalog.AlterSubscription) { e.Pause, e.Disabled, e.Slot = nil, true, "" })
	s.shows("state, slot, error, last_error, extract(epoch FROM last_error_at)::int", "disabled NULL NULL the slot is lost 60")

	s.run("CREATE DATABASE other")
	s.run("CREATE USER reader IN ROLE pg_read_all_data")
	for user, database := range map[string]string{"reader": "troupe", "troupe": "other"} {
		session, err := s.Connect(user, database, nil)
		must(t, err)
		client{session, t}.expect("SELECT name FROM sys.subscriptions UNION ALL SELECT subscription FROM sys.subscription_tables", "")
		session.Close()
	}
	if s.stop(); len(s.script.Attempts) > 0 {
		t.Fatal("a subscription that is stopped has had an attempt")
	}

	s = startScripted(t, s.dir)
	s.shows("state, changes, "+lag, "disabled 0 1/10 NULL NULL 2")
	if stored, err := replication.MarkOf(s.Position(a.ID)); err != nil || stored.System != "one" || !stored.AsOf.Equal(mark.AsOf) {
		t.Fatalf("the stored mark is %+v, %v", stored, err)
	}
}

func TestAnAlterationOfASubscriptionIsPartOfItsTransaction(t *testing.T) {
	s := subscribed(t)
	const alter = "ALTER SUBSCRIPTION s "
	const changes = "BEGIN;" + alter + "DISABLE;" + alter + "SET (slot_name = NONE);" + alter + "CONNECTION 'dbname=other'"
	const columns, before, after = "state, slot IS NULL, source", "connecting f dbname=shop", "disabled t elsewhere"
	a, other := s.next(), s.testNode.client()
	for _, undo := range []string{"ROLLBACK", alter + "REFRESH PUBLICATION", "DROP SUBSCRIPTION s", "CREATE SUBSCRIPTION t CONNECTION '' PUBLICATION p"} {
		s.client.script(changes)
		s.shows(columns, after)
		other.expect("SELECT "+columns+" FROM sys.subscriptions", before)
		if _, err := s.try(undo); undo != "ROLLBACK" {
			expectState(t, err, sqlerr.ActiveTransaction)
			s.run("COMMIT")
		}
		s.shows(columns, before)
	}
	s.client.script("BEGIN; SAVEPOINT p;" + alter + "DISABLE; ROLLBACK TO p;" + alter + "ENABLE; COMMIT")
	if now := s.Node.Catalog().Generation(a.ID); now != a.Generation {
		t.Fatalf("what was rolled back has begun generation %d", now)
	}

	// The subscriber's own commits are not held up, nor undone.
	s.client.script(changes)
	mirrortest.Amend(t, other.Execute, replication.Mark{LSN: 16}.Advance(a.Subscription, 0), mirrortest.Copied(a.Subscription))
	s.run("COMMIT")
	mirrortest.Await(t, a.Stopped)
	s.shows(columns+", tables_copied, applied_lsn", after+" 2 0/10")
}

func TestASubscriptionCommandEndsAsAnyStatementDoes(t *testing.T) {
	t.Parallel()
	const drop = "DROP SUBSCRIPTION s"
	n, script, begun := startNode(t, t.TempDir(), DefaultLimits()), mirrortest.New(), make(chan struct{})
	watcher := n.client()
	_, err := watcher.try(drop)
	expectState(t, err, sqlerr.FeatureNotSupported)
	n.MirrorBy(script)
	script.OnCommand = func(context.Context) error { return sqlerr.New(sqlerr.AdminShutdown, "the source is shutting down") }
	_, err = watcher.try(drop)
	expectState(t, err, sqlerr.ConnectionFailure)
	script.OnCommand = func(ctx context.Context) error {
		begun <- struct{}{}
		<-ctx.Done()
		return sqlerr.New(sqlerr.ConnectionFailure, "the connection was closed")
	}
	for _, way := range []struct {
		end   func(client)
		cause string
	}{
		{func(c client) { watcher.run(fmt.Sprintf("SELECT pg_cancel_backend(%d)", c.PID())) }, "user request"},
		{func(client) { n.fireLongTimer() }, "statement timeout"},
		{func(c client) { c.Terminate(errIdle) }, "idle-session timeout"},
		{func(client) { n.stop() }, "administrator command"},
	} {
		c, outcome := n.client(), make(chan error)
		c.run(longTimeout)
		go func() {
			_, err := c.try(drop)
			outcome <- err
		}()
		mirrortest.Await(t, begun)
		watcher.expect("SELECT a.state, q.state FROM pg_stat_activity a JOIN sys.queries q USING (pid, query) WHERE query = '"+drop+"' AND q.state = 'running'", "active running")
		way.end(c)
		if err := mirrortest.Await(t, outcome); err == nil || !strings.Contains(err.Error(), way.cause) || n.hasLongTimer() {
			t.Fatalf("got %v, want %s", err, way.cause)
		}
		if c.backend.row().State != activity.Idle || len(c.backend.running) > 0 {
			t.Fatalf("after %s it is still listed", way.cause)
		}
	}
}
