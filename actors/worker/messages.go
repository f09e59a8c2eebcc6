package worker

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/meter"
	"github.com/troupe-db/troupe/internal/sql/exec/exchange"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/replica"
)

// ID names one run of a gather, on every node.
type ID struct {
	Life   replica.Life
	Serial uint64
}

func (id ID) run() ID { return id }

// addressed is a message for a run's task.
type addressed interface{ run() ID }

// A planner talks only to its own node's worker.

// Run starts the fragments beneath a gather. The sender must Stop it, however it ends, and hold the snapshot until then.
type Run struct {
	ID
	Work
	// Own is what the transaction has written to the tablets that the scans read, by the place of their owners.
	Own []map[catalog.TabletID]tablet.Own
	// Progress may be nil.
	Progress *meter.Progress
}

// Work is what every node is told of a run.
type Work struct {
	Gather *plan.Exchange
	// Filters are those of Gather.
	Filters []*filter.KeySet
	// Members take part, in the order of their places. Home is that of the planner's node.
	Members  []replica.Member
	Home     int
	Snapshot meta.CommitNumber
	// Skipped is that of tablet.Fragment.
	Skipped       []string
	TempFileBytes int64
	// Analyzes asks for a profile.
	Analyzes bool
}

// Pull asks for a Wave, and says that the last has been read. They are numbered from 1, and may be sent again.
type Pull struct {
	ID
	Number int
	// Enough asks only for the last wave, with no more rows.
	Enough  bool
	ReplyTo *actor.PID
}

// Wave answers a Pull.
type Wave struct {
	ID
	Parcels []exchange.Parcel
	IsLast  bool
	// Profile comes with the last.
	Profile plan.Profile
	Err     error
}

// Stop ends a run, and frees all that it holds.
type Stop struct{ ID }

// The other messages go between the workers. Places are among Work.Members.

// order is a node's part in a run.
type order struct {
	ID
	Work
	Place       int
	Own         map[catalog.TabletID]tablet.Own
	WindowBytes int64
}

// header begins what one task tells another. If that is not there, its worker answers with unknown.
type header struct {
	ID
	From, To int
	ReplyTo  *actor.PID
}

func (h header) head() header { return h }

// Exchanges are numbered as plan.Nodes lists them.
type (
	want struct {
		header
		Exchange int
		exchange.Want
	}
	delivery struct {
		header
		Exchange int
		exchange.Delivery
	}
)

// report tells the home node all that a task has done so far.
type report struct {
	header
	Progress meter.Counts
	// IsFinal says that its fragments have ended. Only then has it a Profile.
	IsFinal bool
	Profile []profiled
	Err     error
}

// profiled is what a node of the plan did, by its position in plan.Nodes.
type profiled struct {
	Node int
	plan.Actual
}

// probe asks whether a task is there, and still needs the sender.
type probe struct{ header }

// unknown says that a node has no task for a run: not yet, or no longer.
type unknown struct {
	ID
	Place int
}
