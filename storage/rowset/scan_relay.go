package rowset

import (
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// Every source of a Scan is a vector.Paged and a filter.Narrower. Those that wrap others pass both on.

func pagesOf(source vector.Source) vector.Pages {
	if paged, isPaged := source.(vector.Paged); isPaged {
		return paged.Pages()
	}
	return vector.Pages{}
}

func narrowSource(source vector.Source, cutoff filter.Condition) {
	if narrower, canNarrow := source.(filter.Narrower); canNarrow {
		narrower.Narrow(cutoff)
	}
}

func (s *spanSource) Pages() vector.Pages { return vector.Pages{Rows: int64(s.visited)} }

// Narrow does nothing, as a span has no pages to skip.
func (s *spanSource) Narrow(filter.Condition) {}

func (s *rowIDSource) Pages() vector.Pages { return pagesOf(s.numberedSource) }

func (s *rowIDSource) Narrow(cutoff filter.Condition) {
	if cutoff.Column < len(s.scan.spec.Table.Columns) {
		narrowSource(s.numberedSource, cutoff)
	}
}

func (s *lazySource) Pages() vector.Pages { return pagesOf(s.opened) }

func (s *lazySource) Narrow(cutoff filter.Condition) {
	s.cutoff = &cutoff
	narrowSource(s.opened, cutoff)
}

func (m *merger) Pages() (all vector.Pages) {
	for _, c := range m.cursors {
		pages := pagesOf(c.source)
		all.Read, all.Skipped, all.Rows = all.Read+pages.Read, all.Skipped+pages.Skipped, all.Rows+pages.Rows
	}
	return all
}

func (m *merger) Narrow(cutoff filter.Condition) {
	for _, c := range m.cursors {
		narrowSource(c.source, cutoff)
	}
}

func (s *finishedSource) Pages() vector.Pages { return pagesOf(s.Source) }

func (s *finishedSource) Narrow(cutoff filter.Condition) {
	if s.summed[cutoff.Column] {
		return
	}
	if s.mergedKey != nil {
		position, isKey := s.mergedKey[cutoff.Column]
		if !isKey {
			return
		}
		// One input may have read a key's old row before another skips its new one, so what is cut off must stay out.
		merged := cutoff
		merged.Column = position
		s.cutOff = &filter.Predicate{Match: []filter.Condition{{Column: position}}, Except: []filter.Condition{merged}}
	}
	narrowSource(s.Source, cutoff)
}
