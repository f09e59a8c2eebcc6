package supervision

import (
	"testing"

	"github.com/troupe-db/troupe/actors/publisher"
)

func (c client) awaitRows(sql, want string) {
	c.t.Helper()
	eventually(c.t, sql+" yields "+want, func() bool { return c.run(sql) == want })
}

func TestAViewFollowsCommitsThroughPanicsPausesAndRestarts(t *testing.T) {
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run("CREATE TABLE t (v INT)")
	c.run("CREATE MATERIALIZED VIEW m BUILD DEFERRED REFRESH ON COMMIT AS SELECT sum(v) FROM t")
	c.expect("SELECT count(*) FROM m", "0")

	left := panicOn[publisher.Outdated](1)(n)
	c.run("INSERT INTO t VALUES (1)")
	c.awaitRows("TABLE m", "1")
	if left.Load() > 0 {
		t.Error("the refresher never panicked")
	}
	c.run("PAUSE MATERIALIZED VIEW JOB ON m")
	c.run("INSERT INTO t VALUES (2)")
	c.run("ADMIN COMPACT TABLE t")
	n.stop()

	c = startNode(t, n.dir, DefaultLimits()).client()
	c.expect("TABLE m", "1")
	c.run("RESUME MATERIALIZED VIEW JOB ON m")
	c.awaitRows("TABLE m", "3")
}

func TestAScheduledRefreshThatFailsIsShownAndTriedAgain(t *testing.T) {
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run("CREATE TABLE t AS SELECT 0 AS v")
	// Its schedule has begun, so it is due at once and then not for a day.
	c.run("CREATE MATERIALIZED VIEW m BUILD DEFERRED REFRESH ON SCHEDULE EVERY 1 DAY STARTS 'now' AS SELECT 6 / v AS n FROM t")
	c.awaitRows("SELECT last_error LIKE '%division by zero%' AND refreshes = 0 FROM sys.materialized_views", "t")
	c.run("UPDATE t SET v = 2")
	c.awaitRows("TABLE m", "3")
	c.expect("SELECT last_error IS NULL AND next_refresh > now() + '23 hours' FROM sys.materialized_views", "t")
	eventually(t, "the refresher sleeps until then", n.hasLongTimer)
}
