package host

import "sync"

type priority int

const (
	foreground priority = iota
	background
)

// backgroundEvery gives background work one turn in so many while other work waits, so that it is never starved.
const backgroundEvery = 8

type task struct {
	step     func() (more bool)
	priority priority
}

// pool runs steps in turn on a bounded number of goroutines. A step that has
// more to do goes to the back of its queue, so short work overtakes long.
type pool struct {
	limit   int
	workers sync.WaitGroup

	mu      sync.Mutex
	wake    sync.Cond
	queues  [2][]task
	turn    int
	started int
	// idle counts the workers that wait and that no submit has woken.
	idle   int
	closed bool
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
	switch {
	case p.idle > 0:
		p.idle--
		p.wake.Signal()
	case p.started < p.limit:
		p.started++
		p.workers.Go(p.work)
	}
}

func (p *pool) work() {
	for t := p.next(task{}); t.step != nil; t = p.next(t) {
		if !t.step() {
			t = task{}
		}
	}
}

// next queues the unfinished task, if any, and takes another. It returns none when the pool is closed and empty.
func (p *pool) next(unfinished task) task {
	p.mu.Lock()
	defer p.mu.Unlock()
	if unfinished.step != nil {
		p.queues[unfinished.priority] = append(p.queues[unfinished.priority], unfinished)
	}
	for len(p.queues[foreground])+len(p.queues[background]) == 0 {
		if p.closed {
			p.started--
			return task{}
		}
		p.idle++
		p.wake.Wait()
	}
	queue := &p.queues[foreground]
	if p.turn++; len(*queue) == 0 || p.turn%backgroundEvery == 0 && len(p.queues[background]) > 0 {
		queue = &p.queues[background]
	}
	t := (*queue)[0]
	(*queue)[0], *queue = task{}, (*queue)[1:]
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
