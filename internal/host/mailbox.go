package host

import (
	"runtime"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
)

// mailbox is the machine's. As in Proto.Actor's own, system messages go first, and it has a goroutine only while there is
// work. That is a courier, unless a baton finds it idle: then the relay does the work, and nothing need be woken.
type mailbox struct {
	couriers   *couriers
	invoker    actor.MessageInvoker
	throughput int

	mu           sync.Mutex
	system, user fifo
	// taken is set while a goroutine delivers the messages or is about to, and until Start.
	taken, suspended bool
}

func newMailbox(c *couriers) *mailbox { return &mailbox{couriers: c, taken: true} }

func (m *mailbox) RegisterHandlers(invoker actor.MessageInvoker, dispatcher actor.Dispatcher) {
	m.invoker, m.throughput = invoker, dispatcher.Throughput()
}

func (m *mailbox) Start() { m.couriers.dispatch(m) }

func (m *mailbox) UserMessageCount() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.user.len()
}

func (m *mailbox) PostUserMessage(message Message) {
	if !m.post(&m.user, message) {
		return
	}
	if b, isBaton := message.(*baton); isBaton {
		b.relay.due = append(b.relay.due, m)
	} else {
		m.couriers.dispatch(m)
	}
}

func (m *mailbox) PostSystemMessage(message Message) {
	if m.post(&m.system, message) {
		m.couriers.dispatch(m)
	}
}

// post reports whether the caller has taken the mailbox, and so must see that it runs.
func (m *mailbox) post(to *fifo, message Message) (takes bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	to.push(message)
	takes, m.taken = !m.taken, true
	return takes
}

// run delivers messages until none is left. On a relay's goroutine it delivers only batons, and leaves the rest to another.
func (m *mailbox) run(r *relay) {
	for count := 1; ; count++ {
		message, isSystem := m.next(r)
		if message == nil {
			return
		}
		if b, isBaton := message.(*baton); isBaton && r == nil {
			message = b.message
		} else if isBaton {
			b.relay, r.turns, r.couriers = r, r.turns+1, m.couriers
		}
		if m.deliver(message, isSystem); count%m.throughput == 0 {
			runtime.Gosched()
		}
	}
}

// next returns nil once the caller no longer has the mailbox.
func (m *mailbox) next(r *relay) (message Message, isSystem bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	isSystem = m.system.len() > 0
	switch {
	case !isSystem && (m.suspended || m.user.len() == 0):
		m.taken = false
	case r != nil && (isSystem || !r.carries(m.user.first())):
		m.couriers.dispatch(m)
	case isSystem:
		message = m.system.pop()
	default:
		message = m.user.pop()
	}
	return message, isSystem
}

func (m *mailbox) deliver(message Message, isSystem bool) {
	defer func() {
		if reason := recover(); reason != nil {
			m.invoker.EscalateFailure(reason, message)
		}
	}()
	if !isSystem {
		m.invoker.InvokeUserMessage(message)
		return
	}
	// Only whoever has taken the mailbox uses suspended.
	switch message.(type) {
	case *actor.SuspendMailbox:
		m.suspended = true
	case *actor.ResumeMailbox:
		m.suspended = false
	default:
		m.invoker.InvokeSystemMessage(message)
	}
}
