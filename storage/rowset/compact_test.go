package rowset

import (
	"bytes"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/segment"
)

const allColumns = 10_000

func TestMergesAgreeWithTheOracle(t *testing.T) {
	var linked, spilled, cut int
	forEachKind(t, 30, func(t *testing.T, o *oracle) {
		f, r := newFolder(t), o.random
		f.fill(o, false)
		options := mergeOptions{thorough: r.IntN(2) == 0, dropSigns: r.IntN(3) > 0, signsThrough: oneOf[int64](r, -1, lastDeletion/2, math.MaxInt64)}
		limits := mergeLimits{
			fileBytes: oneOf[int64](r, 20_000, 1<<30), fileRows: oneOf[int64](r, 700, 1<<30),
			linkBytes: 1 << 30, linkRows: oneOf[uint32](r, 1, 100), tapeBytes: oneOf(r, 1, 600, 1<<20),
		}
		want := slices.DeleteFunc(f.content(o), func(row plainRow) bool {
			return options.dropSigns && o.hasSign(row) && row[o.table.Position(catalog.DeletedAtID)].Int.Int64() <= options.signsThrough
		})
		var horizontal []meta.Segment
		for _, columnsPerGroup := range []int{allColumns, 1, 3} {
			m := f.newMerge(o.table, columnsPerGroup, options)
			m.limits = limits
			var before Progress
			succeed(t, complete(m, func() {
				if now := m.Progress(); now.Done < before.Done || now.Done > 1 || now.Rows < before.Rows || now.Bytes < before.Bytes {
					t.Fatalf("progress went from %+v to %+v", before, now)
				}
				if before = m.Progress(); m.rewrite != nil && m.rewrite.tape != nil && m.rewrite.tape.file != nil {
					spilled++
				}
			}))
			files := f.checkResult(t, o, m, want)
			if horizontal == nil {
				horizontal = files
			}
			// The order of blocks changes only how many bytes their offsets take.
			if !slices.EqualFunc(files, horizontal, func(a, b meta.Segment) bool {
				return a.Rows == b.Rows && math.Abs(float64(a.Bytes-b.Bytes)) <= 32+float64(b.Bytes)/100
			}) {
				t.Fatalf("groups of %d make %v, and one group %v", columnsPerGroup, files, horizontal)
			}
			linked, cut = linked+min(int(m.Progress().LinkedBytes), 1), cut+min(len(f.filesOf(m))/2, 1)
		}
	})
	t.Logf("%d merges linked a file, %d wrote several, and %d steps had a tape on disk", linked, cut, spilled)
}

// checkResult checks the files of a merge that is closed, its row map and what it left behind.
func (f *folder) checkResult(t *testing.T, o *oracle, m *Merge, want []plainRow) []meta.Segment {
	files, moves := m.result()
	var got []plainRow
	var written []blob.ID
	sum, places, isLinked := Progress{Done: 1}, map[int64]Losers{}, map[blob.ID]bool{}
	for i, file := range files {
		if i > 0 {
			if order := bytes.Compare(files[i-1].MaxKey, file.MinKey); order > 0 || order == 0 && o.table.Model != catalog.Duplicate {
				t.Fatalf("file %d overlaps the one before", i)
			}
		}
		var dead deleteBitmap
		if input := slices.IndexFunc(f.pieces, func(p piece) bool { return p.file.ID == file.ID }); input >= 0 {
			dead, isLinked[file.ID], sum.LinkedBytes = f.pieces[input].dead, true, sum.LinkedBytes+file.Bytes
		} else if written, sum.Bytes = append(written, file.ID), sum.Bytes+file.Bytes; file.Rows == 0 || int64(file.Rows) > m.limits.fileRows {
			t.Fatalf("a file has %d rows", file.Rows)
		}
		if sum.Rows += int64(file.Rows); m.options.thorough && dead.rows() != nil {
			t.Fatal("a thorough merge linked a file with dead rows")
		}
		for number, row := range f.read(o.table, file) {
			if !dead.contains(uint32(number)) {
				got, places[o.tagOf(row)] = append(got, row), Losers{file.ID: roaring.BitmapOf(uint32(number))}
			}
		}
	}
	if o.table.Model == catalog.Duplicate && len(o.table.Key) > 0 {
		if !slices.IsSortedFunc(got, o.compareKeys) {
			t.Fatal("the rows are out of order")
		}
		// Between files that only touch, equal keys need not be oldest first.
		slices.SortFunc(got, func(a, b plainRow) int { return o.compare(o.tag, a, b) })
		got = o.fold(got)
	}
	expectRows(t, "the merge", got, want)
	if left := f.filesOf(m); !slices.Equal(left, written) || f.budget.Used() != 0 || m.Progress() != sum {
		t.Fatalf("it left %v for %v, holds %d bytes, and reports %+v for %+v", left, written, f.budget.Used(), m.Progress(), sum)
	}
	for i, p := range f.pieces {
		if !isLinked[p.file.ID] && !o.table.MergesOnRead() {
			checkMoves(t, o, moves, p.file.ID, f.rows[i], places)
		}
	}
	return files
}

