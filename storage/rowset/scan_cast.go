package rowset

import (
	"slices"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/storage/segment"
)

// A condition on the cast of a path drops the rows for which the cast fails, as they read as NULL, but the query must fail.
// So each part of the scan is followed by a search for such a row. Where the path is stored as numbers, zone maps end that at once.

// castCheck yields the values for which a cast fails, in the rows that come to it.
type castCheck struct {
	cast     types.JSONCast
	failures vector.Scan
}

// checkedScan is scan with the errors of its conditions. Those on casts count as tested last, in their order.
func (v *View) checkedScan(spec segment.Spec, hideSigns bool) vector.Scan {
	isOnCast := func(c filter.Condition) bool {
		return c.Column != filter.NoColumn && spec.Table.Columns[c.Column].IsCast()
	}
	scan := v.scan(spec, hideSigns)
	if !slices.ContainsFunc(spec.Conditions, isOnCast) {
		return scan
	}
	checked := castScan{Scan: scan}
	for _, column := range spec.Columns {
		checked.types = append(checked.types, spec.Table.Column(column).Type)
	}
	failure := len(spec.Table.Columns)
	reached := append([]filter.Condition{{Column: failure, Test: filter.Between}}, slices.DeleteFunc(slices.Clone(spec.Conditions), isOnCast)...)
	for _, c := range spec.Conditions {
		if isOnCast(c) {
			column := spec.Table.Columns[c.Column]
			column.Type = types.Of(types.JSONB)
			search := segment.Spec{Table: spec.Table.WithPaths(column), Columns: []int{failure}, Conditions: slices.Clip(reached)}
			checked.checks, reached = append(checked.checks, castCheck{column.Cast, v.scan(search, hideSigns)}), append(reached, c)
		}
	}
	return checked
}

type castScan struct {
	vector.Scan
	types  []types.Type
	checks []castCheck
}

func (s castScan) Open(part int) vector.Source {
	return &castSource{Source: s.Scan.Open(part), castScan: s, part: part}
}

type castSource struct {
	vector.Source
	// The scan's checks are those that are left. checking, unless nil, reads the first.
	castScan
	part     int
	checking vector.Source
}

func (s *castSource) Next() (*vector.Batch, error) {
	if s.checking == nil {
		if batch, err := s.Source.Next(); batch != nil || err != nil {
			return batch, err
		}
	}
	for ; len(s.checks) > 0; s.checks = s.checks[1:] {
		if s.checking == nil {
			s.checking = s.checks[0].failures.Open(s.part)
		}
		switch batch, err := s.checking.Next(); {
		case err != nil:
			return nil, err
		case batch != nil && batch.Rows() > 0:
			_, err := s.checks[0].cast.Apply(batch.Columns[0].Text(int(selected(batch)[0])))
			return nil, err
		case batch != nil:
			return vector.NewBatch(s.types), nil
		}
		s.checking.Close()
		s.checking = nil
	}
	return nil, nil
}

func (s *castSource) Close() {
	if s.Source.Close(); s.checking != nil {
		s.checking.Close()
	}
}

func (s *castSource) Pages() vector.Pages { return pagesOf(s.Source) }

func (s *castSource) Narrow(cutoff filter.Condition) { narrowSource(s.Source, cutoff) }
