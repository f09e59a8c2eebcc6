package operator

import (
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/exec/spill"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/vector"
)

// Env is what the operators of one query share.
type Env struct {
	// Lanes is the most that run side by side.
	Lanes   int
	Account *memory.Account
	// Spaces has the workspace for the expressions of each lane.
	Spaces []*expr.Workspace
	Spill  *spill.Store
	// SpillBytes, if positive, makes whatever is larger spill even though memory is free.
	SpillBytes int64
}

// ShouldSpill reports whether what one lane holds of an operator's state should go to disk.
func (e *Env) ShouldSpill(laneBytes int64) bool {
	return e.SpillBytes > 0 && laneBytes > e.SpillBytes || e.Account.IsTight(laneBytes*int64(e.Lanes))
}

// PartBytes returns how much of what it has spilled an operator may read back at once, for all lanes together.
func (e *Env) PartBytes() int64 {
	if e.SpillBytes > 0 {
		return e.SpillBytes
	}
	return e.Account.Allowance()
}

// Work is done by lanes side by side, none of which waits for another.
type Work interface {
	// Lanes returns how many to step: from 1 to Env.Lanes.
	Lanes() int
	// Step does about a millisecond of a lane's share. A lane that is done or has failed is not stepped again.
	Step(lane int) (done bool, err error)
}

// Breaker is an operator that takes all of its input before it yields a row.
type Breaker interface {
	Sink
	// Next is called once the input has ended, and again after each Work that it returns, until it returns nil. It is quick.
	Next() Work
	// Result is then read at most once, perhaps in part. Rows that have an order are in one part.
	Result() vector.Scan
	// Close frees its memory and files, at any time when no lane is running and no source is open.
	Close()
}
