package rowset

import (
	"math"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/storage/segment"
)

// finish is the part of a scan that must wait until rows of equal key are
// combined. Its columns are positions in the batches that storage yields.
type finish struct {
	// Tests of sums come last, so that a sum overflows for the same rows
	// whether or not storage could take the other tests.
	valueTests, sumTests []filter.Condition
	sums                 map[int]*catalog.Column
	output               []int
	// summed has the table's positions of the sums. If rows are merged, mergedKey has the key's, with theirs in a batch.
	summed    map[int]bool
	mergedKey map[int]int
}

// splitSpec divides the scan of a table that merges on read. Where rows are
// merged, testing a value any earlier could bring back a row that was replaced.
func splitSpec(spec segment.Spec, merging bool) (segment.Spec, *finish) {
	stored := segment.Spec{Table: spec.Table}
	f := &finish{sums: map[int]*catalog.Column{}, summed: map[int]bool{}}
	positions := map[int]int{}
	read := func(column int) int {
		if _, found := positions[column]; !found {
			positions[column] = len(stored.Columns)
			stored.Columns = append(stored.Columns, column)
			if spec.Table.Columns[column].Aggregation == catalog.Sum {
				f.sums[positions[column]], f.summed[column] = &spec.Table.Columns[column], true
			}
		}
		return positions[column]
	}
	for _, column := range spec.Columns {
		f.output = append(f.output, read(column))
	}
	if merging {
		f.mergedKey = map[int]int{}
		for _, column := range spec.Table.Key {
			f.mergedKey[column] = read(column)
		}
		if spec.Table.Sequence != 0 {
			read(spec.Table.Position(spec.Table.Sequence))
		}
	}
	isSum := func(column int) bool { return spec.Table.Columns[column].Aggregation == catalog.Sum }
	isMerged := func(column int) bool { return merging && !slices.Contains(spec.Table.Key, column) }
	for _, c := range spec.Conditions {
		columns := c.Columns()
		switch testsSum, testsMerged := slices.ContainsFunc(columns, isSum), slices.ContainsFunc(columns, isMerged); {
		case c.Test == filter.Searched && c.Hint && (testsSum || testsMerged):
			// No index can answer it, and testing it is for the query.
		case testsSum:
			f.sumTests = append(f.sumTests, c.Moved(read))
		case testsMerged:
			f.valueTests = append(f.valueTests, c.Moved(read))
		case merging:
			stored.Conditions = append(stored.Conditions, c.Strict())
		default:
			stored.Conditions = append(stored.Conditions, c)
		}
	}
	return stored, f
}

type finishedScan struct {
	vector.Scan
	finish *finish
}

func (s finishedScan) Open(part int) vector.Source {
	return &finishedSource{Source: s.Scan.Open(part), finish: s.finish}
}

type finishedSource struct {
	vector.Source
	*finish
	work, out vector.Batch
	// The selections take turns as input and output.
	selections [2][]int32
	// cutOff, unless nil, holds for the merged rows that a cutoff has made unsound.
	cutOff   *filter.Predicate
	spared   []int32
	searcher filter.Searcher
}

func (s *finishedSource) Next() (*vector.Batch, error) {
	in, err := s.Source.Next()
	if in == nil || err != nil {
		return nil, err
	}
	s.work = vector.Batch{Columns: append(s.work.Columns[:0], in.Columns...), Len: in.Len, Sel: in.Sel}
	if s.cutOff != nil && in.Rows() > 0 {
		s.spared = s.cutOff.Spare(func(position int) *vector.Vector { return in.Columns[position] }, append(s.spared[:0], selected(in)...))
		s.work.Sel = s.spared
	}
	s.test(s.valueTests)
	for i, stored := range s.work.Columns {
		if column := s.sums[i]; column != nil {
			if s.work.Columns[i], err = narrow(stored, s.work.Sel, column); err != nil {
				return nil, err
			}
		}
	}
	s.test(s.sumTests)
	s.out = vector.Batch{Columns: s.out.Columns[:0], Len: in.Len, Sel: s.work.Sel}
	for _, column := range s.output {
		s.out.Columns = append(s.out.Columns, s.work.Columns[column])
	}
	return &s.out, nil
}

func (s *finishedSource) test(conditions []filter.Condition) {
	for i := range conditions {
		if c := &conditions[i]; c.Test == filter.Searched {
			// A Sel must not be nil, even if it is empty.
			rows := append(slices.Grow(s.selections[0][:0], 1), selected(&s.work)...)
			s.work.Sel = s.searcher.Keep(c.Search, func(position int) *vector.Vector { return s.work.Columns[position] }, rows)
		} else {
			s.work.Sel = c.Select(s.work.Columns[c.Column], s.work.Sel, s.selections[0])
		}
		s.selections = [2][]int32{s.selections[1], s.work.Sel}
	}
}

// narrow returns stored sums in their declared type, or 22003 if a selected one does not fit.
func narrow(stored *vector.Vector, sel []int32, column *catalog.Column) (*vector.Vector, error) {
	declared := *stored
	declared.Type = column.Type
	if sel == nil {
		sel = everyRow[:stored.Len()]
	}
	fits := true
	switch {
	case column.Type.Kind == types.Real:
		declared.Floats = make([]float64, len(stored.Floats))
		for _, row := range sel {
			sum := stored.Floats[row]
			declared.Floats[row] = float64(float32(sum))
			fits = fits && (stored.IsNull(int(row)) || math.IsInf(sum, 0) == math.IsInf(declared.Floats[row], 0))
		}
	case column.Type.Class() == types.Integral:
		low, high := column.Type.IntRange()
		for _, row := range sel {
			sum := stored.Int128(int(row))
			fits = fits && (sum.Cmp(low) >= 0 && sum.Cmp(high) <= 0 || stored.IsNull(int(row)))
		}
		if low.IsInt64() && high.IsInt64() {
			declared.High = nil
		}
	}
	if !fits {
		return nil, sqlerr.From(column.Type.RangeError()).
			WithDetail("A sum in column %q has outgrown the type %s.", column.Name, column.Type)
	}
	return &declared, nil
}
