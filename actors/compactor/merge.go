package compactor

import (
	"errors"
	"slices"
	"sync/atomic"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/rowset"
	"github.com/troupe-db/troupe/storage/tier"
)

// renewalsPerTerm lets a lease survive a few late renewals.
const renewalsPerTerm = 4

var (
	// errCancelled ends a merge that is not wanted after all.
	errCancelled  = errors.New("the merge was cancelled")
	errUnanswered = sqlerr.New(sqlerr.InternalError, "compaction was interrupted by a restart too many times")
)

// isConflict reports whether a merge ended only because its tablet was not as the compactor thought.
func isConflict(err error) bool {
	return errors.Is(err, tablet.ErrLeased) || errors.Is(err, tablet.ErrLeaseLost) || errors.Is(err, rowset.ErrNotMergeable) || errors.Is(err, tier.ErrBusy)
}

type phase int

// A merge of the backlog starts at leasing.
const (
	queued    phase = iota // behind the tablet's other merges
	surveying              // waits for a Report
	leasing                // waits for a Leased
	merging                // a job has it
	swapping               // waits for a LeaseEnded
)

// merge is one compaction of one tablet, from its choice to its swap.
type merge struct {
	tablet.Address
	// id rises from one merge to the next.
	id uint64
	// request is nil for a merge of the backlog.
	request *request
	phase   phase
	// attempts counts how often the phase's question was asked again.
	attempts int

	// The rest is set from leasing on.
	plan  *plan
	order rowset.CompactionOrder
	grant tablet.Grant
	job   Job
	work  *work
	// stopped is why it must end once its job is back.
	stopped error
}

// work is what the actor shares with a merge's jobs, which run one at a time.
type work struct {
	*rowset.Merge
	stop atomic.Bool
}

type (
	renewalDue struct{}
	// stepped says that the merge is done, has failed, or has files to sync.
	stepped struct {
		merge *merge
		done  bool
		err   error
	}
	// synced says that the files are synced, and the work closed if it is done or has failed.
	synced stepped
)

func (m *merge) lease() tablet.LeaseID { return tablet.LeaseID(m.order.Writer) }

func (m *merge) isLong() bool { return m.request != nil || !m.plan.isCumulative() }

// buildsInVain reports whether the merge only adds structures, and its table has since given up one of them.
func (m *merge) buildsInVain(table *catalog.Table) bool {
	return m.order.Reindex && rowset.HasLostStructure(m.order.Table, table)
}

// wasTooWide reports whether a merge of fewer rowsets might not have failed.
func (m *merge) wasTooWide(err error) bool {
	return sqlerr.Is(err, sqlerr.OutOfMemory) && m.plan != nil && m.plan.halfScore > 0
}

func (c *compactor) holder(lease tablet.LeaseID) *merge {
	if i := slices.IndexFunc(c.merges, func(m *merge) bool { return m.lease() == lease }); i >= 0 {
		return c.merges[i]
	}
	return nil
}

func (c *compactor) askLease(m *merge, p *plan) {
	m.phase, m.attempts, m.plan = leasing, 0, p
	m.order = rowset.CompactionOrder{
		Table: m.Table, Start: p.start, End: p.end, Level: p.level, Thorough: p.thorough, Reindex: p.kind == Index,
		Move: p.kind == Move, To: p.to,
		Writer: c.env.Rowsets.NewWriter(), Account: c.env.Memory.NewAccount(),
	}
	m.job = Job{Table: m.Table.ID, Tablet: m.Tablet, Kind: p.kind, State: Running, Start: p.start, Started: c.self.Now()}
	if p.end != newest {
		m.job.End = p.end
	}
	c.ask(m)
}

// ask sends the question of a merge's phase. Each may be sent again.
func (c *compactor) ask(m *merge) {
	switch m.phase {
	case surveying:
		c.self.Send(c.env.Tablets, tablet.Survey{Address: m.Address, ID: m.id})
	case leasing:
		c.self.Send(c.env.Tablets, tablet.AskLease{Address: m.Address, Order: m.order})
	case merging:
		c.self.Send(c.env.Tablets, tablet.Renew{Address: m.Address, Lease: m.lease()})
	case swapping:
		c.self.Send(c.env.Tablets, tablet.Merged{Address: m.Address, Lease: m.lease(), Grant: m.grant})
	}
}

// askAgain follows a restart, which may have lost any question, answer or lease.
func (c *compactor) askAgain(panics int) {
	c.surveyAgain(panics)
	for _, r := range c.requests {
		if panics == 0 { // The leases that it has cost are no sign of a loop.
			r.conflicts = 0
		}
	}
	for _, m := range slices.Clone(c.merges) {
		if m.phase == queued || !slices.Contains(c.merges, m) {
			continue
		}
		if m.attempts += panics; m.attempts > mostAttempts && m.phase != merging {
			c.finish(m, errUnanswered)
		} else {
			c.ask(m)
		}
	}
}

