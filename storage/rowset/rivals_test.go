package rowset

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// resolve searches the folder's files as one load into an empty tablet.
func (f *folder) resolve(table *catalog.Table, mode Mode) (Losers, error) {
	w := Write{Mode: mode}
	for _, p := range f.pieces {
		w.Segments = append(w.Segments, p.file)
	}
	s := (&world{store: f.store, table: table}).newSearch(w, Pending{}, true)
	for {
		if done, err := s.Step(); done || err != nil {
			return s.next.losers, err
		}
	}
}

func TestALoadKeepsOneRowOfEachKey(t *testing.T) {
	for seed := range uint64(25) {
		f, o := newFolder(t), newOracle(rand.New(rand.NewPCG(seed, 0)), tableKind{model: catalog.Unique, mergeOnWrite: true})
		r, span := o.random, oneOf(o.random, 3, 100, 5000)
		for range 1 + r.IntN(12) {
			// Files overlap wholly, in part, in one key or not at all.
			low := r.IntN(4) * span
			f.load(o, o.rows(1+r.IntN(oneOf(r, 3, 200, 3000)), low, low+oneOf(r, span, span+1, 3*span)))
		}
		losers, err := f.resolve(o.table, Mode{})
		succeed(t, err)
		var live []plainRow
		for i, p := range f.pieces {
			for number, row := range f.rows[i] {
				if !losers.contains(p.file.ID, uint32(number)) {
					live = append(live, row)
				}
			}
		}
		want := f.content(o)
		if expectRows(t, fmt.Sprint("seed ", seed), o.fold(live), want); len(live) != len(want) {
			t.Fatalf("seed %d: %d rows are left for %d keys", seed, len(live), len(want))
		}
	}
}

func TestKeysThatMustBeNewAcrossFiles(t *testing.T) {
	for _, c := range []struct {
		files     [][]int64
		conflicts bool
	}{
		{[][]int64{{1, 3}, {2, 4}}, false},
		{[][]int64{{1, 2}, {3}, {2, 4}}, true},
		{[][]int64{{1, 2}, {-2}, {2, 3}}, false},
		{[][]int64{{-2}, {2}, {2}}, true},
	} {
		f := newFolder(t)
		for _, numbers := range c.files {
			f.add(pairsTable(), pairsOf(numbers...))
		}
		_, err := f.resolve(pairsTable(), Mode{MustBeNew: true})
		if (err != nil) != c.conflicts || err != nil && sqlerr.From(err).Detail != "Key (s, n)=(a, 2) already exists." {
			t.Errorf("%v gave %#v", c.files, err)
		}
	}
}

// filesOfALoad have different keys, which are shuffled among them or else ascend.
func filesOfALoad(t testing.TB, files, rows int, shuffled bool) *folder {
	f, numbers := newFolder(t), make([]int64, rows)
	for i := range numbers {
		numbers[i] = int64(i + 1)
	}
	if shuffled {
		rand.New(rand.NewPCG(1, 2)).Shuffle(rows, func(i, j int) { numbers[i], numbers[j] = numbers[j], numbers[i] })
	}
	for some := range slices.Chunk(numbers, rows/files) {
		slices.Sort(some)
		f.add(pairsTable(), pairsOf(some...))
	}
	return f
}

func TestALoadOfManyFilesIsResolvedInLinearTime(t *testing.T) {
	const files, rows = 100, 100_000
	for shuffled, most := range map[bool]int64{true: rows / 50, false: 0} {
		f := filesOfALoad(t, files, rows, shuffled)
		losers, err := f.resolve(pairsTable(), Mode{})
		if read := f.store.segments.Stats().KeyPagesRead; err != nil || len(losers) > 0 || read > most {
			t.Errorf("shuffled = %t: %d pages of keys were used and %d rows lost (%v)", shuffled, read, losers.Count(), err)
		}
	}
}

func BenchmarkResolveALoad(b *testing.B) {
	const rows = 2_000_000
	for _, files := range []int{2, 4, 16, 100, 500} {
		b.Run(fmt.Sprint("files=", files), func(b *testing.B) {
			f := filesOfALoad(b, files, rows, true)
			for b.Loop() {
				_, err := f.resolve(pairsTable(), Mode{})
				succeed(b, err)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/rows, "ns/row")
		})
	}
}
