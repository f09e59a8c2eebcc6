package tablet

import (
	"errors"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/meta"
)

// ClaimKind says whom a claim keeps waiting.
type ClaimKind int

const (
	// Exclusive is for a statement that reads rows and then replaces them. It keeps out every other writer of its keys.
	Exclusive ClaimKind = iota
	// Marking is for one that marks a Duplicate table's rows, which new rows do not disturb.
	Marking
	// Passage is the place in the queue of a write that reads nothing. It keeps out those who would not see that write.
	Passage
	// Loading is for a write that cannot be run again: a COPY, or one in a transaction. It keeps out only Rewriting and Freezing.
	Loading
	// Rewriting is for a statement that replaces the tablet, or changes what rows it may hold. It keeps out all others.
	Rewriting
	// Sharing is for a transaction that needs rows to stay as they are. It keeps out their writers, but not its like.
	Sharing
	// Outlasting waits for all the claims that came before it, and keeps no one out.
	Outlasting
	// Freezing is Sharing at a partitioned table's gate, where every writer has a Loading.
	Freezing
)

// Reads reports whether the claim is for a statement that depends on what it has read.
func (k ClaimKind) Reads() bool { return k != Passage && k != Loading && k != Outlasting }

// ClaimID names one request for claims, on all its tablets. A transaction's later requests have greater ids.
type ClaimID uint64

// Claim asks for keys until a Release. It may be sent again. Claims are granted in the order asked, but a
// transaction that holds one goes before those that wait, which may be waiting for it. Passage goes before a Rewriting that waits.
type Claim struct {
	Address
	Txn  meta.TxnID
	ID   ClaimID
	Kind ClaimKind
	// Keys are encoded. Nil claims the whole tablet.
	Keys []string
	// NoWait asks for ErrClaimed in place of a wait for another transaction.
	NoWait bool
	// Yields says that the sender can give up all its claims and ask again, with no error for its client.
	Yields  bool
	ReplyTo *actor.PID
}

// Grant is the proof that a lease, or a transaction's claims on one tablet, have been held without a break.
type Grant uint64

// Queued says, ahead of a Claimed, that the claim waits for another transaction.
type Queued struct{ ID ClaimID }

// Claimed answers a Claim. If its kind reads, a snapshot taken now holds the last write to its keys.
type Claimed struct {
	Tablet catalog.TabletID
	ID     ClaimID
	Grant  Grant
	Err    error
}

// Release gives up the claims that a transaction asked for later than After, or the wait for them.
type Release struct {
	Address
	Txn   meta.TxnID
	After ClaimID
}

// ErrClaimed refuses a write with no Grant that touches another's claim. It may come again once it has Passage.
var ErrClaimed = errors.New("another transaction has claimed the rows")

// Waits tells the publisher of all a tablet's lasting waits, in place of those that it told of before.
type Waits struct {
	Tablet catalog.TabletID
	Waits  []Wait
}

// Wait is a claim, without its keys, and the transactions that it waits for.
type Wait struct {
	Claim
	For []meta.TxnID
}
