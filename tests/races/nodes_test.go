package races

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

// trio is a cluster of three whose network loses what a test says.
type trio struct {
	*harness.Cluster
	t     *testing.T
	loses atomic.Pointer[func(frame []byte) bool]
	lost  atomic.Int64
}

type lossyNetwork struct {
	cluster.Network
	*trio
}

func (n lossyNetwork) Send(address string, frame []byte) {
	if loses := n.loses.Load(); loses != nil && (*loses)(frame) {
		n.lost.Add(1)
	} else {
		n.Network.Send(address, frame)
	}
}

// smallFiles gives a load of some ten thousand rows many pieces, and several files for each tablet.
func smallFiles() supervision.Limits {
	limits := supervision.DefaultLimits()
	limits.SegmentRows, limits.PieceBytes, limits.Janitor = 1500, 16<<10, 10*time.Millisecond
	return limits
}

func startTrio(t *testing.T, configure ...func(*supervision.Config)) *trio {
	t.Parallel()
	c := &trio{t: t}
	c.Cluster = harness.StartCluster(t, 3, func(config *supervision.Config) {
		config.Limits, config.Cluster.Network = smallFiles(), lossyNetwork{config.Cluster.Network, c}
		timing := &config.Cluster.Timing
		timing.Tick, timing.Absence, timing.Lease = 20*time.Millisecond, time.Second, 3*time.Second
		for _, change := range configure {
			change(config)
		}
	})
	return c
}

// roles returns the leader and the two others.
func (c *trio) roles() (leader, first, second *harness.Member) {
	leader = c.Leader()
	others := slices.DeleteFunc(slices.Clone(c.Members), func(m *harness.Member) bool { return m == leader })
	return leader, others[0], others[1]
}

func (c *trio) client(m *harness.Member) client { return client{c.t.Context(), m.Connect()} }

func (c *trio) lose(which func(frame []byte) bool) { c.loses.Store(&which) }

func oneIn(n int) func([]byte) bool { return func([]byte) bool { return rand.IntN(n) == 0 } }

func expectState(t *testing.T, err error, state string) {
	t.Helper()
	if harness.State(err) != state {
		t.Fatalf("got %v, want state %s", err, state)
	}
}

func (c client) fails(t *testing.T, state, sql string) {
	t.Helper()
	_, err := c.run("%s", sql)
	expectState(t, err, state)
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	harness.Eventually(t, func() error {
		if !holds() {
			return fmt.Errorf("never happened: %s", what)
		}
		return nil
	})
}
