//go:build clients

package sql

import (
	"strings"
	"syscall"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestMain(m *testing.M) { harness.RunWithServer(m) }

func TestThreeServersOverS3(t *testing.T) {
	store := harness.StartS3(t)
	forEachScript(t, func(t *testing.T, s script) {
		throughNodes(t, s, func(t *testing.T, node int) *runner {
			servers := harness.StartServers(t, store.NewURL(t), clusterNodes)
			n := servers.Nodes[node]
			r := &runner{t: t, restart: func() string {
				if code, log := n.Stop(syscall.SIGTERM); code != 0 || strings.Contains(log, "level=ERROR") {
					t.Errorf("exit code %d:\n%s", code, log)
				}
				n.Start()
				servers.Settle(clusterNodes)
				return n.PG
			}}
			return r.at(n.PG)
		})
	})
}
