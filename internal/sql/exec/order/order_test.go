package order

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/sql/exec/exectest"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

var (
	bigint = types.Of(types.BigInt)
	// The first column numbers the rows.
	columns = []types.Type{bigint, bigint, types.Of(types.Double), types.Of(types.Numeric), types.Of(types.Text)}
)

func randomRows(r *rand.Rand, count int) []exectest.Row {
	values, stem := []int{1, 4, 300, 1 << 40}[r.IntN(4)], strings.Repeat("x", []int{0, 7, 14, 70}[r.IntN(4)])
	rows := make([]exectest.Row, count)
	for i := range rows {
		n := func() int64 { return int64(r.IntN(values) - values/2) }
		rows[i] = exectest.Row{
			types.IntValue(int64(i)), types.IntValue(n()), types.FloatValue([]float64{float64(n()) / 4, math.NaN(), math.Inf(-1)}[max(r.IntN(20)-17, 0)]),
			{Int: types.Int128Of(n()), Scale: uint8(r.IntN(2))}, types.TextValue(fmt.Sprint(stem, n())),
		}
		if column := 1 + r.IntN(40); column < len(columns) {
			rows[i][column] = types.Null
		}
	}
	return rows
}

func checkSort(t *testing.T, r *rand.Rand, g *exectest.Rig, rows []exectest.Row, top int64, batchRows int) {
	n := &plan.Sort{Input: exectest.Input(columns...), Top: top}
	for range r.IntN(4) {
		n.Keys = append(n.Keys, plan.SortKey{Column: r.IntN(len(columns)), Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0})
	}
	compare := exectest.Comparer(columns, n.Keys)
	want := slices.SortedStableFunc(slices.Values(rows), compare)
	if top > 0 {
		want = want[:min(top, int64(len(want)))]
	}
	var got []exectest.Row
	err := g.Run(r, New(n, &g.Env, nil), exectest.Batches(r, columns, rows, batchRows), func(_ int, b *vector.Batch) {
		got = append(got, exectest.RowsOf(b)...)
	})
	if err != nil || len(got) != len(want) {
		t.Fatalf("got %d rows and error %v, want %d", len(got), err, len(want))
	}
	whole := exectest.Comparer(columns, []plan.SortKey{{Column: 1}, {Column: 2}, {Column: 3}, {Column: 4}})
	seen := make([]bool, len(rows))
	for i, row := range got {
		number := row[0].Int.Int64()
		if compare(row, want[i]) != 0 || whole(row, rows[number]) != 0 || seen[number] || g.Lanes == 1 && row[0] != want[i][0] {
			t.Fatalf("by %v, row %d is %v, want %v", n.Keys, i, row, want[i])
		}
		seen[number] = true
	}
}

func TestSortAgreesWithOracle(t *testing.T) {
	for seed := range uint64(100) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 1))
			g := exectest.NewRig(t, 1+r.IntN(4), 1<<30, []int64{0, 1, 4 << 10, 32 << 10}[r.IntN(4)])
			rows := randomRows(r, r.IntN([]int{5, 500, 4000}[r.IntN(3)]))
			checkSort(t, r, g, rows, []int64{0, 0, 0, 1, 7, 100, 900, 1 << 62}[r.IntN(8)], 1+r.IntN(300))
		})
	}
}

func TestSortOfSeveralRunsAgreesWithOracle(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 4))
	for _, limitBytes := range []int64{1 << 30, 12 << 20} {
		rows := randomRows(r, 100_000)
		checkSort(t, r, exectest.NewRig(t, 3, limitBytes, 0), rows, 0, vector.BatchRows)
		checkSort(t, r, exectest.NewRig(t, 1, limitBytes, 0), rows, 60_000, vector.BatchRows)
	}
}

// scattered is a permutation of the numbers below a power of two.
func scattered(rows int) func(row, column int) int64 {
	return func(row, _ int) int64 { return int64(uint(row) * 2654435761 % uint(rows)) }
}

func TestSortFarLargerThanMemory(t *testing.T) {
	const rows = 1 << 20
	for _, top := range []int64{0, rows / 2} {
		g, next := exectest.NewRig(t, 2, 6<<20, 0), int64(0)
		n := &plan.Sort{Input: exectest.Input(bigint, bigint), Keys: []plan.SortKey{{}}, Top: top}
		err := g.Run(rand.New(rand.NewPCG(1, 1)), New(n, &g.Env, nil), exectest.Counting(rows, 2, scattered(rows)), func(_ int, b *vector.Batch) {
			for _, got := range b.Columns[1].Ints {
				if next++; got != next-1 {
					t.Fatalf("row %d is %d", next-1, got)
				}
			}
		})
		if err != nil || next != rows-top {
			t.Errorf("top %d: %d rows, error %v", top, next, err)
		}
	}
}

