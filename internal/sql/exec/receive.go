package exec

import (
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// reception is one reading of an exchange.
type reception struct {
	filters  []*filter.KeySet
	hasEnded bool
}

// receive reads an exchange in waves, each a pipeline that the caller feeds with what has arrived. So no lane waits for a message.
func (s *scheduler) receive(node *plan.Exchange, out *outlet, tally *tally) {
	r := new(reception)
	for _, id := range node.Filters {
		r.filters = append(r.filters, s.filters[id].keys)
	}
	var wave func()
	wave = func() {
		if !r.hasEnded {
			s.stage = &Pipeline{input: node, reception: r, out: out, tally: tally, spaces: s.spaces, callWork: scanCallWork}
			s.then(wave)
		}
	}
	wave()
}

// Filters returns the keys of each of an exchange's Filters, or nil for one that was not worth making.
func (p *Pipeline) Filters() []*filter.KeySet { return p.reception.filters }

// IsSatisfied reports whether no further row can be of use.
func (p *Pipeline) IsSatisfied() bool { return p.out.isSatisfied() }

// End says that this wave of an exchange is its last. It is called before Start.
func (p *Pipeline) End() { p.reception.hasEnded = true }
