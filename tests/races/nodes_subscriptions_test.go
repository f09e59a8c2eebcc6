package races

import (
	"context"
	"testing"
	"time"

	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/supervision/mirrortest"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestASubscriberRunsOnTheLeaderAndShowsOnEveryNode(t *testing.T) {
	c := startTrio(t, func(config *supervision.Config) { config.Cluster.Timing.Patience = time.Second })
	scripts := map[*harness.Member]*mirrortest.Script{}
	for _, m := range c.Members {
		scripts[m] = mirrortest.New()
		m.Node.MirrorBy(scripts[m])
	}
	leader, first, second := c.roles()
	conn := first.Connect()
	harness.Query(t, conn, "CREATE TABLE t (k INT)")
	harness.Amend(t, first.Node, nil, mirrortest.Subscribe(first.Node.Catalog(), "s", "t"))

	mirrortest.Await(t, scripts[leader].Attempts).End(sqlerr.New(sqlerr.ConnectionFailure, "away"))
	a := mirrortest.Await(t, scripts[leader].Attempts)
	harness.Amend(t, first.Node, replication.Mark{LSN: 16, AsOf: time.Now()}.Advance(a.Subscription, 0))
	a.Tell(activity.Attempt{Phase: activity.Copying, Copies: []activity.Copy{{Table: a.Mirrors[0].Table, Rows: 5, HasBegun: true}}})
	const row = "SELECT s.state, applied_lsn, lag_seconds < 600, last_error, node, t.copied_rows FROM sys.subscriptions s, sys.subscription_tables t"
	for _, m := range c.Members {
		harness.Expect(t, m.Connect(), row, "copying 0/10 t away "+leader.Address+" 5")
	}
	if len(scripts[first].Attempts)+len(scripts[second].Attempts) > 0 {
		t.Fatal("a follower has made an attempt")
	}

	// It cannot know that it is deposed, and must let go of the slot all the same.
	leader.Cut()
	mirrortest.Await(t, a.Stopped)
	a.End(context.Canceled)
	c.Settle()
	successor := c.Leader()
	mirrortest.Await(t, scripts[successor].Attempts)
	harness.Expect(t, successor.Connect(), row, "connecting 0/10 t NULL "+successor.Address+" NULL")
	leader.Mend()
	c.Settle()
	if c.Leader() == successor && len(scripts[leader].Attempts) > 0 {
		t.Fatal("the former leader has made another attempt")
	}
}
