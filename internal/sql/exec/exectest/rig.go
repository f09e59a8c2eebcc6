// Package exectest makes input for operators, drives them, and orders rows plainly to check them against.
package exectest

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/exec/spill"
	"github.com/troupe-db/troupe/internal/sql/exec/spill/spilltest"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// Input returns a node that has the given columns.
func Input(columns ...types.Type) plan.Node {
	n := &plan.Scan{Table: &catalog.Table{Name: "t"}}
	for i, t := range columns {
		n.Table.Columns, n.Columns = append(n.Table.Columns, catalog.Column{Type: t}), append(n.Columns, i)
	}
	return n
}

// Must panics on an error.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Call returns a call of an aggregate.
func Call(f expr.AggregateFunc, distinct bool, args ...expr.Expr) expr.Aggregate {
	return Must((expr.Builder{}).Aggregate(expr.Aggregate{Func: f, Args: args, Distinct: distinct}))
}

// Rig is a query's surroundings, with a disk in memory.
type Rig struct {
	operator.Env
	Disk spilltest.Disk
	// NextLane, unless nil, says which lane takes a batch.
	NextLane func() int
}

// NewRig returns surroundings whose memory and files must all be given back by the end of the test.
func NewRig(t testing.TB, lanes int, limitBytes, spillBytes int64) *Rig {
	g := &Rig{}
	g.Env = operator.Env{Lanes: lanes, Spaces: make([]*expr.Workspace, lanes), Account: memory.NewBudget(limitBytes).NewAccount(), Spill: spill.NewStore(&g.Disk), SpillBytes: spillBytes}
	t.Cleanup(func() {
		if held, open := g.Account.Held(), g.Disk.Open.Load(); held != 0 || open != 0 {
			t.Errorf("%d bytes and %d files are left", held, open)
		}
	})
	return g
}

// Run passes batches through b and closes it. Lanes take turns as r chooses, and so do the parts of the result.
func (g *Rig) Run(r *rand.Rand, b operator.Breaker, input func(func(*vector.Batch) bool), yield func(part int, rows *vector.Batch)) error {
	defer b.Close()
	for batch := range input {
		if batch.Rows() == 0 {
			continue
		}
		if _, err := b.Consume(g.pickLane(r), batch); err != nil {
			return err
		}
	}
	for work := b.Next(); work != nil; work = b.Next() {
		if err := TakeTurns(r, work.Lanes(), work.Step); err != nil {
			return err
		}
	}
	result := b.Result()
	sources := make([]vector.Source, result.Parts())
	for part := range sources {
		sources[part] = result.Open(part)
		defer sources[part].Close()
	}
	return TakeTurns(r, len(sources), func(part int) (bool, error) {
		rows, err := sources[part].Next()
		if err == nil && rows != nil {
			yield(part, rows)
		}
		return rows == nil, err
	})
}

func (g *Rig) pickLane(r *rand.Rand) int {
	if g.NextLane != nil {
		return g.NextLane()
	}
	return r.IntN(g.Lanes)
}

// TakeTurns steps lanes, in an order that r chooses, until all are done.
func TakeTurns(r *rand.Rand, count int, step func(int) (bool, error)) error {
	for live := r.Perm(count); len(live) > 0; {
		i := r.IntN(len(live))
		if done, err := step(live[i]); err != nil {
			return err
		} else if done {
			live = slices.Delete(live, i, i+1)
		}
	}
	return nil
}

// Batches cuts rows into batches of up to so many, of which some have a selection.
func Batches(r *rand.Rand, columns []types.Type, rows []Row, most int) func(func(*vector.Batch) bool) {
	return func(yield func(*vector.Batch) bool) {
		b := vector.NewBatch(columns)
		for len(rows) > 0 {
			b.Reset()
			for length, sparse := 1+r.IntN(most), r.IntN(3) == 0; len(rows) > 0 && (b.Len < length || sparse && b.Sel == nil); {
				if b.AppendValues(rows[0]...); sparse {
					if b.Len > 1 && r.IntN(2) == 0 {
						continue
					}
					b.Sel = append(b.Sel, int32(b.Len-1))
				}
				rows = rows[1:]
			}
			if !yield(b) {
				return
			}
		}
	}
}

// Counting yields so many rows of integers, which value computes.
func Counting(rows, columns int, value func(row, column int) int64) func(func(*vector.Batch) bool) {
	return func(yield func(*vector.Batch) bool) {
		b := vector.NewBatch(slices.Repeat([]types.Type{types.Of(types.BigInt)}, columns))
		for from := 0; from < rows; from += vector.BatchRows {
			b.Reset()
			b.Len = min(vector.BatchRows, rows-from)
			for c, v := range b.Columns {
				for i := range b.Len {
					v.Ints = append(v.Ints, value(from+i, c))
				}
			}
			if !yield(b) {
				return
			}
		}
	}
}
