package exec

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/meter"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

const (
	// A call of a source costs this much even if it yields nothing: a scan may
	// have tested a batch, and a merge has probed or compared one.
	heldCallWork  = vector.BatchRows / 16
	scanCallWork  = 2 * vector.BatchRows
	mergeCallWork = 16 * vector.BatchRows

	// smallRows is as much as one lane reads before a second would be of use.
	smallRows = 16 * vector.BatchRows
)

// Pipeline is a stage that pushes the rows of some scans into an outlet.
type Pipeline struct {
	input      plan.Node
	conditions []filter.Condition
	cutoff     *cutoff
	reception  *reception
	out        *outlet
	tally      *tally
	// progress is nil unless it scans a table.
	progress *meter.Progress
	// spaces has one for each lane that there may be.
	spaces   []*expr.Workspace
	callWork int
	// idleWork is the further cost of a call that yields no row.
	idleWork int
	// pinned, unless nil, is a further part, with which the first lane starts.
	pinned vector.Source

	// feeding guards scans until start, which sets lanes.
	feeding sync.Mutex
	scans   []vector.Scan
	// partEnds[i] counts the parts of the scans up to and including i.
	partEnds []int
	// backwards has the parts taken last to first.
	backwards bool
	claimed   atomic.Int64
	lanes     []*lane
}

// Input returns the *plan.Scan, *plan.SystemScan or *plan.Exchange whose rows the caller must feed.
func (p *Pipeline) Input() plan.Node { return p.input }

// Conditions returns those of a Scan, and those of its run-time filters.
func (p *Pipeline) Conditions() []filter.Condition { return p.conditions }

// Feed gives the pipeline one tablet's rows, in place of what the slot held.
// Any thread may call it. It is ignored once the pipeline has started.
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

// start ends the feeding. Parts are taken in the order of their slots, so on one lane rows keep
// their order, unless a top-N is to sort them. There is one if there is one part, or if the scans are vector.Sized and small.
func (p *Pipeline) start() (lanes int) {
	p.feeding.Lock()
	defer p.feeding.Unlock()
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
	if p.progress.Begin(int64(rows)); p.pinned != nil {
		parts, rows = parts+1, rows+smallRows
	}
	// Rows tend to be stored oldest first. So a search for the newest finds them at once, and its cutoff rules out the rest.
	p.backwards, lanes = p.cutoff != nil && p.cutoff.descending && rows > smallRows, 1
	if rows > smallRows/(1+p.out.effort) {
		lanes = max(min(len(p.spaces), parts), 1)
	}
	p.lanes = make([]*lane, lanes)
	return lanes
}

// claim opens a part that no lane has taken, or returns nil. If that is a table's, it says about how many rows it has.
func (p *Pipeline) claim() (_ vector.Source, rows int64) {
	part := int(p.claimed.Add(1) - 1)
	i, _ := slices.BinarySearch(p.partEnds, part+1)
	if i == len(p.scans) {
		return nil, 0
	}
	if p.backwards {
		part = p.partEnds[len(p.scans)-1] - 1 - part
		i, _ = slices.BinarySearch(p.partEnds, part+1)
	}
	if i > 0 {
		part -= p.partEnds[i-1]
	}
	if p.progress != nil {
		rows = partRows(p.scans[i], part)
	}
	return p.scans[i].Open(part), rows
}

func (p *Pipeline) step(index, budget int) (spent int, done bool, err error) {
	if p.lanes[index] == nil {
		p.lanes[index] = &lane{pipeline: p, index: index, space: p.spaces[index]}
		if index == 0 {
			p.lanes[index].source = p.pinned
		}
	}
	l := p.lanes[index]
	if spent, done, err = l.step(budget); done || err != nil {
		l.closeSource()
		l.space.Free()
		p.lanes[index] = nil
	} else {
		l.report(false)
	}
	return spent, done, err
}

func (p *Pipeline) closeSources() {
	for _, l := range p.lanes {
		if l != nil {
			l.closeSource()
		}
	}
}
