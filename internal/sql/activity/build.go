package activity

import (
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
)

// BuildState is how far a Build has come, in Doris's words.
type BuildState string

const (
	BuildWaiting  BuildState = "WAITING_TXN"
	BuildRunning  BuildState = "RUNNING"
	BuildFinished BuildState = "FINISHED"
	// BuildCancelled is also for one that has failed.
	BuildCancelled BuildState = "CANCELLED"
)

// Build is a statement that builds rollups or rewrites a table, as SHOW ALTER TABLE lists it.
type Build struct {
	ID    uint64
	Table catalog.ID
	// Rollups have their ids once it runs.
	Rollups []catalog.Rollup
	State   BuildState
	// Ended is zero while it runs.
	Started, Ended time.Time
	// Of so many Tablets, it has read the Converted ones. One that it must read again counts twice.
	Tablets, Converted int
	Rows               int64
	Error              string
}
