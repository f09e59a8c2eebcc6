package compactor

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/rowset"
)

// Compact is ADMIN COMPACT, or a wait for the structures of indexes. It is about the tablets that the compactor's node
// owns. It may be sent again, and under a later epoch is also about those that have come since. The answer is a Compacted.
type Compact struct {
	ID uint64
	cluster.Post
	Table *catalog.Table
	// Kind is "CUMULATIVE", "BASE", "FULL" or "INDEX", in any letter case.
	Kind    string
	ReplyTo *actor.PID
}

// Withdraw cancels a Compact, though indexes go on being built. It has no answer.
type Withdraw struct{ ID uint64 }

// Compacted says that every tablet is done, or why one is not. Those that were done stay so.
type Compacted struct {
	ID uint64
	cluster.Post
	Err error
}

// List asks for a Listed.
type List struct {
	ID uint64
	cluster.Post
	ReplyTo *actor.PID
}

// Listed has the running merges and the last that ended, oldest first.
type Listed struct {
	ID uint64
	cluster.Post
	Jobs []Job
}

// The kinds of Job. Each names the rule that chose the versions.
const (
	Cumulative = "cumulative"
	TimeSeries = "time_series"
	Base       = "base"
	Full       = "full"
	Cleanup    = "cleanup"
	Index      = "index"
	Move       = "move"
)

// The states of a Job.
const (
	Running   = "running"
	Done      = "done"
	Failed    = "failed"
	Cancelled = "cancelled"
)

// Job describes a merge of some versions of one tablet.
type Job struct {
	Table       catalog.ID
	Tablet      catalog.TabletID
	Kind, State string
	Start, End  meta.Version

	InputRowsets          int
	InputRows, InputBytes int64
	rowset.Progress

	Started time.Time
	Elapsed time.Duration
	// Err is why it failed.
	Err error
}
