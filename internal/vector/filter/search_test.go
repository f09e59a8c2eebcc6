package filter_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/search"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/internal/vector/filter/filtertest"
)

const (
	numberColumn = iota
	textColumn
	arrayColumn
	searchedRows = 50
)

// searched is some columns, with the elements of each array also as a column.
type searched struct {
	columns  [3]*vector.Vector
	elements []*vector.Vector
}

func newSearched(t *testing.T, r *rand.Rand) *searched {
	element := filtertest.Types[r.IntN(len(filtertest.Types))]
	s := &searched{columns: [3]*vector.Vector{filtertest.Column(r, types.Of(types.BigInt), searchedRows), vector.New(types.Of(types.Text)), vector.New(types.ArrayOf(element))}}
	for range searchedRows {
		s.columns[textColumn].Append(types.Value{Text: []string{"disk full", "full", "diskette", ""}[r.IntN(4)], Null: r.IntN(4) == 0})
		var array types.ArrayBuilder
		elements := filtertest.Column(r, element, 1+r.IntN(3))
		for i := range elements.Len() {
			array.Add(element, elements.Value(i))
		}
		held, err := array.AppendTo(nil)
		if err != nil {
			t.Fatal(err)
		}
		s.columns[arrayColumn].Append(types.Value{Text: string(held), Null: r.IntN(4) == 0})
		s.elements = append(s.elements, elements)
	}
	return s
}

func (s *searched) search(r *rand.Rand, depth int) filter.Search {
	if depth > 0 && r.IntN(3) > 0 {
		parts := make([]filter.Search, 1+r.IntN(3))
		for i := range parts {
			parts[i] = s.search(r, depth-1)
		}
		return []filter.Search{{All: parts}, {Any: parts}}[r.IntN(2)]
	}
	leaf := &filter.Leaf{Not: r.IntN(2) == 0}
	switch r.IntN(4) {
	case 0:
		leaf.Condition = filtertest.Condition(r, s.columns[numberColumn])
		leaf.Column = numberColumn
	case 1:
		leaf.Condition = filtertest.Condition(r, s.elements[r.IntN(searchedRows)])
		leaf.Column, leaf.Elements = arrayColumn, true
	case 2:
		leaf.Column, leaf.Infix = textColumn, "disk"
	default:
		leaf.Query, _ = search.Parse(search.Analyzer{Parser: search.English}, search.Any, "disk")
		leaf.Column = textColumn
	}
	return filter.Search{Leaf: leaf}
}

func (s *searched) meets(tree filter.Search, row int) bool {
	l := tree.Leaf
	if tree.Any != nil {
		return slices.ContainsFunc(tree.Any, func(part filter.Search) bool { return s.meets(part, row) })
	} else if l == nil {
		return !slices.ContainsFunc(tree.All, func(part filter.Search) bool { return !s.meets(part, row) })
	}
	v, passes := s.columns[l.Column], false
	switch {
	case v.IsNull(row):
		return !l.Not && l.Column == numberColumn && l.Test == filter.IsNull
	case l.Query != nil:
		passes = slices.Contains(strings.Fields(string(v.Text(row))), "disk")
	case l.Infix != "":
		passes = strings.Contains(string(v.Text(row)), l.Infix)
	case l.Elements:
		for i := range s.elements[row].Len() {
			passes = passes || filtertest.Meets(&l.Condition, s.elements[row], i)
		}
	default:
		passes = filtertest.Meets(&l.Condition, v, row)
	}
	return passes != l.Not
}

func TestSearcherKeepsTheRowsThatMeetASearch(t *testing.T) {
	var searcher filter.Searcher
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 0))
		s := newSearched(t, r)
		tree := s.search(r, 3)
		var rows, want []int32
		for row := range int32(searchedRows) {
			if r.IntN(5) == 0 {
				continue
			}
			if rows = append(rows, row); s.meets(tree, int(row)) {
				want = append(want, row)
			}
		}
		moved := tree.AsCondition().Moved(func(column int) int { return column + 1 })
		if got := searcher.Keep(moved.Search, func(position int) *vector.Vector { return s.columns[position-1] }, slices.Clone(rows)); !slices.Equal(got, want) {
			t.Fatalf("seed %d: moved, it kept %v, want %v", seed, got, want)
		}
		if got := searcher.Keep(&tree, func(position int) *vector.Vector { return s.columns[position] }, rows); !slices.Equal(got, want) {
			t.Fatalf("seed %d: kept %v, want %v", seed, got, want)
		}
	}
}
