package rowset

import (
	"slices"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/segment"
)

const (
	// maxKeyRanges bounds the parts of a merging scan, each of which opens every piece.
	maxKeyRanges = 16
	// samplesPerRange is enough to make the ranges about equal.
	samplesPerRange = 4
)

// mergeScan merges a tablet's pieces by key. Its parts are ranges of the
// first key column, so that one tablet can use several threads.
type mergeScan struct {
	view *View
	// spec yields the key among its columns, and tests only the key.
	spec      segment.Spec
	hideSigns bool
	fileRows  int
	ranges    int
	// cuts are the values between ranges. Parts that race to sample them find the same.
	cuts atomic.Pointer[[]types.Value]
}

func newMergeScan(v *View, spec segment.Spec, hideSigns bool) *mergeScan {
	s := &mergeScan{view: v, spec: spec, hideSigns: hideSigns}
	for _, p := range v.pieces {
		s.fileRows += int(p.file.Rows)
	}
	s.ranges = min(max(s.fileRows/partRows, 1), maxKeyRanges)
	return s
}

// Parts counts the ranges and, if there are several, the NULLs that none of them holds.
func (s *mergeScan) Parts() int {
	if s.ranges == 1 {
		return 1
	}
	return s.ranges + 1
}

func (s *mergeScan) Open(part int) vector.Source {
	return &lazySource{open: func() (vector.Source, error) { return s.open(part) }}
}

func (s *mergeScan) open(part int) (_ vector.Source, err error) {
	spec, hiding := s.spec, false
	if s.ranges > 1 {
		within, err := s.keyRange(part)
		if err != nil {
			return nil, err
		}
		spec.Conditions = append(slices.Clip(spec.Conditions), within)
	}
	if s.hideSigns {
		sign := spec.Table.Position(catalog.DeleteSignID)
		if hiding, err = s.view.hasValue(spec.Table, sign); err != nil {
			return nil, err
		}
		if hiding && !slices.Contains(spec.Columns, sign) {
			spec.Columns = append(slices.Clip(spec.Columns), sign)
		}
	}
	rule := newRule(spec.Table, spec.Columns)
	inputs := make([]input, len(s.view.pieces))
	for i := range inputs {
		if p := &s.view.pieces[i]; p.span != nil {
			inputs[i].source = &lazySource{open: func() (vector.Source, error) { return sortSpan(p, spec, rule) }}
		} else {
			inputs[i] = input{s.view.store.reader(p.file).Scan(p.narrow(spec), 0, p.file.Rows, p.dead.rows()), p.file.MinKey}
		}
	}
	if !hiding {
		return merge(rule, inputs), nil
	}
	// A sign is judged after the merge, since it hides the older rows of its key.
	return &finishedSource{Source: merge(rule, inputs), finish: &finish{
		valueTests: []filter.Condition{{Column: rule.sign, Test: filter.IsNull}},
		output:     everyColumn(spec.Table)[:len(s.spec.Columns)],
	}}, nil
}

// hasValue reports whether a column is anywhere not NULL, in a dead row or a live one.
func (v *View) hasValue(table *catalog.Table, column int) (bool, error) {
	for _, p := range v.pieces {
		if p.span != nil {
			if p.span.rows.Len > 0 && !isAllNull(p.span.column(table, column, 0, p.span.rows.Len)) {
				return true, nil
			}
		} else if zone, err := v.store.reader(p.file).Zone(&table.Columns[column]); err != nil || zone.HasValue {
			return err == nil, err
		}
	}
	return false, nil
}

func sortSpan(p *piece, spec segment.Spec, rule *rule) (vector.Source, error) {
	rows := vector.NewBatch(rule.types)
	if err := appendAll(rows, newSpanSource(p, spec)); err != nil {
		return nil, err
	}
	var rowKeys keys.Block
	encodeColumns(&rowKeys, rows, rule.key)
	run, _ := rule.sorted(rows, &rowKeys, allRows(rows.Len), new(keys.Sorter))
	return vector.Held{Batch: run}.Open(0), nil
}

func (s *mergeScan) keyRange(part int) (filter.Condition, error) {
	within := filter.Condition{Column: s.spec.Table.Key[0]}
	if part == 0 {
		within.Test = filter.IsNull
		return within, nil
	}
	if s.cuts.Load() == nil {
		cuts, err := s.sampleCuts()
		if err != nil {
			return within, err
		}
		s.cuts.Store(&cuts)
	}
	cuts, i := *s.cuts.Load(), part-1
	if i > len(cuts) {
		within.Test = filter.In // There were too few distinct values for this range to hold any.
		return within, nil
	}
	if i > 0 {
		within.Low = filter.Bound{Set: true, Inclusive: true, Value: cuts[i-1]}
	}
	if i < len(cuts) {
		within.High = filter.Bound{Set: true, Value: cuts[i]}
	}
	return within, nil
}

// sampleCuts reads the first key column at even steps through the files.
func (s *mergeScan) sampleCuts() ([]types.Value, error) {
	column := s.spec.Table.Key[0]
	samples := vector.NewBatch([]types.Type{s.spec.Table.Columns[column].Type})
	step := s.fileRows / (s.ranges * samplesPerRange)
	row := step / 2
	for _, p := range s.view.pieces {
		for ; row < int(p.file.Rows); row += step {
			source := s.view.store.reader(p.file).Scan(segment.Spec{Table: s.spec.Table, Columns: []int{column}}, uint32(row), uint32(row)+1, nil)
			if err := appendAll(samples, source); err != nil {
				return nil, err
			}
		}
		row -= int(p.file.Rows)
	}
	return quantiles(samples.Columns[0], s.ranges), nil
}

// quantiles returns the distinct values that cut the samples, NULLs aside, into at most n even shares.
func quantiles(samples *vector.Vector, n int) []types.Value {
	var values, cuts []types.Value
	for row := range samples.Len() {
		if !samples.IsNull(row) {
			values = append(values, samples.Value(row))
		}
	}
	slices.SortFunc(values, func(a, b types.Value) int { return types.Compare(samples.Type, a, b) })
	for i := 1; i < n && len(values) > 0; i++ {
		cuts = append(cuts, values[i*len(values)/n])
	}
	return slices.CompactFunc(cuts, func(a, b types.Value) bool { return types.Compare(samples.Type, a, b) == 0 })
}

// lazySource puts off its work until the first Next.
type lazySource struct {
	open   func() (vector.Source, error)
	opened vector.Source
	cutoff *filter.Condition
}

func (s *lazySource) Next() (batch *vector.Batch, err error) {
	if s.opened == nil {
		if s.opened, err = s.open(); err != nil {
			return nil, err
		}
		if s.cutoff != nil {
			narrowSource(s.opened, *s.cutoff)
		}
	}
	return s.opened.Next()
}

func (s *lazySource) Close() {
	if s.opened != nil {
		s.opened.Close()
	}
}
