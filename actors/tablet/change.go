package tablet

import (
	"time"

	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/rowset"
)

// reportWithin gathers small writes into one Report.
const reportWithin = time.Second

// change is the one round or swap that a tablet has outstanding.
type change struct {
	id ChangeID
	// proposed is set once it is with the publisher. It is sure to commit after after, if at all.
	proposed bool
	after    meta.CommitNumber

	// A round has these.
	round   *rowset.Round
	publish Publish
	// touched has the keys of each write, once a claim has needed them.
	touched [][]string

	// A swap has these. Its lease is nil if it is a flush's.
	swap   *rowset.Swap
	writer uint64
	lease  *lease
}

type reportDue struct{}

func (t *tablet) settle(m Outcome) {
	c := t.change
	if c == nil || c.id != m.Change {
		t.settleUnexpected(m)
		return
	}
	if len(m.Commits) > 0 {
		if err := c.install(m); err != nil {
			t.startRecall() // That will fail likewise, and tell those who ask.
			return
		}
		t.trim(m.Held)
	}
	t.change = nil
	if c.swap != nil {
		t.swapEnded(c, m.Err)
	} else {
		t.roundEnded(c.publish.Writes, len(m.Commits) > 0)
	}
	t.resume()
}

func (c *change) install(m Outcome) error {
	if c.swap != nil {
		return c.swap.Install(m.Commits)
	}
	return c.round.Install(m.Commits, m.Held)
}

// settleUnexpected takes the outcome of a round that is queued here, or of a predecessor's change.
func (t *tablet) settleUnexpected(m Outcome) {
	dropDeferred(t, func(p Publish) bool { return p.Round == m.Change })
	if len(m.Commits) > 0 && m.Base >= t.history.Revision() {
		t.startRecall()
	}
}

// survey waits for a change that its node has applied. In a cluster, a client may hear of a commit before the tablet does.
func (t *tablet) survey(m Survey) {
	if t.env.Seat != nil && m.holds == 0 {
		_, m.holds = t.env.Current()
	}
	if t.mayInclude(m.holds) {
		t.deferred = append(t.deferred, m)
	} else {
		t.report(m.ID)
	}
}

// report answers a survey, or none if that is 0.
func (t *tablet) report(survey uint64) {
	t.unreported = false
	t.self.Send(t.env.Compactor, Report{Address: t.Address, ID: survey, Rowsets: t.history.Latest().Outline(), Revision: t.history.Revision()})
}

func (t *tablet) reportSoon() {
	if t.unreported = true; !t.reportTimed {
		t.reportTimed = true
		t.self.After(reportWithin, reportDue{})
	}
}

func (t *tablet) reportChanges() {
	if t.unreported && t.history != nil {
		t.report(0)
	}
}
