// Package exec runs plans in stages. Most are pipelines, which push batches from a source
// through streaming operators into a sink. The others are work that a sink has left to do.
// Which stage comes next is decided only when the last has ended, so what is not needed never runs.
//
// The package starts no thread. The caller runs the lanes of a stage side by side, one
// short Step at a time on whatever thread is free, and starts the next stage once every
// lane is done. No Step waits for another, so any interleaving works.
package exec

import (
	"slices"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/meter"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/exec/spill"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// Work is counted in values read, and not by a clock, so that a run can be replayed.
const (
	// stepWork is about a millisecond.
	stepWork = 256 * vector.BatchRows
	// stageWork is the cost of setting a stage up.
	stageWork = vector.BatchRows
)

// Options are what a query may use.
type Options struct {
	// Lanes is the most that run side by side. They allocate on first use.
	Lanes int
	// Account pays for what grows. The caller closes it.
	Account *memory.Account
	Disk    spill.Disk
	// SpillBytes is that of operator.Env.
	SpillBytes int64
	// Profiler and Progress may be nil.
	Profiler *Profiler
	Progress *meter.Progress
	// Filters are those that a fragment has been sent.
	Filters map[*plan.RuntimeFilter]*filter.KeySet
}

// Query is one run of a plan.
type Query struct {
	scheduler
	results *results
	// stepWork is less in tests.
	stepWork int

	// lanes is 0 until the stage has started. Of them, running are not done.
	lanes   int
	running atomic.Int64
	stopped atomic.Bool
}

// stage is work for lanes.
type stage interface {
	// start returns how many lanes to step: at least one.
	start() (lanes int)
	// step stops at the latest when it has spent the budget.
	step(lane, budget int) (spent int, done bool, err error)
}

// New prepares a plan to run.
func New(root plan.Node, options Options) *Query {
	q := &Query{results: newResults(root.Types(), options.Lanes), stepWork: stepWork}
	q.root, q.options = root, options
	for range options.Lanes {
		q.spaces = append(q.spaces, expr.NewWorkspace(options.Account, &q.stopped))
	}
	if q.env = q.newEnv(); options.Progress != nil {
		options.Progress.Plan(tableScans(root))
	}
	if len(options.Filters) > 0 {
		q.filters = map[*plan.RuntimeFilter]runtimeFilter{}
		for id, keys := range options.Filters {
			q.filters[id] = runtimeFilter{keys: keys}
		}
	}
	q.then(func() { q.produce(root, &outlet{sink: q.results}) })
	q.advance()
	return q
}

// Unfed returns the stage if it is a pipeline whose rows the caller must feed before Start, or else nil.
func (q *Query) Unfed() *Pipeline {
	if p, isPipeline := q.stage.(*Pipeline); isPipeline && p.input != nil && q.lanes == 0 {
		return p
	}
	return nil
}

// Start returns how many lanes of the next stage to step, or 0 if the query has ended.
func (q *Query) Start() (lanes int) {
	if q.stage != nil && q.lanes == 0 {
		q.lanes = q.stage.start()
		q.running.Store(int64(q.lanes))
	}
	return q.lanes
}

// Step does about a millisecond of one lane's work. A lane that is done or has failed is not stepped
// again. The rows are the caller's to keep, have no Sel and no Dict, and may come with done.
// A lone lane goes on through later stages for as long as they need no other lane and no feeding.
func (q *Query) Step(lane int) (out *vector.Batch, done bool, err error) {
	if q.stopped.Load() {
		return nil, true, nil
	}
	for budget := q.stepWork; !done && budget > 0; {
		spent, ended, err := q.stage.step(lane, budget)
		if err != nil {
			return nil, false, err
		}
		if !ended {
			break
		}
		wasAlone := q.lanes == 1
		if done = true; q.running.Add(-1) == 0 {
			q.lanes, budget = 0, budget-spent-stageWork
			q.advance()
			done = !wasAlone || q.Unfed() != nil || q.Start() != 1
		}
	}
	return q.results.take(lane), done, nil
}

// Stop makes the Steps that are running return soon, and later ones at once, with results that mean nothing. Any thread may call it.
func (q *Query) Stop() { q.stopped.Store(true) }

// HasSpilled reports whether Close may have to wait for a disk.
func (q *Query) HasSpilled() bool {
	return slices.ContainsFunc(q.stores, func(s *spill.Store) bool { return s.WrittenBytes() > 0 })
}

// Close removes the files of a query that has ended or will be stepped no more.
func (q *Query) Close() {
	for _, store := range q.stores {
		defer store.Close()
	}
	if p, isPipeline := q.stage.(*Pipeline); isPipeline {
		p.closeSources()
	}
	for _, r := range q.relays {
		r.close()
	}
	q.relays = nil
}

func (s *scheduler) newEnv() *operator.Env {
	store := spill.NewStore(s.options.Disk)
	s.stores = append(s.stores, store)
	return &operator.Env{Lanes: s.options.Lanes, Account: s.options.Account, Spaces: s.spaces, Spill: store, SpillBytes: s.options.SpillBytes}
}
