package compactor

import (
	"math/bits"
	"slices"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/rowset"
)

// Doris's figures.
const (
	leastLevelBytes = 1 << 10
	mostLevelBytes  = 512 << 20
	promotionShare  = 20
	// baseGrowth is the share of the base's size that later rowsets reach before it is written again.
	baseGrowth = 0.3
	// baseScore bounds a base merge. A merge-on-write table takes ten times as much.
	baseScore = 20
	// finishedBytes is the size from which a Duplicate table's oldest rowsets have nothing to gain.
	finishedBytes = 1 << 30
)

// The figures that ration the rewrites which predicates cause.
const (
	// rewriteBytesPerSecond gives a base its rest between them: two minutes for a gigabyte.
	rewriteBytesPerSecond = 8 << 20
	// mostRestingPredicates ends the rest, as every read tests them all.
	mostRestingPredicates = 32
)

func sizeLevel(sizeBytes int64) int64 {
	if sizeBytes < leastLevelBytes {
		return 0
	}
	return min(int64(1)<<(bits.Len64(uint64(sizeBytes))-1), mostLevelBytes)
}

func (l Limits) promotionBytes(below stretch) int64 {
	base, _ := below.base()
	return min(max(base.Bytes/promotionShare, l.LeastPromotionBytes), l.MostPromotionBytes)
}

// withoutLarge leaves out each leading rowset that is of a higher level than all the later ones together.
// So a row is written again only when the size of its rowset about doubles.
func (s stretch) withoutLarge() stretch {
	for rest := total(s, liveBytes); len(s) > 1; s = s[1:] {
		if rest -= liveBytes(s[0]); sizeLevel(liveBytes(s[0])) <= sizeLevel(rest) {
			break
		}
	}
	return s
}

// sizeBased is cumulative compaction by levels of size.
func (l Limits) sizeBased(below, above stretch) *plan {
	candidates, stopped := above.withoutTail().before(isPredicate)
	inputs := candidates
	if !stopped {
		inputs = candidates.withoutLarge()
	}
	if !stopped && !l.isWorthMerging(inputs) {
		// A load whose own files overlap need not wait for others of its size.
		i := slices.IndexFunc(candidates, func(r summary) bool { return l.isWorthMerging(stretch{r}) })
		if i < 0 {
			return nil
		}
		inputs = candidates[i : i+1]
	}
	inputs = inputs.upToScore(l.MostScore)
	p := planOf(Cumulative, inputs)
	if stopped && len(inputs) == len(candidates) || total(inputs, liveBytes) >= l.promotionBytes(below) {
		p.promote()
	}
	return p
}

func (l Limits) isWorthMerging(s stretch) bool {
	return !s.isMerged() && (total(s, score) >= l.LeastScore || total(s, liveBytes) >= l.LeastBytes)
}

// Score returns a tablet's cumulative score: how many sorted runs are waiting to be merged.
func (l Limits) Score(table *catalog.Table, rowsets []rowset.RowsetSummary) int {
	below, above := stretch(rowsets).split(0)
	above = above.withoutTail()
	if !table.Compaction.TimeSeries && total(above, liveBytes) < l.promotionBytes(below) {
		above = above.withoutLarge()
	}
	return total(above, score)
}

// base merges the rowsets below the cumulative point. Where there is a predicate, that rule does it.
func (l Limits) base(table *catalog.Table, below stretch) *plan {
	if slices.ContainsFunc(below, isPredicate) {
		return nil
	}
	inputs := below
	if table.Model == catalog.Duplicate {
		finished, _ := below.before(func(r summary) bool { return score(r) > 0 && r.Bytes < finishedBytes })
		if total(finished, score) > 0 {
			inputs = below[len(finished):]
		}
	}
	most := baseScore
	if table.MergeOnWrite {
		most *= 10
	}
	inputs = inputs.upToScore(most + 1)
	if total(inputs, score) < 2 {
		return nil
	}
	p := planOf(Base, inputs).promote()
	if base, _ := inputs.base(); len(inputs) <= l.BaseRowsets && !inputs.hasOutgrownBase() {
		p.due = base.Created.Add(l.BaseAge)
	}
	return p
}

func (s stretch) hasOutgrownBase() bool {
	base, rest := s.base()
	return float64(total(rest, storedBytes)) > baseGrowth*float64(base.Bytes)
}

// predicates applies a tablet's delete predicates, which takes a merge from version 0.
func (l Limits) predicates(rowsets stretch, quiet time.Time) *plan {
	inputs := rowsets.throughLast(isPredicate)
	if len(inputs) == 0 {
		return nil
	}
	predicates := slices.DeleteFunc(slices.Clone(inputs), func(r summary) bool { return !isPredicate(r) })
	p := planOf(Base, inputs.upToScore(l.MostScore))
	if len(predicates) <= l.BaseRowsets {
		p.due = slices.MinFunc([]time.Time{quiet, predicates[0].Created.Add(l.PredicateAge)}, time.Time.Compare)
	}
	// Only a base that starts at version 0 has been through such a merge.
	if base := inputs[0]; !rowsets.hasOutgrownBase() && len(predicates) <= mostRestingPredicates {
		if rested := base.Created.Add(time.Duration(base.Bytes/rewriteBytesPerSecond) * time.Second); rested.After(p.due) {
			p.due = rested
		}
	}
	return p
}
