package exec

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/exec/join"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector"
)

// recursion is one run of a plan.Recursive.
type recursion struct {
	node  *plan.Recursive
	outer *recursion
	// last is the work table, and next takes the rows of the round that is running.
	last, next *buffer
	// seen is nil unless the node is Distinct.
	seen *seenKeys

	// dependents are the shared rows that were computed from last.
	dependents []*share
	// The Step's operators are kept from round to round, as they may cost more to make than a round does.
	streamers map[plan.Node]func(lane int) operator.Streamer
	joins     map[*plan.Join]*keptJoin
	allJoins  []*keptJoin
}

func (s *scheduler) recurse(node *plan.Recursive, out *outlet, tally *tally) {
	env := s.envFor(tally)
	r := &recursion{
		node: node, outer: s.recursion, last: newBuffer(node.Table.Columns, env), next: newBuffer(node.Table.Columns, env),
		streamers: map[plan.Node]func(int) operator.Streamer{}, joins: map[*plan.Join]*keptJoin{},
	}
	if node.Distinct {
		r.seen = &seenKeys{meter: operator.Meter{Account: env.Account}}
	}
	recorders := make([]operator.Streamer, env.Lanes)
	recording := out.behind(tally, func(lane int) operator.Streamer {
		if recorders[lane] == nil {
			recorders[lane] = r.newRecorder(lane, s.spaces[lane])
		}
		return recorders[lane]
	})
	var round func()
	step := func() { s.produce(node.Step, recording) }
	round = func() {
		if r.moveOn(); r.last.rows() > 0 && !out.isSatisfied() {
			s.recursion = r
			s.then(step, round)
			return
		}
		s.recursion = r.outer
		r.close()
	}
	s.then(func() { s.produce(node.Seed, recording) }, round)
}

func (r *recursion) moveOn() {
	for _, shared := range r.dependents {
		shared.drop()
	}
	r.last.clear()
	r.last, r.next, r.dependents = r.next, r.last, r.dependents[:0]
}

func (r *recursion) close() {
	if r.last.clear(); r.seen != nil {
		r.seen.meter.Release()
	}
	for _, j := range r.allJoins {
		j.Close()
	}
}

// newRecorder returns the operator that keeps a round's new rows for the next, as they pass.
func (r *recursion) newRecorder(lane int, space *expr.Workspace) operator.Streamer {
	var pending cutter
	record := func(in *vector.Batch) (*vector.Batch, error) {
		for pending.start(in); !pending.isEmpty(); {
			piece, _, err := pending.next(vector.BatchRows)
			if err == nil {
				_, err = r.next.Consume(lane, piece)
			}
			if err != nil {
				return nil, err
			}
		}
		return in, nil
	}
	if !r.node.Distinct {
		return &mapper{apply: record, rowWork: len(r.node.Table.Columns)}
	}
	const insertWork = 64
	sieve := sieve{seen: r.seen, program: space.Compile(r.node.Keys), dense: vector.NewBatch(expr.Types(r.node.Keys))}
	var out vector.Batch
	return &mapper{rowWork: insertWork, apply: func(in *vector.Batch) (*vector.Batch, error) {
		rows, err := sieve.newRows(in)
		if err != nil || len(rows) == 0 {
			return nil, err
		}
		out = operator.Narrowed(in, rows)
		return record(&out)
	}}
}

func (s *scheduler) readWorkTable(node *plan.WorkScan, out *outlet, tally *tally) {
	r := s.recursion
	for r.node.Table != node.Table {
		r = r.outer
	}
	s.read(r.last.scan(), heldCallWork, out, tally)
}

// streamers returns the lanes' instances of an operator that remembers nothing from batch to batch.
func (s *scheduler) streamers(node plan.Node, open opener) func(lane int) operator.Streamer {
	r := s.recursion
	if r == nil {
		return s.perLane(open)
	}
	if r.streamers[node] == nil {
		r.streamers[node] = s.perLane(open)
	}
	return r.streamers[node]
}

// joinOf returns the join of an earlier round, or else a new one. r may be nil.
func (r *recursion) joinOf(node *plan.Join, open func() *join.Join) *keptJoin {
	if r == nil {
		return &keptJoin{Join: open()}
	}
	if r.joins[node] == nil {
		r.joins[node] = &keptJoin{Join: open()}
		r.allJoins = append(r.allJoins, r.joins[node])
	}
	return r.joins[node]
}

type workRead struct {
	node  plan.Node
	table *plan.WorkTable
}

// readsWork reports whether a node's rows depend on a work table.
func (s *scheduler) readsWork(node plan.Node, table *plan.WorkTable) bool {
	if scan, isWork := node.(*plan.WorkScan); isWork {
		return scan.Table == table
	}
	reads, isKnown := s.workReads[workRead{node, table}]
	if !isKnown {
		reads = slices.ContainsFunc(plan.Inputs(node), func(input plan.Node) bool { return s.readsWork(input, table) })
		if s.workReads == nil {
			s.workReads = map[workRead]bool{}
		}
		s.workReads[workRead{node, table}] = reads
	}
	return reads
}
