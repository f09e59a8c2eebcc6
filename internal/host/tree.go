package host

import (
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
)

// Message is whatever a Proto.Actor mailbox takes.
type Message = any

// Actor is one incarnation of an actor.
type Actor interface{ Receive(Message) }

// Producer makes an incarnation. It has no effects: those belong to Started.
type Producer func(self *Self) Actor

// Started is an incarnation's first message.
type Started struct {
	// Again says that a predecessor panicked.
	Again bool
}

// Ending is an incarnation's last message. Its children stop next.
type Ending struct {
	// Lost is the message that it panicked on, or nil if it is being stopped.
	Lost Message
}

// Restarted reaches every actor of a tree after any of them has restarted.
// Whoever waits for an answer asks again, as the question may have been lost.
type Restarted struct{}

// Tree is the actors of one instance, beneath one named root.
type Tree struct {
	Host
	Log *slog.Logger

	system   *actor.ActorSystem
	strategy actor.SupervisorStrategy
	root     *actor.PID
	counter  atomic.Uint64
}

// NewTree prepares a tree whose every parent supervises by strategy.
func NewTree(h Host, system *actor.ActorSystem, name string, strategy actor.SupervisorStrategy, log *slog.Logger) *Tree {
	return &Tree{Host: h, Log: log, system: system, strategy: strategy, root: system.NewLocalPID(name)}
}

// Start spawns the root.
func (t *Tree) Start(root Producer) error {
	_, err := t.system.Root.SpawnNamed(t.props(root).Configure(actor.WithGuardian(t.strategy)), t.root.Id)
	return err
}

// Root returns the root's address.
func (t *Tree) Root() *actor.PID { return t.root }

// Child returns the address of the root's child of that name, which holds across restarts.
func (t *Tree) Child(name string) *actor.PID { return t.system.NewLocalPID(t.root.Id + "/" + name) }

// Send sends a message. Any thread may call it.
func (t *Tree) Send(to *actor.PID, message Message) { t.system.Root.Send(to, message) }

// Stop stops an actor at once, and drops what it has queued.
func (t *Tree) Stop(pid *actor.PID) { t.system.Root.Stop(pid) }

// Unique returns a number that the tree has not returned before, and never 0.
func (t *Tree) Unique() uint64 { return t.counter.Add(1) }

// props is the one factory of Props, since a child does not inherit its parent's mailbox.
func (t *Tree) props(produce Producer) *actor.Props {
	again := false
	return actor.PropsFromProducer(func() actor.Actor {
		s := &shell{tree: t, produce: produce, again: again}
		again = true
		return s
	}, actor.WithSupervisor(t.strategy), actor.WithMailbox(func() actor.Mailbox {
		return &guardedMailbox{Mailbox: t.Mailbox()}
	}))
}

// shell is the Proto.Actor actor around one incarnation.
type shell struct {
	tree    *Tree
	produce Producer
	again   bool
	self    *Self
	actor   Actor
	// unfinished is the message in hand, which a panic leaves set.
	unfinished Message
}

func (s *shell) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *actor.Started:
		s.self = newSelf(s.tree, ctx)
		s.actor = s.produce(s.self)
		if s.again {
			ctx.Send(s.tree.root, Restarted{})
		}
		s.deliver(Started{Again: s.again})
	case *actor.Restarting, *actor.Stopping:
		s.end()
	case *actor.Stopped:
	case Restarted:
		for _, child := range ctx.Children() {
			ctx.Send(child, message)
		}
		s.deliver(message)
	case ownMessage:
		if message.self == s.self {
			s.deliver(message.message)
		}
	default:
		s.deliver(message)
	}
}

func (s *shell) deliver(message Message) {
	if s.self.ended.Load() {
		return
	}
	s.unfinished = message
	switch own := message.(type) {
	case jobPanic:
		panic(own)
	case timerFired:
		delete(s.self.timers, own.id)
		message = own.message
	}
	s.actor.Receive(message)
	s.unfinished = nil
}

func (s *shell) end() {
	if s.self.ended.Swap(true) {
		return
	}
	defer s.self.finish()
	// Proto.Actor would never finish stopping an actor that panicked here.
	defer s.tree.logPanic("actor failed while ending")
	s.actor.Receive(Ending{Lost: s.unfinished})
}

func (t *Tree) logPanic(what string) {
	if reason := recover(); reason != nil {
		t.Log.Error(what, "reason", fmt.Sprint(reason), "stack", string(debug.Stack()))
	}
}

// guardedMailbox drops a Restart that follows a Stop. Proto.Actor sends one
// when a panic races with the stop, and would revive the actor or hang its parent.
type guardedMailbox struct{ actor.Mailbox }

func (m *guardedMailbox) RegisterHandlers(invoker actor.MessageInvoker, dispatcher actor.Dispatcher) {
	m.Mailbox.RegisterHandlers(&guardedInvoker{MessageInvoker: invoker}, dispatcher)
}

type guardedInvoker struct {
	actor.MessageInvoker
	stopping bool
}

func (g *guardedInvoker) InvokeSystemMessage(message Message) {
	switch message.(type) {
	case *actor.Stop:
		g.stopping = true
	case *actor.Restart:
		if g.stopping {
			return
		}
	}
	g.MessageInvoker.InvokeSystemMessage(message)
}

// EscalateFailure adds the stack, which is gone by the time the supervisor hears.
func (g *guardedInvoker) EscalateFailure(reason, message Message) {
	if _, hasStack := reason.(jobPanic); !hasStack {
		reason = fmt.Sprintf("%v\n%s", reason, debug.Stack())
	}
	g.MessageInvoker.EscalateFailure(reason, message)
}
