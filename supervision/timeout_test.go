package supervision

import (
	"strings"
	"testing"
	"time"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// After keeps a timer of many hours for the test to fire.
func (s *spy) After(delay time.Duration, fire func()) (cancel func()) {
	if delay < 10*time.Hour {
		return s.Host.After(delay, fire)
	}
	s.longTimer.Store(&fire)
	return func() { s.longTimer.CompareAndSwap(&fire, nil) }
}

func (n *testNode) hasLongTimer() bool { return n.longTimer.Load() != nil }

func (n *testNode) fireLongTimer() { (*n.longTimer.Swap(nil))() }

const longTimeout = "SET statement_timeout = '1d'"

func TestAQueryThatIsStoppedFreesItsMemoryAndFiles(t *testing.T) {
	limits := DefaultLimits()
	limits.SpillBytes = 1 << 20
	n := startNode(t, t.TempDir(), limits)
	for reason, stop := range map[string]func(client, *Execution){
		"statement timeout": func(client, *Execution) { n.fireLongTimer() },
		"user request":      func(c client, _ *Execution) { c.Cancel() },
		"abandoned":         func(_ client, e *Execution) { e.Close() },
	} {
		c := n.client()
		c.run(longTimeout)
		e, err := c.start(`SELECT a, b FROM generate_series(1, 100000) a, generate_series(1, 100000) b ORDER BY a + b`)
		must(t, err)
		eventually(t, "the query spills", func() bool { return n.files() > 0 })
		n.client().expect("SELECT 1", "1")
		stop(c, e)
		_, err = drain(e)
		if expectState(t, err, sqlerr.QueryCanceled); !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want %s", err, reason)
		}
		eventually(t, "all is freed", func() bool { return n.files() == 0 && n.workBytes() == 0 && !n.hasLongTimer() })
	}
}

func TestATimeoutSparesAStatementThatIsCommitting(t *testing.T) {
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run(upsertTable)
	c.run(longTimeout)
	commit, inserted := stallFirst[publisher.Commit](n), make(chan error)
	go func() {
		_, err := c.try("INSERT INTO t VALUES (1, 2)")
		inserted <- err
	}()
	eventually(t, "the commit is sent", commit.reached.Load)
	n.fireLongTimer()
	commit.release()
	must(t, <-inserted)
	c.expect("SELECT * FROM t", "1 2")
}

func TestATimeoutRestsWhileAPortalIsSuspended(t *testing.T) {
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run(longTimeout)
	e, err := c.start("SELECT * FROM generate_series(1, 1000000000000)")
	must(t, err)
	eventually(t, "the timer is set", n.hasLongTimer)
	e.Suspend()
	eventually(t, "the timer stops", func() bool { return !n.hasLongTimer() })
	_, err = e.Next()
	must(t, err)
	eventually(t, "the timer starts again", n.hasLongTimer)
	n.fireLongTimer()
	_, err = e.Finish()
	expectState(t, err, sqlerr.QueryCanceled)
}
