// Package aggregate groups rows, and computes aggregates over the groups.
//
// Each lane fills a table of its own, in which keys and states are flat columns
// indexed by group number. A table that has outgrown the CPU's cache is copied to
// a run, ordered by the partition that each hash picks, and starts again. Runs go
// to disk when memory is tight. Reading the result merges one partition after
// another on each lane, and splits one that is too large in the same way.
// A lane's states are merged in the order that it made them, so collected rows keep theirs.
//
// The main grouping has several feeds. One is the input. Aggregates with DISTINCT
// are fed by a grouping that only collects the different pairs of key and argument.
// Those that need their rows in order are computed from a sort, which feeds their results.
package aggregate

import (
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/exec/aggregate/state"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// Aggregation is the operator.Breaker of one plan.Aggregate.
type Aggregation struct {
	env    *operator.Env
	inputs inputs
	// sinks take batches of the inputs, which start with the keys.
	sinks []operator.Sink
	main  *grouping
	// plainFeed is the feed of main that the input is.
	plainFeed int
	distinct  []*distinctFeed
	sorted    []*sortedFeed

	// stages is what is left to do after the input. Each is called until it has no more work.
	stages []func() operator.Work
	passes []*pass
}

// distinctFeed is the different values of one column of the inputs in each group.
type distinctFeed struct {
	column, feed int
	pairs        *grouping
}

// New prepares an aggregation.
func New(node *plan.Aggregate, env *operator.Env) *Aggregation {
	a := &Aggregation{env: env, plainFeed: noFeed}
	calls := a.inputs.settleVolatile(node, env.Lanes)
	var keyColumns []int
	for _, key := range node.Keys {
		keyColumns = append(keyColumns, a.inputs.Append(key))
	}
	a.main = newGrouping(keyColumns, expr.Types(node.Keys), env)
	sortedByName := map[string]*sortedFeed{}
	for _, call := range calls {
		switch call = simplified(call); {
		case call.Distinct && canHashDistinct(call):
			a.addDistinct(call)
		case call.Distinct || len(call.OrderBy) > 0:
			a.addSorted(call, sortedByName)
		default:
			a.addPlain(call)
		}
	}
	a.main.enter(node)
	a.connect()
	return a
}

// simplified drops a DISTINCT or an ORDER BY that cannot show in the result, and
// writes Doris's percentiles as PostgreSQL's, which need not hold their rows in memory.
func simplified(call expr.Aggregate) expr.Aggregate {
	switch call.Func {
	case expr.Median, expr.Percentile:
		fraction := expr.Expr(&expr.Const{Value: types.FloatValue(0.5), T: call.Result})
		if call.Func == expr.Percentile {
			fraction = call.Args[1]
		}
		if _, constant := fraction.(*expr.Const); constant {
			call.OrderBy = []expr.Ordering{{Expr: call.Args[0]}}
			call.Func, call.Args, call.WithinGroup = expr.PercentileCont, []expr.Expr{fraction}, true
		}
	case expr.Min, expr.Max, expr.BoolAnd, expr.BoolOr, expr.BitAnd, expr.BitOr, expr.ApproxCountDistinct:
		call.Distinct, call.OrderBy = false, nil
	case expr.Count, expr.BitXor:
		call.OrderBy = nil
	}
	return call
}

// canHashDistinct reports whether a call may be given its different values in any order. Floats would round otherwise.
func canHashDistinct(call expr.Aggregate) bool {
	if call.Func == expr.Count {
		return true
	}
	t := call.Args[0].Type()
	return len(call.Args) == 1 && len(call.OrderBy) == 0 && !call.DependsOnOrder() && t.IsPlain() && t.Class() != types.Floating
}

func (a *Aggregation) addPlain(call expr.Aggregate) {
	if a.plainFeed == noFeed {
		a.plainFeed = a.main.addFeed()
	}
	a.main.keepsOrder = a.main.keepsOrder || call.DependsOnOrder()
	var columns []int
	for _, e := range state.Inputs(call) {
		columns = append(columns, a.inputs.Intern(e))
	}
	a.main.addOutput(a.plainFeed, a.main.feeds[a.plainFeed].Add(call, columns), call.Result)
}

func (a *Aggregation) addDistinct(call expr.Aggregate) {
	arg, main := expr.OrderKey(call.Args[0]), a.main
	if call.Filter != nil {
		arg = state.Where(arg, call.Filter)
	}
	column := a.inputs.Intern(arg)
	i := slices.IndexFunc(a.distinct, func(d *distinctFeed) bool { return d.column == column })
	if i < 0 {
		pairs := newGrouping(append(slices.Clone(main.keyColumns), column), append(slices.Clone(main.keyTypes), arg.Type()), a.env)
		i, a.distinct = len(a.distinct), append(a.distinct, &distinctFeed{column, main.addFeed(), pairs})
	}
	call.Args, call.Filter = []expr.Expr{arg}, nil
	feed := a.distinct[i].feed
	main.addOutput(feed, main.feeds[feed].Add(call, []int{len(main.keyColumns)}), call.Result)
}

// addSorted gives a call to the feed of its order, which other calls may share.
func (a *Aggregation) addSorted(call expr.Aggregate, byName map[string]*sortedFeed) {
	order := a.orderOf(call)
	name := fmt.Sprint(order)
	f := byName[name]
	if f == nil {
		f = newSortedFeed(order, a.main, &a.inputs)
		byName[name], a.sorted = f, append(a.sorted, f)
	}
	a.main.addOutput(f.feed, a.main.feeds[f.feed].AddComputed(call, f.add(call)), call.Result)
}

// connect lays out the sinks of the input, and the stages after it.
func (a *Aggregation) connect() {
	// A distinct feed keeps NULL arguments, so it alone makes every group.
	if a.plainFeed != noFeed || len(a.distinct) == 0 {
		a.sinks = append(a.sinks, intake{a.main, a.plainFeed})
	}
	a.main.rivals = int64(1 + len(a.distinct))
	for _, d := range a.distinct {
		d.pairs.rivals = a.main.rivals
		a.sinks = append(a.sinks, intake{d.pairs, noFeed})
		a.stages = append(a.stages, once(d.pairs.seal), a.passing(d.pairs, d.feed))
	}
	for _, f := range a.sorted {
		f.start(a.env)
		a.sinks, a.stages = append(a.sinks, f), append(a.stages, f.sorting, a.passing(f, f.feed), f.release)
	}
	a.stages = append(a.stages, once(a.main.seal))
}

// passing returns the stage that gives a scan to a feed of the main grouping.
func (a *Aggregation) passing(scan vector.Scan, feed int) func() operator.Work {
	return once(func() operator.Work {
		p := &pass{scan: scan, sink: intake{a.main, feed}, sources: make([]vector.Source, scan.Parts())}
		a.passes = append(a.passes, p)
		return p
	})
}

func once(stage func() operator.Work) func() operator.Work {
	return func() (work operator.Work) {
		if stage != nil {
			work, stage = stage(), nil
		}
		return work
	}
}

// Consume implements operator.Sink.
func (a *Aggregation) Consume(lane int, b *vector.Batch) (pause bool, err error) {
	if a.main.phase != plan.Final {
		if b, err = a.inputs.eval(lane, a.env.Spaces[lane], b); err != nil {
			return false, err
		}
	}
	for _, sink := range a.sinks {
		slow, err := sink.Consume(lane, b)
		if err != nil {
			return false, err
		}
		pause = pause || slow
	}
	return pause, nil
}

// Next implements operator.Breaker.
func (a *Aggregation) Next() operator.Work {
	for ; len(a.stages) > 0; a.stages = a.stages[1:] {
		if work := a.stages[0](); work != nil {
			return work
		}
	}
	return nil
}

// Result implements operator.Breaker.
func (a *Aggregation) Result() vector.Scan { return a.main }

// Close implements operator.Breaker.
func (a *Aggregation) Close() {
	for _, p := range a.passes {
		for lane := range p.sources {
			p.close(lane)
		}
	}
	for _, d := range a.distinct {
		d.pairs.release()
	}
	for _, f := range a.sorted {
		f.release()
	}
	a.main.release()
}
