package tablet

import (
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/storage/rowset"
)

// Under memory pressure, a tail that has reached this share of its limit is worth a file.
const earlyFlushShare = 16

// flusher is the state of writing the tail out.
type flusher struct {
	// flush is set from its start until it is offered, and synced once only that is left.
	flush  *rowset.Flush
	synced bool
	// failure is why the last flush failed, until one succeeds.
	failure error
	// chargedBytes is what the tablet holds of Env.Tails.
	chargedBytes int64
}

type flushWritten struct {
	flush *rowset.Flush
	err   error
}

type flushSynced flushWritten

func (t *tablet) chargeTails() {
	var bytes int64
	if t.history != nil {
		bytes = t.history.MemoryBytes()
	}
	if grown := bytes - t.flusher.chargedBytes; grown > 0 {
		t.env.Tails.Charge(grown)
	} else {
		t.env.Tails.Release(-grown)
	}
	t.flusher.chargedBytes = bytes
}

func (t *tablet) tailIsFull() bool {
	bytes, writes := t.history.TailSize()
	return bytes >= t.env.TailBytes || writes >= t.env.TailWrites ||
		bytes >= t.env.TailBytes/earlyFlushShare && t.env.Tails.Held() > t.env.AllTailsBytes
}

// checkTailRoom refuses small writes while full tails cannot be written out, so that they do not pile up.
func (t *tablet) checkTailRoom() error {
	if t.flusher.chargedBytes < 2*t.env.TailBytes {
		return nil
	}
	return t.flusher.failure
}

func (t *tablet) flushIfDue() {
	if t.flusher.flush != nil || t.flusher.failure == nil && !t.tailIsFull() {
		return
	}
	flush := t.history.Flush()
	t.flusher.flush = flush
	t.self.Compute(func() host.Message {
		if done, err := flush.Step(); done || err != nil {
			return flushWritten{flush, err}
		}
		return nil
	})
}

func (t *tablet) flushWritten(m flushWritten) {
	if m.err != nil || m.flush != t.flusher.flush {
		t.flushSynced(flushSynced(m))
		return
	}
	t.self.IO(func() host.Message { return flushSynced{m.flush, m.flush.Sync()} })
}

func (t *tablet) flushSynced(m flushSynced) {
	if m.flush != t.flusher.flush {
		t.discard(m.flush)
		return
	}
	if m.err != nil {
		if t.flusher.failure == nil {
			t.self.Log.Warn("cannot write a tablet's tail to a file", "tablet", t.Tablet, "error", m.err)
		}
		t.flusher.flush, t.flusher.failure = nil, m.err
		t.discard(m.flush)
		return
	}
	t.flusher.synced, t.flusher.failure = true, nil
	t.offerSwap()
}

func (t *tablet) offerSwap() {
	if !t.flusher.synced || t.change != nil {
		return
	}
	t.change = &change{id: ChangeID(t.self.Unique()), after: t.history.LastCommit()}
	changes := t.history.Swap(t.flusher.flush)
	t.flusher.flush, t.flusher.synced = nil, false
	t.self.Send(t.env.Publisher, Offer{t.Address, t.change.id, changes})
}

// abandonFlush gives up a flush of state that is being dropped. One that a job
// still has is discarded when the job ends or, if the actor ends first, by recovery.
func (t *tablet) abandonFlush() {
	if t.flusher.synced {
		t.discard(t.flusher.flush)
	}
	t.flusher.flush, t.flusher.synced, t.flusher.failure = nil, false, nil
}

func (t *tablet) discard(flush *rowset.Flush) {
	t.self.IO(func() host.Message {
		flush.Discard()
		return nil
	})
}
