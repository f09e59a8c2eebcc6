package tablet

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/exec"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/rowset"
)

// Address names a tablet. Every message to one begins with it, and is sent to the directory.
type Address struct {
	Tablet catalog.TabletID
	Table  *catalog.Table
}

func (a Address) address() Address { return a }

type addressed interface{ address() Address }

// Read is what a Fragment and an Inspect share. Either may be sent again.
type Read struct {
	Address
	// Snapshot is one that the sender holds.
	Snapshot meta.CommitNumber
	Pipeline exec.PipelineID
	// Slot is the tablet's place among those that the pipeline reads.
	Slot    int
	ReplyTo *actor.PID
}

// Fragment asks a tablet to feed its rows to a pipeline.
type Fragment struct {
	Read
	Columns    []int
	Conditions []filter.Condition
}

// Inspect asks a tablet to describe itself.
type Inspect struct{ Read }

// Served answers a Fragment or an Inspect.
type Served struct {
	Pipeline exec.PipelineID
	Slot     int
	// Summary answers an Inspect.
	Summary rowset.Summary
	Err     error
}

// Flushed tells a merge-on-write tablet of a load's new file, so that its keys are looked up while the load goes on.
type Flushed struct {
	Address
	Txn  meta.TxnID
	File meta.Segment
}

// Commit gives a merge-on-write tablet all of a load's files, in order. It may be sent again.
type Commit struct {
	Address
	Txn     meta.TxnID
	Files   []meta.Segment
	ReplyTo *actor.PID
}

// CaughtUp answers a Commit.
type CaughtUp struct {
	Tablet catalog.TabletID
	Err    error
}

// Abort tells a tablet to forget a load.
type Abort struct {
	Address
	Txn meta.TxnID
}

// Write is what one transaction wrote to one tablet.
type Write struct {
	Txn      meta.TxnID
	Segments []meta.Segment
}

// ChangeID names a round or a swap.
type ChangeID uint64

// Publish asks a tablet to work out a round's writes, in order. A later attempt replaces an earlier one.
type Publish struct {
	Address
	Round   ChangeID
	Attempt int
	// After is below the commit number of every write in the round.
	After  meta.CommitNumber
	Writes []Write
}

// Proposal answers a Publish, with a change for each write or with a refusal.
type Proposal struct {
	Address
	Round   ChangeID
	Attempt int
	Changes []meta.Change
	// Err refuses the write of the transaction Refused.
	Err     error
	Refused meta.TxnID
}

// Offer asks the publisher to commit a swap, and hands it the swap's files.
type Offer struct {
	Address
	Swap    ChangeID
	Changes []meta.Change
}

// Committed is a change with its commit number.
type Committed struct {
	meta.Change
	Number meta.CommitNumber
}

// Outcome ends a round or a swap for one tablet.
type Outcome struct {
	Address
	Change ChangeID
	// Committed is empty if the change was dropped.
	Committed []Committed
	// Horizon is the oldest snapshot still held.
	Horizon meta.CommitNumber
}

// Recall asks the publisher for a tablet's state, and withdraws whatever the tablet has proposed or offered.
type Recall struct {
	Address
	Token uint64
}

// State answers a Recall. Any Publish that is still open follows it.
type State struct {
	Address
	Token  uint64
	Stored meta.Tablet
	Err    error
}
