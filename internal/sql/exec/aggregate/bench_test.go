package aggregate

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/troupe-db/troupe/internal/sql/exec/exectest"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

func BenchmarkGroupBy(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 1))
	integer := func(n int) types.Value { return types.IntValue(int64(n)) }
	for _, c := range []struct {
		name     string
		keys     []types.Type
		key      func(row, column int) types.Value
		f        expr.AggregateFunc
		distinct bool
	}{
		{"few", []types.Type{bigint, bigint}, func(int, int) types.Value { return integer(r.IntN(2)) }, expr.Sum, false},
		{"dense", []types.Type{bigint}, func(int, int) types.Value { return integer(r.IntN(150_000)) }, expr.Sum, false},
		{"sparse", []types.Type{bigint}, func(int, int) types.Value { return integer(r.IntN(150_000) << 20) }, expr.Sum, false},
		{"clustered", []types.Type{bigint}, func(row, _ int) types.Value { return integer((row + row*row%3) / 4 * 32) }, expr.Sum, false},
		{"unique", []types.Type{bigint, bigint}, func(int, int) types.Value { return integer(r.Int()) }, expr.Sum, false},
		{"texts", []types.Type{text}, func(int, int) types.Value { return types.TextValue(fmt.Sprint("Customer#", r.IntN(40_000))) }, expr.Sum, false},
		{"distinct", []types.Type{bigint}, func(int, int) types.Value { return integer(r.IntN(18_000)) }, expr.Sum, true},
		{"picked", []types.Type{text}, func(row, _ int) types.Value { return types.TextValue(fmt.Sprint("Customer#", row)) }, expr.AnyValue, false},
		{"sorted", []types.Type{bigint}, func(row, _ int) types.Value { return integer(row) }, expr.ArrayAgg, true},
	} {
		b.Run(c.name, func(b *testing.B) {
			const batches = 1024
			in := generated(batches, append(c.keys, bigint), func(row, column int) types.Value {
				if column == len(c.keys) {
					return integer(r.IntN(5000))
				}
				return c.key(row, column)
			})
			n := in.node(len(c.keys), exectest.Call(c.f, c.distinct, in.column(len(c.keys))))
			for b.Loop() {
				exectest.Must(drive(b, n, in, setup{lanes: 2}, r, func(*vector.Batch) {}))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*batches*vector.BatchRows), "ns/row")
		})
	}
}
