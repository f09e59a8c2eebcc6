package exec

import (
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/exec/aggregate"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/exec/order"
	"github.com/troupe-db/troupe/internal/sql/exec/spill"
	"github.com/troupe-db/troupe/internal/sql/exec/window"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector"
)

// scheduler walks a plan, and stops wherever there is a stage to run. Its agenda
// takes the place of a call stack. It is used only while no lane is running.
type scheduler struct {
	root    plan.Node
	options Options
	env     *operator.Env
	spaces  []*expr.Workspace
	stores  []*spill.Store
	relays  []*relay

	// agenda is a stack of tasks. Each may add others, and may set stage.
	agenda []func()
	stage  stage

	// filters are those that a scan which starts now can use.
	filters map[*plan.RuntimeFilter]runtimeFilter
	// recursion is the innermost whose Step is running, or nil.
	recursion *recursion
	shares    map[*plan.Shared]*share
	// allShares has them in an order that can be replayed.
	allShares []*share
	workReads map[workRead]bool
}

// then puts tasks, in the given order, before those that wait.
func (s *scheduler) then(tasks ...func()) {
	for _, task := range slices.Backward(tasks) {
		s.agenda = append(s.agenda, task)
	}
}

// advance finds the next stage, and leaves none at the end of the query.
func (s *scheduler) advance() {
	for s.stage = nil; s.stage == nil && len(s.agenda) > 0; {
		top := len(s.agenda) - 1
		task := s.agenda[top]
		s.agenda = slices.Delete(s.agenda, top, top+1)
		task()
	}
	if s.stage == nil {
		s.dropShares()
	}
}

// produce arranges for a node's rows to go to out, before any task that waits. It is a task's last act.
func (s *scheduler) produce(node plan.Node, out *outlet) {
	if out.isSatisfied() {
		return
	}
	tally := s.options.Profiler.tallyOf(node)
	// above passes out's place to an operator that streams an input into it.
	above := func(input plan.Node, open opener) {
		s.then(func() { s.produce(input, out.behind(tally, s.streamers(node, open))) })
	}
	switch n := node.(type) {
	case *plan.Scan:
		s.stage = s.scanning(n, out, tally)
	case *plan.SystemScan:
		s.stage = &Pipeline{input: n, out: out, tally: tally, spaces: s.spaces, callWork: scanCallWork}
	case *plan.VirtualScan:
		if n.Stream != nil {
			s.relay(n, out, tally)
		} else {
			s.read(n.Rows, scanCallWork, out, tally)
		}
	case *plan.Values:
		s.read(vector.Held{Batch: n.Rows}, heldCallWork, out, tally)
	case *plan.Filter:
		above(n.Input, filtering(n.Condition))
	case *plan.Project:
		above(n.Input, projecting(n.Exprs))
	case *plan.Expand:
		above(n.Input, expanding(n))
	case *plan.Match:
		above(n.Input, matching(n))
	case *plan.Limit:
		s.then(func() { s.produce(n.Input, s.limiting(n, out, tally)) })
	case *plan.Aggregate:
		s.collect(n.Input, aggregate.New(n, s.envFor(tally)), out, tally)
	case *plan.Window:
		s.collect(n.Input, window.New(n, s.envFor(tally)), out, tally)
	case *plan.Sort:
		s.collect(n.Input, order.New(n, s.envFor(tally), s.publishCutoff(n)), out, tally)
	case *plan.Exchange:
		s.receive(n, out, tally)
	case *plan.Union:
		s.unite(n.Inputs, s.counting(out, tally))
	case *plan.Join:
		s.join(n, out, tally)
	case *plan.SharedScan:
		s.readShared(n, out, tally)
	case *plan.Recursive:
		s.recurse(n, out, tally)
	case *plan.WorkScan:
		s.readWorkTable(n, out, tally)
	default:
		panic(fmt.Sprintf("exec: unhandled node %T", node))
	}
}

// read makes the next stage a pipeline whose source is the query's own.
func (s *scheduler) read(scan vector.Scan, callWork int, out *outlet, tally *tally) {
	if !out.isSatisfied() {
		s.stage = &Pipeline{scans: []vector.Scan{scan}, out: out, tally: tally, spaces: s.spaces, callWork: callWork}
	}
}

// collect runs an input into a breaker, and then that's result into out.
func (s *scheduler) collect(input plan.Node, breaker operator.Breaker, out *outlet, tally *tally) {
	s.then(
		func() { s.produce(input, &outlet{sink: breaker, tally: tally}) },
		func() { s.finish(breaker.Next, tally) },
		func() { s.read(breaker.Result(), mergeCallWork, out, tally) },
		breaker.Close,
	)
}

// finish runs each work that next returns.
func (s *scheduler) finish(next func() operator.Work, tally *tally) {
	began := tally.begin()
	work := next()
	tally.end(began, nil)
	if work != nil {
		s.stage = working{work, tally}
		s.then(func() { s.finish(next, tally) })
	}
}

func (s *scheduler) unite(inputs []plan.Node, out *outlet) {
	if len(inputs) > 0 && !out.isSatisfied() {
		s.then(func() { s.produce(inputs[0], out) }, func() { s.unite(inputs[1:], out) })
	}
}

// working is an operator.Work as a stage.
type working struct {
	work  operator.Work
	tally *tally
}

func (w working) start() (lanes int) { return w.work.Lanes() }

func (w working) step(lane, _ int) (spent int, done bool, err error) {
	began := w.tally.begin()
	done, err = w.work.Step(lane)
	w.tally.end(began, nil)
	// A last step may have been long, but far more often it is the only one, and tiny.
	return stepWork / 16, done, err
}
