package races

import (
	"fmt"
	"net"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// holdCommit returns a connection to a follower whose commit cannot get through, and where its outcome will come.
func (c *trio) holdCommit(m *harness.Member) (*pgconn.PgConn, <-chan error) {
	const letterFrame = 3
	conn, outcome := m.Connect(), make(chan error, 1)
	harness.Query(c.t, conn, "CREATE TABLE t (k INT)")
	c.lose(func(frame []byte) bool { return frame[0] == letterFrame })
	go func() {
		outcome <- conn.ExecParams(c.t.Context(), "INSERT INTO t VALUES (1)", nil, nil, nil, nil).Read().Err
	}()
	await(c.t, "the commit is sent, and asked about", func() bool { return c.lost.Load() > 2 })
	return conn, outcome
}

func TestAConnectionThatIsEndedInItsCommitHearsThatTheOutcomeIsUnknown(t *testing.T) {
	c := startTrio(t)
	_, follower, _ := c.roles()
	conn, outcome := c.holdCommit(follower)
	harness.Query(t, follower.Connect(), fmt.Sprintf("SELECT pg_terminate_backend(%d)", conn.PID()))
	expectState(t, <-outcome, "40003")
}

func TestAServerThatStopsReportsNoErrorForWhatHasCommitted(t *testing.T) {
	c := startTrio(t)
	leader, follower, _ := c.roles()
	_, outcome := c.holdCommit(follower)
	address, stopped := follower.PG, make(chan struct{})
	go func() {
		follower.Stop()
		close(stopped)
	}()
	await(t, "the stop begins", func() bool {
		socket, err := net.Dial("tcp", address)
		return err != nil || socket.Close() != nil
	})
	c.lose(func([]byte) bool { return false })
	<-stopped
	harness.Check(t, <-outcome)
	harness.Expect(t, leader.Connect(), "TABLE t", "1")
}
