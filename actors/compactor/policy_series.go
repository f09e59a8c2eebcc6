package compactor

import (
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
)

// secondLevelFactor is how much larger and older a time series' second level is than its first.
const secondLevelFactor = 10

// timeSeries merges each row once, into a rowset of about the goal size.
func (l Limits) timeSeries(c catalog.Compaction, above stretch) *plan {
	candidates, stopped := above.withoutTail().before(isPredicate)
	inputs, full := candidates.upToSize(c.GoalBytes)
	// A lone rowset of that size is promoted by linking its files.
	if inputs.isMerged() && !full {
		return nil
	}
	p := planOf(TimeSeries, inputs.upToScore(l.MostScore)).promote()
	if full || stopped || total(inputs, score) >= c.Files {
		return p
	}
	if empty := inputs.emptyRun(c.EmptyRowsets); empty != nil {
		return planOf(TimeSeries, empty)
	}
	p.due = inputs[0].Created.Add(time.Duration(c.Seconds) * time.Second)
	return p
}

// secondLevel merges the outputs of timeSeries once more, if the table asks for that.
func (l Limits) secondLevel(c catalog.Compaction, below stretch) *plan {
	if c.Levels < int(settled) {
		return nil
	}
	finished := below.throughLast(func(r summary) bool { return r.Level >= settled || score(r) == 0 || isPredicate(r) })
	inputs, full := below[len(finished):].upToSize(secondLevelFactor * c.GoalBytes)
	if inputs.isMerged() && !full {
		return nil
	}
	p := planOf(Base, inputs.upToScore(l.MostScore))
	if p.level = settled; !full {
		p.due = inputs[0].Created.Add(secondLevelFactor * time.Duration(c.Seconds) * time.Second)
	}
	return p
}

// upToSize returns the rowsets through the one that reaches a size, and whether one does.
func (s stretch) upToSize(goalBytes int64) (inputs stretch, full bool) {
	for i, r := range s {
		if goalBytes -= r.Bytes; goalBytes <= 0 {
			return s[:i+1], true
		}
	}
	return s, false
}

// emptyRun returns the first run of at least that many rowsets without rows, or nil.
func (s stretch) emptyRun(least int) stretch {
	for len(s) > 0 {
		empty, _ := s.before(hasRows)
		if len(empty) >= least {
			return empty
		}
		s = s[min(len(empty)+1, len(s)):]
	}
	return nil
}
