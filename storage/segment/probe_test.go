package segment

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

type hit struct {
	key int32
	row uint32
}

func probe(r Reader, b *keys.Block, wanted []int32) (hits []hit, err error) {
	err = r.Probe(b, wanted, func(key int32, row uint32) { hits = append(hits, hit{key, row}) })
	return hits, err
}

func TestProbeAndKeysAgreeWithTheRows(t *testing.T) {
	folder := newFolder(t)
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		keyColumns := 1 + r.IntN(3)
		universe := randomRows(r, 1+r.IntN([]int{5, 500, 6000}[seed%3]), keyColumns, keyColumns, true)
		var stored []int32
		var wanted []int32
		var want []hit
		storedOdds, wantedOdds := []float64{0.02, 0.5, 1}[r.IntN(3)], []float64{0.02, 0.5, 1}[r.IntN(3)]
		for key := range int32(universe.Len) {
			isStored := r.Float64() < storedOdds
			for again := r.Float64() < wantedOdds; again; again = r.IntN(20) == 0 {
				if wanted = append(wanted, key); isStored {
					want = append(want, hit{key, uint32(len(stored))})
				}
			}
			if isStored {
				stored = append(stored, key)
			}
		}
		rows := vector.NewBatch(universe.Types())
		rows.AppendRows(universe, stored)
		table := tableOf(rows, keyColumns)
		table.MergeOnWrite, table.PageBytes = true, []int{50, 1000, 0}[r.IntN(3)]
		data, info := encode(t, table, rows, 1+r.IntN(3000))
		reader := folder.put(data, []int64{0, plenty}[r.IntN(2)])

		if got, err := probe(reader, keysOf(universe, keyColumns), wanted); err != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d: found %v, %v; want %v", seed, got, err, want)
		}
		all, page := keysOf(rows, keyColumns), new(keys.Block)
		if rows.Len > 0 && (!bytes.Equal(info.MinKey, all.At(0)) || !bytes.Equal(info.MaxKey, all.At(rows.Len-1))) {
			t.Fatalf("seed %d: the bounds are %x and %x", seed, info.MinKey, info.MaxKey)
		}
		for from := r.IntN(rows.Len + 1); ; from += page.Len() {
			if must(t, reader.Keys(uint32(from), page)); (page.Len() == 0) != (from == rows.Len) {
				t.Fatalf("seed %d: %d keys from row %d of %d", seed, page.Len(), from, rows.Len)
			}
			for i := range page.Len() {
				if !bytes.Equal(page.At(i), all.At(from+i)) {
					t.Fatalf("seed %d: key %d is %x, want %x", seed, from+i, page.At(i), all.At(from+i))
				}
			}
			if from == rows.Len {
				break
			}
		}
	}
}

func TestBloomFiltersSpareKeyPages(t *testing.T) {
	rows := batchOf(ints(100_000, func(row int) int { return 2 * row }))
	table := tableOf(rows, 1)
	table.MergeOnWrite = true
	reader, absent := written(t, table, rows), batchOf(ints(100, func(i int) int { return 2000*i + 1 }))
	hits, err := probe(reader, keysOf(absent, 1), upTo[int32](absent.Len))
	if read := reader.store.Stats().KeyPagesRead; err != nil || len(hits) > 0 || read > 5 {
		t.Errorf("100 absent keys: found %v, %v, in %d pages", hits, err, read)
	}
}

func TestKeysMustAscend(t *testing.T) {
	for _, step := range []int{0, -1} {
		rows := batchOf(ints(2, func(row int) int { return step * row }))
		table := tableOf(rows, 1)
		table.MergeOnWrite = true
		w := NewWriter(io.Discard, table)
		must(t, w.Append(rows.Slice(0, 1)))
		err := w.Append(rows.Slice(1, 2))
		if _, atFinish := w.Finish(); err == nil || atFinish != err {
			t.Errorf("step %d: Append gave %v, and Finish %v", step, err, atFinish)
		}
	}
}
