package aggregate

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/exec/aggregate/state"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/exec/order"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	// minSharePages is the least that repays a lane, which also reads a page of each neighbour.
	minSharePages = 4
	noColumn      = -1
)

// rowOrder is the rows that a call wants, in terms of the inputs.
type rowOrder struct {
	// keys start with those of the groups.
	keys []plan.SortKey
	// gate is a column that is NULL in the rows to leave out, or noColumn.
	gate int
	// distinct leaves out a row whose keys are those of the row before.
	distinct bool
}

func (a *Aggregation) orderOf(call expr.Aggregate) rowOrder {
	o := rowOrder{gate: noColumn, distinct: call.Distinct}
	for _, column := range a.main.keyColumns {
		o.keys = append(o.keys, plan.SortKey{Column: column})
	}
	keys := slices.Clone(call.OrderBy)
	for i := 0; call.Distinct && i < len(call.Args); i++ {
		keys = append(keys, expr.Ordering{Expr: call.Args[i]})
	}
	for _, key := range keys {
		if _, constant := key.Expr.(*expr.Const); constant && len(o.keys) > 0 {
			continue
		}
		column := a.inputs.Intern(expr.OrderKey(state.Guarded(key.Expr, call.Filter)))
		if !slices.ContainsFunc(o.keys, func(earlier plan.SortKey) bool { return earlier.Column == column }) {
			o.keys = append(o.keys, plan.SortKey{Column: column, Descending: key.Descending, NullsFirst: key.NullsFirst})
		}
	}
	if call.Filter != nil {
		o.gate = a.inputs.Intern(state.Where(expr.Bool(true), call.Filter))
	}
	return o
}

// sortedFeed computes the calls that want the same rows in the same order. It is a sink of the
// inputs. Once its sort is done it is a Scan of each group's keys, and then each call's result.
type sortedFeed struct {
	rowOrder
	main   *grouping
	feed   int
	inputs *inputs
	// columns lists the inputs that the sort carries, which start with the keys.
	columns []int
	layout  state.Layout
	calls   []sortedCall

	sort  *order.Sort
	lanes []*gateLane
	// pages are the sorted rows.
	pages []*order.Page
}

// sortedCall is the call of that number in the layout, or an ordered-set aggregate of the sort's columns.
type sortedCall struct {
	expr.Aggregate
	number int
}

// gateLane is one lane's scratch for giving the wanted rows to the sort.
type gateLane struct {
	rows []int32
	out  vector.Batch
}

func newSortedFeed(o rowOrder, main *grouping, in *inputs) *sortedFeed {
	f := &sortedFeed{rowOrder: o, main: main, feed: main.addFeed(), inputs: in}
	for _, key := range o.keys {
		f.columns = append(f.columns, key.Column)
	}
	return f
}

// carry returns the column in which the sort carries e.
func (f *sortedFeed) carry(e expr.Expr) int {
	input := f.inputs.Intern(e)
	if !slices.Contains(f.columns, input) {
		f.columns = append(f.columns, input)
	}
	return slices.Index(f.columns, input)
}

// add takes a call, and returns the column of the Scan that will have its results.
func (f *sortedFeed) add(call expr.Aggregate) int {
	filter := call.Filter
	call.Filter = nil
	call = call.Map(func(e expr.Expr) expr.Expr { return state.Guarded(e, filter) })
	added := sortedCall{Aggregate: call}
	if call.WithinGroup {
		added.Aggregate = call.Map(func(e expr.Expr) expr.Expr {
			if call.Func.IsHypothetical() {
				e = expr.OrderKey(e)
			}
			if _, constant := e.(*expr.Const); constant {
				return e
			}
			return &expr.Column{Index: f.carry(e), T: e.Type()}
		})
	} else {
		var columns []int
		for _, e := range state.Inputs(call) {
			columns = append(columns, f.carry(e))
		}
		added.number = f.layout.Add(call, columns)
	}
	f.calls = append(f.calls, added)
	return len(f.main.keyColumns) + len(f.calls) - 1
}

func (f *sortedFeed) types() (columns []types.Type) {
	for _, column := range f.columns {
		columns = append(columns, f.inputs.Exprs[column].Type())
	}
	return columns
}

// start makes the sort, once all calls are added.
func (f *sortedFeed) start(env *operator.Env) {
	keys := slices.Clone(f.keys)
	for i := range keys {
		keys[i].Column = i
	}
	f.sort, f.lanes = order.NewPaged(f.types(), keys, env), make([]*gateLane, env.Lanes)
}

// Consume implements operator.Sink.
func (f *sortedFeed) Consume(lane int, b *vector.Batch) (pause bool, err error) {
	if f.lanes[lane] == nil {
		f.lanes[lane] = &gateLane{out: vector.Batch{Columns: make([]*vector.Vector, len(f.columns))}}
	}
	l := f.lanes[lane]
	for i, column := range f.columns {
		l.out.Columns[i] = b.Columns[column]
	}
	if l.out.Len, l.out.Sel = b.Len, b.Sel; f.gate != noColumn {
		l.rows = slices.DeleteFunc(append(l.rows[:0], operator.Rows(b)...), func(row int32) bool { return b.Columns[f.gate].IsNull(int(row)) })
		if l.out.Sel = l.rows; len(l.rows) == 0 {
			return false, nil
		}
	}
	return f.sort.Consume(lane, &l.out)
}

// sorting is the stage that follows the input.
func (f *sortedFeed) sorting() operator.Work {
	work := f.sort.Next()
	if work == nil {
		f.pages = f.sort.Pages()
	}
	return work
}

// release frees the sorted rows. It is the stage that follows the Scan.
func (f *sortedFeed) release() operator.Work {
	f.sort.Close()
	f.pages = nil
	return nil
}

// Parts implements vector.Scan. All rows of a group are in one.
func (f *sortedFeed) Parts() int {
	if len(f.main.keyColumns) == 0 {
		return 1
	}
	return max(min(len(f.lanes), len(f.pages)/minSharePages), 1)
}

// Open implements vector.Scan.
func (f *sortedFeed) Open(part int) vector.Source { return newReducer(f, newShare(f, part)) }
