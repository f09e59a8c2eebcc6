package segment

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/internal/vector/filter/filtertest"
	"github.com/troupe-db/troupe/storage/blob"
)

func TestScansAgreeWithAPlainFilter(t *testing.T) {
	folder := newFolder(t)
	for seed := range uint64(240) {
		r := rand.New(rand.NewPCG(seed, 0))
		keyColumns := r.IntN(4)
		rows := randomRows(r, r.IntN([]int{4, 500, 9000}[seed%3]), 4, keyColumns, false)
		table := tableOf(rows, keyColumns)
		table.Compression = compressions[r.IntN(len(compressions))]
		table.PageBytes = []int{1 + rows.Len/20, 1000, 10_000, 0}[r.IntN(4)]
		data, _ := encode(t, table, rows, 1+r.IntN(5000))
		reader := folder.put(data, []int64{0, 20_000, plenty}[r.IntN(3)])
		for range 8 {
			if err := checkRandomScan(r, reader, table, rows); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
	}
}

func checkRandomScan(r *rand.Rand, reader Reader, table *catalog.Table, rows *vector.Batch) error {
	spec, projected := Spec{Table: table, ClosesUp: r.IntN(2) == 0}, &vector.Batch{}
	for range r.IntN(4) {
		column := r.IntN(len(table.Columns))
		spec.Columns, projected.Columns = append(spec.Columns, column), append(projected.Columns, rows.Columns[column])
	}
	// Constants from near one row often pin a prefix of the key.
	near := r.IntN(rows.Len + 1)
	for i := range r.IntN(4) {
		column := []int{i, r.IntN(len(table.Columns))}[r.IntN(2)]
		c := filtertest.Condition(r, rows.Columns[column].Slice(near, min(rows.Len, near+1+r.IntN(2)*rows.Len)))
		c.Column = column
		spec.Conditions = append(spec.Conditions, c)
	}
	from, to, dead := r.IntN(2)*r.IntN(rows.Len+1), rows.Len-r.IntN(2)*r.IntN(rows.Len+1), roaring.New()
	for range r.IntN(3) * r.IntN(100) {
		start := r.Uint64N(uint64(rows.Len + 1))
		dead.AddRange(start, start+1+r.Uint64N(2)*r.Uint64N(100))
	}

	var kept []int32
	for row := from; row < to; row++ {
		fails := func(c filter.Condition) bool { return !filtertest.Meets(&c, rows.Columns[c.Column], row) }
		if !dead.ContainsInt(row) && !slices.ContainsFunc(spec.Conditions, fails) {
			kept = append(kept, int32(row))
		}
	}
	want := vector.NewBatch(projected.Types())
	want.AppendRows(projected, kept)
	got, err := drain(reader.Scan(spec, uint32(from), uint32(to), dead), spec)
	if err != nil {
		return err
	}
	return differ(got, want)
}

func TestDeadRowsOfEveryContainer(t *testing.T) {
	const count = 5 * windowRows
	r, dead := rand.New(rand.NewPCG(1, 1)), roaring.New()
	for i := range 20_000 {
		dead.AddInt(windowRows + r.IntN(windowRows))
		dead.AddInt(i % 100 * 7)
	}
	dead.AddRange(3*windowRows-5, 4*windowRows+5)
	dead.RunOptimize()
	before, rows := dead.Clone(), batchOf(ints(count, func(row int) int { return row }))
	spec := Spec{Table: tableOf(rows, 1), Columns: []int{0}}
	reader := written(t, spec.Table, rows)
	for _, from := range []uint32{0, 77, windowRows, 2*windowRows - 3} {
		got, err := drain(reader.Scan(spec, from, count, dead), spec)
		must(t, err)
		live := roaring.Flip(before, 0, count)
		live.RemoveRange(0, uint64(from))
		want := live.ToArray()
		must(t, differ(got, batchOf(ints(len(want), func(i int) int { return int(want[i]) }))))
	}
	if !dead.Equals(before) {
		t.Error("the scan changed the bitmap")
	}
}

func TestIndexesSpareReads(t *testing.T) {
	const pageRows, pages = 8192, 16
	const count = pageRows * pages
	r := rand.New(rand.NewPCG(1, 1))
	rows := batchOf(
		ints(count, func(row int) int { return row / (4 * pageRows) }),
		ints(count, func(row int) int { return row % (4 * pageRows) }),
		ints(count, func(row int) int { return 2 * r.IntN(500) }),
		ints(count, func(row int) int { return 2 * (row % 2) }),
	)
	rows.Columns[3].Ints[count-1] = 1
	table := tableOf(rows, 2)
	for _, c := range []struct {
		name                string
		columns             []int
		conditions          []filter.Condition
		rows, read, skipped int
	}{
		{"count(*)", nil, nil, count, 0, 0},
		{"the segment's zone rules out all", []int{0}, []filter.Condition{between(2, 1000, 2000)}, 0, 0, pages},
		{"the segment's zone admits all", nil, []filter.Condition{between(2, 0, 1000)}, count, 0, pages},
		{"zones of pages decide", []int{2}, []filter.Condition{between(1, 0, pageRows-1)}, count / 4, 4, 2*pages - 4},
		{"others are read for survivors", []int{2}, []filter.Condition{between(3, 1, 1)}, 1, pages + 1, pages - 1},
		{"the selective test goes first", nil, []filter.Condition{between(2, 0, 900), between(3, 1, 1)}, 1, pages + 2, pages - 2},
	} {
		rows.Columns[2].Ints[count-1] = 0
		reader := written(t, table, rows)
		got := scanAll(t, reader, Spec{Table: table, Columns: c.columns, Conditions: c.conditions})
		if s := reader.store.Stats(); got.Len != c.rows || int(s.PagesRead) != c.read || int(s.PagesSkipped) != c.skipped {
			t.Errorf("%s: %d rows, %+v; want %d rows, %d pages read, %d skipped", c.name, got.Len, s, c.rows, c.read, c.skipped)
		}
	}

	source := written(t, table, rows).Scan(Spec{Table: table, Columns: []int{2}, Conditions: []filter.Condition{between(0, 2, 2), between(1, 5000, 5009)}}, 0, count, nil)
	defer source.Close()
	if b, err := source.Next(); err != nil || b.Rows() != 10 || b.Len != 1024 {
		t.Errorf("the short-key index left %+v, %v; want 10 rows among 1,024", b, err)
	}
}

func TestWideSegmentOpensCheaply(t *testing.T) {
	rows := &vector.Batch{Len: 10}
	for i := range 7000 {
		rows.Columns = append(rows.Columns, ints(rows.Len, func(row int) int { return i * row }))
	}
	table := tableOf(rows, 1)
	reader := written(t, table, rows)
	must(t, differ(scanAll(t, reader, Spec{Table: table, Columns: []int{6999, 128}}), batchOf(rows.Columns[6999], rows.Columns[128])))
	if read := reader.store.Stats().BytesRead; read > 4096 {
		t.Errorf("read %d bytes of %d", read, reader.sizeBytes)
	}
}

func TestColumnsGoByID(t *testing.T) {
	rows := batchOf(ints(3, func(row int) int { return row }), texts(3, func(row int) string { return fmt.Sprint(row) }))
	old := tableOf(rows, 0)
	table, want := &catalog.Table{Columns: []catalog.Column{old.Columns[1]}}, batchOf(rows.Columns[1])
	for i, typ := range filtertest.Types {
		added := vector.New(typ)
		for range rows.Len {
			added.AppendNull()
		}
		table.Columns = append(table.Columns, catalog.Column{ID: catalog.ColumnID(1 + 20*i), Type: typ})
		want.Columns = append(want.Columns, added)
	}
	spec := Spec{Table: table, Columns: upTo[int](len(table.Columns)), Conditions: []filter.Condition{{Column: 1, Test: filter.IsNull}}}
	must(t, differ(scanAll(t, written(t, old, rows), spec), want))
	inline, err := DecodeInline(table, EncodeInline(old, rows))
	must(t, err)
	must(t, differ(inline, want))
}

func TestTextStaysCodedAndHugeValuesMakeShortPages(t *testing.T) {
	rows := batchOf(
		texts(4096, func(row int) string { return fmt.Sprint(row % 3) }),
		texts(4096, func(row int) string { return strings.Repeat("x", row/4090*200_000) }),
	)
	table := tableOf(rows, 0)
	reader := written(t, table, rows)
	source := reader.Scan(Spec{Table: table, Columns: []int{0}}, 0, 4096, nil)
	defer source.Close()
	first, err := source.Next()
	must(t, err)
	dict := first.Columns[0].Dict
	if second, _ := source.Next(); dict == nil || dict.Len() != 3 || second.Columns[0].Dict != dict {
		t.Error("the batches of a page do not share its dictionary")
	}

	// Compaction writes what a scan yields, codes and all.
	data, _ := encode(t, tableOf(first, 0), first, 1000)
	must(t, differ(scanAll(t, newFolder(t).put(data, 0), Spec{Table: tableOf(first, 0), Columns: []int{0}}), first))

	must(t, differ(scanAll(t, reader, Spec{Table: table, Columns: []int{1}}), batchOf(rows.Columns[1])))
	if read := reader.store.Stats().PagesRead; read != 6 {
		t.Errorf("six huge values lie in %d pages", read)
	}
}

func TestBatchesAllocateNothing(t *testing.T) {
	rows := sales(100 * vector.BatchRows)
	table := tableOf(rows, 0)
	in := filter.Condition{Column: salesFlag, Test: filter.In, Values: []types.Value{types.TextValue("A"), types.TextValue("R")}}
	spec := Spec{Table: table, Columns: upTo[int](len(table.Columns)), Conditions: []filter.Condition{between(salesDay, 0, 1000), in}}
	reader := written(t, table, rows)
	scanAll(t, reader, spec)
	source := reader.Scan(spec, 0, uint32(rows.Len), nil)
	defer source.Close()
	allocations := testing.AllocsPerRun(1, func() {
		for range 40 {
			if b, err := source.Next(); b == nil {
				t.Fatal("the scan ended:", err)
			}
		}
	})
	if allocations > 0 {
		t.Errorf("40 batches allocate %v times", allocations)
	}
}

func TestCacheIsBoundedAndGivesWay(t *testing.T) {
	const budgetBytes, cacheBytes = 1 << 20, 300 << 10
	rows, folder, budget := sales(50_000), newFolder(t), memory.NewBudget(budgetBytes)
	table := tableOf(rows, 0)
	data, info := encode(t, table, rows, rows.Len)
	folder.put(data, 0)
	store := NewStore(folder.files, budget, cacheBytes)
	reader := store.Reader(folder.last, info.Bytes)
	all, one := Spec{Table: table, Columns: upTo[int](len(table.Columns))}, Spec{Table: table, Columns: []int{salesDay}}

	var scans sync.WaitGroup
	for range 4 {
		scans.Go(func() {
			got, err := drain(reader.Scan(all, 0, info.Rows, nil), all)
			if err == nil {
				err = differ(got, rows)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	scans.Wait()
	if held := store.Stats().CacheBytes; held == 0 || held > cacheBytes || held != budget.Used() {
		t.Errorf("the cache holds %d bytes, and the budget counts %d", held, budget.Used())
	}

	account := budget.NewAccount()
	account.Charge(budgetBytes)
	must(t, differ(scanAll(t, reader, all), rows))
	if held := store.Stats().CacheBytes; held != 0 {
		t.Errorf("the cache holds %d bytes of a spent budget", held)
	}
	account.Close()

	scanAll(t, reader, one)
	before := store.Stats().BytesRead
	if scanAll(t, reader, one); store.Stats().BytesRead != before {
		t.Error("a column that fits was read again")
	}
}

func TestCacheLetsGoOfRemovedFiles(t *testing.T) {
	budget, random := memory.NewBudget(plenty), rand.New(rand.NewPCG(1, 1))
	c, first := newCache(budget, 200*entryBytes), uint64(0)
	for range 20_000 {
		key := cacheKey{blob.ID{Writer: first + random.Uint64N(20)}, random.IntN(30)}
		if c.add(key, directory{}); random.IntN(40) > 0 {
			continue
		}
		c.forget(blob.ID{Writer: first})
		first++
		var all, gone int64
		for e := c.head.newer; e != nil; e = e.newer {
			if all += e.bytes; e.key.file.Writer < first {
				gone += e.bytes
			}
		}
		if gone > all/goneShare || all != c.sizeBytes() || all != budget.Used() || key.file.Writer >= first && c.get(key) == nil {
			t.Fatalf("%d of %d bytes are of removed files, %d are counted and %d charged; or the newest entry is lost", gone, all, c.sizeBytes(), budget.Used())
		}
	}
}

func TestCacheSparesWhatIsUsed(t *testing.T) {
	c := newCache(memory.NewBudget(plenty), 4*entryBytes)
	for offset := range 100 {
		c.add(cacheKey{offset: offset}, directory{})
		if c.get(cacheKey{offset: 0}) == nil {
			t.Fatalf("entry %d pushed out the one in use", offset)
		}
	}
	if c.get(cacheKey{offset: 50}) != nil || c.get(cacheKey{offset: 99}) == nil {
		t.Error("the cache kept an old entry, or lost the newest")
	}
}
