package supervision

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/troupe-db/troupe/actors/planner"
	"github.com/troupe-db/troupe/internal/meter"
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
	recent  ring[activity.Load]
	counts  LoadCounts
}

// LoadCounts are those of COPY FROM and Stream Load.
type LoadCounts struct {
	Running, Succeeded, Failed int64
	// Bytes and FilteredRows are of the loads that have ended.
	Bytes, FilteredRows int64
}

func (l *loads) count() LoadCounts {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts.Running = int64(len(l.running))
	return l.counts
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
	delete(l.running, load.ID)
	l.recent.add(&load, recentLoads)
	l.counts.Bytes, l.counts.FilteredRows = l.counts.Bytes+load.Bytes, l.counts.FilteredRows+load.Filtered
	if load.State == activity.LoadFinished || load.State == activity.LoadPrecommitted {
		l.counts.Succeeded++
	} else {
		l.counts.Failed++
	}
}

// Loads returns this node's recent and running loads, oldest first, and then its jobs. It checks no privilege.
func (n *Node) Loads() []activity.Load {
	n.loads.mu.Lock()
	all := slices.AppendSeq(n.loads.recent.appendTo(nil), maps.Values(n.loads.running))
	n.loads.mu.Unlock()
	all = append(n.followPrecommits(all), n.JobLoads()...)
	for i := range all {
		all[i].Node = n.envs.planners.Node
	}
	activity.SortLoads(all)
	return all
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
	// source is set if the size of the input is known, and parquetRows once such a file is open.
	source      *sizedReader
	parquetRows int64
}

// sizedReader knows how much of its input is read, which a decompressor may do on another goroutine.
type sizedReader struct {
	io.Reader
	sizeBytes int64
	readBytes atomic.Int64
}

func (r *sizedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.readBytes.Add(int64(n))
	return n, err
}

// inputDone returns how much of a load's input is behind it. Parquet that must first be spooled counts that as half.
func (e *Execution) inputDone() meter.Fraction {
	l, rows := &e.listing, e.tally.Loaded+e.tally.Count+e.tally.Unselected
	switch {
	case l.parquetRows > 0 && e.spool != nil:
		return meter.Fraction{Done: l.parquetRows + rows, Of: 2 * l.parquetRows}
	case l.parquetRows > 0:
		return meter.Fraction{Done: rows, Of: l.parquetRows}
	case l.source == nil:
		return meter.Fraction{}
	case e.spool != nil:
		return meter.Fraction{Done: l.source.readBytes.Load(), Of: 2 * l.source.sizeBytes}
	default:
		return meter.Fraction{Done: l.source.readBytes.Load(), Of: l.source.sizeBytes}
	}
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
	row.Progress = e.inputDone()
	e.outlook.query.rows.Store(row.Loaded)
	e.outlook.query.progress.Show(row.Progress.Done, row.Progress.Of)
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
		} else if row.Progress = meter.Whole; e.listing.precommits {
			row.State = activity.LoadPrecommitted
		}
	}
	node.loads.show(*row)
}
