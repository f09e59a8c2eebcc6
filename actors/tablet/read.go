package tablet

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/internal/host"
)

// answer is the result of a job that reads for another actor.
type answer struct {
	to      *actor.PID
	message host.Message
}

// mustWait reports whether a read's snapshot may hold the outstanding change.
func (t *tablet) mustWait(read Read) bool {
	return t.change != nil && t.change.proposed && read.Snapshot > t.change.after
}

func (t *tablet) feed(m Fragment) {
	if t.mustWait(m.Read) {
		t.deferred = append(t.deferred, m)
		return
	}
	t.env.Pipelines.Feed(m.Pipeline, m.Slot, t.history.View(m.Snapshot).Scan(m.Table, m.Columns, m.Conditions, m.ShowDeleted))
	t.self.Send(m.ReplyTo, Served{Pipeline: m.Pipeline, Slot: m.Slot})
}

func (t *tablet) inspect(m Inspect) {
	if t.mustWait(m.Read) {
		t.deferred = append(t.deferred, m)
		return
	}
	view := t.history.View(m.Snapshot)
	t.readers++
	t.self.Compute(func() host.Message {
		return answer{m.ReplyTo, Served{Pipeline: m.Pipeline, Slot: m.Slot, Rowsets: view.Summarize()}}
	})
}

// lookUp need not wait for the outstanding change, which leaves claimed keys' rows as they are.
func (t *tablet) lookUp(m Lookup) {
	lookup := t.history.NewLookup(m.Keys)
	t.readers++
	t.self.Compute(func() host.Message {
		found, err := lookup.Run()
		return answer{m.ReplyTo, Found{m.Tablet, m.ID, found, err}}
	})
}
