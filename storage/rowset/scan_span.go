package rowset

import (
	"github.com/troupe-db/troupe/internal/placement"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/storage/segment"
)

// spanSource reads the rows of a span that are alive and meet the conditions.
type spanSource struct {
	span *span
	spec segment.Spec
	// left are the live rows still to be read.
	left         []int32
	first        int
	sel, scratch []int32
	searcher     filter.Searcher
	// visited counts the rows that have been read.
	visited int
}

func newSpanSource(p *piece, spec segment.Spec) *spanSource {
	s := &spanSource{span: p.span, spec: p.narrow(spec)}
	if spec.Table.MergeOnWrite {
		if listed, isListed := placement.ListKeys(spec.Table, spec.Table.Key, spec.Conditions); isListed {
			s.left = p.span.rowsOf(listed)
			return s
		}
	}
	s.left = p.span.liveRows()
	return s
}

func (s *spanSource) Next() (*vector.Batch, error) {
	if len(s.left) == 0 {
		return nil, nil
	}
	s.first = int(s.left[0])
	to := min(s.first+vector.BatchRows, s.span.rows.Len)
	column := func(position int) *vector.Vector { return s.span.column(s.spec.Table, position, s.first, to) }
	for s.sel = s.sel[:0]; len(s.left) > 0 && int(s.left[0]) < to; s.left = s.left[1:] {
		s.sel = append(s.sel, s.left[0]-int32(s.first))
	}
	s.visited += len(s.sel)
	for i := range s.spec.Conditions {
		if c := &s.spec.Conditions[i]; c.Test != filter.Searched {
			s.sel, s.scratch = c.Select(column(c.Column), s.sel, s.scratch), s.sel
		}
	}
	// Searches cost the most, and so come last.
	for i := range s.spec.Conditions {
		if c := &s.spec.Conditions[i]; c.Test == filter.Searched && !c.Hint {
			s.sel = s.searcher.Keep(c.Search, column, s.sel)
		}
	}
	for _, predicate := range s.spec.Deletes {
		s.sel = predicate.Spare(column, s.sel)
	}
	batch := &vector.Batch{Len: to - s.first}
	if len(s.sel) < batch.Len {
		batch.Sel = s.sel
	}
	for _, position := range s.spec.Columns {
		batch.Columns = append(batch.Columns, column(position))
	}
	return batch, nil
}

func (s *spanSource) First() uint32 { return uint32(s.first) }

func (s *spanSource) Close() {}
