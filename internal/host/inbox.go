package host

import (
	"fmt"

	"github.com/asynkron/protoactor-go/actor"
)

// Inbox lets a goroutine outside the tree receive the actors' messages. It
// never blocks a sender; the protocols that use it bound it by credit.
type Inbox struct {
	tree  *Tree
	pid   *actor.PID
	queue Queue
}

// NewInbox registers an inbox, which must be closed.
func (t *Tree) NewInbox() *Inbox {
	in := &Inbox{tree: t, queue: t.Queue()}
	in.pid, _ = t.system.ProcessRegistry.Add(in, fmt.Sprintf("%s-inbox%d", t.root.Id, t.Unique()))
	return in
}

// PID returns the inbox's address.
func (in *Inbox) PID() *actor.PID { return in.pid }

// Take waits for the next message.
func (in *Inbox) Take() Message { return in.queue.Take() }

// Await is Take for a CPU job.
func (in *Inbox) Await() Message { return in.tree.Await(in.queue) }

// Watch asks for an *actor.Terminated once the actor has stopped, or at once if it is gone.
func (in *Inbox) Watch(pid *actor.PID) {
	process, _ := in.tree.system.ProcessRegistry.Get(pid)
	process.SendSystemMessage(pid, &actor.Watch{Watcher: in.pid})
}

// Unwatch takes a Watch back.
func (in *Inbox) Unwatch(pid *actor.PID) {
	if process, isAlive := in.tree.system.ProcessRegistry.Get(pid); isAlive {
		process.SendSystemMessage(pid, &actor.Unwatch{Watcher: in.pid})
	}
}

// Close gives up the inbox's address.
func (in *Inbox) Close() { in.tree.system.ProcessRegistry.Remove(in.pid) }

// SendUserMessage implements actor.Process.
func (in *Inbox) SendUserMessage(_ *actor.PID, message Message) { in.queue.Put(Unrelayed(message)) }

// SendSystemMessage implements actor.Process.
func (in *Inbox) SendSystemMessage(pid *actor.PID, message Message) { in.SendUserMessage(pid, message) }

// Stop implements actor.Process.
func (in *Inbox) Stop(*actor.PID) { in.Close() }
