// Package aggregate groups rows, and computes aggregates over the groups.
//
// Each lane fills tables of its own, in which keys and states are flat columns
// indexed by group number. A lane starts with one table. Once that is large,
// further rows go to one of many, picked by their hash, so that no table takes
// long to grow and partitions can be merged side by side. The merge is the
// source of the next pipeline.
//
// An aggregate with DISTINCT takes two groupings: one that only collects the
// different pairs of key and argument, and the main one, which is fed those in
// a pass of its own.
package aggregate

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// Aggregation runs one plan.Aggregate. It is the sink of batches of its
// Inputs. Then its Passes run, in order, and then its Result may be read.
type Aggregation struct {
	Inputs   []expr.Expr
	Passes   []Pass
	result   vector.Scan
	programs []*expr.Program

	intakes []intake
}

// Pass is a pipeline that an aggregation needs for itself.
type Pass struct {
	Source vector.Scan
	Sink   operator.Sink
}

// feed describes one stream of rows into a grouping: the input's, which is
// feed 0, or the different values of one DISTINCT argument.
type feed struct {
	// counted is false if no aggregate reads the feed, which then only makes groups.
	counted   bool
	arguments []argument
}

// argument is a column of a feed, and the states that its aggregates share.
type argument struct {
	column int
	t      types.Type
	needs  [stateKinds]bool
}

// output says where an aggregate finds its state. count(*) has no argument.
type output struct {
	expr.Aggregate
	feed, argument int
}

// New prepares an aggregation for at most so many lanes.
func New(node *plan.Aggregate, env *operator.Env) *Aggregation {
	lanes, account := env.Lanes, env.Account
	keyTypes, keyColumns := expr.Types(node.Keys), make([]int, len(node.Keys))
	for i := range keyColumns {
		keyColumns[i] = i
	}
	main := newGrouping(keyColumns, keyTypes, lanes, account)
	a := &Aggregation{result: main, programs: make([]*expr.Program, lanes)}
	var inputs expr.List
	for _, key := range node.Keys {
		inputs.Append(key)
	}
	distinctFeeds := map[int]int{} // by column of Inputs
	for _, call := range node.Aggregates {
		out := output{Aggregate: call}
		if call.Args != nil {
			column := inputs.Intern(call.Args[0])
			if call.Distinct && call.Func != expr.Min && call.Func != expr.Max {
				if distinctFeeds[column] == 0 {
					distinctFeeds[column] = a.addDistinctFeed(main, column, call.Args[0].Type())
				}
				out.feed, column = distinctFeeds[column], len(keyColumns)
			}
			out.argument = main.feeds[out.feed].require(column, call)
		}
		main.feeds[out.feed].counted = true
		main.outputs = append(main.outputs, out)
	}
	a.Inputs = inputs.Exprs
	// A distinct feed keeps NULL arguments, so it alone makes every group.
	if main.feeds[0].counted || len(a.Passes) == 0 {
		a.intakes = append(a.intakes, intake{grouping: main})
	}
	return a
}

// addDistinctFeed feeds main the values of a column of Inputs, once for each group.
func (a *Aggregation) addDistinctFeed(main *grouping, column int, t types.Type) int {
	pairs := newGrouping(append(slices.Clone(main.keyColumns), column), append(slices.Clone(main.keyTypes), t),
		len(main.lanes), main.account)
	added := len(main.feeds)
	main.feeds = append(main.feeds, feed{})
	a.intakes = append(a.intakes, intake{grouping: pairs})
	a.Passes = append(a.Passes, Pass{Source: pairs, Sink: intake{grouping: main, feed: added}})
	return added
}

// require makes the feed keep the state that call needs of a column, and returns its argument.
func (f *feed) require(column int, call expr.Aggregate) int {
	i := slices.IndexFunc(f.arguments, func(a argument) bool { return a.column == column })
	if i < 0 {
		i, f.arguments = len(f.arguments), append(f.arguments, argument{column: column, t: call.Args[0].Type()})
	}
	if call.Func != expr.Count {
		f.arguments[i].needs[stateKindOf(call.Func)] = true
	}
	return i
}

// Consume implements operator.Sink.
func (a *Aggregation) Consume(lane int, b *vector.Batch) (pause bool, err error) {
	if a.programs[lane] == nil {
		a.programs[lane] = expr.Compile(a.Inputs)
	}
	if b, err = a.programs[lane].Eval(b); err != nil {
		return false, err
	}
	for _, in := range a.intakes {
		slow, err := in.Consume(lane, b)
		if err != nil {
			return false, err
		}
		pause = pause || slow
	}
	return pause, nil
}

// Next implements operator.Breaker.
func (a *Aggregation) Next() operator.Work {
	if len(a.Passes) == 0 {
		return nil
	}
	pass := a.Passes[0]
	a.Passes = a.Passes[1:]
	return pass
}

// Result implements operator.Breaker.
func (a *Aggregation) Result() vector.Scan { return a.result }

// Close implements operator.Breaker.
func (a *Aggregation) Close() {}

// Lanes implements operator.Work.
func (p Pass) Lanes() int { return 1 }

// Step implements operator.Work.
func (p Pass) Step(int) (bool, error) {
	for part := range p.Source.Parts() {
		source := p.Source.Open(part)
		for {
			b, err := source.Next()
			if err == nil && b != nil && b.Rows() > 0 {
				_, err = p.Sink.Consume(0, b)
			}
			if err != nil {
				return false, err
			}
			if b == nil {
				break
			}
		}
		source.Close()
	}
	return true, nil
}

// intake is the sink of one feed of one grouping.
type intake struct {
	grouping *grouping
	feed     int
}

func (in intake) Consume(lane int, b *vector.Batch) (pause bool, err error) {
	g := in.grouping
	if g.lanes[lane] == nil {
		g.lanes[lane] = newLane(g)
	}
	return g.lanes[lane].add(in.feed, b)
}
