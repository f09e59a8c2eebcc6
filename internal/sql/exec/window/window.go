// Package window computes window functions.
//
// The input is sorted by partition and order, together with every value that
// the calls will need. That gives pages, in memory or on disk, and rows are known
// by their numbers in this one sequence. Two bits a row then mark where partitions
// and groups of peers start. The result is cut into parts, between partitions or
// within a huge one. A source walks its part a page at a time, and calls reach
// other rows through a small cache, so no partition need fit in memory.
package window

import (
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/exec/order"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector"
)

type window struct {
	env    *operator.Env
	layout *layout
	// err is a fault of the calls themselves, which is raised even if there are no rows.
	err error
	// programs compute each lane's rows for the sort.
	programs   []*expr.Program
	sort       *order.Sort
	table      *table
	keepsOrder bool
	// partRows is the least that is worth a part.
	partRows int64
	// cuts has the first row of each part, and then the number of rows.
	cuts []int64
}

// New prepares a window. Few rows come out in the window's order in one part, and so do those of
// one partition if the node KeepsOrder. Peers that came on one lane keep their order.
func New(node *plan.Window, env *operator.Env) operator.Breaker {
	w := &window{env: env, programs: make([]*expr.Program, env.Lanes), keepsOrder: node.KeepsOrder, partRows: minPartRows}
	w.layout, w.err = newLayout(node)
	w.sort = order.NewPaged(expr.Types(w.layout.stored.Exprs), w.layout.keys, env)
	return w
}

func (w *window) Consume(lane int, b *vector.Batch) (pause bool, err error) {
	if w.err != nil {
		return false, w.err
	}
	if stored := w.layout.stored.Exprs; len(stored) > w.layout.inputs {
		if w.programs[lane] == nil {
			w.programs[lane] = w.env.Spaces[lane].Compile(stored)
		}
		if b, err = w.programs[lane].Eval(b); err != nil {
			return false, err
		}
	}
	return w.sort.Consume(lane, b)
}

func (w *window) Next() operator.Work {
	if w.err != nil {
		return failure{w.err}
	}
	if w.table != nil {
		return nil
	}
	w.programs = nil
	if work := w.sort.Next(); work != nil {
		return work
	}
	if w.table, w.err = newTable(w.sort.Pages(), w.layout, w.env.Account); w.err != nil {
		return failure{w.err}
	}
	if w.table.rows == 0 || len(w.layout.keys) == 0 {
		return nil
	}
	return newMarking(w.table, w.env)
}

type failure struct{ err error }

func (f failure) Lanes() int             { return 1 }
func (f failure) Step(int) (bool, error) { return false, f.err }

func (w *window) Result() vector.Scan {
	w.cuts = w.cut()
	return w
}

// Parts implements vector.Scan.
func (w *window) Parts() int { return len(w.cuts) - 1 }

// Open implements vector.Scan.
func (w *window) Open(part int) vector.Source {
	return newSource(w.table, w.env, w.cuts[part], w.cuts[part+1])
}

func (w *window) Close() {
	w.sort.Close()
	if w.table != nil {
		w.table.close()
		w.table = nil
	}
}
