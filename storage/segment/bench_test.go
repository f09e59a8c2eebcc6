package segment

import (
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

const benchRows = 1 << 20

const (
	salesID = iota
	salesDay
	salesQuantity
	salesDiscount
	salesPrice
	salesTax
	salesFlag
	salesMode
	salesNote
)

// sales is a fact table with a column for each of the common encodings.
func sales(rows int) *vector.Batch {
	r := rand.New(rand.NewPCG(1, 1))
	pick := func(words ...string) func(int) string { return func(int) string { return words[r.IntN(len(words))] } }
	word := pick("late", "parcel", "carefully", "returned", "the", "invoice", "signed", "express", "pending", "box", "final", "on")
	return batchOf(
		ints(rows, func(row int) int { return 10 * row }),
		ints(rows, func(int) int { return r.IntN(2500) }),
		ints(rows, func(int) int { return 100 * (1 + r.IntN(50)) }),
		ints(rows, func(int) int { return r.IntN(11) }),
		ints(rows, func(int) int { return r.IntN(10_000_000) }),
		ints(rows, func(int) int { return r.IntN(9) }),
		texts(rows, pick("A", "N", "R")),
		texts(rows, pick("air", "rail", "ship", "truck", "by hand")),
		texts(rows, func(int) string { return word(0) + " " + word(0) + " " + word(0) + " " + word(0) + " " + word(0) }),
	)
}

func perRow(b *testing.B, rows int) {
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
}

func BenchmarkWrite(b *testing.B) {
	all := sales(benchRows)
	run := func(name string, rows *vector.Batch, mergeOnWrite bool) {
		b.Run(name, func(b *testing.B) {
			table := tableOf(rows, 0)
			if mergeOnWrite {
				table.Key, table.MergeOnWrite = []int{0}, true
			}
			var info Info
			var err error
			for b.Loop() {
				w := NewWriter(io.Discard, table)
				must(b, w.Append(rows))
				info, err = w.Finish()
				must(b, err)
			}
			perRow(b, rows.Len)
			b.ReportMetric(float64(info.Bytes)/benchRows, "bytes/row")
		})
	}
	run("table", all, false)
	run("key-index", batchOf(all.Columns[salesID]), true)
	for i, name := range []string{"id", "day", "quantity", "discount", "price", "tax", "flag", "mode", "note"} {
		run(name, batchOf(all.Columns[i]), false)
	}
	nulls := ints(benchRows, func(int) int { return 0 })
	for range benchRows {
		nulls.Nulls = append(nulls.Nulls, true)
	}
	run("null", batchOf(nulls), false)
}

func BenchmarkScan(b *testing.B) {
	const partRows = 128 << 10
	rows, dead, r := sales(benchRows), roaring.New(), rand.New(rand.NewPCG(1, 1))
	for range benchRows / 6 {
		dead.AddInt(r.IntN(benchRows))
	}
	table := tableOf(rows, 0)
	reader := written(b, table, rows)
	modes := filter.Condition{Column: salesMode, Test: filter.In, Values: []types.Value{types.TextValue("air"), types.TextValue("ship")}}
	ranges := []filter.Condition{between(salesDay, 700, 1074), between(salesDiscount, 5, 7), between(salesQuantity, 0, 2400)}
	joined := func(keys, stride int) []filter.Condition {
		prices := ints(keys, func(i int) int { return i * stride })
		set := filter.NewKeySet(prices.Type, keys, prices.Value(0), prices.Value(keys-1))
		set.Add(prices, upTo[int32](keys))
		return set.Conditions(salesPrice)
	}
	others := []int{salesID, salesQuantity, salesPrice, salesMode, salesNote}
	for _, c := range []struct {
		name string
		spec Spec
		dead *roaring.Bitmap
	}{
		{"three-ranges", Spec{Table: table, Columns: []int{salesPrice, salesDiscount}, Conditions: ranges}, nil},
		{"six-columns", Spec{Table: table, Columns: []int{salesQuantity, salesDiscount, salesPrice, salesTax, salesFlag, salesMode}, Conditions: []filter.Condition{between(salesDay, 0, 2450)}}, nil},
		{"coded-text-in", Spec{Table: table, Conditions: []filter.Condition{modes}}, nil},
		{"plain-text", Spec{Table: table, Columns: []int{salesNote}}, nil},
		{"keeps-0.2%", Spec{Table: table, Columns: others, ClosesUp: true, Conditions: []filter.Condition{between(salesDay, 1, 5)}}, nil},
		{"keeps-5%", Spec{Table: table, Columns: others, ClosesUp: true, Conditions: []filter.Condition{between(salesDay, 1, 125)}}, nil},
		{"bitmap", Spec{Table: table, Columns: []int{salesPrice}, Conditions: joined(400_000, 25)}, nil},
		{"bloom", Spec{Table: table, Columns: []int{salesPrice}, Conditions: joined(20_000, 500)}, nil},
		{"dead-rows", Spec{Table: table, Columns: []int{salesPrice}}, dead},
	} {
		scanAll(b, reader, c.spec)
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				for from := uint32(0); from < benchRows; from += partRows {
					source := reader.Scan(c.spec, from, from+partRows, c.dead)
					for batch, err := source.Next(); batch != nil || err != nil; batch, err = source.Next() {
						if err != nil {
							b.Fatal(err)
						}
					}
					source.Close()
				}
			}
			perRow(b, benchRows)
		})
	}
}

func BenchmarkProbe(b *testing.B) {
	rows := batchOf(ints(benchRows, func(row int) int { return 2 * row }))
	table := tableOf(rows, 1)
	table.MergeOnWrite = true
	reader, r := written(b, table, rows), rand.New(rand.NewPCG(1, 1))
	for _, gap := range []int{1, 100, 10_000} {
		for odd, outcome := range []string{"present", "absent"} {
			sought := batchOf(ints(benchRows/gap, func(i int) int { return 2*(i*gap+r.IntN(gap)) + odd }))
			block, wanted := keysOf(sought, 1), upTo[int32](sought.Len)
			b.Run(fmt.Sprintf("%s-1-in-%d", outcome, gap), func(b *testing.B) {
				for b.Loop() {
					must(b, reader.Probe(block, wanted, func(int32, uint32) {}))
				}
				perRow(b, sought.Len)
			})
		}
	}
}

func BenchmarkInlineRow(b *testing.B) {
	row := sales(1)
	table := tableOf(row, 1)
	data := EncodeInline(table, row)
	b.Run("encode", func(b *testing.B) {
		for b.Loop() {
			EncodeInline(table, row)
		}
		b.ReportMetric(float64(len(data)), "bytes/row")
	})
	b.Run("decode", func(b *testing.B) {
		for b.Loop() {
			if _, err := DecodeInline(table, data); err != nil {
				b.Fatal(err)
			}
		}
	})
}
