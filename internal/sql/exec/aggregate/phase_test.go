package aggregate

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/sql/exec/exectest"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
)

func TestPhasesAgreeWithOracle(t *testing.T) {
	exectest.EachSeed(t, 150, func(t *testing.T, r *rand.Rand) {
		in := randomFilterable(r, r.IntN(9), []int{5, 200, 700}[r.IntN(3)])
		whole := in.node(r.IntN(3))
		for calls := r.IntN(7); len(whole.Aggregates) < calls; {
			call := randomCall(r, in, true)
			if _, canSplit := States(&plan.Aggregate{Input: whole.Input, Aggregates: []expr.Aggregate{call}}); canSplit {
				whole.Aggregates = append(whole.Aggregates, call)
			}
		}
		partial, final := *whole, *whole
		partial.States, _ = States(whole)
		partial.Phase, final.Phase, final.Input = plan.Partial, plan.Final, &partial
		s, states := setup{lanes: 1, spillBytes: []int64{0, 2 << 10}[r.IntN(2)]}, &input{types: partial.Types()}
		var got []row
		var err error
		// Shares are merged in their order, so lists keep theirs.
		for share := range slices.Chunk(append(in.batches, vector.NewBatch(in.types)), 3) {
			if err == nil {
				_, err = drive(t, &partial, &input{in.types, share}, s, r, func(b *vector.Batch) { states.batches = append(states.batches, b.Clone()) })
			}
		}
		if err == nil {
			got, _, err = results(t, &final, states, s, r)
		}
		want, wantErr := oracle(whole, in.rows())
		if err != nil || wantErr != nil {
			if err == nil || wantErr == nil || sqlerr.From(err).State != sqlerr.From(wantErr).State {
				t.Fatalf("error %v, want %v", err, wantErr)
			}
			return
		}
		checkGroups(t, whole, s, got, want)
	})
}
