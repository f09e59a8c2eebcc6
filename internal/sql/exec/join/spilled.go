package join

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/vector"
)

// spilled is the rest of a join whose build side is on disk. As an operator.Breaker it
// splits the probe side likewise, and its result has a part for each partition.
// Without keys there is only one of those, and each part has a share of one side's blocks instead.
type spilled struct {
	join      *Join
	programs  []*expr.Program
	splitters []*splitter
	isFlushed bool
	parts     []partition
}

func newSpilled(j *Join) *spilled {
	return &spilled{join: j, programs: make([]*expr.Program, j.env.Lanes), splitters: make([]*splitter, j.env.Lanes)}
}

func (s *spilled) Consume(lane int, b *vector.Batch) (pause bool, err error) {
	if j := s.join; s.programs[lane] == nil {
		s.programs[lane], s.splitters[lane] = j.env.Spaces[lane].Compile(j.probe.columns.Exprs), newSplitter(&j.probe, j.env, int(j.fanOut.Load()), 0)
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

func (s *spilled) Result() vector.Scan {
	for i := range int(s.join.fanOut.Load()) {
		s.parts = append(s.parts, s.partition(i))
	}
	if len(s.parts) == 1 {
		s.parts = s.join.divide(s.parts[0], s.join.env.Lanes)
	}
	return s
}

func (s *spilled) Close() {
	for _, splitter := range s.splitters {
		if splitter != nil {
			splitter.close()
		}
	}
}

func (s *spilled) Parts() int { return len(s.parts) }

func (s *spilled) Open(part int) vector.Source {
	return newPartitionSource(s.join.layout, s.join.env, s.parts[part])
}

func (s *spilled) partition(part int) partition {
	p := partition{level: 1, canSplit: s.join.fanOut.Load() > 1}
	for lane, l := range s.join.lanes {
		if l != nil {
			p.build = append(p.build, l.splitter.blocks[part]...)
		}
		if splitter := s.splitters[lane]; splitter != nil {
			p.probe = append(p.probe, splitter.blocks[part]...)
		}
	}
	return p
}

// divide shares out the blocks of one side, each share to meet all of the other. A side whose
// rows must know whether they have had a match cannot be the other, so a full join stays whole.
func (l *layout) divide(whole partition, lanes int) []partition {
	if l.tracksProbe() && l.marksBuild() {
		return []partition{whole}
	}
	byProbe := l.tracksProbe() || !l.marksBuild() && len(whole.probe) >= len(whole.build)
	blocks := whole.build
	if byProbe {
		blocks = whole.probe
	}
	parts := slices.Repeat([]partition{whole}, max(min(lanes, len(blocks)), 1))
	for i := range parts {
		if share := blocks[i*len(blocks)/len(parts) : (i+1)*len(blocks)/len(parts)]; byProbe {
			parts[i].probe = share
		} else {
			parts[i].build = share
		}
	}
	return parts
}
