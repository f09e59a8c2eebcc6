package window

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/sql/exec/exectest"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

var bigint, integer, text = types.Of(types.BigInt), types.Of(types.Int), types.Of(types.Text)

// The columns of random rows.
const (
	numberColumn = iota
	partitionColumn
	keyColumn
	valueColumn
	textColumn
	flagColumn
)

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func constant(t types.Type, n int64) expr.Expr { return &expr.Const{Value: types.IntValue(n), T: t} }

func columnOf(n plan.Node, i int) expr.Expr { return &expr.Column{Index: i, T: n.Types()[i]} }

func aggregate(name expr.AggregateFunc, filter expr.Expr, args ...expr.Expr) expr.WindowCall {
	return expr.WindowCall{Aggregate: exectest.Must(expr.Builder{}.Aggregate(expr.Aggregate{Func: name, Args: args, Filter: filter}))}
}

// add resolves a call over a frame, and adds it to the window.
func add(n *plan.Window, call expr.WindowCall, frame expr.Frame) {
	var order []types.Type
	for _, key := range n.Order {
		order = append(order, n.Input.Types()[key.Column])
	}
	call.Frame = frame
	n.Calls = append(n.Calls, exectest.Must(expr.Builder{}.Window(call, order)))
}

func randomRows(r *rand.Rand, key types.Type, count, partitions int) []exectest.Row {
	rows, keys := make([]exectest.Row, count), oneOf(r, 3, 40, 1000)
	for i := range rows {
		n := int64(r.IntN(keys) - keys/2)
		k := map[types.Kind]types.Value{
			types.BigInt: types.IntValue(n), types.Decimal: types.IntValue(25 * n),
			types.Numeric: oneOf(r, types.IntValue(n), types.Value{Int: types.Int128Of(5 * n), Scale: 1}),
			types.Double:  types.FloatValue([]float64{float64(n) / 2, math.NaN(), math.Inf(1), math.Inf(-1)}[max(r.IntN(30)-26, 0)]),
		}[key.Kind]
		rows[i] = exectest.Row{
			types.IntValue(int64(i)), types.IntValue(int64(r.IntN(partitions))), k, types.IntValue(r.Int64N(21) - 10),
			types.TextValue(fmt.Sprint(r.IntN(1000))), types.BoolValue(r.IntN(3) > 0),
		}
		if column := 1 + r.IntN(30); column <= flagColumn && (column != partitionColumn || i < 100) {
			rows[i][column] = types.Null
		}
	}
	return rows
}

func randomFrame(r *rand.Rand, n *plan.Window) expr.Frame {
	f := expr.Frame{Unit: expr.FrameUnit(r.IntN(3)), Exclude: expr.Exclusion(max(r.IntN(7)-3, 0))}
	if len(n.Order) == 0 && f.Unit == expr.Groups {
		f.Unit = expr.Rows
	}
	f.Start.Kind = expr.BoundKind(r.IntN(4))
	f.End.Kind = max(f.Start.Kind, expr.BoundKind(1+r.IntN(4)))
	for _, b := range []*expr.Bound{&f.Start, &f.End} {
		switch {
		case b.Kind != expr.Preceding && b.Kind != expr.Following:
		case f.Unit == expr.Range && len(n.Order) != 1:
			b.Kind = expr.CurrentRow
		default:
			b.Offset = constant(bigint, oneOf[int64](r, 0, 1, 2, 7, 60, 200, math.MaxInt64))
		}
	}
	return f
}

func randomCall(r *rand.Rand, input plan.Node) expr.WindowCall {
	value, words, small := columnOf(input, valueColumn), columnOf(input, textColumn), constant(integer, 1+r.Int64N(40))
	filter, either, shift := oneOf(r, nil, columnOf(input, flagColumn)), oneOf(r, value, words), oneOf(r, expr.Lag, expr.Lead)
	comma := &expr.Const{Value: types.TextValue(","), T: text}
	return oneOf(r,
		expr.WindowCall{Func: oneOf(r, expr.RowNumber, expr.Rank, expr.DenseRank, expr.PercentRank, expr.CumeDist)},
		expr.WindowCall{Func: expr.Ntile, Args: []expr.Expr{small}},
		expr.WindowCall{Func: shift, Args: []expr.Expr{either, oneOf(r, small, value), either}[:1+r.IntN(3)]},
		expr.WindowCall{Func: shift, Args: []expr.Expr{words, value, comma}},
		expr.WindowCall{Func: oneOf(r, expr.FirstValue, expr.LastValue), Args: []expr.Expr{either}},
		expr.WindowCall{Func: expr.NthValue, Args: []expr.Expr{either, small}},
		aggregate(expr.Count, filter, []expr.Expr{either}[:r.IntN(2)]...),
		aggregate(expr.Sum, filter, oneOf(r, value, value, small)),
		aggregate(expr.Max, filter, words),
		aggregate("string_agg", filter, words, comma),
	)
}