func checkMoves(t *testing.T, o *oracle, moves rowMap, file blob.ID, rows []plainRow, places map[int64]Losers) {
	for _, odds := range []float64{0.002, 0.5, 1} {
		marks, got, want := roaring.New(), Losers{}, Losers{}
		for number, row := range rows {
			if o.random.Float64() < odds {
				marks.AddInt(number)
				want.include(places[o.tagOf(row)])
			}
		}
		if moves.convert(file, marks, got); !maps.EqualFunc(got, want, func(a, b *roaring.Bitmap) bool { return a.Equals(b) }) {
			t.Fatalf("the rows %v of %v went to %v, want %v", marks, file, got, want)
		}
	}
}

func countingFrom(first, n int64) (numbers []int64) {
	for i := range n {
		numbers = append(numbers, first+i)
	}
	return numbers
}

func TestWhichFilesAreLinked(t *testing.T) {
	const large = 100
	table := pairsTable()
	atLeast := func(n int64) *filter.Predicate {
		return &filter.Predicate{Match: []filter.Condition{{Low: filter.Bound{Set: true, Inclusive: true, Value: types.IntValue(n)}}}}
	}
	markAll := func(f *folder, i int) {
		for row := range int(f.pieces[i].file.Rows) {
			f.mark(i, row)
		}
	}
	for _, c := range []struct {
		name    string
		options mergeOptions
		prepare func(f *folder)
		// want has a letter for each output: that of a linked input, or a star.
		want string
	}{
		{"in key order", mergeOptions{}, func(*folder) {}, "bac"},
		{"one overlapped", mergeOptions{}, func(f *folder) { f.add(table, pairsOf(2050)) }, "b*c"},
		{"a tiny file alone", mergeOptions{}, func(f *folder) { f.add(table, pairsOf(2500)) }, "badc"},
		{"tiny neighbours", mergeOptions{}, func(f *folder) { f.add(table, pairsOf(4001)); f.add(table, pairsOf(4000)) }, "bac*"},
		{"marked", mergeOptions{}, func(f *folder) { f.mark(0, 5) }, "bac"},
		{"marked and thorough", mergeOptions{thorough: true}, func(f *folder) { f.mark(0, 5) }, "b*c"},
		{"all marked and unreadable", mergeOptions{}, func(f *folder) { markAll(f, 0); succeed(t, f.store.files.Remove(f.pieces[0].file.ID)) }, "bc"},
		{"a predicate", mergeOptions{}, func(f *folder) { f.delete(atLeast(2050)) }, "b*"},
		{"nothing left", mergeOptions{}, func(f *folder) { f.delete(atLeast(0)) }, ""},
		{"no input", mergeOptions{}, func(f *folder) { f.pieces = nil }, ""},
		{"a young sign", mergeOptions{dropSigns: true}, func(f *folder) { f.add(table, pairsOf(4000, -4001)) }, "bacd"},
		{"an old sign", mergeOptions{dropSigns: true, signsThrough: 1}, func(f *folder) { f.add(table, pairsOf(4000, -4001)) }, "bac*"},
	} {
		f := newFolder(t)
		for _, first := range []int64{2000, 1000, 3000} {
			f.add(table, pairsOf(countingFrom(first, large)...))
		}
		c.prepare(f)
		m := f.newMerge(table, allColumns, c.options)
		m.limits.linkRows = large
		succeed(t, complete(m, func() {}))
		files, _ := m.result()
		got := ""
		for _, file := range files {
			got += string("*abcde"[1+slices.IndexFunc(f.pieces, func(p piece) bool { return p.file.ID == file.ID })])
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestMergeOfAThousandFiles(t *testing.T) {
	forEachKind(t, 1, func(t *testing.T, o *oracle) {
		f := newFolder(t)
		for i := range 1000 {
			f.load(o, o.rows(5, i, i+oneOf(o.random, 3, 2000)))
		}
		if o.table.MergeOnWrite {
			f.markLosers(o)
		}
		m := f.newMerge(o.table, 1, mergeOptions{})
		succeed(t, complete(m, func() {}))
		f.checkResult(t, o, m, f.content(o))
	})
}

// overlappingFiles are large enough to take a merge several steps.
func overlappingFiles(t *testing.T) (*folder, *oracle) {
	f, o := newFolder(t), newOracle(rand.New(rand.NewPCG(1, 1)), tableKinds[0])
	for range 3 {
		f.load(o, o.rows(8000, 0, 10_000))
	}
	return f, o
}

func expectDamage(t *testing.T, err error, path string) {
	t.Helper()
	if e, ok := errors.AsType[*sqlerr.Error](err); !ok || e.State != sqlerr.DataCorrupted || !strings.Contains(e.Message, path) {
		t.Fatalf("got %v, want damage to %s", err, path)
	}
}

func (f *folder) expectNothingLeft(m *Merge) {
	f.t.Helper()
	if left := f.filesOf(m); len(left) > 0 || f.budget.Used() != 0 {
		f.t.Fatalf("the merge left %v and %d bytes", left, f.budget.Used())
	}
}

func TestMergeOfADamagedFile(t *testing.T) {
	f, o := overlappingFiles(t)
	path, want := f.store.files.Path(f.pieces[1].file.ID), f.content(o)
	sound, err := os.ReadFile(path)
	succeed(t, err)
	failures := 0
	for i := range 40 {
		damaged := bytes.Clone(sound)
		at := oneOf(o.random, o.random.IntN(len(sound)), len(sound)-1-o.random.IntN(300))
		if damaged[at] ^= 1 << o.random.IntN(8); i%8 == 0 {
			damaged = sound[:at]
		}
		succeed(t, os.WriteFile(path, damaged, 0o600))
		f.store.segments = segment.NewStore(f.store.files, memory.NewBudget(0), 0)
		m := f.newMerge(o.table, oneOf(o.random, 2, allColumns), mergeOptions{})
		if err := complete(m, func() {}); err == nil {
			// A merge does not read the indexes of the key.
			f.checkResult(t, o, m, want)
		} else {
			failures++
			expectDamage(t, err, path)
			f.expectNothingLeft(m)
		}
	}
	if failures < 20 {
		t.Errorf("only %d merges failed", failures)
	}
}

func TestMergeWithADamagedTape(t *testing.T) {
	f, o := overlappingFiles(t)
	m, path := f.newMerge(o.table, 1, mergeOptions{}), ""
	m.limits.tapeBytes = 100
	err := complete(m, func() {
		if r := m.rewrite; path == "" && r != nil && r.tape.file != nil {
			path = f.store.files.Path(r.tape.id)
			data, err := os.ReadFile(path)
			succeed(t, err)
			data[len(data)/2] ^= 4
			succeed(t, os.WriteFile(path, data, 0o600))
		}
	})
	expectDamage(t, err, path)
	f.expectNothingLeft(m)
}

func TestMergeClosedAtAnyStep(t *testing.T) {
	f, o := overlappingFiles(t)
	for steps := 0; ; steps++ {
		m := f.newMerge(o.table, 1, mergeOptions{})
		m.limits.tapeBytes = 100
		for range steps {
			_, err := m.Step()
			succeed(t, err)
		}
		finished := m.NeedsSync()
		m.Close()
		if f.expectNothingLeft(m); finished {
			return
		}
	}
}

func TestMergeWithoutMemory(t *testing.T) {
	f, o := overlappingFiles(t)
	f.budget = memory.NewBudget(10_000)
	m := f.newMerge(o.table, 1, mergeOptions{})
	if e, ok := errors.AsType[*sqlerr.Error](complete(m, func() {})); !ok || e.State != sqlerr.OutOfMemory {
		t.Errorf("got %v, want 53200", e)
	}
	f.expectNothingLeft(m)
}

func TestMergeLeavesTheCacheAlone(t *testing.T) {
	f, o := overlappingFiles(t)
	m := f.newMerge(o.table, 2, mergeOptions{})
	succeed(t, complete(m, func() {}))
	const directoryBytes = 2000
	if stats := f.store.segments.Stats(); stats.CacheBytes > int64(len(f.pieces))*directoryBytes {
		t.Errorf("the cache holds %d of the %d bytes read", stats.CacheBytes, stats.BytesRead)
	}
}
