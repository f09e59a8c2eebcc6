package segment

import (
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/storage/index"
)

// A scan tells a remote store what it is about to read, so that the requests overlap.
const (
	// endBytes of a file hold its footer, its directory and, as a rule, the ordinal indexes of its last columns.
	endBytes = 256 << 10
	// prefetchRows is how far a scan asks ahead: its own part and the next three.
	prefetchRows = 512 << 10
	// gapBytes between two pages are fetched with them.
	gapBytes = 256 << 10
)

// PrefetchFooter says that the segment will soon be opened.
func (r Reader) PrefetchFooter() {
	size := min(endBytes, r.sizeBytes)
	if !r.store.cache.has(cacheKey{r.id, r.sizeBytes}) {
		r.prefetch(index.Extent{Offset: r.sizeBytes - size, Size: size})
	}
}

func (r Reader) prefetch(at index.Extent) {
	if at.Size > 0 {
		r.store.files.Prefetch(r.id, int64(at.Offset), int64(at.Size))
	}
}

func (r Reader) lacks(at index.Extent) bool {
	return at.Size > 0 && !r.store.cache.has(cacheKey{r.id, at.Offset})
}

func (s *scanner) prefetchOrdinals() {
	ask := func(column int) {
		// The scan meets any error again.
		if at, _, _ := s.segment.find(s.spec.Table.Columns[column].ID, ordinalIndex); s.reader.lacks(at) {
			s.reader.prefetch(at)
		}
	}
	for i := range s.spec.Conditions {
		if c := &s.spec.Conditions[i]; c.Test != filter.Searched {
			ask(c.Column)
		}
	}
	for _, column := range s.spec.Columns {
		ask(column)
	}
}

// prefetchPages asks for the pages of the open cursors. Indexes may leave next to none of them to read.
func (s *scanner) prefetchPages() {
	if s.lookups != nil || s.row >= s.end {
		return
	}
	ahead := min(s.row+prefetchRows, s.segment.rows)
	// Other scans take the rows that follow, unless the key has ruled those out.
	if s.prefetchRange(s.row, min(s.end, ahead)) && s.end == s.limit {
		s.prefetchRange(s.end, ahead)
	}
}

// prefetchRange reports whether memory lacked a page.
func (s *scanner) prefetchRange(from, to int) (lacked bool) {
	for _, c := range s.cursors {
		var run index.Extent
		pages := c.ordinal.Pages
		first, last := c.ordinal.Find(from), min(c.ordinal.Find(to-1), len(pages)-1)
		// A look for every page would cost a scan that has them all a tenth of its time.
		if from >= to || first > last || !s.reader.lacks(pages[first].Extent) && !s.reader.lacks(pages[last].Extent) {
			continue
		}
		for i := first; i <= last; i++ {
			at := pages[i].Extent
			if !s.reader.lacks(at) || s.rulesOut(max(from, pages[i].From), min(to, pages[i].To)) {
				continue
			}
			if gap := at.Offset - run.Offset - run.Size; run.Size == 0 || gap < 0 || gap > gapBytes {
				s.reader.prefetch(run)
				run = at
			}
			run.Size, lacked = at.Offset+at.Size-run.Offset, true
		}
		s.reader.prefetch(run)
	}
	return lacked
}

// rulesOut reports whether the zone maps of some check leave none of those rows.
func (s *scanner) rulesOut(from, to int) bool {
	for _, c := range s.checks {
		pages := c.cursor.ordinal.Pages
		for i := c.cursor.ordinal.Find(from); !c.sparesNulls && c.condition.Judge(c.cursor.vector.Type, &pages[i].Zone) == filter.NoRow; i++ {
			if pages[i].To >= to {
				return true
			}
		}
	}
	return false
}
