package host

import "sync"

// maxIdleCouriers is enough for the actors that a few small statements wake at once.
const maxIdleCouriers = 16

// couriers are the goroutines that run mailboxes. A few stay when they are done: a new one
// starts with a small stack, and growing that took an eighth of the time of a one-row write.
type couriers struct {
	mu     sync.Mutex
	idle   []chan *mailbox
	closed bool
	// errands are the jobs that relays have taken.
	errands sync.WaitGroup
	// courtesy is what relays ask of the CPU pool.
	courtesy courtesy
}

// dispatch has one of them run a mailbox that the caller has taken.
func (c *couriers) dispatch(m *mailbox) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := len(c.idle) - 1; last >= 0 {
		c.idle[last] <- m
		c.idle = c.idle[:last]
	} else {
		go c.work(m)
	}
}

func (c *couriers) work(m *mailbox) {
	for next := make(chan *mailbox, 1); m != nil; m = <-next {
		if m.run(nil); !c.rest(next) {
			return
		}
	}
}

// rest reports whether the courier is to wait for its next mailbox.
func (c *couriers) rest(next chan *mailbox) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || len(c.idle) == maxIdleCouriers {
		return false
	}
	c.idle = append(c.idle, next)
	return true
}

func (c *couriers) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, next := range c.idle {
		close(next)
	}
	c.idle, c.closed = nil, true
}
