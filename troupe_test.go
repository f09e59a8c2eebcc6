package troupe_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe"
)

const (
	patience = time.Minute
	// endless yields rows for longer than any test runs, and slow yields none meanwhile.
	endless = "SELECT n FROM generate_series(1, 1000000000000) AS n"
	slow    = "SELECT count(*) FROM generate_series(1, 1000000000000) AS n WHERE n % 7 = 8"
)

// journal is a log that can be read while it is written.
type journal struct {
	mu   sync.Mutex
	text strings.Builder
}

func (j *journal) Write(line []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(line)
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.String()
}

func (j *journal) logger() *slog.Logger { return slog.New(slog.NewTextHandler(j, nil)) }

func newSystem(log *journal) *actor.ActorSystem {
	return actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return log.logger() }))
}

func start(t *testing.T, config troupe.Config) *troupe.Instance {
	t.Helper()
	if config.DataDir == "" {
		config.DataDir = t.TempDir()
	}
	if config.Logger == nil {
		config.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	}
	db, err := troupe.Start(config)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, db *troupe.Instance, query string, args ...any) {
	t.Helper()
	_, err := db.Exec(t.Context(), query, args...)
	must(t, err)
}

func expectRow(t *testing.T, row *sql.Row, want string) {
	t.Helper()
	var got string
	if err := row.Scan(&got); err != nil || got != want {
		t.Fatalf("got %q, %v; want %q", got, err, want)
	}
}

