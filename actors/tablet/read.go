package tablet

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/internal/host"
)

type inspected struct {
	Served
	replyTo *actor.PID
}

// mustWait reports whether a read's snapshot may hold the outstanding change.
func (t *tablet) mustWait(read Read) bool { return t.change != nil && read.Snapshot > t.change.after }

func (t *tablet) feed(m Fragment) {
	if t.mustWait(m.Read) {
		t.deferred = append(t.deferred, m)
		return
	}
	t.env.Pipelines.Feed(m.Pipeline, m.Slot, t.history.View(m.Snapshot).Scan(m.Table, m.Columns, m.Conditions))
	t.self.Send(m.ReplyTo, Served{Pipeline: m.Pipeline, Slot: m.Slot})
}

func (t *tablet) inspect(m Inspect) {
	if t.mustWait(m.Read) {
		t.deferred = append(t.deferred, m)
		return
	}
	view := t.history.View(m.Snapshot)
	t.inspections++
	t.self.Compute(func() host.Message {
		return inspected{Served{Pipeline: m.Pipeline, Slot: m.Slot, Summary: view.Summarize(m.Table)}, m.ReplyTo}
	})
}
