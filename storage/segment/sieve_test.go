package segment

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/search"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/internal/vector/filter/filtertest"
	"github.com/troupe-db/troupe/storage/variant"
)

var (
	byValue = catalog.Structure{Kind: catalog.Inverted, MaxTermBytes: 30}
	byWord  = catalog.Structure{Kind: catalog.Inverted, MaxTermBytes: 30, Analyzer: search.Analyzer{Parser: search.Unicode}, Positions: true}
	byBloom = catalog.Structure{Kind: catalog.Bloom, FalsePositives: 0.001}
	byGram  = catalog.Structure{Kind: catalog.NGram, GramSize: 3, FilterBytes: 4096}
)

// indexed returns a copy of a table that has a further index.
func indexed(table *catalog.Table, column int, s catalog.Structure) *catalog.Table {
	copied := *table
	copied.Model, s.Column = catalog.Duplicate, table.Columns[column].ID
	copied.Indexes = append(slices.Clip(table.Indexes), catalog.Index{Structures: []catalog.Structure{s}})
	return &copied
}

func extended(t testing.TB, r Reader, table *catalog.Table) []byte {
	var file bytes.Buffer
	e := r.Extend(&file, table)
	defer e.Close()
	for done := false; !done; {
		var err error
		done, err = e.Step()
		must(t, err)
	}
	if e.Written() != int64(file.Len()) {
		t.Fatalf("a copy of %d bytes claims %d", file.Len(), e.Written())
	}
	return file.Bytes()
}

func searching(column int, kind search.Kind, text string) filter.Search {
	q, err := search.Parse(byWord.Analyzer, kind, text)
	if err != nil {
		panic(err)
	}
	return filter.Search{Leaf: &filter.Leaf{Condition: filter.Condition{Column: column}, Query: q}}
}

