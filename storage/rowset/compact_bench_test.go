package rowset

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// wideFiles are ten whose keys interleave at random. Every tenth column is text, and the others integers of several widths.
func wideFiles(b *testing.B, columns, rowsEach int) (*folder, *catalog.Table) {
	const files = 10
	f, r, table := newFolder(b), rand.New(rand.NewPCG(1, 0)), &catalog.Table{Name: "wide", Model: catalog.Duplicate, Key: []int{0}}
	for i := range columns {
		kind := types.BigInt
		if i > 0 && i%10 == 0 {
			kind = types.Text
		}
		table.Columns = append(table.Columns, catalog.Column{ID: catalog.DeclaredID(i), Type: types.Of(kind)})
	}
	for file := range files {
		run := vector.NewBatch(table.StoredTypes())
		for step := 0; run.Len < rowsEach; run.Len++ {
			step += 1 + r.IntN(8)
			run.Columns[0].Ints = append(run.Columns[0].Ints, int64(step*files+file))
		}
		for i := 1; i < columns; i++ {
			for range rowsEach {
				if v, n := run.Columns[i], int64(r.Uint64()>>(60-i%13)); v.Type.Kind == types.Text {
					v.AppendText(strconv.AppendInt([]byte("t"), n, 10))
				} else {
					v.Ints = append(v.Ints, n)
				}
			}
		}
		f.add(table, run)
	}
	return f, table
}

func BenchmarkMerge(b *testing.B) {
	for _, shape := range []struct{ columns, rowsEach int }{{500, 20_000}, {500, 200_000}, {12, 400_000}} {
		b.Run(fmt.Sprintf("columns=%d/rows=%d", shape.columns, 10*shape.rowsEach), func(b *testing.B) {
			f, table := wideFiles(b, shape.columns, shape.rowsEach)
			for _, group := range []int{5, allColumns} {
				b.Run(fmt.Sprint("group=", group), func(b *testing.B) { benchmarkMerge(b, f, table, group) })
			}
		})
	}
}

func benchmarkMerge(b *testing.B, f *folder, table *catalog.Table, columnsPerGroup int) {
	b.ReportAllocs()
	var peakBytes, diskBytes, steps int64
	for b.Loop() {
		m := f.newMerge(table, columnsPerGroup, mergeOptions{})
		succeed(b, complete(m, func() { peakBytes, steps = max(peakBytes, f.budget.Used()), steps+1 }))
		diskBytes = m.Progress().Bytes
		for _, id := range f.filesOf(m) {
			succeed(b, f.store.files.Remove(id))
		}
	}
	b.ReportMetric(float64(peakBytes)/1e6, "MB-held")
	b.ReportMetric(float64(diskBytes)/1e6, "MB-written")
	b.ReportMetric(b.Elapsed().Seconds()*1000/float64(steps), "ms/step")
}
