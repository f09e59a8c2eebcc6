package rowset

import (
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/internal/vector/filter/filtertest"
)

// The pieces are files and spans, with marks, predicates, and rows that a merge replaces.
func TestSearchesAgreeWithTheOracle(t *testing.T) {
	forEachKind(t, 12, func(t *testing.T, o *oracle) {
		f, r, analyzer := newFolder(t), o.random, filtertest.Analyzers[0]
		for _, column := range o.table.Visible() {
			s := oneOf(r,
				catalog.Structure{Kind: catalog.Inverted, MaxTermBytes: 30},
				catalog.Structure{Kind: catalog.Inverted, MaxTermBytes: 30, Analyzer: analyzer, Positions: true},
				catalog.Structure{Kind: catalog.Bloom, FalsePositives: 0.05})
			s.Column = column.ID
			o.table.Indexes = append(o.table.Indexes, catalog.Index{Structures: []catalog.Structure{s}})
		}
		f.fill(o, true)
		content := slices.DeleteFunc(f.content(o), o.hasSign)
		columns := make([]*vector.Vector, len(o.table.Visible()))
		for i := range columns {
			columns[i] = vector.New(o.table.Columns[i].Type)
			for _, row := range content {
				columns[i].Append(row[i])
			}
		}
		for range 6 {
			s := filtertest.Search(r, 2, func() *filter.Leaf {
				column := r.IntN(len(columns))
				leaf := filtertest.Leaf(r, columns[column], analyzer)
				leaf.Column = column
				return leaf
			})
			var want []plainRow
			for _, row := range new(filter.Searcher).Keep(&s, func(i int) *vector.Vector { return columns[i] }, slices.Clone(allRows(len(content)))) {
				want = append(want, plainRow{content[row][o.tag]})
			}
			hint := s.AsCondition()
			hint.Hint = true
			conditions := oneOf(r, []filter.Condition{s.AsCondition()}, []filter.Condition{hint, s.AsCondition()})
			expectRows(t, "the search", sortedByFirst(f.drain(f.view().Scan(o.table, []int{o.tag}, conditions, false))), sortedByFirst(want))
			if got := f.drain(f.view().Scan(o.table, nil, conditions, false)); len(got) != len(want) {
				t.Fatalf("counted %d rows, want %d", len(got), len(want))
			}
		}
	})
}
