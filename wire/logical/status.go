package logical

import (
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	// statusPeriod is how often the source is asked for a heartbeat.
	statusPeriod = 900 * time.Millisecond
	// statusGap is the least time between two statuses. A source that is shutting down asks again as soon as it is answered.
	statusGap = 10 * time.Millisecond
	// shutdownCheckPeriod is about how long a source that is shutting down waits for a caller that is busy.
	shutdownCheckPeriod = 2 * time.Second
)

func (t *stream) Confirm(lsn replication.LSN) {
	if uint64(lsn) > t.confirmed.Load() {
		t.confirmed.Store(uint64(lsn))
		t.hurryStatus()
	}
}

func (t *stream) hurryStatus() {
	select {
	case t.statusDue <- struct{}{}:
	default:
	}
}

// report is the only writer while the stream is open.
func (t *stream) report() {
	ticker := time.NewTicker(statusPeriod)
	defer ticker.Stop()
	// A write fails only if reads do, and they may yet bring the source's reason.
	for wantsReply := true; t.sendStatus(wantsReply) == nil; {
		select {
		case <-t.ctx.Done():
			return
		case <-time.After(statusGap):
		}
		select {
		case <-t.ctx.Done():
			return
		case <-ticker.C:
			wantsReply = true
		case <-t.statusDue:
			wantsReply = false
		}
	}
}

func (t *stream) sendStatus(wantsReply bool) error {
	lsn := pglogrepl.LSN(t.confirmed.Load())
	return pglogrepl.SendStandbyStatusUpdate(t.ctx, t.conn.pg,
		pglogrepl.StandbyStatusUpdate{WALWritePosition: lsn, WALFlushPosition: lsn, WALApplyPosition: lsn, ReplyRequested: wantsReply})
}

// watchForShutdown hangs up on a source that is shutting down, which would else wait until all that it has sent is confirmed.
// Such a source keeps asking for a status, but that is not heard while the caller is busy. In either case a new connection finds out.
func (t *stream) watchForShutdown() {
	for {
		reads, asks := t.reader.reads.Load(), t.asks.Load()
		select {
		case <-t.ctx.Done():
			return
		case <-time.After(shutdownCheckPeriod):
		}
		if t.reader.reads.Load() > reads && t.asks.Load() <= asks+1 {
			continue
		}
		if c, err := t.conn.connect(t.ctx, asClient); err == nil {
			c.close()
		} else if sqlerr.Is(err, sqlerr.CannotConnectNow) {
			t.end(t.shuttingDown())
		}
	}
}
