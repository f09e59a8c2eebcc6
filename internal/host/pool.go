package host

import "sync"

// pool runs steps in turn on a bounded number of goroutines. A step that has
// more to do goes to the back of the queue, so short work overtakes long.
type pool struct {
	limit   int
	workers sync.WaitGroup

	mu      sync.Mutex
	wake    sync.Cond
	queue   []func() bool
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

func (p *pool) submit(step func() bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queue = append(p.queue, step)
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
	for step := p.next(nil); step != nil; step = p.next(step) {
		if !step() {
			step = nil
		}
	}
}

// next queues the unfinished step, if any, and takes the first. It returns nil when the pool is closed and empty.
func (p *pool) next(unfinished func() bool) func() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if unfinished != nil {
		p.queue = append(p.queue, unfinished)
	}
	for len(p.queue) == 0 {
		if p.closed {
			p.started--
			return nil
		}
		p.idle++
		p.wake.Wait()
	}
	step := p.queue[0]
	p.queue[0] = nil
	p.queue = p.queue[1:]
	return step
}

// close waits for the queue to drain, steps submitted meanwhile included.
func (p *pool) close() {
	p.mu.Lock()
	p.closed, p.idle = true, 0
	p.wake.Broadcast()
	p.mu.Unlock()
	p.workers.Wait()
}
