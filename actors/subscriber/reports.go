package subscriber

import (
	"cmp"
	"errors"
	"maps"
	"sync/atomic"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Reports say how each subscription is doing. They outlive every incarnation, and any thread may read them.
type Reports struct {
	// byID is replaced by the parent alone, and never changed.
	byID atomic.Pointer[map[catalog.ID]*record]
}

// record is what a subscription's attempts hand down to each other.
type record struct {
	// isTaken is set from an attempt's start to its end, as the source gives its slot to one reader at a time.
	isTaken atomic.Bool
	report  atomic.Pointer[activity.Subscriber]
}

// Of returns a subscription's report, which is zero on a node that does not lead.
func (r *Reports) Of(id catalog.ID) activity.Subscriber {
	if record := r.all()[id]; record != nil {
		return *record.report.Load()
	}
	return activity.Subscriber{}
}

func (r *Reports) all() map[catalog.ID]*record {
	if all := r.byID.Load(); all != nil {
		return *all
	}
	return nil
}

func (r *Reports) open(id catalog.ID) *record {
	if r.all()[id] == nil {
		next := map[catalog.ID]*record{id: {}}
		next[id].report.Store(new(activity.Subscriber))
		maps.Copy(next, r.all())
		r.byID.Store(&next)
	}
	return r.all()[id]
}

// forget leaves the records whose attempts have yet to end. It takes the others for good, so that a subscriber which is being stopped starts no more.
func (r *Reports) forget(isOver func(catalog.ID) bool) {
	next := maps.Clone(r.all())
	maps.DeleteFunc(next, func(id catalog.ID, record *record) bool {
		return isOver(id) && record.isTaken.CompareAndSwap(false, true)
	})
	r.byID.Store(&next)
}

// change may call edit more than once: the parent notes a pause while the attempt is still ending.
func (r *record) change(edit func(*activity.Subscriber)) {
	for {
		old := r.report.Load()
		next := *old
		if edit(&next); r.report.CompareAndSwap(old, &next) {
			return
		}
	}
}

// noteStart returns the counts of the earlier attempts.
func (r *record) noteStart(generation uint64) activity.Counts {
	r.change(func(report *activity.Subscriber) {
		report.IsObstructed = report.IsObstructed && report.Generation == generation
		report.Generation = generation
	})
	return r.report.Load().Counts
}

func (r *record) noteProgress(earlier activity.Counts, told activity.Attempt) {
	r.change(func(report *activity.Subscriber) {
		was := report.Attempt
		report.Attempt = told
		report.Counts = activity.Counts{
			Transactions: earlier.Transactions + told.Transactions, Changes: earlier.Changes + told.Changes,
			Commits: earlier.Commits + told.Commits, CopiedRows: earlier.CopiedRows + told.CopiedRows,
		}
		report.Applied, report.SourceEnd = cmp.Or(told.Applied, was.Applied), cmp.Or(told.SourceEnd, was.SourceEnd)
		if told.AsOf.IsZero() {
			report.AsOf = was.AsOf
		}
		if told.Phase == activity.Connecting {
			report.Remark = cmp.Or(told.Remark, was.Remark)
		} else {
			report.IsObstructed = false
		}
	})
}

func (r *record) noteEnd() {
	r.change(func(report *activity.Subscriber) {
		report.Phase, report.IsCurrent, report.Copies = activity.Connecting, false, nil
	})
}

func (r *record) noteFailure(err error, at time.Time) {
	setback := activity.Setback{State: sqlerr.InternalError, Message: "the subscriber failed; the server's log has the cause", At: at}
	if failure := sqlerr.From(err); !errors.As(err, new(Panic)) {
		setback.State, setback.Message = failure.State, failure.Message
		for _, more := range []string{failure.Detail, failure.Hint} {
			if more != "" {
				setback.Message += "\n" + more
			}
		}
	}
	r.change(func(report *activity.Subscriber) {
		report.Failures, report.IsObstructed, report.LastError = report.Failures+1, true, setback
	})
}

// notePause keeps the reason, which the catalog forgets once the subscription goes on.
func (r *record) notePause(pause *catalog.Pause) {
	r.change(func(report *activity.Subscriber) {
		report.LastError = activity.Setback{State: sqlerr.ObjectNotInState, Message: pause.Reason, At: pause.At}
	})
}