func expectState(t *testing.T, err error, want string) {
	t.Helper()
	if e, ok := errors.AsType[*troupe.Error](err); !ok || e.SQLState() != want {
		t.Fatalf("got %v; want SQLSTATE %s", err, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Millisecond) {
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// goroutines returns the stack of each goroutine by its id.
func goroutines() map[string]string {
	buffer, stacks := make([]byte, 4<<20), map[string]string{}
	for stack := range strings.SplitSeq(string(buffer[:runtime.Stack(buffer, true)]), "\n\n") {
		stacks[strings.Fields(stack)[1]] = stack
	}
	return stacks
}

// processes counts all that has an address in a system, but for guardians, which Proto.Actor never removes.
func processes(system *actor.ActorSystem) (count int) {
	for _, bucket := range system.ProcessRegistry.LocalPIDs.LocalPIDs {
		bucket.IterCb(func(id string, _ any) {
			if !strings.HasPrefix(id, "guardian") {
				count++
			}
		})
	}
	return count
}

func TestCloseEndsAllThatTroupeStartedAndNothingElse(t *testing.T) {
	var systemLog journal
	system := newSystem(&systemLog)
	stalled, inTransaction := spawnClient(system), spawnClient(system)
	goroutinesBefore, processesBefore, dir := goroutines(), processes(system), t.TempDir()

	db := start(t, troupe.Config{DataDir: dir, System: system, PGAddr: "127.0.0.1:0", HTTPAddr: "127.0.0.1:0"})
	run(t, db, "CREATE TABLE t (n BIGINT); INSERT INTO t SELECT * FROM generate_series(1, 100000)")
	stalled.send(db, troupe.Request{SQL: endless})
	stalled.next(t)
	must(t, inTransaction.ask(t, db, "BEGIN; INSERT INTO t VALUES (0)").Err)
	unread, err := db.Query(context.Background(), endless)
	must(t, err)
	running := make(chan error)
	go func() { running <- errorOf(db.Exec(t.Context(), slow)) }()

	must(t, db.Close())
	expectState(t, <-running, "57P01")
	expectState(t, stalled.next(t).Err, "57P01")
	for unread.Next() {
	}
	expectState(t, unread.Err(), "57P01")
	expectState(t, errorOf(db.Exec(t.Context(), "SELECT 1")), "57P01")
	expectState(t, errorOf(db.Connector(troupe.Session{}).Connect(t.Context())), "57P01")
	eventually(t, func() error {
		for id, stack := range goroutines() {
			if goroutinesBefore[id] == "" {
				return errors.New(stack)
			}
		}
		return nil
	})
	if left := processes(system) - processesBefore; left != 0 || system.IsStopped() || strings.Count(systemLog.String(), "\n") != 1 {
		t.Errorf("%d processes are left, in a system whose log has:\n%s", left, &systemLog)
	}

	again := start(t, troupe.Config{DataDir: dir, System: system})
	if reply := stalled.ask(t, again, "SELECT count(*) FROM t"); fmt.Sprint(reply.Rows) != "[[100000]]" {
		t.Errorf("got %+v", reply)
	}
}

func TestTwoInstancesShareASystem(t *testing.T) {
	system := newSystem(new(journal))
	a, b := start(t, troupe.Config{System: system}), start(t, troupe.Config{System: system})
	if a.PGAddr() != nil || a.HTTPAddr() != nil {
		t.Errorf("%v listens", a)
	}
	run(t, a, "CREATE TABLE t AS SELECT 'a' AS name")
	run(t, b, "CREATE TABLE t AS SELECT 'b' AS name")
	expectRow(t, a.QueryRow(t.Context(), "SELECT name FROM t"), "a")
	must(t, a.Close())
	if reply := spawnClient(system).ask(t, b, "SELECT name FROM t"); fmt.Sprint(reply.Rows) != "[[b]]" {
		t.Errorf("got %+v", reply)
	}
}

func TestAFailedStartLeavesNothing(t *testing.T) {
	system, dir := newSystem(new(journal)), t.TempDir()
	db := start(t, troupe.Config{DataDir: dir, PGAddr: "127.0.0.1:0"})
	before := processes(system)
	for _, config := range []troupe.Config{
		{}, {DataDir: dir}, {DataDir: t.TempDir(), PGAddr: db.PGAddr().String()}, {DataDir: t.TempDir(), ResetPassword: true},
	} {
		config.System = system
		if _, err := troupe.Start(config); err == nil || processes(system) != before {
			t.Errorf("%+v: got %v and %d more processes", config, err, processes(system)-before)
		}
	}
}

func TestCalls(t *testing.T) {
	var log journal
	db, ctx := start(t, troupe.Config{Logger: log.logger()}), t.Context()
	run(t, db, "CREATE TABLE t (n INT PRIMARY KEY); DROP TABLE IF EXISTS absent")
	if !strings.Contains(log.String(), `table \"absent\" does not exist`) {
		t.Errorf("the log has %q", &log)
	}
	if n, err := db.Load(ctx, "COPY t FROM STDIN", iotest.OneByteReader(strings.NewReader("1\n2\n3"))); n != 3 || err != nil {
		t.Fatal(n, err)
	}
	expectRow(t, db.QueryRow(ctx, "INSERT INTO t VALUES (4); SET TimeZone = 'Asia/Seoul'; SHOW TimeZone"), "Asia/Seoul")
	expectRow(t, db.QueryRow(ctx, "SHOW TimeZone"), "UTC")
	run(t, db, "-- nothing")

	for query, state := range map[string]string{
		"INSERT INTO t VALUES (5); INSERT INTO t VALUES (1)":  "23505",
		"INSERT INTO t VALUES (5); SELECT 1 / (n - 1) FROM t": "22012",
		"BEGIN; INSERT INTO t VALUES (5)":                     "0A000",
		"SET TimeZone = 'Asia/Seoul'":                         "0A000",
		"PREPARE p AS TABLE t":                                "0A000",
		"COPY t TO STDOUT":                                    "0A000",
		"COPY t FROM STDIN":                                   "22023",
		"SELECT $1":                                           "42P02",
		"SELECT '\xff'":                                       "22021",
	} {
		t.Run(query, func(t *testing.T) { expectState(t, errorOf(db.Exec(ctx, query)), state) })
	}
	expectState(t, errorOf(db.Exec(ctx, "SELECT $1, $2", 1)), "08P01")
	expectState(t, errorOf(db.Exec(ctx, "SELECT $1; SELECT $1", 1)), "42601")
	expectState(t, errorOf(db.Load(ctx, "INSERT INTO t VALUES (5)", strings.NewReader("5"))), "22023")
	expectState(t, errorOf(db.Load(ctx, "COPY t FROM STDIN", strings.NewReader("5\nsix\n"))), "22P02")
	broken := io.MultiReader(strings.NewReader("5\n"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if _, err := db.Load(ctx, "COPY t FROM STDIN", broken); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
	expectRow(t, db.QueryRow(ctx, "SELECT array_agg(n ORDER BY n) FROM t"), "{1,2,3,4}")

	if e, _ := errors.AsType[*troupe.Error](errorOf(db.Query(ctx, "SELECT 'é', absent"))); e == nil || e.Code != "42703" || e.Position != 13 {
		t.Errorf("got %+v", e)
	}
}

func TestCopyReachesFiles(t *testing.T) {
	db, path := start(t, troupe.Config{}), filepath.Join(t.TempDir(), "t.parquet")
	run(t, db, "CREATE TABLE t AS SELECT generate_series(1, 3) AS k; COPY t TO '"+path+"'")
	if n, err := db.Exec(t.Context(), "COPY t FROM '"+path+"'"); n != 3 || err != nil {
		t.Errorf("got %d rows, %v", n, err)
	}
}
