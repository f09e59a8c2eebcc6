package compactor

import (
	"cmp"
	"slices"
	"time"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/meta"
)

// mostDoublings stops the pause after a tablet's failures at about a minute.
const mostDoublings = 6

// backlog is the tablets that have a merge running or to come. The others cost nothing.
type backlog struct {
	tablets map[catalog.TabletID]*candidate
	// A candidate with a plan is in one queue: by score if it is due, and else by time.
	short, long, remote, later queue
	// scores counts the candidates that have each score above 0.
	scores map[int]int
}

// candidate is what the compactor remembers of a tablet.
type candidate struct {
	tablet.Address
	rowsets   stretch
	revision  meta.Revision
	lastWrite time.Time
	score     int

	plan  *plan
	queue *queue

	// failures counts those since the last success.
	failures int
	// mostScore is set after a lack of memory.
	mostScore int
	retryAt   time.Time
	// damaged stops automatic merges, which would only meet the same fault.
	damaged bool
	remote  setback
}

// queue has its next candidate last.
type queue struct {
	order      func(a, b *plan) int
	candidates []*candidate
}

func newBacklog() backlog {
	byScore := func(a, b *plan) int { return cmp.Compare(a.score, b.score) }
	return backlog{
		tablets: map[catalog.TabletID]*candidate{},
		scores:  map[int]int{},
		short:   queue{order: byScore},
		long:    queue{order: byScore},
		remote:  queue{order: byScore},
		later:   queue{order: func(a, b *plan) int { return b.due.Compare(a.due) }},
	}
}

func (q *queue) place(t *candidate) int {
	i, _ := slices.BinarySearchFunc(q.candidates, t, func(a, b *candidate) int {
		return cmp.Or(q.order(a.plan, b.plan), cmp.Compare(b.Tablet, a.Tablet))
	})
	return i
}

func (q *queue) next() *candidate {
	if len(q.candidates) == 0 {
		return nil
	}
	return q.candidates[len(q.candidates)-1]
}

func (t *candidate) enqueue(q *queue, p *plan) {
	t.queue, t.plan = q, p
	q.candidates = slices.Insert(q.candidates, q.place(t), t)
}

func (t *candidate) dequeue() {
	if q := t.queue; q != nil {
		i := q.place(t)
		q.candidates = slices.Delete(q.candidates, i, i+1)
	}
	t.queue, t.plan = nil, nil
}

// note takes in what a tablet holds, unless it knows of something later.
func (c *compactor) note(r tablet.Report) {
	t := c.backlog.tablets[r.Tablet]
	if t == nil {
		t = &candidate{Address: r.Address}
		c.backlog.tablets[r.Tablet] = t
	} else if r.Revision < t.revision {
		return
	}
	if t.rowsets == nil || t.rowsets[len(t.rowsets)-1].End != r.Rowsets[len(r.Rowsets)-1].End {
		t.lastWrite = c.self.Now()
	}
	t.rowsets, t.revision = r.Rowsets, r.Revision
	c.rescore(t, c.env.Limits.Score(t.Table, t.rowsets))
	c.reconsider(t)
}

// reconsider plans a tablet's next merge, and forgets the tablet if there is nothing to remember.
func (c *compactor) reconsider(t *candidate) {
	t.dequeue()
	table, running, now := c.current(t.Address), c.mergesOf(t.Tablet), c.self.Now()
	if table == nil {
		c.census.lost = append(c.census.lost, t.Address)
		c.forget(t)
		return
	}
	t.Table = table
	s := situation{table: table, rowsets: t.rowsets, lastWrite: t.lastWrite, cooling: c.coolingOf(t)}
	for _, m := range running {
		// Cumulative merges go on beside a long one, once its versions are known.
		if !m.isLong() || m.phase < merging {
			return
		}
		s.held = max(s.held, m.job.End)
	}
	if t.damaged {
		return
	}
	p := c.env.Limits.within(t.mostScore).choose(s, now)
	if p != nil && p.due.Before(t.retryAt) {
		p.due = t.retryAt
	}
	switch {
	case p == nil && len(running) == 0:
		if c.hasUnseenRules(t.Address) {
			c.census.lost = append(c.census.lost, t.Address)
		}
		c.forget(t)
	case p == nil:
	case p.due.After(now):
		t.enqueue(&c.backlog.later, p)
	case p.isRemote:
		t.enqueue(&c.backlog.remote, p)
	case p.isCumulative():
		t.enqueue(&c.backlog.short, p)
	default:
		t.enqueue(&c.backlog.long, p)
	}
}

func (c *compactor) forget(t *candidate) {
	c.rescore(t, 0)
	delete(c.backlog.tablets, t.Tablet)
}

func (c *compactor) reconsiderTablet(id catalog.TabletID) {
	if t := c.backlog.tablets[id]; t != nil {
		c.reconsider(t)
	}
}

// wake reconsiders the tablets whose time has come.
func (c *compactor) wake() {
	now := c.self.Now()
	for t := c.backlog.later.next(); t != nil && !t.plan.due.After(now); t = c.backlog.later.next() {
		c.reconsider(t)
	}
}

func (c *compactor) serveBacklog() {
	for c.hasRoom(false) {
		t := c.backlog.short.next()
		// One long merge runs whatever the scores, or a flood of writes would put them all off.
		if long := c.backlog.long.next(); long != nil && c.hasRoom(true) &&
			(t == nil || long.plan.score > t.plan.score || !slices.ContainsFunc(c.merges, (*merge).takesLongPlace)) {
			t = long
		}
		if t == nil || c.pausedUntil.After(c.self.Now()) {
			return
		}
		c.begin(t)
	}
}

// begin starts a tablet's plan, unless its table has changed since that was made.
func (c *compactor) begin(t *candidate) {
	if c.current(t.Address) == t.Table {
		m := &merge{Address: t.Address, id: c.self.Unique()}
		c.merges = append(c.merges, m)
		c.askLease(m, t.plan)
	}
	c.reconsider(t)
}

// learn draws the consequences of a merge's end for its tablet.
func (c *compactor) learn(t *candidate, m *merge, err error) {
	if m.isRemote() {
		c.learnRemote(t, m, err)
		return
	}
	if err == nil {
		t.failures, t.mostScore, t.retryAt, t.damaged = 0, 0, time.Time{}, false
		return
	}
	t.retryAt = c.self.Now().Add(c.env.Limits.Every << min(t.failures, mostDoublings))
	t.failures++
	switch {
	case isConflict(err):
		return
	case isLasting(err):
		t.damaged = true
		c.self.Log.Error("compaction failed, and will not try the tablet again by itself", "table", t.Table.Name, "tablet", t.Tablet, "error", err)
		return
	case m.wasTooWide(err):
		t.mostScore = m.plan.halfScore
	case sqlerr.Is(err, sqlerr.DiskFull):
		c.pausedUntil = c.self.Now().Add(c.env.Limits.Every)
	}
	if t.failures == 1 {
		c.self.Log.Warn("compaction failed, and will be tried again", "table", t.Table.Name, "tablet", t.Tablet, "error", err)
	}
}
