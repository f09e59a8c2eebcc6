package aggregate

import (
	"math/rand/v2"
	"testing"

	"github.com/troupe-db/troupe/internal/sql/exec/exectest"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

func orderedArray(in *input, column int) expr.Aggregate {
	return exectest.Must(expr.Builder{}.Aggregate(expr.Aggregate{
		Func: expr.ArrayAgg, Args: []expr.Expr{in.column(column)}, OrderBy: []expr.Ordering{{Expr: in.column(column)}},
	}))
}

// Groups are shorter than a page, or span several lanes' shares.
func TestSortedGroupsAreSharedAmongLanes(t *testing.T) {
	exectest.EachSeed(t, 40, func(t *testing.T, r *rand.Rand) {
		groupRows := []int{1, 16, 100, 700, vector.BatchRows}[r.IntN(5)]
		in := generated(1, []types.Type{bigint, bigint}, func(row, column int) types.Value {
			return types.IntValue([]int64{int64(row / groupRows), r.Int64N(50)}[column])
		})
		n, s := in.node(1, orderedArray(in, 1)), setup{lanes: 5 + r.IntN(12), spillBytes: 4 << 10}
		check(t, r, in, n, s)

		g := exectest.NewRig(t, s.lanes, 1<<30, s.spillBytes)
		a := New(n, &g.Env)
		if err := g.Run(r, a, func(yield func(*vector.Batch) bool) { yield(in.batches[0]) }, func(int, *vector.Batch) {}); err != nil {
			t.Fatal(err)
		}
		if lanes := a.passes[0].Lanes(); lanes != s.lanes {
			t.Errorf("%d of %d lanes read the sort", lanes, s.lanes)
		}
	})
}

func TestLongResultTakesManySteps(t *testing.T) {
	const batches = 2 * operator.BatchBytes / 8 / vector.BatchRows
	in := generated(batches, []types.Type{bigint}, func(row, _ int) types.Value { return types.IntValue(int64(row)) })
	g, r := exectest.NewRig(t, 1, 1<<30, 0), rand.New(rand.NewPCG(1, 1))
	steps, elements := 0, 0
	input := exectest.Counting(batches*vector.BatchRows, 1, func(row, _ int) int64 { return int64(row) })
	err := g.Run(r, New(in.node(0, exectest.Call(expr.ArrayAgg, false, in.column(0))), &g.Env), input, func(_ int, b *vector.Batch) {
		if steps++; b.Rows() > 0 {
			array := types.ReadArray(b.Columns[0].Text(0))
			elements = array.Len()
		}
	})
	if err != nil || elements != batches*vector.BatchRows || steps < batches/4 {
		t.Errorf("%d elements in %d steps, error %v", elements, steps, err)
	}
}
