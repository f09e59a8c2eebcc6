package tablet

import (
	"slices"

	"github.com/troupe-db/troupe/internal/host"
)

// carried says that a swap has the marks that were made while its files were written.
type carried struct{ change *change }

// startSwap takes up a flush or else a compaction that is ready, unless a change is outstanding.
func (t *tablet) startSwap() {
	if t.change == nil && t.flusher.synced {
		t.carry(&change{swap: t.history.SwapFlush(t.flusher.flush, t.self.Now()), writer: t.flusher.writer})
		t.flusher.flush, t.flusher.synced = nil, false
	}
	for _, l := range slices.Clone(t.leases) {
		if t.change != nil || !l.merged {
			continue
		}
		if swap := t.history.SwapCompaction(l.compaction, t.self.Now()); swap != nil {
			t.carry(&change{swap: swap, writer: l.order.Writer, lease: l})
		} else {
			t.endLease(l, ErrLeaseLost)
		}
	}
}

func (t *tablet) carry(c *change) {
	c.id, c.after = ChangeID(t.self.Unique()), t.history.LastCommit()
	t.change = c
	t.self.Compute(func() host.Message {
		if c.swap.Step() {
			return carried{c}
		}
		return nil
	})
}

func (t *tablet) offer(c *change) {
	if c == t.change {
		c.proposed = true
		t.self.Send(t.env.Publisher, Offer{t.Address, t.epoch, c.id, c.writer, c.swap.Changes()})
	}
}

// filesMayBeGone reports whether a swap may have committed unheard. A snapshot taken since does not keep the files that it replaces.
func (t *tablet) filesMayBeGone() bool {
	return t.change != nil && t.change.swap != nil && t.change.proposed
}

func (t *tablet) swapEnded(c *change, err error) {
	t.endFlushWriter(c)
	if err == nil {
		t.report(0)
	}
	switch {
	case c.lease != nil:
		t.endLease(c.lease, err)
	case err != nil:
		t.flushFailed(err)
	default:
		t.flusher.failure = nil
	}
}

func (t *tablet) endFlushWriter(c *change) {
	if c.swap != nil && c.lease == nil {
		t.env.Rowsets.EndWriter(c.writer)
	}
}
