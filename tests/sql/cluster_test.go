package sql

import (
	"flag"
	"fmt"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

const clusterNodes = 3

var (
	everyNode   = flag.Bool("every-node", false, "run each script through every node of a cluster, and not through one in turn")
	everyScript = flag.Bool("every-script", false, "run all scripts on the cluster inside this process, and not a few")
)

// throughNodes deals a script to a node. The first founds the cluster, and leads it until a restart.
func throughNodes(t *testing.T, s script, start func(t *testing.T, node int) *runner) {
	for node := range clusterNodes {
		if *everyNode || node == s.number%clusterNodes {
			t.Run(fmt.Sprint("node", node+1), func(t *testing.T) { s.run(t, start(t, node), inCluster) })
		}
	}
}

func TestThreeNodesInProcess(t *testing.T) {
	names := []string{"models", "updates", "isolation", "joins", "labels", "rollups", "sequences"}
	if *everyScript {
		names = nil
	}
	forEachScript(t, func(t *testing.T, s script) {
		throughNodes(t, s, func(t *testing.T, node int) *runner {
			c := harness.StartCluster(t, clusterNodes)
			m := c.Members[node]
			r := &runner{t: t, restart: func() string {
				m.Stop()
				m.Start()
				c.Settle()
				return m.PG
			}}
			return r.at(m.PG)
		})
	}, names...)
}
