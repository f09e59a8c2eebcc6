package supervision

import (
	"errors"
	"math"
	"sync"
	"testing"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/storage/meta"
)

// The one compactor of a node never asks for versions that it holds, so the test asks in its place.
func TestATabletRefusesOnlyLeasesThatOverlap(t *testing.T) {
	limits := DefaultLimits()
	limits.SmallWriteBytes = 0
	n := startNode(t, t.TempDir(), limits)
	c, merging := n.client(), n.client()
	c.run(upsertTable + ` PROPERTIES ("disable_auto_compaction" = "true")`)
	c.run("INSERT INTO t VALUES (1, 1)")
	c.run("INSERT INTO t VALUES (1, 2)")

	const rival = 1
	asked, answers, release := make(chan tablet.AskLease, 16), make(chan error, 16), make(chan struct{})
	n.watch(func(message host.Message) {
		switch m := message.(type) {
		case tablet.AskLease:
			asked <- m
		case tablet.Leased:
			if m.Lease == rival {
				answers <- m.Err
			}
		}
	})
	// Its files cannot be synced, so the first merge keeps its lease.
	n.holdIO.Store(&release)
	var wg sync.WaitGroup
	wg.Go(func() {
		if _, err := merging.try("ADMIN COMPACT TABLE t"); err != nil {
			t.Error(err)
		}
	})
	held := <-asked
	eventually(t, "the merge waits for its sync", func() bool {
		return c.run("SELECT count(*) FROM sys.compactions WHERE progress = 1") == "1" && n.heldIO.Load() > 0
	})
	n.holdIO.Store(nil)
	c.run("INSERT INTO t VALUES (1, 3)")
	for _, ask := range []struct {
		start meta.Version
		want  error
	}{{3, tablet.ErrLeased}, {4, nil}} {
		held.Order.Writer, held.Order.Start, held.Order.End = rival, ask.start, math.MaxUint64
		n.tree.Send(n.tree.Child(tabletsName), held)
		if err := <-answers; !errors.Is(err, ask.want) {
			t.Errorf("a lease from version %d got %v, want %v", ask.start, err, ask.want)
		}
	}
	close(release)
	wg.Wait()
	c.expect("SELECT * FROM t", "1 3")
}
