package activity

import (
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/meter"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// QueryState is how a statement has ended, if it has.
type QueryState uint8

const (
	QueryDone QueryState = iota
	QueryFailed
	QueryCancelled
	QueryRunning
	// Outcomes counts the states before QueryRunning.
	Outcomes = QueryRunning
)

func (s QueryState) String() string { return [...]string{"done", "failed", "cancelled", "running"}[s] }

// Query is a row of sys.queries.
type Query struct {
	ID    int64
	PID   int32
	State QueryState
	// Role is the user who has logged in.
	Role                        catalog.ID
	User, Database, Application string
	// Text may hold a password: see Shown.
	Text              string
	Started           time.Time
	Took              time.Duration
	Rows, ScannedRows int64
	Progress          meter.Fraction
	// Failure is nil unless it has failed or been cancelled.
	Failure *Failure
}

// Failure is as much of an error as is remembered.
type Failure struct {
	State   sqlerr.State
	Message string
}

// Milliseconds returns a duration to the microsecond.
func Milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
