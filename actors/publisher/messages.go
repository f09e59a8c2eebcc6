package publisher

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/meta"
)

// Step is one thing that a transaction did: an edit of the catalog, or else a rowset for a tablet.
type Step struct {
	Edit catalog.Edit

	tablet.Address
	// Segments are durable, or inline.
	Segments []meta.Segment
}

// Commit asks for a transaction's steps to take effect in order, under one
// commit number. It hands over their files. It is sent again only after a Lost.
type Commit struct {
	Txn     meta.TxnID
	Steps   []Step
	ReplyTo *actor.PID
}

// Outcome answers a Commit. With an error nothing committed, unless its state is 40003.
type Outcome struct {
	Txn     meta.TxnID
	Notices []sqlerr.Notice
	Err     error
}

// Ask is sent when a Commit or its Outcome may have been lost. The answer is
// an Outcome, now or when there is one, or else a Lost.
type Ask struct {
	Txn meta.TxnID
	// Since is a commit number from before the Commit was first sent.
	Since meta.CommitNumber
	// Question tells this Ask's answer from an earlier one's.
	Question int
	ReplyTo  *actor.PID
}

// Lost says that a transaction has not committed, and will not unless it is sent again.
type Lost struct {
	Txn      meta.TxnID
	Question int
}
