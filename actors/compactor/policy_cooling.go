package compactor

import (
	"slices"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
)

// cooling is what a storage policy adds to a tablet's situation.
type cooling struct {
	// policy and resource are nil if the tablet has none, and then its files come back.
	policy   *catalog.StoragePolicy
	resource *catalog.Resource
	// retryAt holds off the plans that need S3.
	retryAt time.Time
}

func isRemote(r summary) bool { return r.Resource != nil }

// zones parts a tablet into stretches that are merged only within themselves. Otherwise new rows would
// keep old ones from ever reaching the age, and draw cold ones back. So a row moves within twice the age.
type zones struct {
	// cold ends with the last rowset that has a file in S3. All rows of due are to move, and some of ripening.
	cold, due, ripening, fresh stretch
}

func (c cooling) zones(rowsets stretch, now time.Time) (z zones) {
	take := func(matches func(summary) bool) stretch {
		taken := rowsets.throughLast(matches)
		rowsets = rowsets[len(taken):]
		return taken
	}
	z.cold = take(isRemote)
	z.due = take(func(r summary) bool { return hasRows(r) && c.isDue(r.LastWritten, now) })
	z.ripening = take(func(r summary) bool { return hasRows(r) && c.isDue(r.FirstWritten, now) })
	z.fresh = rowsets
	return z
}

func (c cooling) isDue(written, now time.Time) bool {
	return c.policy != nil && !c.policy.Due(written).After(now)
}

// chooseCooling is choose for a tablet that has a policy, or files in S3. What needs only the disk comes first, and so goes on while S3 is down.
func (l Limits) chooseCooling(s situation, index *plan, now time.Time) *plan {
	z := s.cooling.zones(s.rowsets, now)
	var merges, ofCold []*plan
	if !s.table.DisableAutoCompaction {
		for _, zone := range []stretch{z.fresh, z.ripening, z.due} {
			merges = append(merges, l.merging(s, zone, now))
		}
	}
	if s.held > 0 {
		return soonest(now, merges...)
	}
	if !s.table.DisableAutoCompaction && len(z.fresh) < len(s.rowsets) {
		merged := z.cold.afterLast(isPredicate)
		// Not superseded: it only guesses at its gain, and would fetch all cold rows each time they have grown by half.
		ofCold = []*plan{l.agedPredicates(s, now), l.busyCleanup(merged), l.gathering(merged)}
	}
	plans := slices.Concat(merges, []*plan{l.moving(s, now)}, ofCold, []*plan{index})
	for _, p := range plans {
		if p == nil {
			continue
		}
		p.isRemote = p.kind == Move || slices.ContainsFunc(z.cold, func(r summary) bool { return isRemote(r) && r.Start <= p.end && p.start <= r.End })
		if p.isRemote {
			p.due = later(p.due, s.cooling.retryAt)
		}
	}
	return soonest(now, plans...)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// ripe returns when a write is to be acted on. Even a policy that takes all rows at once leaves a busy tablet time to merge them.
func (l Limits) ripe(s situation, written time.Time) time.Time {
	rested := slices.MinFunc([]time.Time{s.lastWrite.Add(l.QuietAfter), written.Add(l.PredicateAge)}, time.Time.Compare)
	return later(s.cooling.policy.Due(written), rested)
}

// moving returns the first step towards having every rowset where its policy says.
func (l Limits) moving(s situation, now time.Time) *plan {
	c := s.cooling
	var plans []*plan
	for _, r := range s.rowsets {
		p := planOf(Move, stretch{r}).promote()
		switch {
		case !hasRows(r):
			continue
		case isRemote(r) && !c.isDue(r.LastWritten, now) && (c.resource == nil || c.resource.ID != r.Resource.ID):
			// It comes back at once, from a resource that its policy does not name.
		case c.policy == nil || !r.Small && r.IsAllIn(c.resource):
			continue
		case r.Small:
			p = planOf(Cumulative, stretch{r})
			p.due = l.ripe(s, r.FirstWritten)
		default:
			p.to, p.due = c.resource, l.ripe(s, r.LastWritten)
		}
		plans = append(plans, p)
	}
	return soonest(now, plans...)
}

// agedPredicates applies those that have reached the age themselves, which joins no fresh row to an old one.
// It reads cold files at most once in BaseAge, unless there are more predicates than reads should test.
func (l Limits) agedPredicates(s situation, now time.Time) *plan {
	predicates := slices.DeleteFunc(slices.Clone(s.rowsets), func(r summary) bool { return !isPredicate(r) })
	if len(predicates) == 0 || s.cooling.policy == nil {
		return nil
	}
	if len(predicates) > mostRestingPredicates {
		return planOf(Base, s.rowsets.throughLast(isPredicate).upToScore(l.MostScore))
	}
	aged := predicates.throughLast(func(r summary) bool { return s.cooling.isDue(r.Created, now) })
	last := predicates[max(len(aged)-1, 0)]
	inputs := s.rowsets.throughLast(func(r summary) bool { return r.End == last.End })
	p := planOf(Base, inputs.upToScore(l.MostScore))
	if p.due = l.ripe(s, last.Created); slices.ContainsFunc(inputs, isRemote) {
		p.due = later(p.due, inputs[0].Created.Add(l.BaseAge))
	}
	return p
}

// gathering merges small cold rowsets by levels of size, so that their number stays low. A large one is left for good.
func (l Limits) gathering(cold stretch) *plan {
	inputs := cold.afterLast(func(r summary) bool { return liveBytes(r) >= l.LeastPromotionBytes }).withoutLarge()
	if inputs.isMerged() || total(inputs, score) < l.LeastScore {
		return nil
	}
	return planOf(Base, inputs.upToScore(l.MostScore))
}
