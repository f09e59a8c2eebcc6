package tablet

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/rowset"
)

// answer is the result of a job that reads for another actor.
type answer struct {
	to      *actor.PID
	message host.Message
}

// view returns nil if the read must wait for the outstanding change, which its
// snapshot may hold, or if it comes so late that its statement has let the snapshot go.
func (t *tablet) view(snapshot meta.CommitNumber, message host.Message) *rowset.View {
	if t.change != nil && t.change.proposed && snapshot > t.change.after {
		t.deferred = append(t.deferred, message)
		return nil
	}
	view, err := t.history.View(snapshot)
	if err != nil {
		t.refuse(message, err)
	}
	return view
}

func (t *tablet) feed(m Fragment) {
	if view := t.view(m.Snapshot, m); view != nil {
		t.env.Pipelines.Feed(m.Pipeline, m.Slot, view.Scan(m.Table, m.Columns, m.Conditions, m.ShowDeleted))
		t.self.Send(m.ReplyTo, Served{Pipeline: m.Pipeline, Slot: m.Slot})
	}
}

func (t *tablet) inspect(m Inspect) {
	if view := t.view(m.Snapshot, m); view != nil {
		describe := view.Summarize
		if m.Outline {
			describe = view.Outline
		}
		t.readers++
		t.self.Compute(func() host.Message {
			return answer{m.ReplyTo, Served{Pipeline: m.Pipeline, Slot: m.Slot, Rowsets: describe()}}
		})
	}
}

func (t *tablet) measure(m Measure) {
	view := t.view(m.Snapshot, m)
	if view == nil {
		return
	}
	tallier := view.Tallier(m.Table, m.Columns)
	t.readers++
	t.self.Compute(func() host.Message {
		switch done, err := tallier.Step(); {
		case err != nil:
			return answer{m.ReplyTo, Measured{Tablet: m.Tablet, ID: m.ID, Err: err}}
		case done:
			return answer{m.ReplyTo, Measured{Tablet: m.Tablet, ID: m.ID, Tally: tallier.Tally}}
		}
		return nil
	})
}

// lookUp need not wait for a round, which leaves claimed keys' rows as they are.
func (t *tablet) lookUp(m Lookup) {
	if t.filesMayBeGone() {
		t.deferred = append(t.deferred, m)
		return
	}
	lookup := t.history.NewLookup(m.Keys)
	t.readers++
	t.self.Compute(func() host.Message {
		found, err := lookup.Run()
		return answer{m.ReplyTo, Found{m.Tablet, m.ID, found, err}}
	})
}
