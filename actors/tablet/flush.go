package tablet

import (
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/rowset"
)

// Under memory pressure, a tail that has reached this share of its limit is worth a file. So is one past its share of the memory.
const earlyFlushShare = 16

// flusher is the state of writing the tail out.
type flusher struct {
	// flush is set from its start until it is offered, and synced once only that is left.
	flush  *rowset.Flush
	synced bool
	writer uint64
	// failure is why the last flush failed, until one succeeds.
	failure error
}

type flushWritten struct {
	flush *rowset.Flush
	err   error
}

type flushSynced flushWritten

func (t *tablet) tailIsFull() bool {
	bytes, writes := t.history.TailSize()
	return bytes >= t.env.TailBytes || writes >= t.env.TailWrites ||
		t.env.isPressed() && writes > 0 && bytes >= min(t.env.TailBytes/earlyFlushShare, t.env.AllTailsBytes/max(t.env.holders.Load(), 1))
}

// checkTailRoom refuses small writes while full tails cannot be written out, so that they do not pile up.
func (t *tablet) checkTailRoom() error {
	if t.memory.chargedBytes < 2*t.env.TailBytes {
		return nil
	}
	return t.flusher.failure
}

func (t *tablet) flushIfDue() {
	if t.flusher.failure != nil || t.tailIsFull() {
		t.startFlush()
	}
}

func (t *tablet) startFlush() {
	if t.flusher.flush != nil {
		return
	}
	t.flusher.writer = t.env.Rowsets.NewWriter()
	flush := t.history.Flush(t.flusher.writer)
	t.flusher.flush = flush
	t.begin(flush)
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
		t.flusher.flush = nil
		t.env.Rowsets.EndWriter(t.flusher.writer)
		t.discard(m.flush)
		t.flushFailed(m.err)
		return
	}
	t.keep(m.flush)
	t.flusher.synced = true
	t.startSwap()
}

func (t *tablet) flushFailed(err error) {
	replaced := sqlerr.Is(err, sqlerr.UndefinedTable) || sqlerr.Is(err, sqlerr.SerializationFailure)
	if t.flusher.failure == nil && !replaced {
		t.self.Log.Warn("cannot write a tablet's tail to a file", "tablet", t.Tablet, "error", err)
	}
	t.flusher.failure = err
	t.refuseWaitingLeases(err)
}

// abandonFlush gives up a flush of state that is being dropped. The janitor removes its files.
func (t *tablet) abandonFlush() {
	if t.flusher.flush != nil {
		t.env.Rowsets.EndWriter(t.flusher.writer)
	}
	t.flusher.flush, t.flusher.synced, t.flusher.failure = nil, false, nil
}
