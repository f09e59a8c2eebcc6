package tablet

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/rowset"
)

// Get asks a merge-on-write tablet for the rows of a few keys, at a snapshot that the sender holds. It may be sent again.
type Get struct {
	Address
	ID       uint64
	Snapshot meta.CommitNumber
	Own
	rowset.Wanted
	ReplyTo *actor.PID
}

// Got answers a Get.
type Got struct {
	Tablet catalog.TabletID
	ID     uint64
	rowset.Got
	Err error
}

// From returns the tablet that answers.
func (m Got) From() catalog.TabletID { return m.Tablet }

// briefValues is how many a tablet reads in Receive before it leaves the rest to the pool: some 100 µs of work.
const briefValues = 512

func (t *tablet) get(m Get) {
	if len(m.Writes) == 0 && !t.mayInclude(m.Snapshot) && t.history.IsPresent(m.Snapshot, m.Table) {
		t.runGetter(m, t.history.NewGetter(m.Table, m.Wanted))
		return
	}
	t.getFromView(m)
}

func (t *tablet) getFromView(m Get) {
	history := t.history // As in feed.
	t.read(m, m.Snapshot, m.Own, func(view *rowset.View) {
		if err := history.CheckReader(view, m.Table, m.Columns, nil); err != nil {
			t.refuse(m, err)
		} else {
			t.runGetter(m, view.NewGetter(m.Table, m.Wanted))
		}
	})
}

// runGetter answers at once if the rows are few and in memory.
func (t *tablet) runGetter(m Get, getter *rowset.Getter) {
	for values := 0; values < briefValues && !getter.IsDone() && getter.StepInMemory(); {
		values += len(m.Columns) + 1
	}
	id, request, to := m.Tablet, m.ID, m.ReplyTo
	if getter.IsDone() {
		t.self.Pass(to, Got{Tablet: id, ID: request, Got: getter.Got})
		return
	}
	t.readers++
	t.self.Compute(func() host.Message {
		if err := getter.Step(); err != nil {
			return answer{to, Got{Tablet: id, ID: request, Err: err}}
		} else if getter.IsDone() {
			return answer{to, Got{Tablet: id, ID: request, Got: getter.Got}}
		}
		return nil
	})
}
