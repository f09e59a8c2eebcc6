package compactor

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// request is a Compact under way.
type request struct {
	Compact
	// waiting are the written tablets that have no merge yet. They are known once it is counted.
	waiting []tablet.Address
	counted bool
	// begun are those that have had one, and need no other.
	begun map[catalog.TabletID]bool
	// conflicts counts the merges that had to start over since the last that did not.
	conflicts int
	// mostScore is set after a lack of memory.
	mostScore int
}

type requestCounted struct {
	request *request
	epoch   uint64
	tablets []tablet.Address
}

func (c *compactor) request(id uint64) *request {
	if i := slices.IndexFunc(c.requests, func(r *request) bool { return r.ID == id }); i >= 0 {
		return c.requests[i]
	}
	return nil
}

func (c *compactor) accept(m Compact) {
	r, written := c.request(m.ID), c.env.Written
	if r == nil {
		r = &request{begun: map[catalog.TabletID]bool{}}
		c.requests = append(c.requests, r)
	} else if r.Epoch >= m.Epoch {
		return
	}
	m.Kind = strings.ToLower(m.Kind)
	r.Compact, r.counted = m, false
	c.self.Compute(func() host.Message {
		return requestCounted{r, m.Epoch, writtenOf([]*catalog.Table{m.Table}, catalogs{}, written())}
	})
}

func (c *compactor) requestCounted(m requestCounted) {
	if r := m.request; m.epoch == r.Epoch {
		r.waiting, r.counted = slices.DeleteFunc(m.tablets, func(a tablet.Address) bool { return r.begun[a.Tablet] }), true
	}
}

// serveRequests goes before the backlog, since someone is waiting.
func (c *compactor) serveRequests() {
	for _, r := range slices.Clone(c.requests) {
		for ; len(r.waiting) > 0; r.waiting = r.waiting[1:] {
			next := r.waiting[0]
			if !c.owns(next.Tablet) {
				continue
			}
			if !c.hasRoom(true) {
				break
			}
			r.begun[next.Tablet], c.merges = true, append(c.merges, &merge{Address: next, id: c.self.Unique(), request: r})
			c.reconsiderTablet(next.Tablet)
		}
		if r.counted && len(r.waiting) == 0 && !slices.ContainsFunc(c.merges, func(m *merge) bool { return m.request == r }) {
			c.answer(r, nil)
		}
	}
	for _, m := range c.merges {
		if m.phase == queued && c.mergesOf(m.Tablet)[0] == m {
			m.phase = surveying
			c.ask(m)
		}
	}
}

func (c *compactor) planOrdered(m *merge, r tablet.Report) {
	table := c.current(m.Address)
	if table == nil || r.Err != nil {
		c.finish(m, cmp.Or(r.Err, errCancelled))
		return
	}
	m.Table = table
	var p *plan
	if m.request.Kind == Index {
		p = reindexing(table, r.Rowsets)
	} else {
		p = c.env.Limits.within(m.request.mostScore).ordered(m.request.Kind, table, r.Rowsets)
	}
	if p != nil {
		c.askLease(m, p)
	} else {
		c.finish(m, errCancelled)
	}
}

// settle tells a request of the end of one of its merges.
func (c *compactor) settle(m *merge, err error) {
	r := m.request
	again := func() {
		delete(r.begun, m.Tablet)
		r.waiting = slices.Insert(r.waiting, 0, m.Address)
	}
	switch {
	case !slices.Contains(c.requests, r):
	case errors.Is(err, errMoved):
		again()
	case errors.Is(err, errCancelled):
		if m.order.Reindex { // The table may have other indexes than the one that was dropped.
			again()
		}
	case err == nil:
		if r.conflicts, r.mostScore = 0, 0; m.plan.partial {
			again()
		}
	case m.wasTooWide(err):
		r.mostScore = m.plan.halfScore
		again()
	case !isConflict(err):
		c.answer(r, err)
	case r.conflicts < mostAttempts:
		r.conflicts++
		again()
	default:
		c.answer(r, sqlerr.New(sqlerr.ObjectInUse, "cannot compact tablet %d of table %q: %w", m.Tablet, r.Table.Name, err))
	}
}

func (c *compactor) answer(r *request, err error) {
	c.withdraw(r.ID)
	c.self.Send(r.ReplyTo, Compacted{r.ID, r.Post, err})
}

func (c *compactor) withdraw(id uint64) {
	r := c.request(id)
	if r == nil {
		return
	}
	c.requests = slices.DeleteFunc(c.requests, func(other *request) bool { return other == r })
	for _, m := range slices.Clone(c.merges) {
		// The backlog would only begin an index's work again.
		if m.request == r && (r.Kind != Index || m.phase < leasing) {
			c.stop(m, errCancelled)
		}
	}
}
