package exec

import (
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/vector"
)

// streamer is one lane's instance of an operator that keeps no rows.
type streamer interface {
	// Eval turns a batch into one that is valid until the next call, and may share its vectors.
	Eval(in *vector.Batch) (*vector.Batch, error)
}

func projecting(exprs []expr.Expr) func() streamer {
	return func() streamer { return expr.Compile(exprs) }
}

func filtering(condition expr.Expr) func() streamer {
	return func() streamer { return &filterer{filter: expr.CompileFilter(condition)} }
}

type filterer struct {
	filter *expr.Filter
	out    vector.Batch
}

func (f *filterer) Eval(in *vector.Batch) (*vector.Batch, error) {
	rows, err := f.filter.Select(in)
	f.out = narrowed(in, rows)
	return &f.out, err
}

// narrowed returns a view of b in which only the given rows count.
func narrowed(b *vector.Batch, rows []int32) vector.Batch {
	if len(rows) == b.Len {
		rows = nil
	}
	return vector.Batch{Columns: b.Columns, Len: b.Len, Sel: rows}
}

// window is a Limit. The lanes share it, and number their rows as they arrive.
type window struct {
	offset, count int64
	arrived       atomic.Int64
}

// isPassed reports whether no further row can be wanted.
func (w *window) isPassed() bool { return w.count >= 0 && w.arrived.Load()-w.offset >= w.count }

func (w *window) limiting() streamer { return &limiter{window: w} }

type limiter struct {
	window *window
	out    vector.Batch
}

func (l *limiter) Eval(in *vector.Batch) (*vector.Batch, error) {
	w, rows := l.window, operator.Rows(in)
	size := int64(len(rows))
	// first is the place of the batch's first row in the window, or negative.
	first := w.arrived.Add(size) - size - w.offset
	rows = rows[min(max(-first, 0), size):]
	if w.count >= 0 {
		rows = rows[:min(max(w.count-max(first, 0), 0), int64(len(rows)))]
	}
	l.out = narrowed(in, rows)
	return &l.out, nil
}