func checkWindow(t *testing.T, r *rand.Rand, g *exectest.Rig, count, partitions, batchRows int, partRows int64) (parts int) {
	key := oneOf(r, bigint, types.DecimalOf(10, 2), types.Of(types.Numeric), types.Of(types.Double))
	columns := []types.Type{bigint, integer, key, integer, text, types.Of(types.Bool)}
	n, rows := &plan.Window{Input: exectest.Input(columns...)}, randomRows(r, key, count, max(partitions, 1))
	var byPartition []plan.SortKey
	if partitions > 0 {
		n.Partition, byPartition = []int{partitionColumn}, []plan.SortKey{{Column: partitionColumn}}
	}
	for _, column := range []int{keyColumn, textColumn}[:oneOf(r, 0, 1, 1, 1, 2)] {
		n.Order = append(n.Order, plan.SortKey{Column: column, Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0})
	}
	for range 4 {
		add(n, randomCall(r, n.Input), randomFrame(r, n))
	}
	byPart := make([][]exectest.Row, (partsPerLane+1)*g.Lanes)
	w := New(n, &g.Env)
	w.(*window).partRows = partRows
	err := g.Run(r, w, exectest.Batches(r, columns, rows, batchRows), func(part int, b *vector.Batch) {
		byPart[part], parts = append(byPart[part], exectest.RowsOf(b)...), max(parts, part+1)
	})
	got := slices.Concat(byPart...)
	if err != nil || len(got) != count {
		t.Fatalf("%d rows for %d, error %v", len(got), count, err)
	}
	compare, seen := exectest.Comparer(columns, append(byPartition, n.Order...)), make([]bool, count)
	for i, want := range slices.SortedStableFunc(slices.Values(rows), compare) {
		number := got[i][numberColumn].Int.Int64()
		if compare(got[i], want) != 0 || seen[number] || got[i][textColumn] != rows[number][textColumn] ||
			g.Lanes == 1 && got[i][numberColumn] != want[numberColumn] {
			t.Fatalf("row %d is %v, want %v", i, got[i], want)
		}
		seen[number] = true
	}
	for samePartition := exectest.Comparer(columns, byPartition); len(got) > 0; {
		size := 1
		for size < len(got) && samePartition(got[0], got[size]) == 0 {
			size++
		}
		o := newOracle(n, got[:size])
		for row := range size {
			for i, c := range n.Calls {
				if value, want := got[row][len(columns)+i], o.call(c, row); value != want {
					t.Fatalf("%s%s over %+v by %v, row %d of %d: got %v, want %v", c.Func, c.Aggregate.Func, c.Frame, n.Order, row, size, value, want)
				}
			}
		}
		got = got[size:]
	}
	return parts
}

func TestWindowAgreesWithOracle(t *testing.T) {
	for seed := range uint64(200) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 1))
			g := exectest.NewRig(t, 1+r.IntN(3), 1<<30, oneOf[int64](r, 0, 1, 4<<10, 16<<10))
			if parts := checkWindow(t, r, g, r.IntN(oneOf(r, 4, 60, 300)), oneOf(r, 0, 1, 3, 40), 1+r.IntN(100), minPartRows); parts > 1 {
				t.Errorf("few rows came in %d parts", parts)
			}
		})
	}
}

func TestOnePartitionIsSharedAmongLanes(t *testing.T) {
	shared := 0
	for seed := range uint64(300) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 3))
			g, partitions := exectest.NewRig(t, 2+r.IntN(6), 1<<30, oneOf[int64](r, 0, 1, 4<<10, 16<<10)), oneOf(r, 0, 0, 1, 3)
			if checkWindow(t, r, g, 20+r.IntN(250), partitions, 1+r.IntN(100), 1+r.Int64N(8)) > 1 && partitions == 0 {
				shared++
			}
		})
	}
	if shared < 60 {
		t.Errorf("only %d windows of one partition came in parts", shared)
	}
}

