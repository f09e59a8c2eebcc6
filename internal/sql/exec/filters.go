package exec

import (
	"slices"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// runtimeFilter has a join's keys or a sort's latest cutoff.
type runtimeFilter struct {
	keys   *filter.KeySet
	latest *atomic.Pointer[filter.Condition]
	// descending is the order of that sort.
	descending bool
}

// publish lets scans use a filter until the tasks that are added next have ended.
func (s *scheduler) publish(id *plan.RuntimeFilter, f runtimeFilter) {
	if s.filters == nil {
		s.filters = map[*plan.RuntimeFilter]runtimeFilter{}
	}
	s.filters[id] = f
	s.then(func() { delete(s.filters, id) })
}

// publishCutoff returns what a sort calls when its cutoff has moved, or nil if no scan listens.
func (s *scheduler) publishCutoff(node *plan.Sort) (tightened func(filter.Condition)) {
	if node.Cutoff == nil {
		return nil
	}
	latest, key := new(atomic.Pointer[filter.Condition]), node.Keys[0]
	s.publish(node.Cutoff, runtimeFilter{latest: latest, descending: key.Descending})
	t := node.Types()[key.Column]
	// Each lane has a cutoff of its own, and the tightest holds for all.
	isTighter := func(a, b *filter.Condition) bool {
		if key.Descending {
			return types.Compare(t, a.Low.Value, b.Low.Value) > 0
		}
		return types.Compare(t, a.High.Value, b.High.Value) < 0
	}
	return func(c filter.Condition) {
		for known := latest.Load(); (known == nil || isTighter(&c, known)) && !latest.CompareAndSwap(known, &c); {
			known = latest.Load()
		}
	}
}

// produceToKeep is produce for rows that outlive the filters that there are now, and so must not pass them.
func (s *scheduler) produceToKeep(node plan.Node, out *outlet) {
	hidden := s.filters
	s.filters = nil
	s.then(func() { s.produce(node, out) }, func() { s.filters = hidden })
}

func (s *scheduler) scanning(node *plan.Scan, out *outlet, tally *tally) *Pipeline {
	p := &Pipeline{input: node, conditions: slices.Clip(node.Conditions), out: out, tally: tally, progress: s.options.Progress, spaces: s.spaces, callWork: scanCallWork}
	for _, named := range node.Filters {
		if f := s.filters[named.Filter]; f.keys != nil {
			p.conditions = append(p.conditions, f.keys.Conditions(named.Column)...)
		} else if f.latest != nil {
			p.cutoff = &cutoff{f.latest, named.Column, f.descending}
		}
	}
	if node.Unindexed {
		p.conditions = slices.Clone(p.conditions)
		for i := range p.conditions {
			p.conditions[i].Unindexed = true
		}
	}
	return p
}

// cutoff brings what a sort has learnt to the sources of one scan.
type cutoff struct {
	latest     *atomic.Pointer[filter.Condition]
	column     int
	descending bool
}

// narrow tells a source of the latest condition, unless that is the one it knows, and returns it.
func (c *cutoff) narrow(source vector.Source, known *filter.Condition) *filter.Condition {
	latest := c.latest.Load()
	if narrower, canNarrow := source.(filter.Narrower); canNarrow && latest != known {
		condition := *latest
		condition.Column = c.column
		narrower.Narrow(condition)
	}
	return latest
}
