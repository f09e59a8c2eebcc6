package secondary

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/search"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/internal/vector/filter/filtertest"
	"github.com/troupe-db/troupe/storage/index"
	"github.com/troupe-db/troupe/storage/variant"
)

const (
	pageRows = 1000
	plenty   = 1 << 30
)

// stored is a structure in memory, and a File with no checksums.
type stored struct {
	structure catalog.Structure
	t         types.Type
	rows      int
	data      []byte
	root      index.Extent
	parsed    map[int]Parsed
	bytesRead int
}

func build(structure catalog.Structure, v *vector.Vector, runBytes int) *stored {
	s := &stored{structure: structure, t: v.Type, rows: v.Len(), parsed: map[int]Parsed{}}
	b := NewBuilder(&s.structure, v.Type, func(data []byte, _ bool) index.Extent {
		s.data = append(s.data, data...)
		return index.Extent{Offset: len(s.data) - len(data), Size: len(data)}
	}, runBytes)
	for from := 0; from < s.rows; from += pageRows {
		b.Add(v, from, min(from+pageRows, s.rows))
		b.EndPage()
	}
	s.root = b.Finish()
	return s
}

func (s *stored) Load(at index.Extent, parse func(data []byte) (Parsed, error)) (Parsed, error) {
	if s.parsed[at.Offset] == nil {
		if at.Offset+at.Size > len(s.data) {
			return nil, s.Damaged(at, "a block lies outside the file")
		}
		parsed, err := parse(bytes.Clone(s.data[at.Offset:][:at.Size]))
		if err != nil {
			return nil, s.Damaged(at, err.Error())
		}
		s.parsed[at.Offset], s.bytesRead = parsed, s.bytesRead+at.Size
	}
	return s.parsed[at.Offset], nil
}

func (s *stored) Damaged(at index.Extent, reason string) error {
	return fmt.Errorf("damaged at %d: %s", at.Offset, reason)
}

var errNotServed = errors.New("the structure does not serve the leaf")

// answer returns the rows that may pass a leaf, and those of them that it leaves open.
func (s *stored) answer(tested *catalog.Column, leaf *filter.Leaf, share float64) (maybe, open []int32, err error) {
	l := NewLookup(&s.structure, s.t, tested, leaf)
	if l == nil {
		return nil, nil, errNotServed
	} else if err := l.Open(s, s.root, s.rows); err != nil {
		return nil, nil, err
	}
	buffer := make([]uint64, kernel.MaskWords(runRows))
	for row := 0; row < s.rows; {
		if isReady, err := l.Seek(row, s.rows, share, new(Work)); err != nil {
			return nil, nil, err
		} else if !isReady {
			continue
		}
		if row = l.Next(row); row < l.End() {
			mask := kernel.FillMask(buffer, l.End()-row)
			l.RemoveFailing(mask, row)
			maybe = kernel.AppendMask(maybe, mask, int32(row))
			l.RemovePassing(mask, row)
			open, row = kernel.AppendMask(open, mask, int32(row)), l.End()
		}
	}
	return maybe, open, nil
}

func (s *stored) mustAnswer(t testing.TB, leaf *filter.Leaf, share float64) (maybe, open []int32) {
	t.Helper()
	maybe, open, err := s.answer(&catalog.Column{Type: s.t}, leaf, share)
	if err != nil {
		t.Fatal(err)
	}
	return maybe, open
}

func passing(leaf *filter.Leaf, v *vector.Vector) []int32 {
	rows := make([]int32, v.Len())
	for i := range rows {
		rows[i] = int32(i)
	}
	return new(filter.Searcher).Keep(&filter.Search{Leaf: leaf}, func(int) *vector.Vector { return v }, rows)
}