// Some structures are written with the rows, some are added to a copy, and some the file never gets.
func TestSearchesAgreeWithTestingRows(t *testing.T) {
	const number, documents = 0, 4
	folder := newFolder(t)
	for seed := range uint64(30) {
		r, count := rand.New(rand.NewPCG(seed, 0)), []int{5, 700, 3000}[seed%3]
		if seed == 0 {
			count = 35_000
		}
		plain := func(rows int) *vector.Vector {
			return filtertest.Column(r, filtertest.Types[r.IntN(len(filtertest.Types))], rows)
		}
		rows := batchOf(ints(count, func(row int) int { return row }), plain(count), filtertest.Prose(r, count),
			filtertest.Arrays(r, plain(100), count), filtertest.Documents(r, count))
		table := tableOf(rows, r.IntN(2))
		table.PageBytes, table.Columns[documents].Variant = []int{1000, 10_000, 0}[r.IntN(3)], r.IntN(2) == 0
		addIndexes := func(count int) {
			for range count {
				table = indexed(table, r.IntN(len(table.Columns)), []catalog.Structure{byValue, byValue, byWord, byWord, byBloom, byGram}[r.IntN(6)])
			}
		}
		addIndexes(r.IntN(14))
		data, _ := encode(t, table, rows, 1+r.IntN(5000))
		addIndexes(r.IntN(14))
		reader := folder.put(extended(t, folder.put(data, plenty), table), []int64{0, plenty}[r.IntN(2)])
		if lacks, err := reader.Lacks(table); lacks || err != nil {
			t.Fatalf("seed %d: the copy lacks a structure: %v", seed, err)
		}
		addIndexes(r.IntN(2))

		// From here on, a path stands in for the documents.
		path := catalog.Column{ID: table.Columns[documents].ID, Type: types.Of(types.Text), Path: filtertest.Paths[r.IntN(3)]}
		table, rows.Columns = table.WithPaths(path), append(rows.Columns, variant.Extract(&path, rows.Columns[documents]))
		leaf := func() *filter.Leaf {
			column := []int{number, 1, 2, 2, 3, documents + 1}[r.IntN(6)]
			leaf := filtertest.Leaf(r, rows.Columns[column], byWord.Analyzer)
			leaf.Column = column
			return leaf
		}
		for range 15 {
			if err := checkRandomSearch(r, reader, table, rows, leaf); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
	}
}

func checkRandomSearch(r *rand.Rand, reader Reader, table *catalog.Table, rows *vector.Batch, leaf func() *filter.Leaf) error {
	spec := Spec{Table: table, Columns: []int{0, 2, len(table.Columns) - 1}[:r.IntN(4)], ClosesUp: r.IntN(2) == 0}
	var all filter.Search
	for range 1 + r.IntN(2) {
		s := filtertest.Search(r, r.IntN(3), leaf)
		c := s.AsCondition()
		if l := s.Leaf; l != nil && l.Query == nil && l.Infix == "" && !l.Elements && !l.Not {
			c = l.Condition
		} else if r.IntN(4) == 0 {
			hint := filter.Search{Any: []filter.Search{s, {Leaf: leaf()}}}.AsCondition()
			hint.Hint = true
			spec.Conditions = append(spec.Conditions, hint)
		}
		spec.Conditions, all.All = append(spec.Conditions, c), append(all.All, s)
	}
	from, to, dead := r.IntN(2)*r.IntN(rows.Len), rows.Len-r.IntN(2)*r.IntN(1+rows.Len/4), roaring.New()
	for range r.IntN(2) * rows.Len / 10 {
		dead.AddInt(r.IntN(rows.Len))
	}
	kept := slices.DeleteFunc(upTo[int32](to), func(row int32) bool { return int(row) < from || dead.Contains(uint32(row)) })
	kept = new(filter.Searcher).Keep(&all, func(column int) *vector.Vector { return rows.Columns[column] }, kept)
	projected := rows.Project(spec.Columns)
	want := vector.NewBatch(projected.Types())
	want.AppendRows(projected, kept)
	got, err := drain(reader.Scan(spec, uint32(from), uint32(to), dead), spec)
	if err != nil {
		return err
	}
	return differ(got, want)
}

// The columns of events.
const (
	eventMessage = iota
	eventUser
	eventToken
	eventURL
)

// events is what the golden file holds, so it never changes. It has a structure of every kind.
func events(count, pageBytes int) (*catalog.Table, *vector.Batch) {
	scattered := func(row int) int { return row * 7919 % count }
	rows := batchOf(
		texts(count, func(row int) string {
			return fmt.Sprint([]string{"disk full", "full disk"}[row%2], " on n", scattered(row))
		}),
		ints(count, func(row int) int { return scattered(row) % 100 }),
		ints(count, func(row int) int { return 2 * scattered(row) }),
		texts(count, func(row int) string { return fmt.Sprint("/p/", row%10, map[int]string{7: "/checkout"}[row]) }),
	)
	table := tableOf(rows, 0)
	table.PageBytes, table.Compression = pageBytes, catalog.Uncompressed
	for column, s := range []catalog.Structure{byWord, byValue, byBloom, {Kind: catalog.NGram, GramSize: 3, FilterBytes: 64}} {
		table = indexed(table, column, s)
	}
	return table, rows
}

// count returns how many rows meet some conditions, and how many pages it took to tell.
func count(reader Reader, table *catalog.Table, conditions ...filter.Condition) (rows, pages int, err error) {
	spec := Spec{Table: table, Conditions: conditions}
	source := reader.Scan(spec, 0, math.MaxUint32, nil)
	got, err := drain(source, spec)
	return got.Len, int(source.Pages().Read), err
}

// searchEvents uses every structure, and fails if an answer is wrong or takes too many pages.
func searchEvents(reader Reader, table *catalog.Table, rows int) error {
	rare, phrase := searching(eventMessage, search.Any, "n17"), searching(eventMessage, search.Phrase, "disk full")
	noDisk := searching(eventMessage, search.Any, "disk")
	noDisk.Leaf.Not = true
	user := filter.Search{Leaf: &filter.Leaf{Condition: between(eventUser, 18, 19)}}
	for i, c := range []struct {
		condition       filter.Condition
		rows, mostPages int
	}{
		{rare.AsCondition(), 1, 0},
		{phrase.AsCondition(), rows / 2, 0},
		{searching(eventMessage, search.PhrasePrefix, "disk on n").AsCondition(), rows / 2, 0},
		{noDisk.AsCondition(), 0, 0},
		{filter.Search{Leaf: &filter.Leaf{Condition: user.Leaf.Condition, Not: true}}.AsCondition(), rows - 2*rows/100, 0},
		{between(eventUser, 5, 7), 3 * rows / 100, 0},
		{filter.Search{Any: []filter.Search{rare, user}}.AsCondition(), 1 + 2*rows/100, 0},
		{filter.Search{All: []filter.Search{rare, user}}.AsCondition(), 0, 0},
		{between(eventToken, 100, 100), 1, 1},
		{between(eventToken, 101, 101), 0, 0},
		{filter.Search{Leaf: &filter.Leaf{Condition: filter.Condition{Column: eventURL}, Infix: "checkout"}}.AsCondition(), 1, 1},
	} {
		if found, pages, err := count(reader, table, c.condition); err != nil {
			return err
		} else if found != c.rows || pages > c.mostPages {
			return fmt.Errorf("search %d finds %d rows in %d pages, want %d in %d", i, found, pages, c.rows, c.mostPages)
		}
	}
	return nil
}

func TestStructuresSparePages(t *testing.T) {
	table, rows := events(40_000, 8<<10)
	reader := written(t, table, rows)
	must(t, searchEvents(reader, table, rows.Len))
	unindexed := between(eventUser, 5, 7)
	unindexed.Unindexed = true
	if found, pages, err := count(reader, table, unindexed); err != nil || found != 1200 || pages == 0 {
		t.Errorf("without the index, %d rows in %d pages: %v", found, pages, err)
	}
	// The rare term leaves one row, so the pattern is tested on that and not on every term.
	both := filter.Search{All: []filter.Search{searching(eventMessage, search.Regexp, "7$"), searching(eventMessage, search.Any, "n17")}}
	if found, pages, err := count(reader, table, both.AsCondition()); err != nil || found != 1 || pages != 1 {
		t.Errorf("%d rows in %d pages: %v", found, pages, err)
	}
}

func TestMoreLeavesThanLookups(t *testing.T) {
	table, rows := events(1000, 0)
	var some filter.Search
	for i := range maxLookups + 50 {
		some.Any = append(some.Any, searching(eventMessage, search.Any, fmt.Sprint("n", i)))
	}
	if found, _, err := count(written(t, table, rows), table, some.AsCondition()); err != nil || found != len(some.Any) {
		t.Errorf("found %d rows: %v", found, err)
	}
}

func TestACopyGainsWhatItLacks(t *testing.T) {
	table, rows := events(3000, 4<<10)
	fewer, folder := *table, newFolder(t)
	fewer.Indexes = table.Indexes[:1]
	data, _ := encode(t, &fewer, rows, 500)
	original := folder.put(data, plenty)
	copied := folder.put(extended(t, original, table), plenty)
	must(t, searchEvents(copied, table, rows.Len))
	must(t, differ(scanAll(t, copied, Spec{Table: table, Columns: upTo[int](len(table.Columns))}), rows))
	f := func(reader Reader, table *catalog.Table, wantLacks, wantSurplus bool) {
		t.Helper()
		lacks, err := reader.Lacks(table)
		must(t, err)
		surplus, err := reader.HasSurplus(table)
		if must(t, err); lacks != wantLacks || surplus != wantSurplus {
			t.Errorf("lacks: %t, has surplus: %t", lacks, surplus)
		}
	}
	f(original, table, true, false)
	f(copied, table, false, false)
	f(copied, &fewer, false, true)
	f(original, indexed(tableOf(rows, 0), eventMessage, byValue), true, true)
}

// This also fails when an analyzer's signature changes, which leaves every stored index of words unused until it is built again.
func TestGoldenStructures(t *testing.T) {
	table, rows := events(300, 1<<10)
	fresh, _ := encode(t, table, rows, 100)
	stored := golden(t, "v1-structures.seg", fresh)
	if must(t, searchEvents(newFolder(t).put(stored, plenty), table, rows.Len)); !bytes.Equal(fresh, stored) {
		t.Error("the writer's bytes have changed")
	}
}

func TestADamagedStructureNamesItsFile(t *testing.T) {
	table, rows := events(100, 0)
	plain, folder := tableOf(rows, 0), newFolder(t)
	data, _ := encode(t, plain, rows, rows.Len)
	original, err := folder.put(data, plenty).open()
	must(t, err)
	data = extended(t, original.Reader, table)
	copied, err := folder.put(data, plenty).open()
	must(t, err)
	path := folder.files.Path(folder.last)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(t, err)
	defer file.Close()
	must(t, searchEvents(copied.Reader, table, rows.Len))
	// In a copy, the structures lie between the old blocks and the new directory.
	for at := original.directory[0].at.Offset; at < copied.directory[0].at.Offset; at += 3 {
		_, err := file.WriteAt([]byte{data[at] ^ 1<<(at%8)}, int64(at))
		must(t, err)
		reader := folder.reopen(len(data), plenty)
		if err := searchEvents(reader, table, rows.Len); !sqlerr.Is(err, sqlerr.DataCorrupted) || !strings.Contains(err.Error(), path) {
			t.Fatalf("flipped at %d of %d: %v", at, len(data), err)
		}
		if found, _, err := count(reader, plain, searching(eventMessage, search.Any, "n17").AsCondition(), between(eventUser, 0, 50)); err != nil || found != 1 {
			t.Fatalf("flipped at %d, and the indexes dropped: %d rows, %v", at, found, err)
		}
		_, err = file.WriteAt(data[at:at+1], int64(at))
		must(t, err)
	}
}