func TestHugeValuesComeInSmallBatches(t *testing.T) {
	r, g, text := rand.New(rand.NewPCG(1, 1)), exectest.NewRig(t, 2, 32<<20, 0), []types.Type{types.Of(types.Text)}
	var rows []exectest.Row
	stem := strings.Repeat("x", 400<<10)
	for _, i := range r.Perm(120) {
		rows = append(rows, exectest.Row{types.TextValue(fmt.Sprintf("%s%03d", stem, i))})
	}
	next := 0
	n := &plan.Sort{Input: exectest.Input(text...), Keys: []plan.SortKey{{}}}
	err := g.Run(r, New(n, &g.Env, nil), exectest.Batches(r, text, rows, 1), func(_ int, b *vector.Batch) {
		if b.Len*len(stem) > operator.BatchBytes {
			t.Fatalf("a batch has %d rows", b.Len)
		}
		for row := range b.Len {
			if got := string(b.Columns[0].Text(row)[len(stem):]); got != fmt.Sprintf("%03d", next) {
				t.Fatalf("row %d ends in %s", next, got)
			}
			next++
		}
	})
	if err != nil || next != len(rows) {
		t.Errorf("%d rows, error %v", next, err)
	}
}

// Rows that arrive in the worst order each beat the cutoff, so it is old runs that must go.
func TestTopRowsNeedLittleMemoryAndTightenTheirScan(t *testing.T) {
	const rows, top = 200 * vector.BatchRows, 3000
	for _, descending := range []bool{false, true} {
		g := exectest.NewRig(t, 1, 2<<20, 0)
		n := &plan.Sort{Input: exectest.Input(bigint), Keys: []plan.SortKey{{Descending: descending}}, Top: top}
		var cutoff filter.Condition
		got := vector.NewBatch(n.Types())
		sort := New(n, &g.Env, func(c filter.Condition) { cutoff = c })
		input := exectest.Counting(rows, 1, func(row, _ int) int64 { return int64(row) })
		if err := g.Run(rand.New(rand.NewPCG(1, 1)), sort, input, func(_ int, b *vector.Batch) { got.Append(b) }); err != nil {
			t.Fatal(err)
		}
		first, step, bound := int64(0), int64(1), cutoff.High
		if descending {
			first, step, bound = rows-1, -1, cutoff.Low
		}
		for i, value := range got.Columns[0].Ints {
			if value != first+step*int64(i) {
				t.Fatalf("row %d is %d", i, value)
			}
		}
		if admitted := (bound.Value.Int.Int64()-first)*step + 1; got.Len != top || !bound.Set || admitted < top || admitted > top+top/4 {
			t.Errorf("%d rows, and the cutoff %v", got.Len, cutoff)
		}
		if g.Disk.Created.Load() > 0 {
			t.Error("it spilled")
		}
	}
}

func TestSortClosesAtAnyStep(t *testing.T) {
	for steps, finished := 0, false; !finished; steps = 2*steps + 1 {
		g := exectest.NewRig(t, 2, 1<<30, 64<<10)
		s := New(&plan.Sort{Input: exectest.Input(bigint), Keys: []plan.SortKey{{}}}, &g.Env, nil)
		for b := range exectest.Counting(1<<16, 1, scattered(1<<16)) {
			if _, err := s.Consume(steps%2, b); err != nil {
				t.Fatal(err)
			}
		}
		for left := steps; left > 0 && !finished; {
			work := s.Next()
			finished = work == nil
			for lane := 0; !finished && lane < work.Lanes() && left > 0; left-- {
				if done, err := work.Step(lane); err != nil {
					t.Fatal(err)
				} else if done {
					lane++
				}
			}
		}
		s.Close()
	}
}

func BenchmarkSort(b *testing.B) {
	const rows = 1 << 23
	for name, limitBytes := range map[string]int64{"resident": 4 << 30, "spilled": 256 << 20} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				g := exectest.NewRig(b, 2, limitBytes, 0)
				n := &plan.Sort{Input: exectest.Input(bigint, bigint), Keys: []plan.SortKey{{}}}
				input := exectest.Counting(rows, 2, scattered(rows))
				if err := g.Run(rand.New(rand.NewPCG(1, 1)), New(n, &g.Env, nil), input, func(int, *vector.Batch) {}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
