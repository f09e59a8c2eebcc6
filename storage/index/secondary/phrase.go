package secondary

import (
	"slices"

	"github.com/troupe-db/troupe/internal/search"
)

// aligner has the buffers with which phrases are found among positions.
type aligner struct {
	matcher search.Matcher
	// own has the occurrences of each term of a phrase, unless it repeats an earlier one. lists has those that are left of every term.
	own, lists [][]occurrence
	starts     []occurrence
	positions  [][]uint32
}

// keep removes from some rows, which have all its terms, those that lack a phrase.
func (a *aligner) keep(rows rowSet, q *search.Query, spans []span, r *dictionaryReader, scratch rowSet) error {
	a.own, a.lists = resized(a.own, len(spans)), resized(a.lists, len(spans))
	for i, s := range spans {
		if first := slices.Index(q.Terms, q.Terms[i]); first < i && !q.IsPrefix(i) {
			a.lists[i] = a.lists[first]
			continue
		}
		a.own[i] = a.own[i][:0]
		err := r.visit(s, func(_ []byte, e *entry) (err error) {
			a.own[i], err = r.appendOccurrences(a.own[i], e, rows, scratch)
			return err
		})
		if err != nil {
			return err
		}
		if a.lists[i] = a.own[i]; s.high != nil {
			slices.Sort(a.lists[i])
		}
	}
	if clear(rows); q.Slop == 0 {
		a.addAdjacent(rows)
	} else {
		a.addAligned(rows, q)
	}
	return nil
}

// addAdjacent is addAligned for a phrase without slop, by merging whole lists.
func (a *aligner) addAdjacent(rows rowSet) {
	starts := append(a.starts[:0], a.lists[0]...)
	for i := 1; i < len(a.lists); i++ {
		kept, list := starts[:0], a.lists[i]
		for _, start := range starts {
			for len(list) > 0 && list[0] < start+occurrence(i) {
				list = list[1:]
			}
			if len(list) > 0 && list[0] == start+occurrence(i) {
				kept = append(kept, start)
			}
		}
		starts = kept
	}
	for _, start := range starts {
		rows.add(start.row())
	}
	a.starts = starts
}

func (a *aligner) addAligned(rows rowSet, q *search.Query) {
	a.positions = resized(a.positions, len(a.lists))
	for len(a.lists[0]) > 0 {
		row := a.lists[0][0].row()
		for i, list := range a.lists {
			for a.positions[i] = a.positions[i][:0]; len(list) > 0 && list[0].row() == row; list = list[1:] {
				a.positions[i] = append(a.positions[i], list[0].position())
			}
			a.lists[i] = list
		}
		if a.matcher.Aligns(q, a.positions) {
			rows.add(row)
		}
	}
}

func (a *aligner) sizeBytes() int64 {
	size := sizeOf(a.starts)
	for _, list := range a.own {
		size += sizeOf(list)
	}
	return size
}
