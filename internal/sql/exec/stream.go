package exec

import (
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector"
)

// mapper is a streaming operator that turns each batch into one other.
type mapper struct {
	apply func(in *vector.Batch) (*vector.Batch, error)
	// rowWork is what a row costs.
	rowWork int
	in      *vector.Batch
}

func (m *mapper) Start(in *vector.Batch) { m.in = in }

func (m *mapper) Next() (operator.Yield, error) {
	out, err := m.apply(m.in)
	return operator.Yield{Batch: out, Work: m.rowWork * m.in.Rows()}, err
}

// workOf returns about what a row costs some expressions.
func workOf(exprs ...expr.Expr) (work int) {
	for _, e := range exprs {
		work += expr.Size(e) / 2
	}
	return work
}

func projecting(exprs []expr.Expr) opener {
	return func(space *expr.Workspace) operator.Streamer {
		return &mapper{apply: space.Compile(exprs).Eval, rowWork: workOf(exprs...)}
	}
}

func filtering(condition expr.Expr) opener {
	return func(space *expr.Workspace) operator.Streamer {
		return selecting(space.CompileFilter(condition).Select, workOf(condition))
	}
}

// selecting returns an operator that keeps the rows that choose lists.
func selecting(choose func(in *vector.Batch) ([]int32, error), rowWork int) operator.Streamer {
	var out vector.Batch
	return &mapper{rowWork: rowWork, apply: func(in *vector.Batch) (*vector.Batch, error) {
		rows, err := choose(in)
		out = operator.Narrowed(in, rows)
		return &out, err
	}}
}

// picking returns an operator that keeps some columns.
func picking(columns []int) opener {
	return func(*expr.Workspace) operator.Streamer {
		return &mapper{apply: func(in *vector.Batch) (*vector.Batch, error) { return in.Project(columns), nil }}
	}
}

// counting returns an outlet that counts a node's rows on their way to out, if anyone asks.
func (s *scheduler) counting(out *outlet, tally *tally) *outlet {
	if tally == nil {
		return out
	}
	return out.behind(tally, s.perLane(func(*expr.Workspace) operator.Streamer {
		return &mapper{apply: func(in *vector.Batch) (*vector.Batch, error) { return in, nil }}
	}))
}

// limit is one run of a Limit. The lanes share it, and number their rows as they arrive.
type limit struct {
	offset, count int64
	arrived       atomic.Int64
	// next is the limit that its rows meet next, or nil.
	next *limit
}

func (s *scheduler) limiting(node *plan.Limit, out *outlet, tally *tally) *outlet {
	l := &limit{offset: node.Offset, count: node.Count, next: out.limit}
	o := out.behind(tally, s.perLane(func(*expr.Workspace) operator.Streamer { return selecting(l.admit, 0) }))
	o.limit = l
	return o
}

// isPassed reports whether no further row can be wanted.
func (l *limit) isPassed() bool {
	for ; l != nil; l = l.next {
		if l.count == 0 || l.count > 0 && l.arrived.Load()-l.offset >= l.count {
			return true
		}
	}
	return false
}

func (l *limit) admit(in *vector.Batch) ([]int32, error) {
	rows := operator.Rows(in)
	size := int64(len(rows))
	// first is the place of the batch's first row among those wanted, or negative.
	first := l.arrived.Add(size) - size - l.offset
	rows = rows[min(max(-first, 0), size):]
	if l.count >= 0 {
		rows = rows[:min(max(l.count-max(first, 0), 0), int64(len(rows)))]
	}
	return rows, nil
}
