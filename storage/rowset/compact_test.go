package rowset

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/segment"
)

const allColumns = 10_000

func TestMergesAgreeWithTheOracle(t *testing.T) {
	forEachKind(t, 30, func(t *testing.T, o *oracle) {
		f, r := newFolder(t), o.random
		f.fill(o, false)
		options := mergeOptions{thorough: r.IntN(2) == 0, dropSigns: r.IntN(3) > 0, signsThrough: oneOf[int64](r, -1, lastDeletion/2, math.MaxInt64)}
		limits := MergeLimits{
			FileBytes: oneOf[int64](r, 20_000, 1<<30), FileRows: oneOf[int64](r, 700, 1<<30),
			LinkBytes: 1 << 30, LinkRows: oneOf[uint32](r, 1, 100), TapeBytes: oneOf(r, 1, 600, 1<<20),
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
				before = m.Progress()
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
		}
	})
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
		} else if written, sum.Bytes = append(written, file.ID), sum.Bytes+file.Bytes; file.Rows == 0 || int64(file.Rows) > m.limits.FileRows {
			t.Fatalf("a file has %d rows", file.Rows)
		}
		if sum.Rows += int64(file.Rows); m.options.thorough && dead.rows() != nil {
			t.Fatal("a thorough merge linked a file with dead rows")
		}
		rows := f.read(o.table, file)
		f.checkKeyIndexes(t, o, file, rows)
		for number, row := range rows {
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

// checkKeyIndexes finds a row of a file by its key.
func (f *folder) checkKeyIndexes(t *testing.T, o *oracle, file meta.Segment, rows []plainRow) {
	if len(o.table.Key) == 0 {
		return
	}
	var block keys.Block
	number, column := o.random.IntN(len(rows)), o.table.Key[0]
	encodeColumns(&block, o.batch([]plainRow{rows[0], rows[number], rows[len(rows)-1]}), o.table.Key)
	if !bytes.Equal(block.At(0), file.MinKey) || !bytes.Equal(block.At(2), file.MaxKey) {
		t.Fatalf("%v has the wrong bounds", file)
	}
	if o.table.MergeOnWrite {
		found := -1
		succeed(t, f.store.reader(file).Probe(&block, []int32{1}, func(_ int32, row uint32) { found = int(row) }))
		if found != number {
			t.Fatalf("the key of row %d is found at %d", number, found)
		}
	}
	sought := filter.Condition{Column: column, Test: filter.In, Values: rows[number][column : column+1]}
	if rows[number][column].Null {
		sought = filter.Condition{Column: column, Test: filter.IsNull}
	}
	view := View{store: f.store, pieces: []piece{{file: file}}}
	spec := segment.Spec{Table: o.table, Columns: everyColumn(o.table), Conditions: []filter.Condition{sought}}
	expectRows(t, "the rows of a key", f.drain(newDirectScan(&view, spec)),
		slices.DeleteFunc(slices.Clone(rows), func(row plainRow) bool { return o.compare(column, row, rows[number]) != 0 }))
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
		{"a predicate", mergeOptions{}, func(f *folder) { f.delete(pairsTable(), atLeast(2050)) }, "b*"},
		{"nothing left", mergeOptions{}, func(f *folder) { f.delete(pairsTable(), atLeast(0)) }, ""},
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
		m.limits.LinkRows = large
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

func TestManyLargeFilesAreNotAllLinked(t *testing.T) {
	table, f := pairsTable(), newFolder(t)
	for i := range int64(2 * maxSmallLinks) {
		f.add(table, pairsOf(1000+i))
	}
	m := f.newMerge(table, allColumns, mergeOptions{})
	m.limits.LinkRows = 1
	succeed(t, complete(m, func() {}))
	if files, _ := m.result(); len(files) != 1 {
		t.Errorf("the merge has %d files", len(files))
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
