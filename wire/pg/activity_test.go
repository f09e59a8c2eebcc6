package pg_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgproto3/v2"
)

const (
	createKeyed = "CREATE TABLE t (k INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 0), (2, 0)"
	bumpFirst   = "UPDATE t SET n = n + 1 WHERE k = 1"
	bumpSecond  = "UPDATE t SET n = n + 1 WHERE k = 2"
)

// signal calls pg_cancel_backend or pg_terminate_backend.
func (c *client) signal(verb string, target *client) {
	c.t.Helper()
	c.expectRow(fmt.Sprintf("SELECT pg_%s_backend(%d)", verb, target.key.ProcessID), "t")
}

func activityOf(target *client, columns string) string {
	return fmt.Sprintf("SELECT %s FROM pg_stat_activity WHERE pid = %d", columns, target.key.ProcessID)
}

// awaitWaiting returns once another's statement waits for a claim.
func (c *client) awaitWaiting(target *client) {
	c.t.Helper()
	for !slices.Contains(c.send(query(activityOf(target, "wait_event_type"))).skipTo("Ready"), "Row Lock") {
		time.Sleep(time.Millisecond)
	}
}

func TestActivityFollowsAConnection(t *testing.T) {
	s := serve(t)
	admin, c, stranger := s.connect("CREATE USER ann"), s.connect(), s.dial()
	const columns = "state, xact_start IS NOT NULL, query"
	long := "SELECT '" + strings.Repeat("é", 1000)
	for _, step := range [][2]string{
		{"BEGIN", "idle in transaction t BEGIN"},
		{"SELEC", "idle in transaction (aborted) t SELEC"},
		{"ROLLBACK", "idle f ROLLBACK"},
		{long, "idle f " + long[:1022]},
		{"CREATE USER bob PASSWORD 'secret'", "idle f CREATE USER <hidden>"},
	} {
		for c.send(query(step[0])); !strings.HasPrefix(c.receive(), "Ready"); {
		}
		admin.expectRow(activityOf(c, columns), step[1])
	}
	c.send(run("SELECT 1"), flush).skipTo("SELECT 1")
	admin.expectRow(activityOf(c, columns), "active t SELECT 1")
	stranger.send(startup(version3, "user", "ann", "database", "troupe")).skipTo("Ready")
	stranger.expectRow(activityOf(c, "usename, client_addr, "+columns), "troupe NULL NULL f <insufficient privilege>")
}

func TestBackendsAreCancelledAndTerminated(t *testing.T) {
	s := serve(t)
	admin, c := s.connect(createKeyed), s.connect("BEGIN", bumpFirst)
	c.expectRow("SELECT pg_backend_pid()", fmt.Sprint(c.key.ProcessID))
	admin.signal("cancel", c)
	c.expectRow("SELECT n FROM t WHERE k = 1", "1")

	waiting := s.connect()
	admin.awaitWaiting(waiting.send(run(bumpFirst), syncMessage))
	admin.signal("cancel", waiting)
	waiting.skipTo("ERROR 57014")
	waiting.expect("Ready")

	waiting.send(query(bumpFirst))
	admin.signal("terminate", c)
	c.expect("FATAL 57P01*", "Closed")
	waiting.expect("UPDATE 1", "Ready")
	admin.expectRow("SELECT n FROM t WHERE k = 1", "1")
	admin.send(query(fmt.Sprintf("SELECT pg_terminate_backend(%d)", c.key.ProcessID))).expect("Columns*", "Row f", "WARNING 01000*", "SELECT 1", "Ready")
	admin.send(query(fmt.Sprintf("SELECT pg_terminate_backend(%d, -1)", waiting.key.ProcessID))).skipTo("ERROR 22003")
	admin.expect("Ready")
	admin.expectRow(fmt.Sprintf("SELECT pg_terminate_backend(%d, 5000)", waiting.key.ProcessID), "t")
	admin.expectRow("SELECT count(*) FROM pg_stat_activity", "1")
	waiting.expect("FATAL 57P01*", "Closed")
	admin.send(query("SELECT pg_terminate_backend(pg_backend_pid())")).skipTo("FATAL 57P01")
}

func TestTimeoutsEndAConnection(t *testing.T) {
	t.Parallel()
	s := serve(t)
	patient := s.connect(createKeyed, "SET idle_in_transaction_session_timeout = 1")
	busy := s.connect("BEGIN; SET idle_session_timeout = 1")
	s.connect("SET idle_session_timeout = 20").expect("FATAL 57P05*", "Closed")
	s.connect("BEGIN;"+bumpFirst+"; SET idle_in_transaction_session_timeout = 20").expect("FATAL 25P03*", "Closed")
	s.connect("BEGIN;"+bumpFirst, "SET transaction_timeout = 300; COMMIT; BEGIN").expect("FATAL 25P04*", "Closed")
	patient.send(query(bumpFirst)).expect("UPDATE 1", "Ready")
	busy.expectRow("SELECT n FROM t WHERE k = 1", "2")
}

func TestDroppedConnectionFreesItsClaims(t *testing.T) {
	t.Parallel()
	s := serve(t)
	c := s.connect(createKeyed)
	holder, waiting := s.connect("BEGIN", bumpFirst), s.connect("BEGIN", bumpSecond)
	// The goodbye lies unread while the statement waits for the holder.
	c.awaitWaiting(waiting.send(query(bumpFirst)))
	check(t, waiting.send(&pgproto3.Terminate{}).socket.Close())
	c.send(query(bumpSecond)).expect("UPDATE 1", "Ready")
	check(t, holder.socket.Close())
	c.send(query(bumpFirst)).expect("UPDATE 1", "Ready")
	c.expectRow("SELECT sum(n) FROM t", "2")
}

func TestClientThatStopsReadingHoldsUpOnlyItself(t *testing.T) {
	s := serve(t)
	c := connectWithRows(s)
	var stalled []*client
	for range 4 {
		stalled = append(stalled, s.connect().send(flood))
		stalled[len(stalled)-1].expect("Columns*")
	}
	c.expectRow("SELECT count(*) FROM t", "100000")
	c.send(query("DROP TABLE t")).expect("DROP TABLE", "Ready")
	c.signal("terminate", stalled[0])
	c.signal("cancel", stalled[1])
	stalled[1].skipTo("ERROR 57014")
	for _, c := range stalled {
		check(t, c.socket.Close())
	}
}
