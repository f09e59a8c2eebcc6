package planner

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/change"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/meta"
)

// Ready is each incarnation's first word to its client. A second one means
// that the statements given to the first have ended, with outcomes unknown.
type Ready struct {
	Planner     *actor.PID
	Incarnation uint64
}

// Ref names a statement in every message about it. The client picks Serial.
// A planner ignores what was meant for another incarnation.
type Ref struct {
	Incarnation uint64
	Serial      uint64
}

// Status says whether a connection is in a transaction. The first three are the protocol's letters.
type Status byte

const (
	// Idle has each statement commit by itself.
	Idle Status = 'I'
	// InBlock follows BEGIN.
	InBlock Status = 'T'
	// Failed follows an error in a block, which can then only be rolled back.
	Failed Status = 'E'
	// Gathering is a transaction with no BEGIN, which an error ends.
	Gathering Status = 'G'
)

// Standing is where a connection's transactions have got to.
type Standing struct {
	Status Status
	// Era counts those of more than one statement that the incarnation has ended.
	Era uint64
	// Savepoints counts those of the open transaction.
	Savepoints int
}

// Request is what every statement starts from.
type Request struct {
	Ref
	Settings *settings.Settings
	Activity activity.Connection
	// Status is the last that the client has heard of, perhaps from an earlier incarnation.
	Status Status
	// Gather opens a transaction, if none is open.
	Gather bool
}

// Fail fails the open transaction as a statement's error would. The answer is an Ended.
type Fail struct{ Request }

// Describe asks for the types of a statement's parameters and result. The answer is an Ended.
type Describe struct {
	Request
	Statement parse.Statement
	Declared  []types.Type
}

// Inspect asks for the catalog as the open transaction sees it. The answer is an Ended.
type Inspect struct{ Request }

// Execute runs a statement. The answers are a Begun if it yields or takes rows, any Rows or InputCredit, and an Ended.
// The error of a statement that has begun to yield rows leaves its transaction to a Fail, as the client may never ask for those.
type Execute struct {
	Request
	Statement parse.Statement
	Params    []expr.Const
	// Repeated, unless 0, is the same for each run of a statement whose parameters keep their types.
	Repeated uint64
	// TextBytes is the length of its SQL, which a kept plan points into even after the statement is closed.
	TextBytes int
}

// Begun says what flows between the statement and its client.
type Begun struct {
	Ref
	Standing
	// Columns are those of the Rows to come, which a COPY TO prints as CopyOut says.
	Columns []bind.Column
	CopyOut *format.Options
	CopyIn  *CopyIn
	// File is set if a COPY's other end is a file of the server's.
	File string
	// Committed is set for RETURNING, whose rows follow the commit.
	Committed bool
}

// CopyIn is a load that waits for its client's input.
type CopyIn struct {
	*bind.CopyFrom
	Txn meta.TxnID
	// Growth is about how many times larger its rows become with the columns that it leaves out.
	Growth int
}

// Rows is the next part of a result. The client answers each with a Credit.
type Rows struct {
	Ref
	Batch *vector.Batch
}

// Credit lets a query send one more Rows.
type Credit struct{ Ref }

// Suspend says that the client has asked for no more rows yet. That stops the statement's timeout.
type Suspend struct{ Ref }

// Resume follows a Suspend, and starts the timeout afresh.
type Resume struct{ Ref }

// Input is the next piece of a COPY FROM. The planner answers each with an InputCredit.
type Input struct {
	Ref
	Data []byte
	// Block, unless nil, stands in place of Data.
	Block *format.Block
}

// InputCredit says that there is room for one more Input.
type InputCredit struct {
	Ref
	Tally change.Tally
}

// EndInput ends a COPY FROM's input.
type EndInput struct{ Ref }

// Abandon ends a statement, unless it is already committing.
type Abandon struct{ Ref }

// Cancel fails with 57014 every statement that is neither suspended nor committing.
type Cancel struct {
	// Build, unless 0, spares all but the statement of that build, which may have ended.
	Build uint64
}

// Ended is the last word on a statement.
type Ended struct {
	Ref
	Standing
	Result
	// Batch, unless nil, is all the rows of a lookup, in place of a Begun with these Columns and of Rows.
	Batch   *vector.Batch
	Columns []bind.Column
	// Tally is that of a load, even one that has failed.
	Tally change.Tally
	// Description answers a Describe.
	Description bind.Description
	// Catalog answers an Inspect.
	Catalog *catalog.Catalog
	// Settings, if set, replace the client's.
	Settings *settings.Settings
	Err      error
}

// Result is what a statement did.
type Result struct {
	// Command begins the command tag, which ends in Rows if Counted.
	Command string
	Rows    int64
	Counted bool
	Notices []sqlerr.Notice
}
