package sql

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

const clusterNodes = 3

var (
	everyNode   = flag.Bool("every-node", false, "run each script through every node of a cluster, and not through one in turn")
	everyScript = flag.Bool("every-script", false, "run all scripts on each kind of cluster, where some take only a few")
)

// throughNodes deals a script to a node. The first founds the cluster, and leads it until a restart.
func throughNodes(t *testing.T, s script, start func(t *testing.T, node int) *runner) {
	for node := range clusterNodes {
		if *everyNode || node == s.number%clusterNodes {
			t.Run(fmt.Sprint("node", node+1), func(t *testing.T) { s.run(t, start(t, node), inCluster) })
		}
	}
}

// fewScripts is nil, which stands for all, if the flag asks for that.
func fewScripts() []string {
	if *everyScript {
		return nil
	}
	return []string{"models", "updates", "isolation", "joins", "labels", "rollups", "sequences"}
}

// inProcess takes the URL of a store, or none for a folder.
func inProcess(t *testing.T, node int, store string) *runner {
	c := harness.StartCluster(t, clusterNodes, func(config *supervision.Config) { config.Store = store })
	m := c.Members[node]
	r := &runner{t: t, restart: func() string {
		m.Stop()
		m.Start()
		c.Settle()
		return m.PG
	}}
	return r.at(m.PG)
}

func TestThreeNodesInProcess(t *testing.T) {
	forEachScript(t, func(t *testing.T, s script) {
		throughNodes(t, s, func(t *testing.T, node int) *runner { return inProcess(t, node, "") })
	}, fewScripts()...)
}

func TestALoginKnowsWhatAnotherNodeHasAcknowledged(t *testing.T) {
	c := harness.StartCluster(t, clusterNodes)
	admin, lagging := c.Leader().Connect(), c.Members[2]
	lagging.Cut()
	harness.Query(t, admin, "ALTER ROLE troupe PASSWORD 'new'")
	time.AfterFunc(100*time.Millisecond, lagging.Mend)
	if _, err := pgconn.Connect(t.Context(), "postgres://troupe:old@"+lagging.PG+"/troupe?sslmode=disable"); harness.State(err) != "28P01" {
		t.Errorf("got %v", err)
	}
}
