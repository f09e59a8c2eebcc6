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
	messages []Message
}

func newQueue() *queue {
	q := new(queue)
	q.arrived.L = &q.mu
	return q
}

func (q *queue) Put(message Message) {
	q.mu.Lock()
	q.messages = append(q.messages, message)
	q.mu.Unlock()
	q.arrived.Signal()
}

func (q *queue) Take() Message {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.messages) == 0 {
		q.arrived.Wait()
	}
	message := q.messages[0]
	q.messages[0], q.messages = nil, q.messages[1:]
	return message
}