func TestManyPartitionsAreSharedAmongLanes(t *testing.T) {
	for seed, spillBytes := range []int64{0, 256 << 10} {
		r := rand.New(rand.NewPCG(uint64(seed), 2))
		if parts := checkWindow(t, r, exectest.NewRig(t, 3, 1<<30, spillBytes), 70_000, 9000, vector.BatchRows, minPartRows); parts < 2 {
			t.Errorf("%d parts", parts)
		}
	}
}

func frameOf(unit expr.FrameUnit, start expr.BoundKind, before int64, end expr.BoundKind, after int64) expr.Frame {
	f := expr.Frame{Unit: unit, Start: expr.Bound{Kind: start}, End: expr.Bound{Kind: end}}
	if start == expr.Preceding {
		f.Start.Offset = constant(bigint, before)
	}
	if end == expr.Following {
		f.End.Offset = constant(bigint, after)
	}
	return f
}

// Quadratic work would not end here.
func TestOnePartitionLargerThanMemory(t *testing.T) {
	const rows, far = 1 << 20, 300_000
	n := &plan.Window{Input: exectest.Input(bigint), Order: []plan.SortKey{{}}}
	x := columnOf(n.Input, 0)
	sum := func(from, through int64) int64 {
		from, through = max(from, 0), min(through, rows-1)
		return (from + through) * (through - from + 1) / 2
	}
	var wants []func(x int64) int64
	expect := func(call expr.WindowCall, frame expr.Frame, want func(x int64) int64) {
		add(n, call, frame)
		wants = append(wants, want)
	}
	total, whole := aggregate(expr.Sum, nil, x), frameOf(expr.Rows, expr.UnboundedPreceding, 0, expr.UnboundedFollowing, 0)
	expect(expr.WindowCall{Func: expr.RowNumber}, whole, func(x int64) int64 { return x + 1 })
	expect(expr.WindowCall{Func: expr.Lag, Args: []expr.Expr{x, constant(integer, far), constant(bigint, -1)}}, whole, func(x int64) int64 { return max(x-far, -1) })
	expect(total, expr.DefaultFrame(), func(x int64) int64 { return sum(0, x) })
	expect(total, frameOf(expr.Rows, expr.Preceding, 5, expr.CurrentRow, 0), func(x int64) int64 { return sum(x-5, x) })
	expect(total, frameOf(expr.Range, expr.Preceding, far, expr.Following, far), func(x int64) int64 { return sum(x-far, x+far) })
	expect(aggregate(expr.Min, nil, x), frameOf(expr.Groups, expr.Preceding, far, expr.UnboundedFollowing, 0), func(x int64) int64 { return max(x-far, 0) })
	whole.Exclude = expr.ExcludeCurrentRow
	expect(total, whole, func(x int64) int64 { return sum(0, rows) - x })

	input := exectest.Counting(rows, 1, func(row, _ int) int64 { return int64(row) * 2654435761 % rows })
	// The first has too little memory for a second lane's calls.
	for _, c := range []struct{ limitBytes, spillBytes, cut int64 }{{8 << 20, 0, rows}, {1 << 30, 1 << 20, rows / 2}} {
		g, next := exectest.NewRig(t, 2, c.limitBytes, c.spillBytes), [2]int64{0, c.cut}
		err := g.Run(rand.New(rand.NewPCG(1, 1)), New(n, &g.Env), input, func(part int, b *vector.Batch) {
			for i, want := range wants {
				for row, got := range b.Columns[1+i].Ints {
					if x := next[part] + int64(row); got != want(x) {
						t.Fatalf("call %d, row %d: got %d, want %d", i, x, got, want(x))
					}
				}
			}
			next[part] += int64(b.Len)
		})
		if err != nil || next != [2]int64{c.cut, rows} || g.Disk.Created.Load() == 0 {
			t.Errorf("parts ended at %d, %d files, error %v", next, g.Disk.Created.Load(), err)
		}
	}
}

