package worker

import (
	"maps"
	"slices"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/exec"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/storage/rowset"
)

const (
	// maxAskedTablets bounds the mailboxes that one scan fills, and the tablets that it starts at once.
	maxAskedTablets = 256
	// maxRepeats ends a run whose request makes a tablet panic every time.
	maxRepeats = 16
)

// feeding is a fragment's requests to the tablets of one scan.
type feeding struct {
	pipelineID exec.PipelineID
	// tablets are by slot. Slots below asked have been sent for, and awaited have not answered.
	tablets        []catalog.TabletID
	asked, repeats int
	awaited        map[int]bool
}

func (f *fragment) startFeeding(scan *plan.Scan) {
	f.feeding = feeding{pipelineID: exec.PipelineID(f.self.Unique()), awaited: map[int]bool{}}
	for _, id := range scan.Tablets(f.pipeline.Conditions()) {
		if f.reads(scan.Deal, id) {
			f.tablets = append(f.tablets, id)
		}
	}
	f.env.Pipelines.Add(f.pipelineID, f.pipeline)
	f.scatter()
}

func (f *fragment) reads(deal *plan.Deal, id catalog.TabletID) bool {
	if deal == nil {
		_, isOwn := f.Own[id]
		return isOwn || f.env.IsWritten(id)
	}
	at, isDealt := slices.BinarySearch(deal.Tablets, id)
	return isDealt && (deal.Rule == plan.InStripes || int(deal.Readers[at]) == f.Place)
}

// scatter asks more tablets for their rows, and starts the lanes once all have answered.
func (f *fragment) scatter() {
	for ; f.asked < len(f.tablets) && len(f.awaited) < maxAskedTablets; f.asked++ {
		f.awaited[f.asked] = true
		f.ask(f.asked)
	}
	if len(f.awaited) == 0 {
		f.stopFeeding()
		f.startLanes()
	}
}

func (f *fragment) ask(slot int) {
	scan, id := f.pipeline.Input().(*plan.Scan), f.tablets[slot]
	m := tablet.Fragment{
		Read: tablet.Read{
			Address:  tablet.Address{Tablet: id, Table: scan.Table.WithoutPaths()},
			Snapshot: f.Snapshot, Pipeline: f.pipelineID, Slot: slot, ReplyTo: f.self.PID(),
		},
		Own: f.Own[id], Paths: scan.Table.Paths(), Columns: scan.Columns, Conditions: f.pipeline.Conditions(), ShowDeleted: scan.ShowDeleted, Skipped: f.Skipped,
	}
	if scan.Deal != nil && scan.Deal.Rule == plan.InStripes {
		m.Stripe = rowset.Stripe{Index: f.Place, Of: len(f.Members)}
	}
	f.self.Send(f.env.Tablets, m)
}

func (f *fragment) served(m tablet.Served) {
	switch {
	case !f.awaited[m.Slot]:
	case m.Err != nil:
		f.fail(m.Err)
	default:
		delete(f.awaited, m.Slot)
		f.scatter()
	}
}

func (f *fragment) askAgain(after host.Restarted) {
	if len(f.awaited) == 0 {
		return
	}
	if f.repeats += after.Panics(); f.repeats > maxRepeats {
		f.fail(ErrLost)
	}
	for _, slot := range slices.Sorted(maps.Keys(f.awaited)) {
		f.ask(slot)
	}
}

func (f *fragment) stopFeeding() {
	f.env.Pipelines.Remove(f.pipelineID)
	f.feeding = feeding{}
}
