package exec

import (
	"github.com/troupe-db/troupe/internal/sql/exec/join"
	"github.com/troupe-db/troupe/internal/sql/plan"
)

// triesPerRow is how many pairs a join tries in the time that a row takes through a plain pipeline.
const triesPerRow = 16

// keptJoin is a join in the Step of a recursion, which uses it in every round.
type keptJoin struct {
	*join.Join
	// isBuilt is set if it still has a build side, and that is the same for every round.
	isBuilt bool
}

func (s *scheduler) join(node *plan.Join, out *outlet, tally *tally) {
	r := s.recursion
	j := r.joinOf(node, func() *join.Join { return join.New(node, s.envFor(tally)) })
	canKeep := r != nil && !s.readsWork(node.Build, r.node.Table)
	s.then(func() { s.probe(node, j.Join, out, tally) }, func() {
		if j.isBuilt = canKeep && j.Spilled() == nil; j.isBuilt {
			j.Rewind()
		} else {
			j.Close()
		}
	})
	if j.isBuilt {
		return
	}
	produce := s.produce
	if canKeep {
		produce = s.produceToKeep
	}
	s.then(func() { produce(node.Build, &outlet{sink: j, tally: tally}) }, func() { s.finish(j.Next, tally) })
}

func (s *scheduler) probe(node *plan.Join, j *join.Join, out *outlet, tally *tally) {
	if spilled := j.Spilled(); spilled != nil {
		s.collect(node.Probe, spilled, out, tally)
		return
	}
	if j.IsVain() {
		return
	}
	if tail := j.Tail(); tail != nil {
		s.then(func() { s.read(tail, scanCallWork, out, tally) })
	}
	for i, id := range node.Filters {
		if keys := j.KeySet(i); keys != nil {
			s.publish(id, runtimeFilter{keys: keys})
		}
	}
	probing := out.behind(tally, j.Prober)
	probing.effort = min(probing.effort+j.Tries()/triesPerRow, smallRows)
	s.produce(node.Probe, probing)
}
