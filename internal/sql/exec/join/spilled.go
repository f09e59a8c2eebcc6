package join

import (
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/vector"
)

// spilled is the rest of a join whose build side is on disk. As an operator.Breaker it
// splits the probe side likewise, and its result has a part for each partition.
type spilled struct {
	join      *Join
	programs  []*expr.Program
	splitters []*splitter
	isFlushed bool
}

func newSpilled(j *Join) *spilled {
	return &spilled{join: j, programs: make([]*expr.Program, j.env.Lanes), splitters: make([]*splitter, j.env.Lanes)}
}

func (s *spilled) Consume(lane int, b *vector.Batch) (pause bool, err error) {
	if j := s.join; s.programs[lane] == nil {
		s.programs[lane], s.splitters[lane] = j.env.Spaces[lane].Compile(j.probe.columns.Exprs), newSplitter(&j.probe, j.env, s.Parts(), 0)
	}
	if b, err = s.programs[lane].Eval(b); err != nil {
		return false, err
	}
	return false, s.splitters[lane].add(b, operator.Rows(b))
}

func (s *spilled) Next() operator.Work {
	if s.isFlushed {
		return nil
	}
	s.isFlushed = true
	return byLane{len(s.splitters), func(lane int) (bool, error) {
		if s.splitters[lane] == nil {
			return true, nil
		}
		return s.splitters[lane].flush()
	}}
}

func (s *spilled) Result() vector.Scan { return s }

func (s *spilled) Close() {
	for _, splitter := range s.splitters {
		if splitter != nil {
			splitter.close()
		}
	}
}

func (s *spilled) Parts() int { return int(s.join.fanOut.Load()) }

func (s *spilled) Open(part int) vector.Source {
	p := partition{level: 1, canSplit: s.Parts() > 1}
	for lane, l := range s.join.lanes {
		if l != nil {
			p.build = append(p.build, l.splitter.blocks[part]...)
		}
		if splitter := s.splitters[lane]; splitter != nil {
			p.probe = append(p.probe, splitter.blocks[part]...)
		}
	}
	return newPartitionSource(s.join.layout, s.join.env, p)
}
