package exec

import (
	"math/rand/v2"
	"testing"

	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

func checkSort(t *testing.T, r *rand.Rand, data *table, top int64, lanes int) {
	t.Helper()
	n := &plan.Sort{Input: data.node(), Top: top}
	for range 1 + r.IntN(3) {
		n.Keys = append(n.Keys, plan.SortKey{Column: r.IntN(len(data.types)), Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0})
	}
	want := sorted(data.types, n.Keys, data.rows())
	if top > 0 {
		want = want[:min(int(top), len(want))]
	}
	got := must(run(t, n, data, lanes, r))
	checkList(t, data.types, n.Keys, got, want)
	if lanes == 1 {
		checkList(t, data.types, ascending(len(data.types)), got, want)
	} else if top == 0 {
		checkBag(t, data.types, got, want)
	}
}

func TestSortAgreesWithOracle(t *testing.T) {
	eachSeed(t, 150, func(t *testing.T, r *rand.Rand) {
		data := randomTable(r, randomDomains(r, 3), r.IntN(20), []int{5, 200, 600}[r.IntN(3)])
		checkSort(t, r, data, []int64{0, 0, 1, 7, 100, 900, 1 << 62}[r.IntN(7)], 1+r.IntN(4))
	})
}

func TestSortOfSeveralRunsAgreesWithOracle(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 4))
	data := randomTable(r, []domain{{t: bigint, size: 5000, nulls: true}, {t: text, size: 300}}, 80, vector.BatchRows)
	checkSort(t, r, data, 0, 1)
	checkSort(t, r, data, 20_000, 1)
}

// Rows that arrive in the worst order each beat the cutoff, so it is old runs that must go.
func TestTopRowsNeedLittleMemory(t *testing.T) {
	const batches = 200
	data := generated(batches, []types.Type{bigint}, rowNumber)
	for _, descending := range []bool{false, true} {
		n := &plan.Sort{Input: data.node(), Keys: []plan.SortKey{{Descending: descending}}, Top: 3000}
		var got, want []row
		q := New(n, 1, memory.NewBudget(1<<20).NewAccount())
		if err := drive(q, data, rand.New(rand.NewPCG(1, 1)), func(b *vector.Batch) { got = append(got, rowsOf(b)...) }); err != nil {
			t.Fatal(err)
		}
		for i := range int(n.Top) {
			if descending {
				i = batches*vector.BatchRows - 1 - i
			}
			want = append(want, row{rowNumber(i, 0)})
		}
		checkList(t, data.types, n.Keys, got, want)
	}
}
