package cluster

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/storage/blob"
)

// Frame is what the network has brought from another node.
type Frame []byte

// outbound is a message for an actor of another node.
type outbound struct {
	to      *actor.PID
	message host.Message
}

// Await asks to hear of something. It outlasts a restart of the actor, and the answer may come twice.
type Await struct {
	ID      uint64
	What    Event
	ReplyTo *actor.PID
}

// Event is what an Await waits for.
type Event int

const (
	// CatchUp is that the node has applied every commit which any node had acknowledged. It fails after Timing.Patience.
	CatchUp Event = iota
	// Admission is that it has caught up, and has its part in the cluster. It fails only if the node is refused.
	Admission
	// Removal is that it has been dismissed.
	Removal
	// pulse is the actor's own CatchUp, which never fails and needs no life.
	pulse
)

// Dismiss asks that a member be drained and removed. It may be sent again. Once the leader has heard of it, it goes on whatever becomes of its sender.
type Dismiss struct {
	ID      uint64
	Address string
	ReplyTo *actor.PID
}

// Answer ends an Await or a Dismiss.
type Answer struct {
	ID  uint64
	Err error
}

// Propose asks the leader to have a record applied on all nodes, or if there is none to prove that it leads.
// The answer is an Agreed, or else a new epoch. Its sender waits for that before it proposes again.
type Propose struct {
	Epoch uint64
	// Fence is greater for a later incarnation of the sender, after whose first proposal no earlier one's is taken.
	Fence        uint64
	Record, News []byte
	ReplyTo      *actor.PID
}

// Agreed says that a proposal has been applied on this node, and so all before it.
type Agreed struct {
	Fence uint64
	// Unlisted are the files that it has left to no rowset.
	Unlisted []blob.ID
}

// CutOff goes to the root, again and again, while the node has long had no leader or no word from a node that is present.
// Whoever waits for another node should give up.
type CutOff struct{ Err error }