func TestLongValuesComeInSmallBatches(t *testing.T) {
	r, g := rand.New(rand.NewPCG(1, 1)), exectest.NewRig(t, 1, 32<<20, 0)
	long := types.TextValue(strings.Repeat("x", 100<<10))
	rows := slices.Repeat([]exectest.Row{{types.TextValue("")}}, 1000)
	rows[0] = exectest.Row{long}
	n := &plan.Window{Input: exectest.Input(text)}
	words := columnOf(n.Input, 0)
	add(n, expr.WindowCall{Func: expr.FirstValue, Args: []expr.Expr{words}}, expr.DefaultFrame())
	add(n, aggregate(expr.Max, nil, words), frameOf(expr.Rows, expr.UnboundedPreceding, 0, expr.CurrentRow, 0))
	add(n, aggregate("string_agg", nil, words, expr.Null(text)), expr.DefaultFrame())
	count := 0
	err := g.Run(r, New(n, &g.Env), exectest.Batches(r, n.Input.Types(), rows, 10), func(_ int, b *vector.Batch) {
		if count += b.Len; b.Len*len(long.Text) > 2*operator.BatchBytes {
			t.Fatalf("a batch has %d rows", b.Len)
		}
		for _, row := range exectest.RowsOf(b) {
			if row[1] != long || row[2] != long || row[3] != long {
				t.Fatal("a value is not the long one")
			}
		}
	})
	if err != nil || count != len(rows) {
		t.Errorf("%d rows, error %v", count, err)
	}
}

func TestOffsetsMayDifferBetweenPartitions(t *testing.T) {
	for _, unit := range []expr.FrameUnit{expr.Rows, expr.Range, expr.Groups} {
		for least, want := range map[int64]sqlerr.State{0: "", -1: sqlerr.InvalidFrameOffset} {
			n := &plan.Window{Input: exectest.Input(bigint, bigint), Partition: []int{0}, Order: []plan.SortKey{{Column: 1}}}
			start := expr.Bound{Kind: expr.Preceding, Offset: columnOf(n.Input, 0)}
			add(n, aggregate(expr.Count, nil), expr.Frame{Unit: unit, Start: start, End: expr.Bound{Kind: expr.CurrentRow}})
			g := exectest.NewRig(t, 1, 1<<30, 0)
			input := exectest.Counting(100, 2, func(row, column int) int64 { return []int64{int64(row/10) + least, int64(row % 10)}[column] })
			err := g.Run(rand.New(rand.NewPCG(1, 1)), New(n, &g.Env), input, func(_ int, b *vector.Batch) {
				for row, got := range b.Columns[2].Ints {
					if want := min(b.Columns[0].Ints[row], b.Columns[1].Ints[row]) + 1; got != want {
						t.Errorf("unit %d, row %d: got %d, want %d", unit, row, got, want)
					}
				}
			})
			if e, ok := errors.AsType[*sqlerr.Error](err); (err == nil) != (want == "") || ok && e.State != want {
				t.Errorf("unit %d: got %v, want %q", unit, err, want)
			}
		}
	}
}

func BenchmarkWindow(b *testing.B) {
	const rows = 1 << 22
	for name, partitions := range map[string]int64{"small": rows / 4, "one": 1} {
		b.Run(name, func(b *testing.B) {
			n := &plan.Window{Input: exectest.Input(bigint, bigint), Partition: []int{0}, Order: []plan.SortKey{{Column: 1}}}
			x := columnOf(n.Input, 1)
			add(n, expr.WindowCall{Func: expr.Rank}, expr.DefaultFrame())
			add(n, expr.WindowCall{Func: expr.Lag, Args: []expr.Expr{x}}, expr.DefaultFrame())
			add(n, aggregate(expr.Sum, nil, x), expr.DefaultFrame())
			add(n, aggregate(expr.Max, nil, x), frameOf(expr.Range, expr.Preceding, 100, expr.Following, 100))
			input := exectest.Counting(rows, 2, func(row, column int) int64 { return int64(row) * 2654435761 % [2]int64{partitions, rows}[column] })
			for b.Loop() {
				g := exectest.NewRig(b, 2, 4<<30, 0)
				if err := g.Run(rand.New(rand.NewPCG(1, 1)), New(n, &g.Env), input, func(int, *vector.Batch) {}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
