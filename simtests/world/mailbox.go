package world

import (
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/internal/host"
)

// Injected is the reason of every panic that the world causes.
const Injected = "injected panic"

// mailbox is an actor's, or a process's queue. As in Proto.Actor's own, system
// messages keep their order and go first. Others keep theirs only for each sender.
type mailbox struct {
	*party
	world   *World
	invoker actor.MessageInvoker
	// arrived are a queue's messages that are delivered and not yet taken.
	arrived []host.Message

	systemMessages     int
	suspended, stopped bool

	// What the pass of Ready with this number has met so far.
	pass      int
	metSystem bool
}

// link is the way from a party to a mailbox. A pass of Ready admits only its oldest message.
type link struct {
	to   *mailbox
	pass int
}

func (p *party) linkTo(to *mailbox) *link {
	if p.first.to == nil || p.first.to == to {
		p.first.to = to
		return &p.first
	}
	i := slices.IndexFunc(p.others, func(l *link) bool { return l.to == to })
	if i < 0 {
		i, p.others = len(p.others), append(p.others, &link{to: to})
	}
	return p.others[i]
}

// Mailbox implements host.Host.
func (h *Host) Mailbox(name string) actor.Mailbox {
	w := h.world
	m := &mailbox{party: w.newParty(h.prefix+name, h), world: w}
	w.mailboxes = append(slices.DeleteFunc(w.mailboxes, func(m *mailbox) bool { return m.stopped }), m)
	return m
}

// Actors returns the names of those that have not been told to stop.
func (h *Host) Actors() (names []string) {
	for _, m := range h.world.mailboxes {
		if m.host == h && !m.stopped {
			names = append(names, m.name[len(h.prefix):])
		}
	}
	return names
}

func (m *mailbox) RegisterHandlers(invoker actor.MessageInvoker, _ actor.Dispatcher) {
	m.invoker = invoker
}

func (m *mailbox) Start() {}

func (m *mailbox) UserMessageCount() (count int) {
	for _, e := range m.world.events {
		if e.to == m && !e.system {
			count++
		}
	}
	return count
}

func (m *mailbox) PostUserMessage(message host.Message) {
	m.world.countSend()
	m.post(message, false)
}

func (w *World) countSend() {
	if w.sendsToPanic > 0 {
		if w.sendsToPanic--; w.sendsToPanic == 0 {
			panic(Injected)
		}
	}
}

func (m *mailbox) PostSystemMessage(message host.Message) {
	m.systemMessages++
	m.post(message, true)
}

func (m *mailbox) post(message host.Message, system bool) {
	w := m.world
	e := &Event{Message: host.Contents(message), Sent: w.now, Moment: w.Tick(), from: w.running, to: m, link: w.running.linkTo(m), posted: message, system: system}
	if m.host != nil {
		e.sentLocally = m.host.clock.elapsed
	}
	w.events = append(w.events, e)
}

// admits is asked about each of the mailbox's messages in turn, oldest first.
func (m *mailbox) admits(e *Event, pass int) bool {
	if m.pass != pass {
		m.pass, m.metSystem = pass, false
	}
	if e.system {
		first := !m.metSystem
		m.metSystem = true
		return first
	}
	if m.systemMessages > 0 || m.suspended || e.link.pass == pass {
		return false
	}
	e.link.pass = pass
	return true
}

func (m *mailbox) deliver(e *Event) {
	if m.invoker == nil {
		m.arrived = append(m.arrived, e.posted)
		m.process.wake(m)
		return
	}
	defer func() {
		m.world.sendsToPanic = 0
		if reason := recover(); reason != nil {
			m.invoker.EscalateFailure(reason, e.posted)
		}
	}()
	if !e.system {
		if m.world.sendsToPanic < 0 {
			panic(Injected)
		}
		m.invoker.InvokeUserMessage(e.posted)
		return
	}
	m.systemMessages--
	switch e.posted.(type) {
	case *actor.SuspendMailbox:
		m.suspended = true
	case *actor.ResumeMailbox:
		m.suspended = false
	default:
		_, isStop := e.posted.(*actor.Stop)
		m.stopped = m.stopped || isStop
		m.invoker.InvokeSystemMessage(e.posted)
	}
}

// CanPanic reports whether the event hands a message to an actor's own code.
func (e *Event) CanPanic() bool {
	return e.to != nil && e.to.invoker != nil && !e.system && !e.to.stopped
}

// RunAndPanic delivers a message, and makes its receiver panic in place of its nth send, or at once if n is 0.
func (w *World) RunAndPanic(e *Event, n int) {
	if w.sendsToPanic = n; n == 0 {
		w.sendsToPanic = -1
	}
	w.Run(e)
}
