package compactor

import (
	"math"
	"slices"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/meta"
)

// The levels of a rowset. Any above 0 is below the cumulative point.
const (
	promoted uint8 = 1
	// settled is a time series' second level, which is merged no further.
	settled uint8 = 2
)

// newest stands for a tablet's version at the time that it grants a lease.
const newest meta.Version = math.MaxUint64

// plan is a merge that a rule calls for.
type plan struct {
	kind       string
	start, end meta.Version
	level      uint8
	// thorough leaves no dead row behind, where another merge may link a file that has some.
	thorough bool
	// partial says that a request needs another merge after this one.
	partial bool
	score   int
	// halfScore bounds a merge of about half the inputs, and is 0 if there can be no fewer.
	halfScore int
	// due is when it is to start if the tablet stays as it is. The zero time means at once.
	due time.Time
	// to is where a move takes the files, or nil for the disk. isRemote says that the merge needs S3.
	to       *catalog.Resource
	isRemote bool
}

// planOf merges rowsets, and moves the cumulative point no further than it must.
func planOf(kind string, s stretch) *plan {
	p := &plan{kind: kind, start: s[0].Start, end: s[len(s)-1].End, score: total(s, score)}
	if allButLast := total(s[:len(s)-1], score); allButLast >= 2 {
		p.halfScore = min(p.score/2, allButLast)
	}
	if p.start == 0 {
		p.level = promoted
	}
	for _, r := range s {
		p.level = max(p.level, r.Level)
	}
	return p
}

func (p *plan) promote() *plan {
	p.level = max(p.level, promoted)
	return p
}

// isCumulative reports whether the plan is of the short kind that keeps up with writes.
func (p *plan) isCumulative() bool { return p.kind == Cumulative || p.kind == TimeSeries }

// situation is all that the rules know of a tablet.
type situation struct {
	table   *catalog.Table
	rowsets stretch
	// held is the last version that a running merge has, or 0.
	held      meta.Version
	lastWrite time.Time
	cooling   cooling
}

// choose returns the merge to run now or, failing that, the first to come due. It is nil if none ever will.
func (l Limits) choose(s situation, now time.Time) *plan {
	var index *plan
	if s.held == 0 && !s.table.IsHidden() {
		index = reindexing(s.table, s.rowsets)
	}
	// A new index makes every tablet of its table wait for a long merge's place, and they must keep up with their writes meanwhile.
	switch {
	case !s.table.IsHidden() && (s.cooling.policy != nil || slices.ContainsFunc(s.rowsets, isRemote)):
		return l.chooseCooling(s, index, now)
	case s.table.DisableAutoCompaction:
		return index
	default:
		return soonest(now, l.merging(s, s.rowsets, now), index)
	}
}

// merging is choose among some of a tablet's rowsets, by the rules that make them fewer or smaller.
func (l Limits) merging(s situation, rowsets stretch, now time.Time) *plan {
	if len(rowsets) == 0 {
		return nil
	}
	below, above := rowsets.split(s.held)
	if rowsets[0].Start > 0 { // Only a merge from version 0 can take a predicate.
		rowsets, below = rowsets.afterLast(isPredicate), below.afterLast(isPredicate)
	}
	var cumulative, base *plan
	if s.table.Compaction.TimeSeries {
		cumulative, base = l.timeSeries(s.table.Compaction, above), l.secondLevel(s.table.Compaction, below)
	} else {
		cumulative, base = l.sizeBased(below, above), l.base(s.table, below)
	}
	if s.held > 0 {
		return cumulative
	}
	quiet := s.lastWrite.Add(l.QuietAfter)
	// A rule comes before those whose work it would do over.
	return soonest(now,
		l.predicates(rowsets, quiet), l.superseded(s.table, rowsets, quiet),
		l.quietCleanup(rowsets, quiet), l.busyCleanup(rowsets), base, cumulative)
}

// reindexing returns the plan for the oldest rowset that may lack one of a table's structures, or nil.
func reindexing(table *catalog.Table, rowsets stretch) *plan {
	for _, r := range rowsets {
		if r.MayLack(table) {
			return &plan{kind: Index, start: r.Start, end: r.End, score: score(r), partial: true}
		}
	}
	return nil
}

func soonest(now time.Time, plans ...*plan) (first *plan) {
	for _, p := range plans {
		switch {
		case p == nil:
		case !p.due.After(now):
			return p
		case first == nil || p.due.Before(first.due):
			first = p
		}
	}
	return first
}

// ordered returns the next merge of an ADMIN COMPACT, which heeds no threshold, or nil if there is nothing to merge.
func (l Limits) ordered(kind string, table *catalog.Table, rowsets stretch) *plan {
	below, above := rowsets.split(0)
	wanted, stopped := rowsets, false
	switch kind {
	case Cumulative:
		if wanted, stopped = above.before(isPredicate); wanted.isMerged() && !slices.ContainsFunc(wanted, isSmall) {
			return nil
		}
	case Base:
		wanted = below
	}
	if total(wanted, score) == 0 {
		return nil
	}
	inputs := wanted.upToScore(l.MostScore)
	p := planOf(kind, inputs)
	p.thorough, p.partial = true, len(inputs) < len(wanted)
	switch {
	case p.partial:
	case kind == Full:
		p.end = newest
	case stopped || table.Compaction.TimeSeries || total(inputs, liveBytes) >= l.promotionBytes(below):
		p.promote()
	}
	return p
}

// within returns the limits for merges of at most a score, or l if that is 0.
func (l Limits) within(score int) Limits {
	if score > 0 {
		l.MostScore = min(l.MostScore, score)
	}
	return l
}
