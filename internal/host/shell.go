package host

import (
	"fmt"
	"runtime/debug"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
)

// shell is the Proto.Actor actor around each incarnation in turn.
type shell struct {
	tree    *Tree
	produce Producer
	self    *Self
	actor   Actor
	// lost is the message that the incarnation panicked on.
	lost Message

	// These are for the census.
	name     string
	mailbox  actor.Mailbox
	restarts atomic.Uint64
}

func (s *shell) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *actor.Started:
		again := s.self != nil
		s.self, s.lost = newSelf(s.tree, ctx), nil
		s.tree.census.enter(s)
		s.actor = s.produce(s.self)
		if again {
			s.tree.Send(s.tree.root, Restarted{})
		}
		s.deliver(Started{Again: again})
	case *actor.Restarting:
		s.tree.restarts.Add(1)
		s.restarts.Add(1)
		s.end()
	case *actor.Stopping:
		s.end()
	case *actor.Stopped:
		s.tree.census.leave(s)
	case Restarted:
		for _, child := range ctx.Children() {
			s.tree.Send(child, message)
		}
		s.deliver(message)
	case *baton:
		s.self.relay = message.relay
		defer func() { s.self.relay = nil }()
		s.deliver(message.message)
	default:
		s.deliver(message)
	}
}

func (s *shell) deliver(message Message) {
	if own, isOwn := message.(ownMessage); isOwn {
		if message = own.message; own.self != s.self {
			return
		}
	}
	if s.self.ended.Load() {
		return
	}
	switch own := message.(type) {
	case jobPanic:
		panic(own)
	case timerFired:
		delete(s.self.timers, own.id)
		message = own.message
	}
	s.actor.Receive(message)
}

func (s *shell) end() {
	if s.self.ended.Swap(true) {
		return
	}
	defer s.self.finish()
	// Proto.Actor would never finish stopping an actor that panicked here.
	defer s.tree.logPanic("actor failed while ending")
	s.actor.Receive(Ending{Lost: s.lost})
}

func (t *Tree) logPanic(what string) {
	if reason := recover(); reason != nil {
		t.Log.Error(what, "reason", fmt.Sprint(reason), "stack", string(debug.Stack()))
	}
}

// guardedMailbox drops a Restart that follows a Stop. Proto.Actor sends one
// when a panic races with the stop, and would revive the actor or hang its parent.
type guardedMailbox struct {
	actor.Mailbox
	shell *shell
}

func (m guardedMailbox) RegisterHandlers(invoker actor.MessageInvoker, dispatcher actor.Dispatcher) {
	m.Mailbox.RegisterHandlers(&guardedInvoker{MessageInvoker: invoker, shell: m.shell}, dispatcher)
}

type guardedInvoker struct {
	actor.MessageInvoker
	shell    *shell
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
	g.shell.lost = Unrelayed(message)
	if _, hasStack := reason.(jobPanic); !hasStack {
		reason = fmt.Sprintf("%v\n%s", reason, debug.Stack())
	}
	g.MessageInvoker.EscalateFailure(reason, message)
}
