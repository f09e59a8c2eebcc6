package join

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/exec/spill"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/vector"
)

// partition is rows on disk that can match only each other.
type partition struct {
	build, probe []spill.Block
	level        int
	// canSplit is unset if there are no keys, or if most build rows seem to have the same.
	canSplit bool
}

func measure(blocks []spill.Block) (rows int, sizeBytes int64) {
	for _, block := range blocks {
		rows, sizeBytes = rows+block.Rows, sizeBytes+block.SizeBytes
	}
	return rows, sizeBytes
}

// chore is work that takes many short calls, each of which may yield rows.
type chore func() (out *vector.Batch, done bool, err error)

// partitionSource joins a partition on one lane. One that is too large is split again or, failing that,
// its build rows are taken a slice at a time, and all its probe rows meet each slice.
type partitionSource struct {
	*layout
	env *operator.Env
	// chores is a stack. One that is done leaves it, and may first have added others.
	chores []chore

	reader  spill.Reader
	probeIn *vector.Batch
	prober  *prober
	builder *builder
	splits  []*splitter
	noRows  vector.Batch
	// space is its own, since a source does not know its lane.
	space *expr.Workspace
	// pileMeter pays for a slice until it is a table, and matchedMeter for what is remembered from slice to slice.
	pileMeter, matchedMeter operator.Meter
}

func newPartitionSource(l *layout, env *operator.Env, p partition) *partitionSource {
	s := &partitionSource{layout: l, env: env, probeIn: vector.NewBatch(l.probe.types), space: env.Spaces[0].Sibling()}
	s.prober = newProber(l, s.space)
	s.pileMeter.Account, s.matchedMeter.Account = env.Account, env.Account
	s.then(s.taking(p))
	return s
}

// then puts chores, in the given order, before those that wait.
func (s *partitionSource) then(chores ...chore) {
	for _, c := range slices.Backward(chores) {
		s.chores = append(s.chores, c)
	}
}

func once(do func() error) chore {
	return func() (*vector.Batch, bool, error) { return nil, true, do() }
}

func (s *partitionSource) Next() (*vector.Batch, error) {
	top := len(s.chores) - 1
	if top < 0 {
		return nil, nil
	}
	out, done, err := s.chores[top]()
	if done {
		s.chores = slices.Delete(s.chores, top, top+1)
	}
	if out == nil {
		out = &s.noRows
	}
	return out, err
}

func (s *partitionSource) Close() {
	s.space.Free()
	s.dropTable()
	s.matchedMeter.Release()
	s.dropSplits(0)
}

func (s *partitionSource) dropTable() {
	if s.pileMeter.Release(); s.builder != nil {
		s.builder.release()
		s.builder = nil
	}
}

func (s *partitionSource) dropSplits(kept int) {
	for _, split := range s.splits[kept:] {
		split.close()
	}
	s.splits = s.splits[:kept]
}

func (s *partitionSource) taking(p partition) chore {
	return once(func() error {
		switch {
		case len(p.build) == 0 && !s.keepsProbe() || len(p.probe) == 0 && !s.keepsBuild():
		case p.canSplit && len(p.probe) > 0 && footprint(measure(p.build)) > laneBytes(s.env):
			s.split(p)
		default:
			s.slice(p, nil)
		}
		return nil
	})
}

func (s *partitionSource) split(p partition) {
	rows, sizeBytes := measure(p.build)
	// Twice as many as would just fit leaves room for chance.
	fanOut := min(int(2*footprint(rows, sizeBytes)/max(laneBytes(s.env), 1))+1, s.fanOutFor(s.env))
	build, probe := newSplitter(&s.build, s.env, fanOut, p.level), newSplitter(&s.probe, s.env, fanOut, p.level)
	outer := len(s.splits)
	s.splits = append(s.splits, build, probe)
	s.then(s.splitting(p.build, build), s.splitting(p.probe, probe), once(func() error {
		for i := range fanOut {
			kept, _ := measure(build.blocks[i])
			s.then(s.taking(partition{build.blocks[i], probe.blocks[i], p.level + 1, kept < rows-rows/10}))
		}
		return nil
	}), once(func() error {
		s.dropSplits(outer)
		return nil
	}))
}

func (s *partitionSource) splitting(blocks []spill.Block, into *splitter) chore {
	in := vector.NewBatch(into.side.types)
	return func() (_ *vector.Batch, done bool, err error) {
		if len(blocks) == 0 {
			done, err = into.flush()
		} else if err = s.reader.Read(blocks[0], in); err == nil {
			blocks, err = blocks[1:], into.add(in, operator.Rows(in))
		}
		return nil, done, err
	}
}

// slice joins as many of the build rows as fit, and then the others. matched, by probe block, is nil at first.
func (s *partitionSource) slice(p partition, matched [][]bool) {
	count, room := 0, laneBytes(s.env)
	for ; count < len(p.build); count++ {
		if room -= footprint(measure(p.build[count : count+1])); room < 0 && count > 0 {
			break
		}
	}
	blocks, isLast := p.build[:count], count == len(p.build)
	if matched == nil && !isLast {
		matched = make([][]bool, len(p.probe))
	}
	s.then(s.loading(blocks), s.probing(p.probe, matched, isLast), s.endingTable(), once(func() error {
		if p.build = p.build[count:]; isLast {
			s.matchedMeter.Release()
		} else {
			s.slice(p, matched)
		}
		return nil
	}))
}

func (s *partitionSource) loading(blocks []spill.Block) chore {
	var rows pile
	var indexing serial
	return func() (_ *vector.Batch, done bool, err error) {
		switch {
		case len(blocks) > 0:
			chunk := vector.NewBatch(s.build.types)
			if err = s.reader.Read(blocks[0], chunk); err == nil {
				rows.push(chunk)
				blocks, err = blocks[1:], s.pileMeter.Set(rows.footprint())
			}
		case s.builder == nil:
			s.builder = newBuilder(s.layout, rows, 1, nil)
			indexing.builder = s.builder
		default:
			if done = indexing.turn(); done {
				s.pileMeter.Release()
				s.builder.charge(s.env.Account, 0)
			}
		}
		return nil, done, err
	}
}

func (s *partitionSource) probing(blocks []spill.Block, matched [][]bool, isLast bool) chore {
	var scratch []bool
	next, isBusy := 0, false
	return func() (*vector.Batch, bool, error) {
		if !isBusy {
			if next == len(blocks) {
				return nil, true, nil
			}
			if err := s.reader.Read(blocks[next], s.probeIn); err != nil {
				return nil, false, err
			}
			switch rows := s.probeIn.Len; {
			case !s.tracksProbe():
			case matched == nil:
				scratch = operator.Resized(scratch, rows)
				clear(scratch)
			case matched[next] == nil:
				if err := s.matchedMeter.Set(s.matchedMeter.HeldBytes() + int64(rows)); err != nil {
					return nil, false, err
				}
				matched[next] = make([]bool, rows)
				fallthrough
			default:
				scratch = matched[next]
			}
			s.prober.start(s.builder.table, s.probeIn, scratch, isLast)
			next++
		}
		y, err := s.prober.next()
		isBusy = y.More
		return y.Batch, false, err
	}
}

// endingTable yields the table's tail, and frees it.
func (s *partitionSource) endingTable() chore {
	var tail *tailSource
	return func() (out *vector.Batch, done bool, err error) {
		if s.marksBuild() {
			if tail == nil {
				tail = s.builder.openTail(0, s.builder.rows)
			}
			out, err = tail.Next()
		}
		if out == nil {
			s.dropTable()
		}
		return out, out == nil, err
	}
}
