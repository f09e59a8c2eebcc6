package host

import "github.com/asynkron/protoactor-go/actor"

// maxTurns bounds how many messages, its own or others', a caller delivers before it goes back to its own work.
const maxTurns = 64

// relay is a goroutine outside the tree that runs the actors on a request's way, one after another. Waking a goroutine
// for each would cost more than a brief request does. Each actor still gets its messages one at a time, and in order.
type relay struct {
	// due are the mailboxes that it has taken and not yet run.
	due   []*mailbox
	turns int
	room  [4]*mailbox
}

// baton is a message that a relay may deliver.
type baton struct {
	message Message
	relay   *relay
}

// Unrelayed returns a message in a mailbox as it was given to Relay or Pass.
func Unrelayed(posted Message) Message {
	if b, isBaton := posted.(*baton); isBaton {
		return b.message
	}
	return posted
}

func (r *relay) carries(message Message) bool {
	_, isBaton := message.(*baton)
	return isBaton && r.turns < maxTurns
}

// Relay is Send for a goroutine that would only wait for the answer. Before it returns, the
// receiver may have run on that goroutine, and so may the actors that it passed messages to.
func (t *Tree) Relay(to *actor.PID, message Message) {
	r := new(relay)
	r.due = r.room[:0]
	t.Send(to, &baton{message, r})
	for i := 0; i < len(r.due); i++ {
		r.due[i].run(r)
	}
}

// Pass is Send to an actor, from Receive. If the message in hand came by a relay, that takes this one further once Receive has returned.
func (s *Self) Pass(to *actor.PID, message Message) {
	if s.relay != nil {
		message = &baton{message, s.relay}
	}
	s.Send(to, message)
}
