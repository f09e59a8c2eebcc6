package compactor

import (
	"slices"

	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/rowset"
)

type summary = rowset.RowsetSummary

// stretch is consecutive rowsets of a tablet, oldest first.
type stretch []summary

func isPredicate(r summary) bool { return r.Predicate != "" }

func isSmall(r summary) bool { return r.Small }

func hasRows(r summary) bool { return r.Rows > 0 }

// score is what a rowset adds to the work of a read. The implied [0-1] is not even stored.
func score(r summary) int {
	if r.End <= 1 {
		return 0
	}
	return max(r.Runs, 1)
}

func deadBytes(r summary) int64 {
	if r.DeletedRows >= r.Rows {
		return r.Bytes
	}
	return int64(float64(r.Bytes) * float64(r.DeletedRows) / float64(r.Rows))
}

func liveBytes(r summary) int64 { return r.Bytes - deadBytes(r) }

func storedBytes(r summary) int64 { return r.Bytes }

func storedRows(r summary) int64 { return r.Rows }

func total[N int | int64](s stretch, measure func(summary) N) (sum N) {
	for _, r := range s {
		sum += measure(r)
	}
	return sum
}

// isMerged reports whether a merge would not make the rowsets fewer or better sorted.
func (s stretch) isMerged() bool {
	return len(s) == 0 || len(s) == 1 && s[0].Runs <= 1 && (!s[0].Small || s[0].Start == s[0].End)
}

// withoutTail leaves out the newest small writes, which their tablet writes out by itself.
func (s stretch) withoutTail() stretch {
	return s.throughLast(func(r summary) bool { return !r.Small })
}

// before returns the rowsets before the first that matches, and whether one does.
func (s stretch) before(matches func(summary) bool) (stretch, bool) {
	if i := slices.IndexFunc(s, matches); i >= 0 {
		return s[:i], true
	}
	return s, false
}

// throughLast returns the rowsets through the last that matches.
func (s stretch) throughLast(matches func(summary) bool) stretch {
	for len(s) > 0 && !matches(s[len(s)-1]) {
		s = s[:len(s)-1]
	}
	return s
}

// afterLast returns the rowsets after the last that matches.
func (s stretch) afterLast(matches func(summary) bool) stretch {
	return s[len(s.throughLast(matches)):]
}

// upToScore returns the rowsets through the one that reaches a score, and enough to be worth a merge.
func (s stretch) upToScore(most int) stretch {
	sum := 0
	for i, r := range s {
		if sum += score(r); sum >= max(most, 2) {
			return s[:i+1]
		}
	}
	return s
}

// base returns the oldest rowset with rows, if any, and those after it.
func (s stretch) base() (base summary, rest stretch) {
	if i := slices.IndexFunc(s, hasRows); i >= 0 {
		return s[i], s[i+1:]
	}
	return summary{}, nil
}

// split parts a tablet at the cumulative point, and takes all versions through
// held to be below it. The point is not stored: it follows the last promoted
// rowset, and then each predicate that has nothing to merge before it.
func (s stretch) split(held meta.Version) (below, above stretch) {
	point := len(s.throughLast(func(r summary) bool { return r.Level > 0 || r.Start <= held }))
	for {
		candidates, stopped := s[point:].before(isPredicate)
		if !stopped || !candidates.isMerged() {
			return s[:point], s[point:]
		}
		point += len(candidates) + 1
	}
}

// Point returns a tablet's cumulative point: the first version that cumulative compaction may take.
func Point(rowsets []rowset.RowsetSummary) meta.Version {
	below, _ := stretch(rowsets).split(0)
	return below[len(below)-1].End + 1
}
