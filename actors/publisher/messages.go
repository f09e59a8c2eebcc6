package publisher

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/sequence"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
)

// Step is one thing that a transaction did: an edit of the catalog, or else a write to a tablet.
type Step struct {
	Edit catalog.Edit

	tablet.Address
	tablet.Write
	// Through, in a write to a table's base, is the newest plane that the transaction keeps equal to it.
	Through catalog.Plane
	// Confirms marks an empty write, which is there only to be refused if its claim has been lost.
	Confirms bool
}

func (s *Step) changesRows() bool {
	return len(s.Segments) > 0 || len(s.Deletes) > 0 || s.Predicate != nil
}

// Commit asks for a transaction's steps to take effect in order, under one
// commit number. It is sent again only after a Lost or a tablet.ErrClaimed.
type Commit struct {
	// Txn is a writer that must not end before the Outcome, unless the transaction is given up. It ends before the writers of its steps.
	Txn   meta.TxnID
	Steps []Step
	// Moves are saved for the sequences that the catalog then has. One of another term refuses the commit with 40001.
	Moves []sequence.Move
	// Label may be nil.
	Label *meta.Label
	Act   LabelAct
	// Advance, unless nil, moves a job's position with the steps, or refuses them with 40001.
	Advance *catalog.Advance
	// Build, unless nil, is what the commit does for a table's hidden indexes.
	Build   *BuildStep
	ReplyTo *actor.PID
	// Sending tells this one's refusal from that of an earlier Commit of the transaction, which a deposed leader may yet deliver.
	Sending uint64
	// BoundIn, unless nil, asks for a refusal if a table that it writes or alters has lost the name that it has there.
	BoundIn Definitions
	// NeedsColumns asks for a refusal if a table that it writes has been altered, as the rows would reset a new column.
	NeedsColumns bool
}

// Definitions are a catalog's tables, or as many as a Commit needs.
type Definitions interface {
	TableByID(catalog.ID) *catalog.Table
}

// Outcome answers a Commit. With an error nothing committed, unless its state is 40003.
type Outcome struct {
	Txn meta.TxnID
	// Sending comes with an Err.
	Sending uint64
	// Edited is what it did to the catalog. An answer to an Ask may lack it, and one from another node lacks its Catalog.
	Edited *catalog.Edited
	// Delay is how long its client should be kept waiting, so that compaction or flushes can catch up.
	Delay time.Duration
	Err   error
}

// Ask is sent when a Commit or its Outcome may have been lost. The answer is
// an Outcome, now or when there is one, or else a Lost.
type Ask struct {
	Txn meta.TxnID
	// Since is a commit number from before the Commit was first sent.
	Since   meta.CommitNumber
	Sending uint64
	// Question tells this Ask's answer from an earlier one's.
	Question int
	ReplyTo  *actor.PID
}

// Lost says that a transaction has not committed, and will not unless it is sent again.
type Lost struct {
	Txn      meta.TxnID
	Question int
}

// Deadlocked tells the sender of a claim that it waits in a cycle of so many transactions, and must give up.
type Deadlocked struct {
	Claim        tablet.ClaimID
	Transactions int
}

// Reclaim asks the publisher to forget what no snapshot can read any more. It may be sent again.
type Reclaim struct{ ReplyTo *actor.PID }

// Reclaimed answers a Reclaim with the files that nothing lists any more.
type Reclaimed struct {
	Unlisted []blob.ID
	Err      error
}

// Barrier asks to hear when no record is in flight that could list a new
// file of a writer that has ended. The publisher starts no such record.
type Barrier struct {
	ID      uint64
	ReplyTo *actor.PID
}

// Passed answers a Barrier. With an error a record's fate is unknown, and no unlisted file may be removed.
type Passed struct {
	ID  uint64
	Err error
}
