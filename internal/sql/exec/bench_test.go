package exec

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/sql/exec/exectest"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const benchBatches = 1024

// measure runs a plan on one lane, so that ns/row is the cost to one core.
func measure(b *testing.B, n plan.Node, data *table) {
	for b.Loop() {
		exectest.Must(driveInParallel(New(n, onLanes(1)), data))
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*benchBatches*vector.BatchRows), "ns/row")
}

// Two dictionary keys come in short runs, and nearly every row is selected.
func BenchmarkFewGroups(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 1))
	money := types.DecimalOf(15, 2)
	data := generated(4, []types.Type{text, text, money, money, money, money, money}, func(int, int) types.Value { return types.IntValue(r.Int64N(1e7)) })
	for c := range 2 {
		dict := vector.New(text)
		dict.AppendText([]byte("a"))
		dict.AppendText([]byte("b"))
		for _, batch := range data.parts[0] {
			v, code := &vector.Vector{Type: text, Dict: dict}, int64(0)
			batch.Columns[c], batch.Sel = v, nil
			for row := range int32(batch.Len) {
				if r.IntN(4) == 0 {
					code = r.Int64N(2)
				}
				if v.Ints = append(v.Ints, code); r.IntN(50) > 0 {
					batch.Sel = append(batch.Sel, row)
				}
			}
		}
	}
	for len(data.parts) < benchBatches/4 {
		data.parts = append(data.parts, data.parts[0])
	}
	in := data.node()
	n := &plan.Aggregate{Input: in, Keys: []expr.Expr{column(in, 0), column(in, 1)}, Aggregates: []expr.Aggregate{exectest.Call(expr.Count, false)}}
	for c := 2; c < len(data.types); c++ {
		n.Aggregates = append(n.Aggregates, exectest.Call(expr.Sum, false, column(in, c)))
	}
	measure(b, n, data)
}

// keyed returns a table of a key with so many values, and a number.
func keyed(key types.Type, distinct int64) *table {
	r := rand.New(rand.NewPCG(1, 1))
	return generated(benchBatches, []types.Type{key, bigint}, func(int, int) types.Value {
		n := r.Int64N(distinct)
		if key == text {
			return types.TextValue(fmt.Sprint("visitor-", n))
		}
		return types.IntValue(n)
	})
}

func BenchmarkGroups(b *testing.B) {
	for _, key := range []types.Type{bigint, text} {
		for _, distinct := range []int64{1000, 100_000, 2_000_000} {
			b.Run(fmt.Sprint(key, "/", distinct), func(b *testing.B) {
				data := keyed(key, distinct)
				in := data.node()
				measure(b, &plan.Aggregate{Input: in, Keys: []expr.Expr{column(in, 0)}, Aggregates: []expr.Aggregate{exectest.Call(expr.Sum, false, column(in, 1))}}, data)
			})
		}
	}
}

func BenchmarkCountDistinct(b *testing.B) {
	data := keyed(bigint, 2_000_000)
	measure(b, growingPlans(data.node())["distinct"], data)
}

func BenchmarkSort(b *testing.B) {
	data := keyed(bigint, 1<<40)
	for _, top := range []int64{0, 100} {
		b.Run(fmt.Sprint("top=", top), func(b *testing.B) {
			measure(b, &plan.Sort{Input: data.node(), Keys: exectest.Ascending(1), Top: top}, data)
		})
	}
}

// spread returns a table of different keys, in no order, that lie so far apart.
func spread(key types.Type, batches int, gap int64) *table {
	order := rand.New(rand.NewPCG(1, 1)).Perm(batches * vector.BatchRows)
	return generated(batches, []types.Type{key, bigint}, func(row, column int) types.Value {
		if column == 0 && key == text {
			return types.TextValue(fmt.Sprint("visitor-", order[row]))
		}
		return types.IntValue(int64(order[row]) * gap)
	})
}

var joinKeys = []struct {
	name string
	t    types.Type
	gap  int64
}{{"dense", bigint, 1}, {"sparse", bigint, 1 << 20}, {"text", text, 1}}

func BenchmarkJoinBuild(b *testing.B) {
	for _, key := range joinKeys {
		b.Run(key.name, func(b *testing.B) {
			data := spread(key.t, benchBatches, key.gap)
			measure(b, onFirst(plan.Inner, data.also(&table{types: data.types}), data.node(), nil, []int{1}), data)
		})
	}
}

// The build side has every key that is probed for, or one in 8.
func BenchmarkJoinProbe(b *testing.B) {
	const buildBatches = 16
	for _, key := range joinKeys {
		for _, oneIn := range []int{1, 8} {
			b.Run(fmt.Sprint(key.name, "/1 in ", oneIn), func(b *testing.B) {
				data := spread(key.t, buildBatches*oneIn, key.gap)
				build := data.also(&table{types: data.types, parts: data.parts[:1]})
				data.parts = slices.Repeat(data.parts, benchBatches/buildBatches/oneIn)
				measure(b, sum(onFirst(plan.Inner, data.node(), build, nil, []int{1})), data)
			})
		}
	}
}

// Each probe row has four matches.
func BenchmarkJoinChains(b *testing.B) {
	data := spread(bigint, benchBatches/4, 1)
	measure(b, sum(onFirst(plan.Inner, mapped(data.node(), "%", 16384), mapped(upTo(65535), "/", 4), []int{0}, []int{0})), data)
}

func BenchmarkNestedLoop(b *testing.B) {
	n := &plan.Join{Probe: upTo(benchBatches), Build: upTo(vector.BatchRows), ProbeColumns: []int{0}}
	n.Residual = operate("<", &expr.Column{Index: 1, T: bigint}, column(n.Probe, 0))
	measure(b, sum(n), &table{})
}

func BenchmarkRecursion(b *testing.B) {
	const rounds = 100_000
	for name, n := range map[string]plan.Node{
		"plain": counter(rounds),
		"join": recursive(numbers(1), false, func(work plan.Node) plan.Node {
			return mapped(onFirst(plan.Inner, where(work, "<", rounds), work, []int{0}, nil), "+", 1)
		}),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				exectest.Must(driveInParallel(New(n, onLanes(2)), &table{}))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rounds), "ns/round")
		})
	}
}
