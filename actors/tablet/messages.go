package tablet

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/exec"
	"github.com/troupe-db/troupe/internal/stats"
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

// Own is what the sender's transaction has written to the tablet and not committed, oldest first.
type Own struct {
	Writes []rowset.Write
	// Claimed says that each was made under a claim that is still held.
	Claimed bool
	// Grant is that of those which were, or 0.
	Grant Grant
}

// Fragment asks a tablet to feed its rows to a pipeline.
type Fragment struct {
	Read
	Own
	// Paths are the path columns that follow the table's own, for Columns and Conditions.
	Paths      []catalog.Column
	Columns    []int
	Conditions []filter.Condition
	// ShowDeleted keeps the rows that carry the delete sign.
	ShowDeleted bool
	// Skipped are the names of files to leave out.
	Skipped []string
	Stripe  rowset.Stripe
}

// Inspect asks a tablet to describe itself.
type Inspect struct {
	Read
	// Outline asks for the rowsets as the compactor sees them.
	Outline bool
	// Paths asks instead for those that its files store apart.
	Paths bool
}

// Served answers a Fragment or an Inspect.
type Served struct {
	Pipeline exec.PipelineID
	Slot     int
	// Rowsets or Paths answer an Inspect.
	Rowsets []rowset.RowsetSummary
	Paths   []rowset.StoredPath
	Err     error
}

// Measure asks a tablet for a tally of some columns, at a snapshot that the sender holds. It may be sent again.
type Measure struct {
	Address
	ID       uint64
	Snapshot meta.CommitNumber
	Own
	Columns []int
	ReplyTo *actor.PID
}

// Measured answers a Measure. With an Err, it has no rows.
type Measured struct {
	Tablet catalog.TabletID
	ID     uint64
	Tally  stats.Tally
	Err    error
}

// Lookup asks a merge-on-write tablet for the present rows of encoded keys,
// which the sender has claimed while holding a snapshot. It may be sent again.
type Lookup struct {
	Address
	ID   uint64
	Keys []string
	// If there are writes in Own, the rows are those of Snapshot with the writes on top.
	Snapshot meta.CommitNumber
	Own
	Under   Held
	ReplyTo *actor.PID
}

// Held is a claim that a request relies on. The request is refused if a restart has lost it.
type Held struct {
	Txn meta.TxnID
	// Grant is 0 for none.
	Grant Grant
}

// Found answers a Lookup.
type Found struct {
	Tablet catalog.TabletID
	ID     uint64
	rowset.Found
	Err error
}

// Try asks whether the last write in Own has a key that must be new, and is not at a snapshot. It may be sent again.
type Try struct {
	Address
	ID       uint64
	Snapshot meta.CommitNumber
	Own
	ReplyTo *actor.PID
}

// Verify asks whether rows that the sender has claimed are as they were at its snapshot. It may be sent again.
type Verify struct {
	Address
	ID       uint64
	Snapshot meta.CommitNumber
	// Keys are as in Claim.
	Keys []string
	// Unwritten counts any write as a change, even new rows of a Duplicate table.
	Unwritten bool
	Under     Held
	ReplyTo   *actor.PID
}

// Checked answers a Try or a Verify.
type Checked struct {
	Tablet catalog.TabletID
	ID     uint64
	Err    error
}

// Flushed tells a merge-on-write tablet of a load's new file, so that its keys are looked up while the load goes on.
type Flushed struct {
	Address
	Txn    meta.TxnID
	Writer uint64
	rowset.Mode
	File meta.Segment
}

// Commit gives a merge-on-write tablet the whole of a load. It may be sent again.
type Commit struct {
	Address
	rowset.Write
	ReplyTo *actor.PID
}

// CaughtUp answers a Commit.
type CaughtUp struct {
	Tablet catalog.TabletID
	Err    error
}

// Write is what one load of a transaction wrote to one tablet.
type Write struct {
	rowset.Write
	// Grant is set if the write depends on rows that it read under a claim.
	Grant Grant
	// Held is that of its transaction's claims on the tablet in any case, since the client may have built the write from rows that it had locked.
	Held Grant
}

// ChangeID names a round or a swap.
type ChangeID uint64

// Publish asks a tablet to work out a round's writes, in order. A later attempt replaces an earlier one.
// Its Table is the one that the round will leave.
type Publish struct {
	Address
	// Epoch is its publisher's, in a cluster.
	Epoch   uint64
	Round   ChangeID
	Attempt int
	// After is below the commit number of every write in the round.
	After  meta.CommitNumber
	Writes []Write
}

// Proposal answers a Publish, with a change for each write or with a refusal.
type Proposal struct {
	Address
	// Epoch, in a cluster, is that of the tablet's group when its actor started. So it is in an Offer and a Recall.
	Epoch   uint64
	Round   ChangeID
	Attempt int
	Changes []meta.Change
	// FileDelay is how long to hold back the writers of files, so that compaction can catch up. TailDelay does the same for small writes and flushes.
	FileDelay, TailDelay time.Duration
	// Err refuses the write of the transaction Refused.
	Err     error
	Refused meta.TxnID
}

// Offer asks the publisher to commit a swap.
type Offer struct {
	Address
	Epoch uint64
	Swap  ChangeID
	// Writer made the swap's new files.
	Writer  uint64
	Changes []meta.Change
}

// Outcome ends a round or a swap for one tablet.
type Outcome struct {
	Address
	Change ChangeID
	// Commits has a number for each change that was proposed or offered, or none if they were dropped.
	Commits []meta.CommitNumber
	// Base is the revision that the first of them was built on.
	Base meta.Revision
	// Held comes with Commits.
	Held meta.Held
	// Err is why a swap was dropped.
	Err error
}

// AskSnapshots asks the publisher which are held, since a tablet that is not written hears of that in no other way.
type AskSnapshots struct{ Address }

// Snapshots answers an AskSnapshots.
type Snapshots struct {
	Address
	Held meta.Held
}

// Recall asks the publisher for a tablet's state, and withdraws whatever the tablet has proposed or offered.
type Recall struct {
	Address
	Epoch, Token uint64
}

// State answers a Recall. Any Publish that is still open follows it.
type State struct {
	Address
	Token  uint64
	Stored meta.Tablet
	// Defined is the committed table that has the tablet, or nil.
	Defined *catalog.Table
	Held    meta.Held
	Err     error
}

// From returns the tablet that answers.
func (m Measured) From() catalog.TabletID { return m.Tablet }

// From returns the tablet that answers.
func (m Found) From() catalog.TabletID { return m.Tablet }

// From returns the tablet that answers.
func (m Checked) From() catalog.TabletID { return m.Tablet }
