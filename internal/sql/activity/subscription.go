package activity

import (
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/replication"
)

// Phase is what a subscriber's attempt is doing.
type Phase uint8

const (
	Connecting Phase = iota
	Copying
	Following
)

// Attempt is how far a subscriber has come since it last connected. What it points to never changes.
type Attempt struct {
	Phase Phase
	// Applied is the durable position, and SourceEnd the furthest that the source's log is known to reach. Each is 0 until it is known.
	Applied, SourceEnd replication.LSN
	// AsOf is the latest time, by this node's clock, at which the source had committed nothing that the tables lack. It is zero until it is known.
	AsOf time.Time
	// IsCurrent says that all which the source is known to have committed is in the tables.
	IsCurrent bool
	// Remark is what goes unmirrored without stopping the subscription, such as a new table. It is empty once that is over.
	Remark string
	// Copies are the tables of the copy that is under way.
	Copies []Copy
	Counts
}

// Counts are of what has committed here.
type Counts struct {
	// Transactions and Changes are the source's. Commits are those that brought them.
	Transactions, Changes, Commits int64
	CopiedRows                     int64
}

// Copy is the progress of one table.
type Copy struct {
	Table catalog.ID
	// Expected is the source's estimate of Rows, or negative.
	Rows, Expected int64
	HasBegun       bool
	IsDone         bool
}
