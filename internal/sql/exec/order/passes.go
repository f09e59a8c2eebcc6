package order

import (
	"bytes"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/sql/exec/spill"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

// maxSamples keeps the choice of ranges quick, and is plenty to make them even.
const maxSamples = 2048

// task is a merge of the rows of some runs whose keys are from low and before high. A nil bound is none.
type task struct {
	// stretches has, for each run, the pages that may have such rows.
	stretches [][]*Page
	low, high []byte
	// result takes the rows, unless they are the reader's.
	result *run
}

func newTask(runs []*run, low, high []byte) task {
	t := task{low: low, high: high}
	for _, r := range runs {
		startingBefore := func(bound []byte) int {
			return sort.Search(len(r.pages), func(i int) bool { return bytes.Compare(r.pages[i].first, bound) >= 0 })
		}
		from, to := max(startingBefore(low)-1, 0), len(r.pages)
		if high != nil {
			to = startingBefore(high)
		}
		if from < to {
			t.stretches = append(t.stretches, r.pages[from:to])
			for _, p := range r.pages[from:to] {
				p.readers.Add(1)
			}
		}
	}
	return t
}

// planMerging returns the next pass, or nil if what is left can be done while the result is read.
func (s *Sort) planMerging() *merging {
	if s.disjoint = s.disjoint || len(s.runs) <= 1 || len(s.keyColumns) == 0 && s.top == 0; s.disjoint {
		return nil
	}
	m := s.planReduction()
	if m == nil {
		bounds := s.rangeBounds()
		if len(bounds) == 0 && !s.paged {
			return nil
		}
		m, s.disjoint = &merging{sort: s, final: true}, true
		var low []byte
		for _, high := range append(bounds, nil) {
			m.add(newTask(s.runs, low, high))
			low = high
		}
	}
	m.lanes = make([]mergingLane, min(s.env.Lanes, len(m.tasks)))
	for i := range m.lanes {
		m.lanes[i].file = s.env.Spill.NewFile()
		s.files = append(s.files, m.lanes[i].file)
	}
	return m
}

// planReduction merges just enough runs that each lane can hold a page of every one. It merges
// neighbours only, which keeps equal keys in order. It returns nil if there is no need.
func (s *Sort) planReduction() *merging {
	budget := s.env.PartBytes() / int64(s.env.Lanes)
	costs, excess, onDisk := make([]int64, len(s.runs)), -budget, 0
	for i, r := range s.runs {
		if costs[i] = r.loadBytes(); costs[i] > 0 {
			excess += costs[i]
			onDisk++
		}
	}
	if excess <= 0 || onDisk <= 2 {
		return nil
	}
	// The budget may shrink meanwhile, and one more pass for a few runs would be a waste.
	excess += budget / 8
	m, share := &merging{sort: s}, excess/int64(s.env.Lanes)
	for from := 0; from < len(s.runs); {
		to, saved := from+1, int64(0)
		for ; excess > 0 && costs[from] > 0 && to < len(s.runs); to++ {
			if to > from+1 && (costs[from]+saved+costs[to] > budget || saved > share) {
				break
			}
			saved += costs[to]
		}
		if to == from+1 {
			m.results = append(m.results, s.runs[from])
		} else {
			m.add(newTask(s.runs[from:to], nil, nil))
		}
		from, excess = to, excess-saved
	}
	return m
}

// rangeBounds returns ascending keys that cut the rows into a like share for each lane.
func (s *Sort) rangeBounds() (bounds [][]byte) {
	pages, rows := s.Pages(), 0
	for _, p := range pages {
		rows += p.Rows
	}
	// Runs in memory may be many pages long, yet too small to repay threads. Top rows are merged only as far as they are read.
	ranges := min(s.env.Lanes, max(rows/runRows, len(pages)/(2*pagesPerRun)))
	if ranges <= 1 || s.top > 0 {
		return nil
	}
	var samples [][]byte
	// An odd stride does not keep to the same place in each run.
	for i := 0; i < len(pages); i += len(pages)/maxSamples | 1 {
		samples = append(samples, pages[i].sample)
	}
	slices.SortFunc(samples, bytes.Compare)
	for i := 1; i < ranges; i++ {
		bounds = append(bounds, samples[i*len(samples)/ranges])
	}
	return slices.CompactFunc(bounds, bytes.Equal)
}

// merging is an operator.Work: one pass, whose tasks lanes take in turn.
type merging struct {
	sort  *Sort
	tasks []task
	taken atomic.Int32
	lanes []mergingLane
	// results are the sort's runs after the pass. Unless it is final, those that it makes are merged again.
	results []*run
	final   bool
}

type mergingLane struct {
	merger        *merger
	result        *run
	file          *spill.File
	residentBytes int64
	encoder       encoder
	key           keys.Block
}

func (m *merging) add(t task) {
	t.result = &run{}
	m.tasks, m.results = append(m.tasks, t), append(m.results, t.result)
}

func (m *merging) Lanes() int { return len(m.lanes) }

func (m *merging) Step(lane int) (done bool, err error) {
	l := &m.lanes[lane]
	if l.merger == nil {
		next := int(m.taken.Add(1)) - 1
		if next >= len(m.tasks) {
			return true, nil
		}
		l.merger, l.result = newMerger(m.sort, m.tasks[next]), m.tasks[next].result
	}
	const batchesPerStep = 4
	for range batchesPerStep {
		rows, err := l.merger.Next()
		switch {
		case err != nil:
			return false, err
		case rows == nil:
			l.merger.Close()
			l.merger = nil
			return false, nil
		case rows.Len == 0:
			return false, nil
		}
		if err := m.addPage(l, rows); err != nil {
			return false, err
		}
	}
	return false, nil
}

func (m *merging) addPage(l *mergingLane, rows *vector.Batch) error {
	s := m.sort
	p := s.newPage(rows)
	l.result.pages = append(l.result.pages, p)
	if !m.final {
		p.mark(func(row int) []byte {
			l.encoder.encode(s, rows.Slice(row, row+1), &l.key)
			return l.key.At(0)
		}, len(l.result.pages))
	} else if !s.env.ShouldSpill(l.residentBytes) {
		err := p.keep(rows.Clone())
		l.residentBytes += p.meter.heldBytes
		return err
	}
	l.result.file = l.file
	return p.write(rows, l.file)
}
