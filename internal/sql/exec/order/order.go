// Package order sorts rows by their encoded keys.
//
// Each lane gathers rows into short runs and sorts those, so no step is long.
// A run is a list of pages, which go to disk when memory is tight. If there are
// then too many to hold a page of each, some are merged first. Samples cut the
// keys into ranges, which lanes merge side by side, and the result is the ranges
// one after another. If only the top rows are wanted, a lane also keeps a cutoff:
// a key that enough of its rows are known to reach, so that it can drop whatever
// comes later.
package order

import (
	"slices"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/exec/spill"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

const (
	// A run is sorted and copied in a millisecond or two.
	runRows     = 1 << 15
	maxRunBytes = 4 << 20
	// minRunBytes holds under any memory limit: shorter runs would be all overhead.
	minRunBytes = 128 << 10
	pagesPerRun = 16
)

// Sort is an operator.Breaker. Of rows with equal keys, those of one lane keep their order.
type Sort struct {
	env        *operator.Env
	types      []types.Type
	keyColumns []int
	orders     []keys.Order
	top        int64
	tightened  func(filter.Condition)
	// paged says that the result is read by Pages, so no merge may be left to its reader.
	paged               bool
	runBytes, pageBytes int

	// heldBytes is what all its pages, lanes and merges have of the account.
	heldBytes atomic.Int64
	lanes     []*lane
	sealing   bool
	runs      []*run
	// merging is the Work in hand, whose results replace some of runs.
	merging *merging
	// disjoint says that each run's rows come before those of the next.
	disjoint bool
	files    []*spill.File
}

// New prepares a sort. Unless it is nil, lanes call tightened with each better test of the
// first key: a row that is not NULL there and fails it is not among the Top.
func New(node *plan.Sort, env *operator.Env, tightened func(filter.Condition)) *Sort {
	s := newSort(node.Types(), node.Keys, env)
	s.top, s.tightened = node.Top, tightened
	return s
}

// NewPaged prepares a sort whose result is read by Pages.
func NewPaged(columns []types.Type, by []plan.SortKey, env *operator.Env) *Sort {
	s := newSort(columns, by, env)
	s.paged = true
	return s
}

func newSort(columns []types.Type, by []plan.SortKey, env *operator.Env) *Sort {
	runBytes := min(max(env.Account.Limit()/64/int64(env.Lanes), minRunBytes), maxRunBytes)
	if env.SpillBytes > 0 {
		runBytes = min(runBytes, env.SpillBytes)
	}
	s := &Sort{env: env, types: columns, lanes: make([]*lane, env.Lanes)}
	s.runBytes, s.pageBytes = int(runBytes), max(int(runBytes)/pagesPerRun, 1)
	for _, key := range by {
		// A repeated column decides nothing, and without it a key is never much longer than its row.
		if !slices.Contains(s.keyColumns, key.Column) {
			s.keyColumns = append(s.keyColumns, key.Column)
			s.orders = append(s.orders, keys.Order{Descending: key.Descending, NullsLast: !key.NullsFirst})
		}
	}
	return s
}

// Consume implements operator.Sink.
func (s *Sort) Consume(i int, b *vector.Batch) (pause bool, err error) {
	if s.lanes[i] == nil {
		s.lanes[i] = newLane(s)
	}
	return s.lanes[i].add(b)
}

// Next implements operator.Breaker.
func (s *Sort) Next() operator.Work {
	if !s.sealing {
		s.sealing = true
		s.lanes = slices.DeleteFunc(s.lanes, func(l *lane) bool { return l == nil })
		if len(s.lanes) > 0 {
			return sealing(s.lanes)
		}
	}
	for _, l := range s.lanes {
		s.runs, s.files = append(s.runs, l.runs...), append(s.files, l.file)
	}
	s.lanes = nil
	if s.merging != nil {
		s.runs, s.merging = s.merging.results, nil
		s.removeIdleFiles()
	}
	if s.merging = s.planMerging(); s.merging == nil {
		return nil
	}
	return s.merging
}

// sealing sorts the rows that each lane has left over.
type sealing []*lane

func (s sealing) Lanes() int { return len(s) }

func (s sealing) Step(i int) (bool, error) {
	defer s[i].meter.release()
	return true, s[i].seal()
}

func (s *Sort) removeIdleFiles() {
	used := map[*spill.File]bool{}
	for _, r := range s.runs {
		used[r.file] = true
	}
	s.files = slices.DeleteFunc(s.files, func(f *spill.File) bool {
		if !used[f] {
			f.Remove()
		}
		return !used[f]
	})
}

// Pages returns the sorted rows, once Next has returned nil.
func (s *Sort) Pages() []*Page {
	var pages []*Page
	for _, r := range s.runs {
		pages = append(pages, r.pages...)
	}
	return pages
}

// Result implements operator.Breaker.
func (s *Sort) Result() vector.Scan { return result{s} }

// Close implements operator.Breaker.
func (s *Sort) Close() {
	for _, l := range s.lanes {
		if l != nil {
			l.file.Remove()
		}
	}
	for _, f := range s.files {
		f.Remove()
	}
	s.lanes, s.runs, s.merging, s.files = nil, nil, nil, nil
	s.env.Account.Release(s.heldBytes.Swap(0))
}

type result struct{ sort *Sort }

func (r result) Parts() int { return 1 }

func (r result) Open(int) vector.Source {
	s := r.sort
	if s.disjoint {
		return &concatenation{pages: s.Pages(), scratch: vector.NewBatch(s.types), meter: meter{sort: s}}
	}
	return newMerger(s, newTask(s.runs, nil, nil))
}

// concatenation yields pages as they are, and frees each after its turn.
type concatenation struct {
	pages   []*Page
	next    int
	reader  spill.Reader
	scratch *vector.Batch
	meter   meter
}

func (c *concatenation) Next() (*vector.Batch, error) {
	if c.next > 0 {
		c.pages[c.next-1].Free()
	}
	if c.next == len(c.pages) {
		return nil, nil
	}
	c.next++
	rows, err := c.pages[c.next-1].Load(&c.reader, c.scratch)
	if err != nil {
		return nil, err
	}
	return rows, c.meter.set(c.scratch.SizeBytes())
}

func (c *concatenation) Close() { c.meter.release() }

// meter is an operator.Meter whose bytes the sort can give back without knowing of it.
type meter struct {
	sort      *Sort
	heldBytes int64
}

func (m *meter) set(sizeBytes int64) error {
	if change := sizeBytes - m.heldBytes; change < 0 {
		m.sort.env.Account.Release(-change)
	} else if change == 0 {
		return nil
	} else if err := m.sort.env.Account.Reserve(change); err != nil {
		return err
	}
	m.sort.heldBytes.Add(sizeBytes - m.heldBytes)
	m.heldBytes = sizeBytes
	return nil
}

func (m *meter) release() {
	m.sort.env.Account.Release(m.heldBytes)
	m.sort.heldBytes.Add(-m.heldBytes)
	m.heldBytes = 0
}
