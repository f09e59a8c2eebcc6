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
	// maxSorts bounds the sorts that share a feed's groups, since each takes its own share of memory.
	maxSorts = 4
	noColumn = -1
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
// inputs. Once its sorts are done it is a Scan of each group's keys, and then each call's result.
type sortedFeed struct {
	rowOrder
	main   *grouping
	feed   int
	inputs *inputs
	// columns lists the inputs that the sorts carry, which start with the keys.
	columns []int
	layout  state.Layout
	calls   []sortedCall

	sorts []operator.Breaker
	lanes []*dealer
}

// sortedCall is the call of that number in the layout, or an ordered-set aggregate of the sorts' columns.
type sortedCall struct {
	expr.Aggregate
	number int
}

// dealer is one lane's scratch for giving each row to the sort of its group.
type dealer struct {
	operator.Hasher
	rows [maxSorts][]int32
	out  vector.Batch
}

func newSortedFeed(o rowOrder, main *grouping, in *inputs) *sortedFeed {
	f := &sortedFeed{rowOrder: o, main: main, feed: main.addFeed(), inputs: in}
	for _, key := range o.keys {
		f.columns = append(f.columns, key.Column)
	}
	return f
}

// carry returns the column in which the sorts carry e.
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

// start makes the sorts, once all calls are added.
func (f *sortedFeed) start(env *operator.Env) []operator.Breaker {
	node := &plan.Sort{Input: &plan.Values{Rows: vector.NewBatch(f.types())}, Keys: slices.Clone(f.keys)}
	for i := range node.Keys {
		node.Keys[i].Column = i
	}
	count := min(env.Lanes, maxSorts)
	if len(f.main.keyColumns) == 0 {
		count = 1
	}
	for range count {
		f.sorts = append(f.sorts, order.New(node, env, nil))
	}
	f.lanes = make([]*dealer, env.Lanes)
	return f.sorts
}

// Consume implements operator.Sink.
func (f *sortedFeed) Consume(lane int, b *vector.Batch) (pause bool, err error) {
	if f.lanes[lane] == nil {
		f.lanes[lane] = &dealer{out: vector.Batch{Columns: make([]*vector.Vector, len(f.columns))}}
	}
	d, rows := f.lanes[lane], operator.Rows(b)
	for i, column := range f.columns {
		d.out.Columns[i] = b.Columns[column]
	}
	for i, hash := range d.Hash(d.out.Columns[:len(f.main.keyColumns)], rows) {
		if f.gate == noColumn || !b.Columns[f.gate].IsNull(int(rows[i])) {
			list := &d.rows[hash>>32*uint64(len(f.sorts))>>32]
			*list = append(*list, rows[i])
		}
	}
	for i, sort := range f.sorts {
		if len(d.rows[i]) == 0 {
			continue
		}
		d.out.Len, d.out.Sel, d.rows[i] = b.Len, d.rows[i], d.rows[i][:0]
		slow, err := sort.Consume(lane, &d.out)
		if err != nil {
			return false, err
		}
		pause = pause || slow
	}
	return pause, nil
}

// Parts implements vector.Scan.
func (f *sortedFeed) Parts() int { return len(f.sorts) }

// Open implements vector.Scan.
func (f *sortedFeed) Open(part int) vector.Source { return newReducer(f, f.sorts[part]) }
