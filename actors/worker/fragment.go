package worker

import (
	"slices"

	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/exec"
	"github.com/troupe-db/troupe/internal/sql/exec/exchange"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

const (
	// A parcel is a quarter of the window, so that a sender seldom waits, and at most what is encoded in a fraction of a step.
	parcelsPerWindow = 4
	maxParcelBytes   = 512 << 10
	// silentSteps is how many a lane takes before its task looks whether a report is due.
	silentSteps = 64
)

// fragment runs the input of an exchange on this node, stage by stage.
//
// It starts once every receiver has either asked for its rows or done without them. All nodes read
// their exchanges in the same order, and say when they pass one over. So whoever holds a sender up
// is reading that very exchange, and waits at most for its own receivers: there is no cycle.
type fragment struct {
	*task
	outlet *link
	outbox *exchange.Outbox
	// inlets are the exchanges that it may yet read, in their order. awaits is the one whose rows it waits for, or nil.
	inlets []*link
	awaits *link

	hasStarted, hasEnded bool
	// run is nil until its filters are ready.
	run      *exec.Query
	dealers  []*exchange.Dealer
	profiler *exec.Profiler
	pipeline *exec.Pipeline
	feeding
	// lanes counts those that are not done. Of them, parked wait for room.
	lanes  int
	parked []int

	profile   plan.Profile
	sentBytes int64
}

type opened struct {
	fragment *fragment
	filters  map[*plan.RuntimeFilter]*filter.KeySet
}

type yielded struct {
	fragment *fragment
	lane     int
	parcels  []exchange.Dealt
	done     bool
	err      error
}

func (t *task) newFragment(outlet *link) *fragment {
	t.unfinished++
	return &fragment{task: t, outlet: outlet, outbox: exchange.NewOutbox(outlet.node, t.Home, t.WindowBytes, operator.Meter{Account: t.account})}
}

func (f *fragment) hear(from int, w exchange.Want) {
	switch f.outbox.Hear(from, w); {
	case f.hasEnded:
	case !f.outbox.IsWanted():
		f.abandon()
	case !f.hasStarted && f.outbox.IsDecided():
		f.open()
	case !f.outbox.IsFull():
		f.unpark()
	}
}

func (f *fragment) open() {
	f.hasStarted = true
	if filters := f.outbox.TakeFilters(); f.outlet.node.Unites {
		f.self.Compute(func() host.Message { return opened{f, filters()} })
	} else {
		f.begin(filters())
	}
}

func (f *fragment) begin(filters map[*plan.RuntimeFilter]*filter.KeySet) {
	if f.hasEnded {
		return
	}
	sender := exchange.NewSender(f.outlet.node, f.Place, f.Home, min(f.WindowBytes/parcelsPerWindow, maxParcelBytes))
	if f.Analyzes {
		f.profiler = exec.NewProfiler(f.self.Host.Now)
	}
	f.run = exec.New(sender.Root, exec.Options{
		Lanes: f.self.Threads(), Account: f.account, Disk: f.disk, SpillBytes: f.env.SpillBytes, Profiler: f.profiler, Progress: &f.progress, Filters: filters,
	})
	for range f.self.Threads() {
		f.dealers = append(f.dealers, sender.NewDealer(f.account))
	}
	f.startStage()
}

func (f *fragment) startStage() {
	if !f.outbox.IsWanted() {
		f.end()
		return
	}
	if f.pipeline = f.run.Unfed(); f.pipeline == nil {
		f.startLanes()
		return
	}
	switch input := f.pipeline.Input().(type) {
	case *plan.Scan:
		f.startFeeding(input)
	case *plan.Exchange:
		f.passOver(slices.IndexFunc(f.inlets, func(l *link) bool { return l.node == input }))
		if f.awaits = f.inlets[0]; f.pipeline.IsSatisfied() {
			f.awaits.inbox.Close(f.wanting(f.awaits))
		}
		f.awaits.inbox.Open(f.pipeline.Filters(), f.wanting(f.awaits))
		f.takeWave()
	}
}

// passOver closes so many of the inlets.
func (f *fragment) passOver(count int) {
	for _, l := range f.inlets[:count] {
		l.inbox.Close(f.wanting(l))
	}
	f.inlets = f.inlets[count:]
}

// takeWave starts on the rows that have come, if any have.
func (f *fragment) takeWave() {
	l := f.awaits
	parcels := l.inbox.Take(f.wanting(l))
	if l.inbox.HasEnded() {
		f.pipeline.End()
	} else if parcels == nil {
		return
	}
	f.awaits = nil
	f.pipeline.Feed(0, exchange.NewReader(l.node).Scan(parcels))
	f.startLanes()
}

func (f *fragment) startLanes() {
	if f.lanes = f.run.Start(); f.lanes == 0 {
		f.end()
	}
	for lane := range f.lanes {
		f.runLane(lane)
	}
}

// runLane steps a lane on the pool until it has something to say, or parks it.
func (f *fragment) runLane(lane int) {
	if f.outbox.IsFull() {
		f.parked = append(f.parked, lane)
		return
	}
	run, dealer, steps := f.run, f.dealers[lane], 0
	f.self.Compute(func() host.Message {
		m := yielded{fragment: f, lane: lane}
		out, done, err := run.Step(lane)
		if m.done, m.err = done, err; err == nil {
			m.parcels, m.err = dealer.Deal(out, done)
		}
		if out != nil && dealer.Copies() && !done {
			run.Recycle(lane, out)
		}
		if steps++; m.parcels == nil && !done && m.err == nil && steps < silentSteps {
			return nil
		}
		return m
	})
}

func (f *fragment) unpark() {
	parked := f.parked
	f.parked = nil
	for _, lane := range parked {
		f.runLane(lane)
	}
}

func (f *fragment) yielded(m yielded) {
	for _, p := range m.parcels {
		f.sentBytes += int64(len(p.Data))
	}
	switch {
	case !f.outbox.IsWanted():
		// What a stopped run yields means nothing.
		m.done = true
	case m.err != nil:
		f.fail(m.err)
		return
	default:
		if err := f.outbox.Add(m.parcels); err != nil {
			f.fail(err)
			return
		}
	}
	if !m.done {
		f.runLane(m.lane)
	} else if f.lanes--; f.lanes == 0 {
		f.startStage()
	}
	if !f.hasEnded && !f.isOver {
		f.flush()
		f.reportIfDue()
	}
}

func (f *fragment) flush() {
	f.outbox.Flush(func(to int, d exchange.Delivery) { f.send(to, delivery{f.headerFor(to), f.outlet.number, d}) })
}

// abandon ends a fragment whose rows nobody wants, once its lanes are back.
func (f *fragment) abandon() {
	if f.stop(); f.lanes == 0 {
		f.end()
	} else {
		f.unpark()
	}
}

func (f *fragment) stop() {
	if f.stopFeeding(); f.run != nil {
		f.run.Stop()
	}
}

func (f *fragment) end() {
	f.hasEnded, f.awaits = true, nil
	if f.passOver(len(f.inlets)); f.profiler != nil {
		f.profile = f.profiler.Profile()
	}
	if err := f.outbox.End(); err != nil {
		f.fail(err)
		return
	}
	f.flush()
	f.unfinished--
	f.reportIfDue()
}

func (f *fragment) resume(after host.Restarted) {
	f.outbox.Rewind()
	f.flush()
	f.askAgain(after)
}
