//go:build clients

package sql

import (
	"strings"
	"syscall"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestMain(m *testing.M) { harness.RunWithServer(m) }

// TestThreeNodesOverS3 gives real servers only a few scripts unless asked, since starting them takes longer than most scripts do.
func TestThreeNodesOverS3(t *testing.T) {
	store := harness.StartS3(t)
	on := func(start func(*testing.T, int, string) *runner, names []string) func(*testing.T) {
		return func(t *testing.T) {
			t.Parallel()
			forEachScript(t, func(t *testing.T, s script) {
				throughNodes(t, s, func(t *testing.T, node int) *runner { return start(t, node, store.NewURL(t)) })
			}, names...)
		}
	}
	t.Run("one_process", on(inProcess, nil))
	t.Run("servers", on(asServers, fewScripts()))
}

func asServers(t *testing.T, node int, store string) *runner {
	if strings.Contains(t.Name(), "/routine_load/") {
		t.Skip("its jobs name brokers that do not exist, which a real server would try to reach; one_process runs it")
	}
	servers := harness.StartServers(t, store, clusterNodes)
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
}
