package supervision

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/troupe-db/troupe/actors/planner"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/meta"
)

// recentLoads is how many loads are remembered once they have ended.
const recentLoads = 1000

// loads are the rows of sys.loads. Any goroutine may use them.
type loads struct {
	mu      sync.Mutex
	running map[uint64]activity.Load
	// recent is a ring, whose oldest is at ended%recentLoads once it is full.
	recent []activity.Load
	ended  int
}

func (l *loads) show(load activity.Load) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if load.Ended.IsZero() {
		if l.running == nil {
			l.running = map[uint64]activity.Load{}
		}
		l.running[load.ID] = load
		return
	}
	if delete(l.running, load.ID); len(l.recent) < recentLoads {
		l.recent = append(l.recent, load)
	} else {
		l.recent[l.ended%recentLoads] = load
	}
	l.ended++
}

// Loads returns the recent and the running loads, oldest first, and then the jobs. It checks no privilege.
func (n *Node) Loads() []activity.Load {
	n.loads.mu.Lock()
	all := slices.AppendSeq(slices.Clone(n.loads.recent), maps.Values(n.loads.running))
	n.loads.mu.Unlock()
	all = n.followPrecommits(all)
	slices.SortStableFunc(all, func(a, b activity.Load) int { return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.ID, b.ID)) })
	return append(all, n.jobLoads()...)
}

// followPrecommits reads from their labels what has become of the loads that were precommitted.
func (n *Node) followPrecommits(all []activity.Load) []activity.Load {
	kept, now := all[:0], n.host.Now()
	for _, load := range all {
		if load.State == activity.LoadPrecommitted {
			switch label := n.meta.LabelOf(meta.TxnID(load.ID)); {
			case label == nil && now.Sub(load.Ended) > planner.LabelLifetime-time.Second:
				continue // Even a commit's label may be gone by now.
			case label == nil:
				load.State, load.Loaded, load.Error = activity.LoadFailed, 0, "aborted after its precommit"
			case label.Precommit == nil:
				load.State = activity.LoadFinished
			}
		}
		kept = append(kept, load)
	}
	return kept
}

func (o *outlook) Loads() []activity.Load { return o.session.node.Loads() }

// listing is an execution's row in sys.loads. It has no Kind if there is none.
type listing struct {
	row        activity.Load
	precommits bool
	// cause, unless nil, is why the load is abandoned.
	cause error
}

// List gives a load another kind and label in sys.loads.
func (e *Execution) List(kind, label string) {
	e.listing.row.Kind, e.listing.row.Label = kind, label
	e.showProgress()
}

func (e *Execution) startListing(in *planner.CopyIn) {
	row := &e.listing.row
	row.ID, row.Table, row.Role = uint64(in.Txn), in.Table.ID, e.session.settings.Role()
	row.State, row.Started = activity.LoadRunning, e.session.node.host.Now()
	if in.Label != nil {
		row.Label, e.listing.precommits = in.Label.Name, in.Label.Precommit
	}
	e.showProgress()
}

func (e *Execution) showProgress() {
	row, node := &e.listing.row, e.session.node
	if row.Kind == "" || row.State != activity.LoadRunning {
		return
	}
	row.Loaded, row.Filtered, row.Unselected = e.tally.Loaded, e.tally.Count, e.tally.Unselected
	if e.hasEnded() {
		row.State, row.Ended = activity.LoadFinished, node.host.Now()
		if e.last.Err != nil {
			err := sqlerr.From(cmp.Or(e.listing.cause, e.last.Err))
			if row.State, row.Loaded, row.Error = activity.LoadFailed, 0, err.Message; err.Where != "" {
				row.Error += " (" + err.Where + ")"
			}
			if err.State == sqlerr.CompletionUnknown {
				row.State = activity.LoadInDoubt
			}
		} else if e.listing.precommits {
			row.State = activity.LoadPrecommitted
		}
	}
	node.loads.show(*row)
}