func without(rows, others []int32) []int32 {
	return slices.DeleteFunc(slices.Clone(rows), func(row int32) bool {
		_, found := slices.BinarySearch(others, row)
		return found
	})
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func texts(rows int, text func(row int) string) *vector.Vector {
	v := vector.New(textType)
	for row := range rows {
		v.Append(types.TextValue(text(row)))
	}
	return v
}

// coded returns the same texts behind a dictionary that has each twice.
func coded(r *rand.Rand, v *vector.Vector) *vector.Vector {
	c := &vector.Vector{Type: v.Type, Dict: texts(20, func(row int) string { return v.Value(row / 2 % v.Len()).Text })}
	for row := range v.Len() {
		c.Ints, c.Nulls = append(c.Ints, r.Int64N(20)), append(c.Nulls, v.IsNull(row))
	}
	return c
}

func randomColumn(r *rand.Rand, rows int) *vector.Vector {
	switch t := oneOf(r, filtertest.Types...); r.IntN(8) {
	case 0, 1:
		return filtertest.Column(r, t, rows)
	case 2:
		return filtertest.Arrays(r, filtertest.Column(r, t, 300), rows)
	case 3, 5:
		return filtertest.Documents(r, rows)
	case 4:
		return coded(r, filtertest.Prose(r, rows))
	default:
		return filtertest.Prose(r, rows)
	}
}

func randomStructure(r *rand.Rand, t types.Type) (s catalog.Structure) {
	for s.Kind == "" || !s.Fits(t) {
		switch s = (catalog.Structure{Kind: catalog.Inverted, MaxTermBytes: oneOf(r, 20, plenty)}); r.IntN(7) {
		case 0:
			s = catalog.Structure{Kind: catalog.Bloom, FalsePositives: 0.01}
		case 1:
			s = catalog.Structure{Kind: catalog.NGram, GramSize: 1 + r.IntN(4), FilterBytes: oneOf(r, 64, 4000)}
		case 2, 3, 4, 5:
			s.Analyzer, s.Positions = oneOf(r, filtertest.Analyzers...), r.IntN(4) > 0
		}
		if r.IntN(3) == 0 && s.Kind == catalog.Inverted {
			s.Path = oneOf(r, filtertest.Paths...)
		}
	}
	return s
}

func TestLookupsAgreeWithTestingRows(t *testing.T) {
	served := 0
	for seed := range uint64(300) {
		r, rows := rand.New(rand.NewPCG(seed, 0)), []int{3, 300, 2500}[seed%3]
		if seed%50 == 0 {
			rows = runRows + 3000
		}
		v := randomColumn(r, 1+rows-r.IntN(min(rows, 2000)))
		s := build(randomStructure(r, v.Type), v, oneOf(r, 5000, plenty, plenty))
		for range 12 {
			tested, values := &catalog.Column{Type: v.Type}, v
			if v.Type.Kind == types.JSONB {
				if tested.Type, tested.Path = textType, s.structure.Path; tested.Path == nil || r.IntN(8) == 0 {
					tested.Path = oneOf(r, filtertest.Paths...)
				}
				if r.IntN(3) == 0 {
					tested.Cast = types.JSONCast{To: types.Of(oneOf(r, types.SmallInt, types.BigInt, types.LargeInt)), ViaText: r.IntN(2) == 0}
					tested.Type = oneOf(r, tested.Cast.To, tested.Cast.To, v.Type)
				}
				values = variant.Extract(tested, v)
			}
			analyzer := s.structure.Analyzer
			if analyzer.Parser == "" || r.IntN(8) == 0 {
				analyzer = oneOf(r, filtertest.Analyzers...)
			}
			leaf := new(filter.Leaf)
			if tested.Type.Kind != types.JSONB {
				leaf = filtertest.Leaf(r, values, analyzer)
			}
			// So large a share makes every lookup pay.
			maybe, open, err := s.answer(tested, leaf, plenty)
			if err == errNotServed {
				continue
			}
			served++
			want := passing(leaf, values)
			lost, wrong := without(want, maybe), without(without(maybe, open), want)
			isExact := s.structure.MaxTermBytes == plenty && tested.Path == nil && (s.structure.Positions || leaf.Query == nil || !leaf.Query.IsPhrase())
			if err != nil || len(lost)+len(wrong) > 0 || isExact && len(open) > 0 {
				t.Fatalf("seed %d: %+v on %s, %+v %+v: %v, %d lost, %d wrong, %d open", seed, s.structure, v.Type, leaf, leaf.Query, err, len(lost), len(wrong), len(open))
			}
		}
	}
	if served < 1500 {
		t.Errorf("only %d leaves were served", served)
	}
}

var english = catalog.Structure{Kind: catalog.Inverted, Analyzer: search.Analyzer{Parser: search.English}, Positions: true, MaxTermBytes: 256}

func match(t testing.TB, kind search.Kind, text string) *filter.Leaf {
	q, err := search.Parse(english.Analyzer, kind, text)
	if err != nil {
		t.Fatal(err)
	}
	return &filter.Leaf{Query: q}
}

func equal(v types.Value) *filter.Leaf {
	return &filter.Leaf{Condition: filter.Condition{Test: filter.In, Values: []types.Value{v}}}
}

func TestARareTermReadsLittleOfTheIndex(t *testing.T) {
	s := build(english, texts(2*runRows, func(row int) string { return fmt.Sprintf("request r%x done", row*7919) }), plenty)
	maybe, open := s.mustAnswer(t, match(t, search.Any, fmt.Sprintf("r%x", 40_000*7919)), 1)
	if !slices.Equal(maybe, []int32{40_000}) || len(open) > 0 || s.bytesRead > len(s.data)/40 {
		t.Errorf("found %v, of which %v are open, in %d of %d bytes", maybe, open, s.bytesRead, len(s.data))
	}
}

func TestAnIndexThatCostsMoreThanItSavesIsSkipped(t *testing.T) {
	v := vector.New(types.Of(types.BigInt))
	for row := range int64(runRows) {
		v.Ints = append(v.Ints, row*7919%runRows)
	}
	numbers := build(catalog.Structure{Kind: catalog.Inverted}, v, plenty)
	words := build(english, texts(runRows, func(row int) string { return fmt.Sprint("r", row) }), plenty)
	below := func(n int64) *filter.Leaf {
		return &filter.Leaf{Condition: filter.Condition{High: filter.Bound{Set: true, Value: types.IntValue(n)}}}
	}
	f := func(name string, s *stored, leaf *filter.Leaf, share float64, wantOpen int) {
		if _, open := s.mustAnswer(t, leaf, share); len(open) != wantOpen {
			t.Errorf("%s leaves %d rows open, want %d", name, len(open), wantOpen)
		}
	}
	f("a narrow range", numbers, below(100), 1, 0)
	f("a range of a tenth", numbers, below(runRows/10), 1, runRows)
	f("a wide range", numbers, below(runRows/2), 1, runRows)
	f("a pattern", words, match(t, search.Regexp, "77$"), 1, 0)
	f("a pattern on a few rows", words, match(t, search.Regexp, "77$"), 0.001, runRows)
}

// Positions past 63 take two bytes, and most rows that have the first word are passed over.
func TestPhrasesInLongTexts(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	v := texts(3000, func(int) (text string) {
		for range 1 + r.IntN(4) {
			text += strings.Repeat("x ", r.IntN(oneOf(r, 3, 3, 200))) + oneOf(r, "a ", "a ", "a a ", "a a ", "a b ", "b ")
		}
		return text + strings.Repeat("c ", r.IntN(50)/49)
	})
	s := build(english, v, plenty)
	for _, phrase := range []string{"a b", "a c", "x a c", "a a a", "c a ~2"} {
		leaf := match(t, search.Phrase, phrase)
		maybe, open := s.mustAnswer(t, leaf, 1)
		if want := passing(leaf, v); !slices.Equal(maybe, want) || len(open) > 0 || len(want) == 0 {
			t.Errorf("%q is in %d rows, of which %d are open; want %d", phrase, len(maybe), len(open), len(want))
		}
	}
}

func TestIntegersOfAPathAreFoundByTheirCast(t *testing.T) {
	v := vector.New(types.Of(types.JSONB))
	for _, value := range []string{"5", "40", "-7", "40000", `"6"`, "6.5", "null", "[6]"} {
		document, err := jsonb.Parse(nil, []byte(`{"n":`+value+"}"))
		if err != nil {
			t.Fatal(err)
		}
		v.AppendText(document)
	}
	s, cast := build(english, v, plenty), types.JSONCast{To: types.Of(types.SmallInt)}
	f := func(held types.Type, c filter.Condition, wantSure ...int32) {
		maybe, open, err := s.answer(&catalog.Column{Type: held, Path: []string{"n"}, Cast: cast}, &filter.Leaf{Condition: c}, 1)
		if err != nil || !slices.Equal(without(maybe, open), wantSure) || !slices.Equal(open, []int32{4, 5, 7}) {
			t.Errorf("%+v: rows %v may pass, and %v are open: %v", c, maybe, open, err)
		}
	}
	f(cast.To, filter.Condition{Low: filter.Bound{Set: true, Value: types.IntValue(0)}}, 0, 1)
	f(cast.To, filter.Condition{Test: filter.In, Values: []types.Value{types.IntValue(-7), types.IntValue(40000)}}, 2)
	f(v.Type, filter.Condition{}, 3)
}

func TestAHugeValueIsAlwaysTested(t *testing.T) {
	v := texts(3, func(row int) string { return strings.Repeat("disk ", 1+row%2*maxValueBytes/5) })
	if maybe, open := build(english, v, plenty).mustAnswer(t, match(t, search.Any, "full"), 1); !slices.Equal(maybe, []int32{1}) || len(open) != 1 {
		t.Errorf("rows %v may pass, and %v are open", maybe, open)
	}
	if maybe, _ := build(catalog.Structure{Kind: catalog.Bloom, FalsePositives: 0.01}, v, plenty).mustAnswer(t, equal(v.Value(1)), 1); len(maybe) != 3 {
		t.Errorf("rows %v may pass", maybe)
	}
}

func TestADocumentOfTooManyTermsIsAlwaysTested(t *testing.T) {
	key, v := strings.Repeat("k", maxPathBytes-4), vector.New(types.Of(types.JSONB))
	var many strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&many, "w%x ", i)
	}
	for _, text := range []string{"w0 last", many.String() + "last", "w0"} {
		document, err := jsonb.Parse(nil, fmt.Appendf(nil, "{%q: %q}", key, text))
		if err != nil {
			t.Fatal(err)
		}
		v.AppendText(document)
	}
	b := NewBuilder(&english, v.Type, nil, plenty)
	if b.Add(v, 0, v.Len()); b.SizeBytes() > 3*maxRowTermBytes {
		t.Errorf("the builder holds %d bytes", b.SizeBytes())
	}
	s := build(english, v, plenty)
	f := func(leaf *filter.Leaf, wantSure ...int32) {
		maybe, open, err := s.answer(&catalog.Column{Type: textType, Path: []string{key}}, leaf, 1)
		if err != nil || !slices.Equal(without(maybe, open), wantSure) || !slices.Equal(open, []int32{1}) {
			t.Errorf("%+v: rows %v may pass, and %v are open: %v", leaf, maybe, open, err)
		}
	}
	f(match(t, search.Phrase, "w0 last"), 0)
	f(&filter.Leaf{Query: match(t, search.Any, "last").Query, Not: true}, 2)
	f(&filter.Leaf{Condition: filter.Condition{Test: filter.IsNull}})
}

