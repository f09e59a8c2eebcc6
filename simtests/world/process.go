package world

import (
	"iter"
	"time"

	"github.com/troupe-db/troupe/internal/host"
)

// process is blocking code, such as a client's. It is a coroutine, so it runs only within the event that wakes it.
type process struct {
	*party
	world  *World
	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	stop   func()
	// awaited is the queue that it is blocked on, if any.
	awaited *mailbox
}

// killed unwinds a process's stack when its host ends.
type killed struct{}

func surviveKill() {
	if reason := recover(); reason != nil && reason != (killed{}) {
		panic(reason)
	}
}

// Go starts a process on a host, or on none. It runs once its first event is chosen.
func (w *World) Go(on *Host, name string, body func()) {
	p := &process{party: w.newParty(name, on), world: w}
	p.process = p
	p.resume, p.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer surviveKill()
		p.yield = yield
		body()
	})
	w.processes = append(w.processes, p)
	p.wakeLater()
}

// kill unwinds it. What it has deferred is done in its name, and ends at the first wait.
func (p *process) kill() {
	outside := p.world.running
	p.world.running = p.party
	p.stop()
	p.world.running = outside
}

// MoveTo makes the running process pause and end with another host, or with none.
func (w *World) MoveTo(h *Host) {
	if w.running.host = h; h != nil && h.Paused {
		w.Sleep(0)
	}
}

func (p *process) wakeLater() *Event {
	e := &Event{from: p.party, verb: "wakes", run: once(func() { p.resume() })}
	p.world.events = append(p.world.events, e)
	return e
}

func (p *process) park() {
	if !p.yield(struct{}{}) {
		panic(killed{})
	}
}

func (p *process) wake(queue *mailbox) {
	if p != nil && p.awaited == queue {
		p.awaited = nil
		p.resume()
	}
}

// Sleep blocks the running process for at least that long.
func (w *World) Sleep(duration time.Duration) {
	p := w.running.process
	e := p.wakeLater()
	e.clock, e.due = w.Clock, w.Clock.elapsed+duration
	p.park()
}

// WaitUntil blocks the running process until a moment at which the condition holds.
func (w *World) WaitUntil(holds func() bool) {
	p := w.running.process
	p.wakeLater().ready = holds
	p.park()
}

// Queue implements host.Host. The queue belongs to the running process.
func (h *Host) Queue() host.Queue { return &mailbox{party: h.world.running, world: h.world} }

func (m *mailbox) Put(message host.Message) { m.PostUserMessage(message) }

func (m *mailbox) Take() host.Message {
	if len(m.arrived) == 0 {
		m.process.awaited = m
		m.process.park()
	}
	message := m.arrived[0]
	m.arrived = m.arrived[1:]
	return message
}
