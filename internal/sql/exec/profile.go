package exec

import (
	"sync/atomic"
	"time"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector"
)

// Profiler gathers what the nodes of some queries do. They run one after another.
type Profiler struct {
	now     func() time.Time
	tallies map[plan.Node]*tally
	others  plan.Profile
}

// NewProfiler takes a clock that any thread may read.
func NewProfiler(now func() time.Time) *Profiler {
	return &Profiler{now: now, tallies: map[plan.Node]*tally{}, others: plan.Profile{}}
}

// Profile returns what has been gathered. No lane may be running.
func (p *Profiler) Profile() plan.Profile {
	profile := make(plan.Profile, len(p.tallies))
	for node, t := range p.tallies {
		actual := plan.Actual{
			Rows: t.rows.Load(), Time: time.Duration(t.time.Load()),
			Pages: vector.Pages{Read: t.pagesRead.Load(), Skipped: t.pagesSkipped.Load()},
		}
		if t.env != nil {
			actual.SpilledBytes = t.env.Spill.WrittenBytes()
		}
		profile[node] = actual
	}
	for node, actual := range p.others {
		profile.Add(node, actual)
	}
	return profile
}

// Add counts what a node has done elsewhere.
func (p *Profiler) Add(node plan.Node, actual plan.Actual) { p.others.Add(node, actual) }

// tally is what one node has done. Nil, which a query without a profiler has for each, counts nothing.
type tally struct {
	now                                 func() time.Time
	rows, time, pagesRead, pagesSkipped atomic.Int64
	// env has a spill store that no other node uses.
	env *operator.Env
}

func (p *Profiler) tallyOf(node plan.Node) *tally {
	if p == nil {
		return nil
	}
	if p.tallies[node] == nil {
		p.tallies[node] = &tally{now: p.now}
	}
	return p.tallies[node]
}

func (s *scheduler) envFor(t *tally) *operator.Env {
	if t == nil {
		return s.env
	}
	if t.env == nil {
		t.env = s.newEnv()
	}
	return t.env
}

func (t *tally) begin() (began time.Time) {
	if t != nil {
		began = t.now()
	}
	return began
}

// end counts the time since begin, and the rows of yielded unless that is nil.
func (t *tally) end(began time.Time, yielded *vector.Batch) {
	if t == nil {
		return
	}
	if t.time.Add(int64(t.now().Sub(began))); yielded != nil {
		t.rows.Add(int64(yielded.Rows()))
	}
}

func (t *tally) addPages(source vector.Source) {
	if paged, isPaged := source.(vector.Paged); isPaged && t != nil {
		pages := paged.Pages()
		t.pagesRead.Add(pages.Read)
		t.pagesSkipped.Add(pages.Skipped)
	}
}
