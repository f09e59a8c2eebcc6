package compactor

import (
	"errors"
	"slices"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// mostRemoteMerges are the places of those that wait for S3. They take none of the others', so an outage holds up nothing else.
const mostRemoteMerges = 2

// setback is what a tablet's failures with S3 have come to.
type setback struct {
	failures int
	retryAt  time.Time
}

func (m *merge) isRemote() bool { return m.plan != nil && m.plan.isRemote }

func (m *merge) takesLongPlace() bool { return m.isLong() && !m.isRemote() }

func (c *compactor) remoteMerges() (count int) {
	for _, m := range c.merges {
		if m.isRemote() {
			count++
		}
	}
	return count
}

func (c *compactor) coolingOf(t *candidate) cooling {
	if c.env.Rowsets.Tiers == nil {
		return cooling{}
	}
	now, found := c.env.Catalog(), cooling{retryAt: t.remote.retryAt}
	if found.policy = now.StoragePolicyAt(t.Table, t.Tablet); found.policy != nil {
		found.resource = now.ResourceOf(found.policy)
	}
	return found
}

// serveRemote goes on while a full disk has paused the rest, since moves give room back.
func (c *compactor) serveRemote() {
	for t := c.backlog.remote.next(); t != nil && c.remoteMerges() < mostRemoteMerges; t = c.backlog.remote.next() {
		c.begin(t)
	}
}

// learnRemote is learn for a merge that needed S3.
func (c *compactor) learnRemote(t *candidate, m *merge, err error) {
	if err == nil {
		t.remote, t.mostScore = setback{}, 0
		return
	}
	pause := c.env.Limits.Every << min(t.remote.failures, mostDoublings)
	if isLasting(err) {
		pause = c.env.Limits.BaseAge
	} else if m.wasTooWide(err) {
		t.mostScore = m.plan.halfScore
	}
	t.remote = setback{t.remote.failures + 1, c.self.Now().Add(pause)}
	if (t.remote.failures == 1 || isLasting(err)) && !isConflict(err) {
		c.self.Log.Warn("cannot move or merge cold rowsets, and will try again", "table", t.Table.Name, "tablet", t.Tablet, "error", err)
	}
}

// isLasting reports whether another try would only meet the same fault.
func isLasting(err error) bool {
	return sqlerr.Is(err, sqlerr.DataCorrupted) || sqlerr.Is(err, sqlerr.InternalError) && !errors.Is(err, errUnanswered) && !isConflict(err)
}

func havePoliciesChanged(before, now *catalog.Catalog) bool {
	return before != nil && !slices.Equal(before.StoragePolicies(), now.StoragePolicies())
}
