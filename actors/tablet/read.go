package tablet

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sqlerr"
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
	if t.mayInclude(snapshot) {
		t.deferred = append(t.deferred, message)
		return nil
	}
	view, err := t.history.View(snapshot)
	if err != nil {
		t.refuse(message, err)
	}
	return view
}

// mayInclude reports whether a snapshot may hold the outstanding change.
func (t *tablet) mayInclude(snapshot meta.CommitNumber) bool {
	return t.change != nil && t.change.proposed && snapshot > t.change.after
}

func (t *tablet) feed(m Fragment) {
	history := t.history // The tablet may be recalling its state by the time that an overlay is made.
	t.read(m, m.Snapshot, m.Own, func(view *rowset.View) {
		table := m.Table.WithPaths(m.Paths...)
		if err := history.CheckReader(view, table, m.Columns, m.Conditions); err != nil {
			t.refuse(m, err)
			return
		}
		t.env.Pipelines.Feed(m.Pipeline, m.Slot, view.Without(m.Skipped).Within(m.Stripe).Scan(table, m.Columns, m.Conditions, m.ShowDeleted))
		t.self.Send(m.ReplyTo, Served{Pipeline: m.Pipeline, Slot: m.Slot})
	})
}

func (t *tablet) inspect(m Inspect) {
	if view := t.view(m.Snapshot, m); view != nil && m.Paths {
		t.listPaths(m, view.PathLister(m.Table))
	} else if view != nil {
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

func (t *tablet) listPaths(m Inspect, lister *rowset.PathLister) {
	t.readers++
	t.self.Compute(func() host.Message {
		if done, err := lister.Step(); done || err != nil {
			return answer{m.ReplyTo, Served{Pipeline: m.Pipeline, Slot: m.Slot, Paths: lister.Paths, Err: err}}
		}
		return nil
	})
}

func (t *tablet) measure(m Measure) {
	t.read(m, m.Snapshot, m.Own, func(view *rowset.View) { t.tally(m, view.Tallier(m.Table, m.Columns)) })
}

func (t *tablet) tally(m Measure, tallier *rowset.Tallier) {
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
	run := func(lookup rowset.Lookup) {
		t.readers++
		t.self.Compute(func() host.Message {
			found, err := lookup.Run()
			return answer{m.ReplyTo, Found{m.Tablet, m.ID, found, err}}
		})
	}
	switch {
	case t.hasLost(m.Under):
		t.refuse(m, ErrClaimLost)
	// The newest rows may have lost a column that the sender still has.
	case len(m.Writes) > 0 || m.Table.Version < t.history.Table().Version:
		t.read(m, m.Snapshot, m.Own, func(view *rowset.View) { run(view.NewLookup(m.Table, m.Keys)) })
	case t.filesMayBeGone():
		t.deferred = append(t.deferred, m)
	default:
		lookup := t.history.NewLookup(m.Table, m.Keys)
		if found, isAtHand := lookup.RunInMemory(briefValues); isAtHand {
			t.self.Pass(m.ReplyTo, Found{Tablet: m.Tablet, ID: m.ID, Found: found})
		} else {
			run(lookup)
		}
	}
}

func (t *tablet) try(m Try) {
	t.read(m, m.Snapshot, m.Own, func(*rowset.View) { t.self.Send(m.ReplyTo, Checked{Tablet: t.Tablet, ID: m.ID}) })
}

var errChanged = sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to concurrent update")

// verify reads the newest rows safely, since the sender's older snapshot keeps every file retired after it.
func (t *tablet) verify(m Verify) {
	view := t.view(m.Snapshot, m)
	if view == nil {
		return
	}
	if t.hasLost(m.Under) {
		t.refuse(m, ErrClaimLost)
		return
	}
	if m.Unwritten && t.history.WrittenSince(m.Snapshot) {
		t.refuse(m, errChanged)
		return
	}
	test := t.history.Changed(view, m.Snapshot, m.Keys)
	t.readers++
	t.self.Compute(func() host.Message {
		changed, err := test()
		if changed && err == nil {
			err = errChanged
		}
		return answer{m.ReplyTo, Checked{m.Tablet, m.ID, err}}
	})
}
