package server_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/troupe-db/troupe/tests/internal/harness"
	"github.com/troupe-db/troupe/wire/kafka"
)

func TestKafkaJobRunsOnTheLeaderAndMoves(t *testing.T) {
	t.Parallel()
	b, nodes := startBroker(t, 2), harness.StartCluster(t, 3)
	for _, m := range nodes.Members {
		const tick = 5 * time.Millisecond
		timing := kafka.Timing{Pace: tick, Survey: 4 * tick, FirstRetry: tick, LastRetry: 4 * tick, Patience: 5 * time.Second}
		t.Cleanup(kafka.Start(m.Node, slog.New(slog.DiscardHandler), timing).Close)
	}
	leader, others := roles(nodes)
	c := &consumer{t: t}
	c.conn = harness.Connect(t, others[0].PG, func(config *pgconn.Config) {
		config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { c.notices = append(c.notices, notice.Message) }
	})
	c.run("CREATE TABLE t (k INT, v TEXT)")
	if warning := c.run("CREATE ROUTINE LOAD lost ON t" + strings.Replace(b.source(), "events", "absent", 1)); !strings.Contains(warning, `topic "absent" does not exist`) {
		t.Errorf("the warning is %q", warning)
	}
	c.run("STOP ROUTINE LOAD FOR lost")

	// Only a statement that waits for the leader's runner puts the cut between these two.
	b.send(&kgo.Record{Value: []byte("-1\tbefore"), Timestamp: time.Now().Add(time.Hour)})
	if warning := c.run("CREATE ROUTINE LOAD j ON t" + b.source()); warning != "" {
		t.Error(warning)
	}
	b.send(&kgo.Record{Value: []byte("0\tafter"), Timestamp: time.Now().Add(-time.Hour)})
	c.awaitKeys("0")
	c.awaitShown("State", "RUNNING")
	c.awaitShown("Statistic", `"loadedRows":1`)
	const where = "SELECT state, node FROM sys.loads WHERE label = 'j'"
	c.await(where, "running "+leader.Address)
	const runners = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'routine load j'"
	harness.Expect(t, c.conn, runners, "0")

	produced := 0
	produce := func() {
		for range 40 {
			produced++
			b.produce(int32(produced%2), fmt.Sprint(produced, "\tv"))
		}
	}
	produce()
	leader.Cut() // It goes on reading, and cannot commit.
	produce()
	nodes.Settle()
	produce()
	await(t, c.conn, where, "running "+nodes.Leader().Address)
	leader.Mend()
	produce()
	nodes.Settle()
	await(t, c.conn, "SELECT count(*), count(DISTINCT k) FROM t", "161 161")
	await(t, c.conn, where, "running "+nodes.Leader().Address)
	if nodes.Leader() != leader {
		await(t, leader.Connect(), runners, "0")
	}
}
