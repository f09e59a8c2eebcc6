package races

import (
	"fmt"
	"testing"
	"time"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

// laggingNetwork lets Raft's frames overtake all others to one address. Those keep their order.
type laggingNetwork struct {
	cluster.Network
	address string
	last    chan struct{}
}

func (n *laggingNetwork) Send(address string, frame []byte) {
	const raftFrame = 1
	if address != n.address || frame[0] == raftFrame {
		n.Network.Send(address, frame)
		return
	}
	before, sent := n.last, make(chan struct{})
	n.last = sent
	time.AfterFunc(50*time.Millisecond, func() {
		if before != nil {
			<-before
		}
		n.Network.Send(address, frame)
		close(sent)
	})
}

func TestACompactionSeesACommitBeforeItsTabletHearsTheOutcome(t *testing.T) {
	c := startTrio(t, func(config *supervision.Config) {
		if config.Cluster.Address == "node1" {
			config.Cluster.Network = &laggingNetwork{Network: config.Cluster.Network, address: "node3"}
		}
	})
	conn := c.Members[1].Connect()
	harness.Query(t, conn, `CREATE TABLE t (k INT) DISTRIBUTED BY HASH(k) BUCKETS 6 PROPERTIES ("disable_auto_compaction" = "true")`)
	for round := range 3 {
		harness.Query(t, conn, fmt.Sprintf("INSERT INTO t SELECT generate_series(%d, 60)", round))
		harness.Query(t, conn, "ADMIN COMPACT TABLE t")
		harness.Expect(t, conn, "SELECT count(*) FROM sys.rowsets WHERE table_name = 't'", "6")
	}
}
