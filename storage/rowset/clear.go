package rowset

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/vector/filter"
)

// matchAll is the predicate of a write that clears a tablet.
var matchAll = &filter.Predicate{Text: "true"}

// Clearing returns a write that removes all of a tablet's rows. Searches heed only marks, so a merge-on-write tablet gets those.
func Clearing(mergeOnWrite bool) Write {
	if mergeOnWrite {
		return Write{MarksAll: true}
	}
	return Write{Predicate: matchAll}
}

// markAll makes a loser of every row that is still live.
func (s *Search) markAll() (done bool, err error) {
	all := Losers{}
	for _, p := range slices.Concat(s.earlier, s.pieces) {
		if p.span != nil {
			for _, row := range p.span.liveRows() {
				segment, at := p.span.rowID(row)
				all.add(segment, at)
			}
			continue
		}
		rows := roaring.New()
		if rows.AddRange(0, uint64(p.file.Rows)); p.dead.rows() != nil {
			rows.AndNot(p.dead.rows())
		}
		all[p.file.ID] = rows
	}
	for segment, rows := range all {
		if doomed := s.doomed[segment]; doomed != nil {
			rows.AndNot(doomed)
		}
		if rows.IsEmpty() {
			delete(all, segment)
		}
	}
	s.next.losers = all
	return true, nil
}
