package differential_test

import (
	"context"
	"flag"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/internal/sql/spread"
	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/differential/generate"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

var (
	clusterSchemas = flag.Int("cluster-schemas", 5, "how many schemas to query on a cluster, each with the next strategy")
	clusterQueries = flag.Int("cluster-queries", 80, "how many queries of each, up to 500")
)

var strategies = []spread.Strategy{spread.Cheapest, spread.Replicating, spread.ReplicatingProbe, spread.Broadcasting, spread.Shuffling}

// startSpreading returns three nodes that share every scan, and have little room for rows on their way.
func startSpreading(t *testing.T, prefer spread.Strategy, changes ...func(*supervision.Config)) *harness.Cluster {
	return harness.StartCluster(t, 3, append([]func(*supervision.Config){func(config *supervision.Config) {
		config.Limits.Spread, config.Limits.WindowBytes = spread.Limits{Prefer: prefer}, 16<<10
	}}, changes...)...)
}

func TestNoExchangeChangesAnAnswer(t *testing.T) {
	alone := startTroupe(t, func(*supervision.Limits) {})
	for i := range *clusterSchemas {
		from := *first + i*queriesPerSchema
		seed := from / queriesPerSchema
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			c := startSpreading(t, strategies[seed%len(strategies)], func(config *supervision.Config) {
				if seed%3 != 0 {
					config.Limits.SmallWriteBytes, config.Limits.SegmentRows, config.Limits.SpillBytes = 0, 500, int64(seed%3-1)*(8<<10)
				}
			})
			t.Cleanup(watchTasks(t, c))
			connect := func(t *testing.T) pair { return pair{c.Members[seed/5%3].Connect(), harness.Connect(t, alone)} }
			eachQueryOf(t, from, from+*clusterQueries, connect, func(t *testing.T, p pair, q generate.Query) (outcome, failure string) {
				got := ask(t, p.modelled, q)
				return got.outcome(), difference(got, ask(t, p.plain, q))
			})
		})
	}
}

// watchTasks returns a function that waits until no node that runs has a task of a query, and fails if an actor has panicked.
func watchTasks(t *testing.T, c *harness.Cluster) (expectRest func()) {
	conns := map[*harness.Member]*pgconn.PgConn{}
	for _, m := range c.Members {
		conns[m] = m.Connect()
	}
	return func() {
		t.Helper()
		harness.Eventually(t, func() error {
			for m, conn := range conns {
				if m.Node == nil {
					continue
				}
				result := conn.ExecParams(context.Background(), "SELECT path FROM sys.actors WHERE kind = 'task' OR restarts > 0", nil, nil, nil, nil).Read()
				if result.Err != nil || len(result.Rows) > 0 || m.Node.Read().Restarts > 0 {
					return fmt.Errorf("%s has %v after %d restarts: %v", m.Address, harness.Lines(result.Rows), m.Node.Read().Restarts, result.Err)
				}
			}
			return nil
		})
	}
}
