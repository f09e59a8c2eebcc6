package exec

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector"
)

// Work is counted in values read, and not by a clock, so that a run can be replayed.
const (
	// stepWork is about a millisecond.
	stepWork = 256 * vector.BatchRows
	// A call of a source costs this much even if it yields nothing: a scan may
	// have tested a batch, and a merge has probed or compared one.
	scanCallWork  = 2 * vector.BatchRows
	mergeCallWork = 16 * vector.BatchRows

	// smallRows is as much as one lane reads before a second would be of use.
	smallRows = 16 * vector.BatchRows
)

// Pipeline is a source, streaming operators and a sink.
type Pipeline struct {
	input plan.Node
	// breaker, unless nil, has work left before its result is this pipeline's source.
	breaker  operator.Breaker
	failure  error
	maxLanes int
	callWork int
	// operators make each lane's own instances.
	operators []func() streamer
	windows   []*window
	sink      operator.Sink
	// results is the sink of the last pipeline.
	results *results

	// feeding guards scans until Start, which sets lanes.
	feeding sync.Mutex
	scans   []vector.Scan
	// partEnds[i] counts the parts of the scans up to and including i.
	partEnds []int
	claimed  atomic.Int64
	lanes    []*lane
}

func (p *Pipeline) then(newStreamer func() streamer) *Pipeline {
	p.operators = append(p.operators, newStreamer)
	return p
}

// Input returns the *plan.Scan or *plan.SystemScan whose rows the caller must feed, or nil.
func (p *Pipeline) Input() plan.Node { return p.input }

// Feed gives the pipeline one tablet's rows, in place of what the slot held.
// Any thread may call it. It is ignored after Start.
func (p *Pipeline) Feed(slot int, s vector.Scan) {
	p.feeding.Lock()
	defer p.feeding.Unlock()
	if p.lanes != nil {
		return
	}
	if missing := slot + 1 - len(p.scans); missing > 0 {
		p.scans = append(p.scans, make([]vector.Scan, missing)...)
	}
	p.scans[slot] = s
}

// Start ends the feeding, and returns how many lanes to step: at least one. Parts
// are taken in the order of their slots, so on one lane rows keep their order.
// There is one if there is one part, or if the scans are vector.Sized and small.
func (p *Pipeline) Start() (lanes int) {
	p.feeding.Lock()
	defer p.feeding.Unlock()
	if p.breaker != nil {
		for work := p.breaker.Next(); work != nil; work = p.breaker.Next() {
			for lane := range work.Lanes() {
				for done := false; !done && p.failure == nil; {
					done, p.failure = work.Step(lane)
				}
			}
		}
		if p.failure == nil {
			p.scans = []vector.Scan{p.breaker.Result()}
		}
	}
	p.scans = slices.DeleteFunc(p.scans, func(s vector.Scan) bool { return s == nil })
	parts, rows := 0, 0
	for _, scan := range p.scans {
		added := scan.Parts()
		parts += added
		p.partEnds = append(p.partEnds, parts)
		if sized, ok := scan.(vector.Sized); ok {
			rows += sized.MaxRows
		} else {
			rows += added * smallRows
		}
	}
	lanes = 1
	if rows > smallRows {
		lanes = max(min(p.maxLanes, parts), 1)
	}
	p.lanes = make([]*lane, lanes)
	return lanes
}

// claim opens a part that no lane has taken, or returns nil.
func (p *Pipeline) claim() vector.Source {
	part := int(p.claimed.Add(1) - 1)
	i, _ := slices.BinarySearch(p.partEnds, part+1)
	if i == len(p.scans) {
		return nil
	}
	if i > 0 {
		part -= p.partEnds[i-1]
	}
	return p.scans[i].Open(part)
}

// Step does about a millisecond of one lane's work. A lane that is done or has
// failed is not stepped again. Only the last pipeline returns rows: they are the
// caller's to keep, have no Sel and no Dict, and may come with done.
func (p *Pipeline) Step(index int) (out *vector.Batch, done bool, err error) {
	if p.failure != nil {
		return nil, false, p.failure
	}
	if p.lanes[index] == nil {
		p.lanes[index] = newLane(p, index)
	}
	l := p.lanes[index]
	if done, err = l.step(); done || err != nil {
		l.closeSource()
		p.lanes[index] = nil
	}
	if err != nil {
		return nil, false, err
	}
	if p.results != nil {
		out = p.results.take(index)
	}
	return out, done, nil
}

// lane is one thread's place in a pipeline.
type lane struct {
	pipeline  *Pipeline
	index     int
	source    vector.Source
	streamers []streamer
	// pending holds the rows that the sink has yet to be given.
	pending cutter
}

func newLane(p *Pipeline, index int) *lane {
	l := &lane{pipeline: p, index: index}
	for _, newStreamer := range p.operators {
		l.streamers = append(l.streamers, newStreamer())
	}
	return l
}

func (l *lane) step() (done bool, err error) {
	p := l.pipeline
	for work := 0; work < stepWork; {
		if !l.pending.isEmpty() {
			piece, sizeBytes, err := l.pending.next()
			if err != nil {
				return false, err
			}
			if pause, err := p.sink.Consume(l.index, piece); pause || err != nil {
				return false, err
			}
			work += sizeBytes / 16
			continue
		}
		if slices.ContainsFunc(p.windows, (*window).isPassed) {
			return true, nil
		}
		if l.source == nil {
			if l.source = p.claim(); l.source == nil {
				return true, nil
			}
		}
		values, err := l.pull()
		if err != nil {
			return false, err
		}
		work += p.callWork + values
	}
	return false, nil
}

// pull passes the source's next batch through the streamers, and returns how many values it read.
func (l *lane) pull() (values int, err error) {
	b, err := l.source.Next()
	if err != nil || b == nil {
		l.closeSource()
		return 0, err
	}
	values = b.Rows() * len(b.Columns)
	for _, s := range l.streamers {
		if b.Rows() == 0 {
			break
		}
		if b, err = s.Eval(b); err != nil {
			return 0, err
		}
	}
	l.pending.start(b)
	return values, nil
}

func (l *lane) closeSource() {
	if l.source != nil {
		l.source.Close()
		l.source = nil
	}
}
