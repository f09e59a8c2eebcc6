package aggregate

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/exec/exectest"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

type row = []types.Value

var (
	bigint = types.Of(types.BigInt)
	text   = types.Of(types.Text)
	double = types.Of(types.Double)
	ample  = memory.NewBudget(1 << 40).NewAccount()
)

// input is the batches that an aggregation is given.
type input struct {
	types   []types.Type
	batches []*vector.Batch
}

func (in *input) column(i int) expr.Expr { return &expr.Column{Index: i, T: in.types[i]} }

// node groups by so many leading columns.
func (in *input) node(keys int, calls ...expr.Aggregate) *plan.Aggregate {
	n := &plan.Aggregate{Input: exectest.Input(in.types...), Aggregates: calls}
	for i := range keys {
		n.Keys = append(n.Keys, in.column(i))
	}
	return n
}

func (in *input) rows() (rows []row) {
	for _, b := range in.batches {
		rows = append(rows, exectest.RowsOf(b.Clone())...)
	}
	return rows
}

// setup is how an aggregation is run. With no limit, memory is ample.
type setup struct {
	lanes                  int
	spillBytes, limitBytes int64
}

// drive runs an aggregation on one thread, and checks that it leaves nothing behind. It returns how much it spilled.
func drive(t testing.TB, n *plan.Aggregate, in *input, s setup, r *rand.Rand, yield func(*vector.Batch)) (spilled int64, err error) {
	t.Helper()
	if s.limitBytes == 0 {
		s.limitBytes = 8 << 30
	}
	g, lane := exectest.NewRig(t, s.lanes, s.limitBytes, s.spillBytes), 0
	g.NextLane = func() int {
		if r.IntN(3) == 0 {
			lane = r.IntN(s.lanes)
		}
		return lane
	}
	err = g.Run(r, New(n, &g.Env), slices.Values(in.batches), func(_ int, b *vector.Batch) {
		if b.Rows() > 0 {
			yield(b)
		}
	})
	return g.Spill.WrittenBytes(), err
}

func results(t *testing.T, n *plan.Aggregate, in *input, s setup, r *rand.Rand) (rows []row, spilled int64, err error) {
	t.Helper()
	spilled, err = drive(t, n, in, s, r, func(b *vector.Batch) {
		if b.Len > vector.BatchRows || slices.ContainsFunc(b.Columns, func(v *vector.Vector) bool { return v.Len() != b.Len || v.HasNulls() && len(v.Nulls) != b.Len }) {
			t.Fatalf("a batch of %d rows is misshapen", b.Len)
		}
		rows = append(rows, exectest.RowsOf(b.Clone())...)
	})
	return rows, spilled, err
}

func randomInput(r *rand.Rand, domains []exectest.Domain, batches, maxRows int) *input {
	all, columns := exectest.RandomBatches(r, domains, batches, maxRows)
	return &input{columns, all}
}

func generated(batches int, columns []types.Type, value func(row, column int) types.Value) *input {
	return &input{columns, exectest.Generated(batches, columns, value)}
}
