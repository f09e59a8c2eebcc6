package aggregate

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/exec/aggregate/state"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector"
)

// inputs is the columns that an aggregation computes of each batch.
type inputs struct {
	expr.List
	// preludes come first, and each adds its columns to the batch.
	preludes [][]expr.Expr
	lanes    []*evaluator
}

type evaluator struct {
	preludes []*expr.Program
	program  *expr.Program
	widened  vector.Batch
}

// settleVolatile returns a node's calls with each volatile expression
// replaced by a column of a prelude. The inputs repeat expressions, which must agree.
func (in *inputs) settleVolatile(node *plan.Aggregate, lanes int) []expr.Aggregate {
	in.lanes = make([]*evaluator, lanes)
	var prelude []expr.Expr
	var width int
	settle := func(e, filter expr.Expr) expr.Expr {
		if !expr.IsVolatile(e) {
			return e
		}
		if in.preludes == nil && prelude == nil {
			width = len(node.Input.Types())
		}
		prelude, width = append(prelude, state.Guarded(e, filter)), width+1
		return &expr.Column{Index: width - 1, T: e.Type()}
	}
	endPrelude := func() {
		if prelude != nil {
			in.preludes, prelude = append(in.preludes, prelude), nil
		}
	}
	calls := slices.Clone(node.Aggregates)
	for i := range calls {
		calls[i].Filter = settle(calls[i].Filter, nil)
	}
	endPrelude()
	for i, call := range calls {
		calls[i] = call.Map(func(e expr.Expr) expr.Expr { return settle(e, call.Filter) })
	}
	endPrelude()
	return calls
}

func (in *inputs) eval(lane int, space *expr.Workspace, b *vector.Batch) (*vector.Batch, error) {
	e := in.lanes[lane]
	if e == nil {
		e = &evaluator{program: space.Compile(in.Exprs)}
		for _, prelude := range in.preludes {
			e.preludes = append(e.preludes, space.Compile(prelude))
		}
		in.lanes[lane] = e
	}
	for _, prelude := range e.preludes {
		more, err := prelude.Eval(b)
		if err != nil {
			return nil, err
		}
		columns := append(append(e.widened.Columns[:0], b.Columns...), more.Columns...)
		e.widened = vector.Batch{Columns: columns, Len: b.Len, Sel: b.Sel}
		b = &e.widened
	}
	return e.program.Eval(b)
}
