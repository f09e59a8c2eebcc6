// Package join matches the rows of two inputs by hashing, by direct indexing or, without keys, in a nested loop.
//
// Lanes pile up the build side, and then index it together. Probe rows stream through,
// in their order. If the build side does not fit, both sides are split into partitions
// on disk, and each lane joins one partition at a time.
package join

import (
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// Join is the operator.Sink of its build side. Next works as a Breaker's does. Then the
// probe side goes into Spilled if there is one, or else through Probers, and Tail follows.
type Join struct {
	*layout
	node    *plan.Join
	env     *operator.Env
	lanes   []*buildLane
	streams []*stream

	// fanOut is 0 until a lane decides to spill, and then the number of partitions.
	fanOut  atomic.Int64
	builder *builder
	spilled *spilled
}

type buildLane struct {
	program *expr.Program
	keys    []*vector.Vector
	rows    []int32

	pile  pile
	meter operator.Meter
	// splitter is nil until the lane spills.
	splitter *splitter
}

// New returns a join that has no rows.
func New(node *plan.Join, env *operator.Env) *Join {
	return &Join{layout: newLayout(node), node: node, env: env, lanes: make([]*buildLane, env.Lanes), streams: make([]*stream, env.Lanes)}
}

// Consume implements operator.Sink.
func (j *Join) Consume(lane int, b *vector.Batch) (pause bool, err error) {
	l := j.lanes[lane]
	if l == nil {
		l = &buildLane{program: j.env.Spaces[lane].Compile(j.build.columns.Exprs), meter: operator.Meter{Account: j.env.Account}}
		j.lanes[lane] = l
	}
	if b, err = l.program.Eval(b); err != nil {
		return false, err
	}
	rows := operator.Rows(b)
	if !j.keepsBuild() {
		l.keys = pick(l.keys, b.Columns, j.build.keys)
		if rows = j.matchable(l.keys, rows, &l.rows); len(rows) == 0 {
			return false, nil
		}
	}
	if j.fanOut.Load() > 0 {
		pause = len(l.pile.chunks) > 0
		if err := j.spillChunk(l); err != nil {
			return false, err
		}
		return pause, l.splitter.add(b, rows)
	}
	kept := operator.Narrowed(b, rows)
	l.pile.add(&kept, j.build.types)
	size := l.pile.footprint()
	if j.env.ShouldSpill(size) || size*int64(j.env.Lanes) > maxTableBytes {
		j.fanOut.CompareAndSwap(0, int64(j.fanOutFor(j.env)))
		return true, j.spillChunk(l)
	}
	return false, l.meter.Set(size)
}

// spillChunk moves some of a lane's pile, if it has any left, to disk.
func (j *Join) spillChunk(l *buildLane) error {
	if l.splitter == nil {
		l.splitter = newSplitter(&j.build, j.env, int(j.fanOut.Load()), 0)
	}
	if len(l.pile.chunks) == 0 {
		return nil
	}
	chunk := l.pile.pop()
	for from := 0; from < chunk.Len; from += vector.BatchRows {
		piece := chunk.Slice(from, min(from+vector.BatchRows, chunk.Len))
		if err := l.splitter.add(piece, operator.Rows(piece)); err != nil {
			return err
		}
	}
	return l.meter.Set(l.pile.sizeBytes)
}

// Next returns the work that is left on the build side, or nil.
func (j *Join) Next() operator.Work {
	switch {
	case j.spilled != nil:
		return nil
	case j.fanOut.Load() > 0:
		j.spilled = newSpilled(j)
		return byLane{j.env.Lanes, j.finishSpilling}
	case j.builder == nil:
		var all pile
		for _, l := range j.lanes {
			for i := 0; l != nil && i < len(l.pile.chunks); i++ {
				all.push(l.pile.chunks[i])
			}
		}
		if all.rows < parallelRows {
			j.builder = newBuilder(j.layout, all, 1, j.node.Filters).sharing(j.node.Shares)
			return &serial{builder: j.builder}
		}
		j.builder = newBuilder(j.layout, all, j.env.Lanes, j.node.Filters).sharing(j.node.Shares)
	}
	if work := j.builder.next(); work != nil {
		return work
	}
	j.dropPiles()
	var setBytes int64
	for _, set := range j.builder.keySets {
		if set != nil {
			setBytes += set.SizeBytes()
		}
	}
	j.builder.charge(j.env.Account, setBytes)
	return nil
}

func (j *Join) finishSpilling(lane int) (done bool, err error) {
	switch l := j.lanes[lane]; {
	case l == nil:
		return true, nil
	case l.splitter == nil || len(l.pile.chunks) > 0:
		return false, j.spillChunk(l)
	default:
		return l.splitter.flush()
	}
}

// byLane is an operator.Work in which each lane has its own share.
type byLane struct {
	lanes int
	step  func(lane int) (done bool, err error)
}

func (w byLane) Lanes() int { return w.lanes }

func (w byLane) Step(lane int) (done bool, err error) { return w.step(lane) }

// Spilled returns the operator that takes the probe side and yields the whole result, or nil if the build side is in memory.
func (j *Join) Spilled() operator.Breaker {
	if j.spilled == nil {
		return nil
	}
	return j.spilled
}

// IsVain reports whether the join can yield nothing, whatever the probe side has.
func (j *Join) IsVain() bool { return j.spilled == nil && j.builder.rows == 0 && !j.keepsProbe() }

// Tries returns about how many build rows each probe row is tried against.
func (j *Join) Tries() int {
	if j.builder.links == nil {
		return 1
	}
	return j.builder.rows / max(int(j.builder.distinct.Load()), 1)
}

// KeySet returns the keys for the node's filter i, or nil if that filter is not worth applying.
func (j *Join) KeySet(i int) *filter.KeySet {
	if j.builder == nil || j.builder.keySets == nil {
		return nil
	}
	return j.builder.keySets[i]
}

// Prober returns one lane's operator for the rows of the probe side.
func (j *Join) Prober(lane int) operator.Streamer {
	if j.streams[lane] == nil {
		j.streams[lane] = &stream{join: j, program: j.env.Spaces[lane].Compile(j.probe.columns.Exprs), prober: newProber(j.layout, j.env.Spaces[lane])}
	}
	return j.streams[lane]
}

// Tail returns the rows that are known once the probe side has ended, or nil if the kind has none.
func (j *Join) Tail() vector.Scan {
	if !j.marksBuild() {
		return nil
	}
	return vector.Sized{Scan: tail{j.builder.table}, MaxRows: j.builder.rows}
}

// Rewind readies a build side that is in memory for another probe side.
func (j *Join) Rewind() { clear(j.builder.marks) }

// Close frees the join's memory and files. It can then take another build side.
func (j *Join) Close() {
	j.dropPiles()
	for _, l := range j.lanes {
		if l != nil && l.splitter != nil {
			l.splitter.close()
			l.splitter = nil
		}
	}
	if j.builder != nil {
		j.builder.release()
	}
	if j.spilled != nil {
		j.spilled.Close()
	}
	j.builder, j.spilled = nil, nil
	j.fanOut.Store(0)
}

func (j *Join) dropPiles() {
	for _, l := range j.lanes {
		if l != nil {
			l.pile = pile{}
			l.meter.Release()
		}
	}
}
