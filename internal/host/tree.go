package host

import (
	"log/slog"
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

// Restarted reaches every actor of a tree after any of them has restarted. In a cluster it also follows
// a restart on another node, a message lost between nodes, and any change of leader or placement.
// Whoever waits for an answer asks again, as the question may have been lost.
type Restarted struct {
	// NoPanic says that no request can be the cause, so that none need give up for it.
	NoPanic bool
}

// Panics is what it adds to the count of a request that may be making an actor panic.
func (r Restarted) Panics() int {
	if r.NoPanic {
		return 0
	}
	return 1
}

// Tree is the actors of one instance, beneath one named root.
type Tree struct {
	Host
	Log *slog.Logger

	system   *actor.ActorSystem
	strategy actor.SupervisorStrategy
	root     *actor.PID
	counter  atomic.Uint64
	restarts atomic.Uint64
	census   census
	// Abroad, unless nil, takes the messages to actors of other nodes. It is set before Start.
	Abroad func(to *actor.PID, message Message)
}

// NewTree prepares a tree whose every parent supervises by strategy.
func NewTree(h Host, system *actor.ActorSystem, name string, strategy actor.SupervisorStrategy, log *slog.Logger) *Tree {
	return &Tree{Host: h, Log: log, system: system, strategy: strategy, root: system.NewLocalPID(name)}
}

// Start spawns the root.
func (t *Tree) Start(root Producer) error {
	// The system's own root context may have its owner's middleware and guardian.
	_, err := actor.NewRootContext(t.system, nil).SpawnNamed(t.props("root", root).Configure(actor.WithGuardian(t.strategy)), t.root.Id)
	return err
}

// Root returns the root's address.
func (t *Tree) Root() *actor.PID { return t.root }

// Child returns the address of the root's child of that name, which holds across restarts.
func (t *Tree) Child(name string) *actor.PID { return t.system.NewLocalPID(t.root.Id + "/" + name) }

// Send sends a message. Any thread may call it. Messages to actors that have stopped are routine and hold
// users' data, so they are dropped here: as dead letters they would reach the log of the system's owner.
func (t *Tree) Send(to *actor.PID, message Message) {
	if t.Abroad != nil && to != nil && to.Address != t.root.Address {
		t.Abroad(to, Unrelayed(message))
	} else if process, isAlive := t.system.ProcessRegistry.Get(to); isAlive {
		process.SendUserMessage(to, message)
	}
}

// Stop stops an actor at once, and drops what it has queued.
func (t *Tree) Stop(pid *actor.PID) {
	if process, isAlive := t.system.ProcessRegistry.Get(pid); isAlive {
		process.Stop(pid)
	}
}

// Unique returns a number that the tree has not returned before, and never 0.
func (t *Tree) Unique() uint64 { return t.counter.Add(1) }

// NumberFrom makes Unique go on above a number, so that no two nodes give the same.
func (t *Tree) NumberFrom(floor uint64) { t.counter.Store(floor) }

// Restarts counts those of its actors. Unlike the message Restarted, it has risen before the new incarnation does anything.
func (t *Tree) Restarts() uint64 { return t.restarts.Load() }

// props is the one factory of Props, since a child does not inherit its parent's mailbox.
func (t *Tree) props(name string, produce Producer) *actor.Props {
	s := &shell{tree: t, produce: produce, name: name}
	return actor.PropsFromProducer(func() actor.Actor { return s },
		actor.WithSupervisor(t.strategy),
		actor.WithMailbox(func() actor.Mailbox {
			s.mailbox = t.Mailbox(name)
			return guardedMailbox{s.mailbox, s}
		}))
}
