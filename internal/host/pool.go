package host

import (
	"runtime"
	"sync"
	"time"
)

type priority int

const (
	foreground priority = iota
	background
)

// While both wait, other work gets this many times the time of background work, which is thus never starved.
// Turns would not do as the measure, since a merge's steps are several times as long as a scan's.
const foregroundShare = 15

const (
	// stallTime is how long work may wait for steps that cannot be cut short, such as one on a huge value.
	stallTime = 50 * time.Millisecond
	// reliefFactor bounds how many times its limit of goroutines a stalled pool starts.
	reliefFactor = 8
	// briefStep is too short to hold anyone up, and may itself be a part of a brief request.
	briefStep = 100 * time.Microsecond
)

type task struct {
	step     func() (more bool)
	priority priority
}

// pool runs steps in turn on a bounded number of goroutines. A step that has
// more to do goes to the back of its queue, so short work overtakes long.
type pool struct {
	limit int
	// relieves says that another goroutine starts if all have stalled. One that stalled ends with its step.
	relieves bool
	// yields lets other goroutines run before each step.
	yields bool
	// courtesy may be nil.
	courtesy *courtesy
	workers  sync.WaitGroup

	mu     sync.Mutex
	wake   sync.Cond
	queues [2][]task
	// owed is the time that other work may take before background work has its next turn.
	owed    time.Duration
	started int
	// surplus counts the goroutines to end because others have come back from a wait.
	surplus int
	// idle counts the workers that wait and that no submit has woken.
	idle   int
	closed bool
	// turns counts the steps that have begun. isWatched says that relieve is due.
	turns     int
	isWatched bool
}

func newPool(limit int) *pool {
	p := &pool{limit: limit}
	p.wake.L = &p.mu
	return p
}

func (p *pool) submit(t task) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queues[t.priority] = append(p.queues[t.priority], t)
	p.findWorker()
}

// findWorker sees to a task that has just been queued.
func (p *pool) findWorker() {
	switch {
	case p.idle > 0:
		p.idle--
		p.wake.Signal()
	case p.started < p.limit:
		p.started++
		p.workers.Go(p.work)
	default:
		p.watch()
	}
}

// standAside counts the caller's goroutine out until comeBack.
func (p *pool) standAside() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.started--; p.surplus > 0 {
		p.surplus--
	} else if p.waiting() > 0 {
		p.findWorker()
	}
}

func (p *pool) comeBack() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.started++; p.started > p.limit {
		p.surplus++
	}
}

func (p *pool) waiting() int { return len(p.queues[foreground]) + len(p.queues[background]) }

// watch arranges to look for a stall.
func (p *pool) watch() {
	if p.relieves && !p.isWatched && p.waiting() > 0 {
		turns := p.turns
		p.isWatched = true
		time.AfterFunc(stallTime, func() { p.relieve(turns) })
	}
}

// relieve starts another goroutine if work waits, and none has been taken up since so many turns.
func (p *pool) relieve(turns int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isWatched = false; p.closed {
		return
	}
	if p.turns == turns && p.waiting() > 0 && p.started < reliefFactor*p.limit {
		p.started++
		p.workers.Go(p.work)
	}
	p.watch()
}

func (p *pool) work() {
	for t := p.next(task{}, 0); t.step != nil; {
		if p.yields {
			// gRPC's writer gives way once itself before it sends a short message.
			runtime.Gosched()
			runtime.Gosched()
		}
		began := time.Now()
		if !t.step() {
			t.step = nil
		}
		took := time.Since(began)
		if p.courtesy != nil && took >= briefStep {
			p.courtesy.giveWay()
		}
		t = p.next(t, took)
	}
}

// next queues the last task if it is unfinished, and takes another. It returns none if the goroutine is to end.
func (p *pool) next(last task, took time.Duration) task {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last.priority == background {
		p.owed = foregroundShare * took
	} else {
		p.owed = max(p.owed-took, 0)
	}
	if last.step != nil {
		p.queues[last.priority] = append(p.queues[last.priority], last)
	}
	if p.started > p.limit && (took >= stallTime || p.surplus > 0) {
		p.surplus = max(p.surplus-1, 0)
		if p.started--; last.step != nil {
			p.findWorker()
		}
		return task{}
	}
	for p.waiting() == 0 {
		if p.closed {
			p.started--
			return task{}
		}
		p.idle++
		p.wake.Wait()
	}
	queue := &p.queues[foreground]
	if len(*queue) == 0 || p.owed == 0 && len(p.queues[background]) > 0 {
		// Until the step's time is known, no other thread takes a turn for background work.
		queue, p.owed = &p.queues[background], time.Hour
	}
	t := (*queue)[0]
	(*queue)[0], *queue = task{}, (*queue)[1:]
	p.turns++
	p.watch()
	return t
}

// close waits for the queues to drain, steps submitted meanwhile included.
func (p *pool) close() {
	p.mu.Lock()
	p.closed, p.idle = true, 0
	p.wake.Broadcast()
	p.mu.Unlock()
	p.workers.Wait()
}
