package host

import "sync"

// Queue takes messages from any thread to one goroutine.
type Queue interface {
	// Put never waits.
	Put(Message)
	// Take waits for the next message.
	Take() Message
}

type queue struct {
	mu       sync.Mutex
	arrived  sync.Cond
	messages fifo
}

func newQueue() *queue {
	q := new(queue)
	q.arrived.L = &q.mu
	return q
}

func (q *queue) Put(message Message) {
	q.mu.Lock()
	q.messages.push(message)
	q.mu.Unlock()
	q.arrived.Signal()
}

func (q *queue) Take() Message {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.messages.len() == 0 {
		q.arrived.Wait()
	}
	return q.messages.pop()
}
