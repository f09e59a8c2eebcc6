package rowset

import (
	"math/rand/v2"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const benchRows = 1 << 20

// numbersTable has a key and three values, and hidden columns if it is Unique.
func numbersTable(model catalog.Model) *catalog.Table {
	table := &catalog.Table{Model: model, Key: []int{0}, Partitions: []catalog.Partition{{Buckets: 1}}}
	for i := range 4 {
		table.Columns = append(table.Columns, catalog.Column{ID: catalog.DeclaredID(i), Type: types.Of(types.BigInt)})
	}
	if model == catalog.Unique {
		table.Columns = append(table.Columns, catalog.HiddenColumns()...)
	}
	return table
}

// numberBatches has each key once, in no order.
func numberBatches(table *catalog.Table) (batches []*vector.Batch) {
	r := rand.New(rand.NewPCG(1, 0))
	rows := vector.NewBatch(table.StoredTypes()[:len(table.Visible())])
	for _, key := range r.Perm(benchRows) {
		rows.AppendValues(types.IntValue(int64(key)), types.IntValue(r.Int64N(6)), types.IntValue(r.Int64N(50)), types.IntValue(r.Int64N(1e6)))
	}
	for from := 0; from < benchRows; from += benchRows / 8 {
		batches = append(batches, rows.Slice(from, from+benchRows/8))
	}
	return batches
}

func (f *folder) loadBatches(table *catalog.Table, batches []*vector.Batch) {
	var runs []*vector.Batch
	router := NewRouter(table, false)
	for _, batch := range batches {
		routed, err := router.Route(batch, 0)
		succeed(f.t, err)
		runs = append(runs, routed[0].Rows)
	}
	f.add(table, runs...)
}

// BenchmarkLoad shows, by the difference between the models, what hidden columns cost.
func BenchmarkLoad(b *testing.B) {
	for _, model := range []catalog.Model{catalog.Duplicate, catalog.Unique} {
		b.Run(string(model), func(b *testing.B) {
			f, table := newFolder(b), numbersTable(model)
			batches := numberBatches(table)
			for b.Loop() {
				f.loadBatches(table, batches)
			}
			b.ReportMetric(float64(f.pieces[0].file.Bytes)/benchRows, "bytes/row")
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/benchRows, "ns/row")
		})
	}
}

func BenchmarkScan(b *testing.B) {
	for _, c := range []struct {
		name     string
		model    catalog.Model
		deadOdds float64
	}{{"duplicate", catalog.Duplicate, 0}, {"unique", catalog.Unique, 0}, {"unique-marked", catalog.Unique, 0.15}} {
		b.Run(c.name, func(b *testing.B) {
			f, table, r := newFolder(b), numbersTable(c.model), rand.New(rand.NewPCG(2, 0))
			table.MergeOnWrite = c.model == catalog.Unique
			f.loadBatches(table, numberBatches(table))
			for row := range benchRows {
				if r.Float64() < c.deadOdds {
					f.mark(0, row)
				}
			}
			for b.Loop() {
				scan := f.view().Scan(table, []int{1, 2, 3}, nil, false)
				for part := range scan.Parts() {
					source := scan.Open(part)
					for batch, err := source.Next(); batch != nil || err != nil; batch, err = source.Next() {
						if err != nil {
							b.Fatal(err)
						}
					}
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/benchRows, "ns/row")
		})
	}
}