func (c *compactor) leased(l tablet.Leased) {
	m := c.holder(l.Lease)
	if m == nil || m.phase != leasing {
		return
	}
	if l.Err != nil {
		c.finish(m, l.Err)
		return
	}
	granted := l.Compaction
	m.phase, m.grant, m.work = merging, l.Grant, &work{Merge: granted.Merge}
	m.job.Start, m.job.End = granted.Start, granted.End
	m.job.InputRowsets, m.job.InputRows, m.job.InputBytes = granted.Rowsets(), granted.Rows, granted.Bytes
	c.step(m)
	c.scheduleRenewal()
	c.reconsiderTablet(m.Tablet)
}

func (c *compactor) scheduleRenewal() {
	if !c.renewing {
		c.renewing = true
		c.self.After(c.env.Limits.LeaseTerm/renewalsPerTerm, renewalDue{})
	}
}

func (c *compactor) renew() {
	c.renewing = false
	for _, m := range c.merges {
		if m.phase == merging {
			c.ask(m)
			c.scheduleRenewal()
		}
	}
}

func (c *compactor) step(m *merge) {
	w := m.work
	c.self.Background(func() host.Message {
		if done, err := w.step(); done || err != nil || w.NeedsSync() {
			return stepped{m, done, err}
		}
		return nil
	})
}

func (w *work) step() (done bool, err error) {
	// A restart would survey the tablet, choose the same merge and panic again.
	defer func() {
		if reason := recover(); reason != nil {
			err = sqlerr.New(sqlerr.InternalError, "the merge panicked: %v", reason)
		}
	}()
	if w.stop.Load() {
		return false, errCancelled
	}
	return w.Step()
}

func (c *compactor) stepped(s stepped) {
	w := s.merge.work
	c.self.IO(func() host.Message {
		if s.err == nil && w.NeedsSync() {
			s.err = w.Sync()
		}
		if s.done || s.err != nil {
			w.Close()
		}
		return synced(s)
	})
}

func (c *compactor) synced(s synced) {
	switch m := s.merge; {
	case !s.done && s.err == nil:
		c.step(m)
	case m.stopped != nil:
		c.finish(m, m.stopped)
	case s.err != nil:
		c.finish(m, s.err)
	default:
		m.phase, m.attempts = swapping, 0
		c.ask(m)
	}
}

func (c *compactor) leaseEnded(e tablet.LeaseEnded) {
	switch m := c.holder(e.Lease); {
	case m == nil:
	case m.phase == merging:
		c.stop(m, e.Err)
	default:
		c.finish(m, e.Err)
	}
}

// stop ends a merge early, unless only its swap is left.
func (c *compactor) stop(m *merge, reason error) {
	switch {
	case m.phase == merging:
		m.stopped = reason
		m.work.stop.Store(true)
	case m.phase < merging && slices.Contains(c.merges, m):
		c.finish(m, reason)
	}
}

// finish ends a merge that no job has.
func (c *compactor) finish(m *merge, err error) {
	c.merges = slices.DeleteFunc(c.merges, func(other *merge) bool { return other == m })
	if err != nil && c.current(m.Address) == nil {
		err = errCancelled // The janitor may have removed its inputs.
	}
	if m.phase >= leasing {
		m.order.Account.Close()
		c.release(m, err != nil)
		c.record(m, err)
	}
	if t := c.backlog.tablets[m.Tablet]; t != nil {
		if !errors.Is(err, errCancelled) {
			c.learn(t, m, err)
		}
		c.reconsider(t)
	}
	if m.request != nil {
		c.settle(m, err)
	} else if isConflict(err) || err != nil && m.order.Move { // Some of its files may have moved.
		c.census.waiting = append(c.census.waiting, m.Address)
	}
}

// release ends a merge's writer, which leaves to the janitor any of its files that no swap has listed.
func (c *compactor) release(m *merge, surrender bool) {
	c.env.Rowsets.EndWriter(m.order.Writer)
	if surrender {
		c.self.Send(c.env.Tablets, tablet.Surrender{Address: m.Address, Lease: m.lease()})
	}
}

// abandon gives up every merge as the incarnation ends.
func (c *compactor) abandon() {
	for _, m := range c.merges {
		if m.phase < leasing {
			continue
		}
		c.release(m, true)
		c.self.Afterwards(func() {
			if m.work != nil {
				m.work.Close()
			}
			m.order.Account.Close()
		})
	}
}
