package planner

import (
	"cmp"
	"maps"
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/sql/change"
	"github.com/troupe-db/troupe/internal/vector"
)

// load is a loader that a statement or a batch has started.
type load struct {
	writer uint64
	pid    *actor.PID
	// user is the statement that credited and loaded belong to.
	user     *statement
	credited func()
	loaded   func(loader.Loaded)
	// failure is its last word, if that was an error.
	failure error
	tally   change.Tally
	routes  growingTable
}

// complete fills in what an order has from its transaction.
func (t *transaction) complete(order loader.Order) loader.Order {
	order.Txn, order.Writer, order.Follows = t.txnID(), t.newWriter(), t.hasWritten(order.Table)
	if order.Precommitted == nil {
		order.Through = order.Table.NewestPlane()
	}
	order.Sequences = t.sequences
	return order
}

func (t *transaction) startLoad(order loader.Order) *load {
	order = t.complete(order)
	l := &load{writer: order.Writer, pid: t.self.Spawn("loader", loader.Produce(t.env.Loads, order))}
	l.routes.table, t.loads[l.writer] = order.Table, l
	return l
}

func (p *planner) stopLoad(l *load) {
	if p.loads[l.writer] != nil {
		delete(p.loads, l.writer)
		p.self.Stop(l.pid)
	}
}

func (p *planner) loaderCredited(m loader.Credit) {
	if l := p.loads[m.Writer]; l != nil && !l.user.ended {
		l.tally = m.Tally
		l.credited()
	}
	p.shedIdleLoads()
}

// shedIdleLoads speaks up whenever a load's share of memory has halved. One that gets no input would not notice.
func (p *planner) shedIdleLoads() {
	sharers := p.env.Loads.LargeLoads()
	if p.sharers = min(p.sharers, sharers); len(p.loads) > 1 && sharers > max(2*p.sharers, 1) {
		p.sharers = sharers
		for _, writer := range slices.Sorted(maps.Keys(p.loads)) {
			p.self.Send(p.loads[writer].pid, loader.Shed{})
		}
	}
}

func (p *planner) loaderEnded(m loader.Loaded) {
	l := p.loads[m.Writer]
	if l == nil {
		return
	}
	delete(p.loads, m.Writer)
	switch l.failure, l.tally = m.Err, m.Tally; {
	case l.user.ended:
	case m.Err != nil:
		// A rival for its label may be the cause, by loading the same keys or by freeing the precommitted files.
		l.user.abort(cmp.Or(l.user.checkLabel(), m.Err))
	default:
		l.loaded(m)
	}
}

// startLoader starts one that is the statement's own.
func (s *statement) startLoader(order loader.Order, then func(loader.Loaded)) {
	s.loader = s.txn.startLoad(order)
	s.loader.user, s.loader.credited, s.loader.loaded = s, s.credited, then
	if order.Copy != nil {
		s.loader.credited = func() { s.self.Send(s.client, InputCredit{s.Ref, s.loader.tally}) }
	}
}

// loadRows loads one batch that has its generated values. A few rows need no loader.
func (s *statement) loadRows(order loader.Order, rows *vector.Batch, then func([]publisher.Step)) {
	if loader.AreFew(rows) {
		if steps, ok := loader.Direct(s.env.Loads, s.txn.complete(order), rows, s.self.Random()>>1); ok {
			then(steps)
			return
		}
	}
	s.startLoader(order, func(m loader.Loaded) { then(m.Steps) })
	s.self.Send(s.loader.pid, loader.Rows{Batch: rows})
	s.self.Send(s.loader.pid, loader.End{})
}

func (s *statement) toLoader() sink {
	return sink{
		take: func(batch *vector.Batch) { s.self.Send(s.loader.pid, loader.Rows{Batch: batch}) },
		end:  func() { s.self.Send(s.loader.pid, loader.End{}) },
	}
}
