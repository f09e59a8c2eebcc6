package tablet

import (
	"slices"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/rowset"
)

const (
	// delayPerRun is what each sorted run past the limit adds to a write of files.
	delayPerRun = 2 * time.Millisecond
	maxDelay    = 500 * time.Millisecond
)

type workedOut struct {
	change *change
	synced bool
	// err refuses the write of the transaction refused.
	refused meta.TxnID
	err     error
}

func (t *tablet) publish(m Publish) {
	switch {
	case t.change != nil && t.change.swap != nil:
		dropDeferred(t, func(Publish) bool { return true })
		t.deferred = append(t.deferred, m)
		return
	case t.change != nil && t.change.id != m.Round:
		// The publisher of the outstanding round is dead, and may have committed it.
		t.startRecall()
		return
	}
	c := &change{id: m.Round, after: m.After, round: t.history.NewRound(m.Table, t.self.Now()), publish: m}
	t.change = c
	for _, write := range m.Writes {
		if err := t.addToRound(c.round, write); err != nil {
			t.workedOut(workedOut{change: c, refused: write.Txn, err: err})
			return
		}
	}
	step := func() host.Message {
		if done, refused, err := c.round.Step(); done || err != nil {
			return workedOut{change: c, refused: refused, err: err}
		}
		return nil
	}
	switch {
	case c.round.InMemory():
		for {
			if result, done := step().(workedOut); done {
				t.workedOut(result)
				return
			}
		}
	case areBrief(m.Writes):
		t.begin(c.round)
		t.self.PassJob(func() (result host.Message) {
			for i := 0; i < len(m.Writes) && result == nil; i++ {
				result = step()
			}
			return result
		})
	default:
		t.begin(c.round)
		t.self.Compute(step)
	}
}

// areBrief reports whether writes have only a few whole rows between them, whose keys one step of a job can look up.
func areBrief(writes []Write) bool {
	const fewRows = 64
	var rows uint32
	for _, w := range writes {
		if !meta.IsSmall(w.Segments) || w.Given != nil || w.Flexible || len(w.Deletes) > 0 {
			return false
		}
		rows += max(w.Segments[0].Rows, 1)
	}
	return rows <= fewRows
}

func (t *tablet) addToRound(round *rowset.Round, write Write) error {
	if err := t.checkClaims(write); err != nil {
		return err
	}
	if meta.IsSmall(write.Segments) {
		if err := t.checkTailRoom(); err != nil {
			return err
		}
	}
	var pending rowset.Pending
	if l := t.loads[write.Writer]; l != nil {
		pending = l.pending
	}
	round.Add(write.Write, pending)
	return nil
}

func (t *tablet) workedOut(m workedOut) {
	c := m.change
	if c.round.NeedsSync() {
		if c != t.change || m.err != nil {
			t.discard(c.round)
		} else if !m.synced {
			t.self.IO(func() host.Message {
				refused, err := c.round.Sync()
				return workedOut{c, true, refused, err}
			})
			return
		}
	}
	if t.keep(c.round); c != t.change {
		return
	}
	proposal := Proposal{Address: t.Address, Epoch: t.epoch, Round: c.id, Attempt: c.publish.Attempt, Err: m.err, Refused: m.refused}
	if m.err == nil {
		c.proposed, proposal.Changes = true, c.round.Changes()
		proposal.FileDelay, proposal.TailDelay = t.fileDelay(c.publish.Table), t.env.tailDelay()
	}
	t.self.Pass(t.env.Publisher, proposal)
}

// fileDelay returns how long a write of files should be held back. The table is the writer's, whose properties are current.
func (t *tablet) fileDelay(table *catalog.Table) time.Duration {
	if table.DisableAutoCompaction {
		return 0
	}
	excess := t.history.Backlog() - t.env.SlowWritesAbove
	if table.Compaction.TimeSeries {
		excess -= table.Compaction.Files // The policy waits for so many.
	}
	return min(time.Duration(max(excess, 0))*delayPerRun, maxDelay)
}

func (t *tablet) roundEnded(writes []Write, committed bool) {
	if committed {
		t.Table, t.guessed = t.history.Table(), false
		for _, write := range writes {
			delete(t.loads, write.Writer)
			delete(t.overlays, write.Txn)
		}
		if slices.ContainsFunc(writes, func(w Write) bool { return !meta.IsSmall(w.Segments) }) {
			t.report(0)
		} else {
			t.reportSoon()
		}
	}
	t.flushIfDue()
}