func TestTermsThatDifferOnlyAtTheirEnd(t *testing.T) {
	v := texts(2000, func(row int) string { return fmt.Sprint(row%2, strings.Repeat("x", 2*maxFloorBytes), row) })
	s := build(catalog.Structure{Kind: catalog.Inverted, MaxTermBytes: plenty}, v, plenty)
	for _, row := range []int32{0, 1, 998, 999, 1999} {
		if maybe, _ := s.mustAnswer(t, equal(v.Value(int(row))), 1); !slices.Equal(maybe, []int32{row}) {
			t.Errorf("the value of row %d is in %v", row, maybe)
		}
	}
}

func TestBloomFiltersKeepToTheirShareOfFalsePositives(t *testing.T) {
	const pages, tries = 30, 1000
	v := texts(pages*pageRows, func(row int) string { return fmt.Sprint(row) })
	for _, share := range []float64{0.05, 0.005} {
		s, passed := build(catalog.Structure{Kind: catalog.Bloom, FalsePositives: share}, v, plenty), 0
		for i := range tries {
			maybe, _ := s.mustAnswer(t, equal(types.TextValue(fmt.Sprint(-1-i))), 1)
			passed += len(maybe) / pageRows
		}
		if got := float64(passed) / (pages * tries); got > share || got < share/5 {
			t.Errorf("a filter for %v passes %v", share, got)
		}
	}
}

func TestRunsEndWithinTheirMemory(t *testing.T) {
	const runBytes = 256 << 10
	v := texts(runRows, func(row int) string { return fmt.Sprintf("a%x b%x c%x d%x", row, row, row, row) })
	b := NewBuilder(&english, v.Type, func([]byte, bool) index.Extent { return index.Extent{} }, runBytes)
	if b.Add(v, 0, v.Len()); b.SizeBytes() > 2*runBytes || b.SizeBytes() < runBytes/2 {
		t.Errorf("the builder holds %d bytes", b.SizeBytes())
	}
}
