package activity

import (
	"cmp"
	"slices"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/meter"
)

// The kinds of load, and the states of one that is not a job.
const (
	CopyLoad    = "copy"
	StreamLoad  = "stream"
	RoutineLoad = "routine"

	LoadRunning      = "running"
	LoadPrecommitted = "precommitted"
	LoadFinished     = "finished"
	LoadFailed       = "failed"
	// LoadInDoubt may or may not have committed.
	LoadInDoubt = "unknown"
)

// Load is a row of sys.loads.
type Load struct {
	// ID is the transaction's, or the job's. Label is a job's name.
	ID          uint64
	Kind, Label string
	Table, Role catalog.ID
	State       string
	// Ended is zero while it runs.
	Started, Ended                      time.Time
	Bytes, Loaded, Filtered, Unselected int64
	Progress                            meter.Fraction
	// Lag is how many records a job has yet to read, if that is known.
	Lag   *int64
	Error string
	Node  string
}

// SortLoads puts the oldest first, and jobs after all others.
func SortLoads(loads []Load) {
	class := func(l Load) int {
		if l.Kind == RoutineLoad {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(loads, func(a, b Load) int {
		return cmp.Or(cmp.Compare(class(a), class(b)), a.Started.Compare(b.Started), cmp.Compare(a.ID, b.ID))
	})
}
