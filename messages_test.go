package troupe_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe"
)

// client is an actor that a test drives.
type client struct {
	system  *actor.ActorSystem
	pid     *actor.PID
	replies chan troupe.Reply
}

func spawnClient(system *actor.ActorSystem) *client {
	c := &client{system: system, replies: make(chan troupe.Reply, 1024)}
	c.pid = system.Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		if reply, isReply := ctx.Message().(troupe.Reply); isReply {
			c.replies <- reply
		}
	}))
	return c
}

func (c *client) send(db *troupe.Instance, messages ...any) {
	for _, message := range messages {
		c.system.Root.RequestWithCustomSender(db.PID(), message, c.pid)
	}
}

func (c *client) next(t *testing.T) troupe.Reply {
	t.Helper()
	select {
	case reply := <-c.replies:
		return reply
	case <-time.After(patience):
		t.Fatal("no reply came")
		return troupe.Reply{}
	}
}

func (c *client) ask(t *testing.T, db *troupe.Instance, sql string) troupe.Reply {
	t.Helper()
	c.send(db, troupe.Request{SQL: sql})
	return c.next(t)
}

func TestRequestsRunInOrderAndKeepTheirTransaction(t *testing.T) {
	system := newSystem(new(journal))
	db, c := start(t, troupe.Config{System: system}), spawnClient(system)
	steps := []struct {
		request troupe.Request
		want    string
	}{
		{troupe.Request{SQL: "CREATE TABLE t (n INT PRIMARY KEY)"}, "[] 0 "},
		{troupe.Request{SQL: "COPY t FROM STDIN", Input: []byte("1\n2\n")}, "[] 2 "},
		{troupe.Request{SQL: "BEGIN"}, "[] 0 "},
		{troupe.Request{SQL: "DELETE FROM t WHERE n = $1 RETURNING n", Args: []any{1}}, "[[1]] 1 "},
		{troupe.Request{SQL: "SELECT n FROM t"}, "[[2]] 1 "},
		{troupe.Request{SQL: "SELECT $1::int", Args: []any{"one"}}, "[] 0 22P02"},
		{troupe.Request{SQL: "INSERT INTO t VALUES (3)"}, "[] 0 25P02"},
		{troupe.Request{SQL: "ROLLBACK"}, "[] 0 "},
		{troupe.Request{SQL: "SELECT n FROM t ORDER BY n"}, "[[1] [2]] 2 "},
	}
	for i, step := range steps {
		step.request.ID = uint64(i)
		c.send(db, step.request)
	}
	for i, step := range steps {
		reply, state := c.next(t), ""
		if e, ok := errors.AsType[*troupe.Error](reply.Err); ok {
			state = e.Code
		}
		if got := fmt.Sprintf("%v %d %s", reply.Rows, reply.Count, state); got != step.want || reply.ID != uint64(i) || !reply.Last {
			t.Errorf("%s: got %+v; want %s", step.request.SQL, reply, step.want)
		}
	}
}

func TestARequesterThatGivesNoCreditHoldsUpOnlyItself(t *testing.T) {
	system := newSystem(new(journal))
	db := start(t, troupe.Config{System: system, Threads: 1})
	stalled, other := spawnClient(system), spawnClient(system)
	stalled.send(db, troupe.Request{ID: 1, SQL: endless}, troupe.Request{ID: 2, SQL: "CREATE TABLE t (n INT)"})
	first := stalled.next(t)

	count := 0
	for reply := other.ask(t, db, endless+" LIMIT 100000"); ; reply = other.next(t) {
		if count += len(reply.Rows); reply.Last {
			must(t, reply.Err)
			break
		}
		other.send(db, &troupe.More{})
	}
	if count != 100000 || first.Last || len(stalled.replies) > 0 {
		t.Fatalf("one requester got %d rows, and the other %d more replies", count, len(stalled.replies))
	}

	stalled.send(db, troupe.Cancel{}, &troupe.Request{ID: 3, SQL: "SELECT FROM t"})
	for _, state := range []string{"57014", "57014", "42P01"} {
		expectState(t, stalled.next(t).Err, state)
	}
}

func TestARequesterThatStopsLeavesNothing(t *testing.T) {
	system := newSystem(new(journal))
	db := start(t, troupe.Config{System: system})
	run(t, db, "CREATE TABLE t (k INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 0)")
	run(t, db, "UPDATE t SET n = 0")
	before := processes(system)
	for round := range 40 {
		c := spawnClient(system)
		for _, sql := range []string{"BEGIN", "UPDATE t SET n = n + 100", endless, "UPDATE t SET n = n + 100", "COMMIT"} {
			c.send(db, troupe.Request{SQL: sql})
		}
		for range round % 4 {
			c.next(t)
		}
		system.Root.Stop(c.pid)
		run(t, db, "UPDATE t SET n = n + 1")
	}
	expectRow(t, db.QueryRow(t.Context(), "SELECT n FROM t"), "40")
	eventually(t, func() error {
		if left := processes(system) - before; left > 0 {
			return fmt.Errorf("%d processes are left", left)
		}
		return nil
	})
}

func TestRequestsFromOutsideAnActor(t *testing.T) {
	var log journal
	system := newSystem(new(journal))
	db := start(t, troupe.Config{System: system, Logger: log.logger()})
	ask := func(sql string) troupe.Reply {
		answer, err := system.Root.RequestFuture(db.PID(), troupe.Request{SQL: sql}, patience).Result()
		must(t, err)
		return answer.(troupe.Reply)
	}
	if reply := ask(endless + " LIMIT 10000"); len(reply.Rows) != 10000 || !reply.Last {
		t.Errorf("got %d rows and %v", len(reply.Rows), reply.Err)
	}
	expectState(t, ask(endless).Err, "54000")
	expectState(t, ask("BEGIN").Err, "0A000")

	system.Root.Send(db.PID(), troupe.Request{SQL: "CREATE TABLE t AS SELECT 1 AS n"})
	system.Root.Send(db.PID(), troupe.Request{SQL: "SELECT absent FROM t"})
	eventually(t, func() error {
		if !strings.Contains(log.String(), "42703") {
			return fmt.Errorf("the log has %q", &log)
		}
		return nil
	})
}

func TestNoRequestEscapesATerminatedTransaction(t *testing.T) {
	system := newSystem(new(journal))
	db, c := start(t, troupe.Config{System: system}), spawnClient(system)
	pid := c.ask(t, db, "BEGIN; SELECT pg_backend_pid()").Rows[0][0]
	run(t, db, "SELECT pg_terminate_backend($1)", pid)
	for _, sql := range []string{"SELECT 1", "CREATE TABLE t (n INT)", "COMMIT"} {
		expectState(t, c.ask(t, db, sql).Err, "57P01")
	}
	expectState(t, c.ask(t, db, "TABLE t").Err, "42P01")
}
