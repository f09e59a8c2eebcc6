// Package activity describes a node's connections, and what one of them has prepared and opened, to the statements that ask.
package activity

import (
	"net/netip"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/meter"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/types"
)

// Connection is how a statement reaches its own connection and the others. Any thread may use it.
// It checks no privilege.
type Connection interface {
	PID() int32
	// Backends lists the node's connections, by PID.
	Backends() []Backend
	// Queries lists the running and recent statements, by id. Progress is where this one says how far it is.
	Queries() []Query
	Progress() *meter.Progress
	// Actors lists the node's by path, and Samples its readings of the last hour and of now.
	Actors() []meter.Actor
	Samples() []Sample
	// Nodes lists the cluster's, or this one.
	Nodes() []Node
	// Loads lists the running and recent loads.
	Loads() []Load
	// Builds lists the running and recent builds, oldest first, and ShowBuild says how one of this connection's is doing.
	Builds() []Build
	ShowBuild(Build)
	// CancelBuild fails a build's statement if it is still running, and does not wait.
	CancelBuild(id uint64)
	// Cancel fails what a connection is running, and Terminate ends it. Neither waits.
	Cancel(pid int32)
	Terminate(pid int32)
	// ShowWait says whether this connection waits for another's transaction.
	ShowWait(waits bool)
	// ShowCommit comes before the statement sends a commit, which nothing can then take back.
	ShowCommit()
	// Statement returns a prepared statement of this connection.
	Statement(name string) (*Prepared, error)
	// Statements and Cursors list those of this connection that have names, by name.
	Statements() []*Prepared
	Cursors() []Cursor
	// Job says how a routine load is doing.
	Job(id catalog.ID) Job
	// Subscriber says how a subscription is doing.
	Subscriber(id catalog.ID) Subscriber
	// Failure tells why the server could not refresh a view since its last refresh, or returns "".
	Failure(view *catalog.Table) string
	// Changes takes the statement's calls of set_config, and Warn what it has to tell its client.
	Changes() *settings.Changes
	Warn(message string)
}

// State is what a connection is doing, in the words of pg_stat_activity.
type State string

const (
	Active                  State = "active"
	Idle                    State = "idle"
	IdleInTransaction       State = "idle in transaction"
	IdleInFailedTransaction State = "idle in transaction (aborted)"
)

// Backend is a row of pg_stat_activity. A time, an address or a State that is zero stands for NULL.
type Backend struct {
	PID                         int32
	Database, User, Application string
	// Role is the user who has logged in, whose name another may have by now.
	Role catalog.ID
	// Client is zero for a connection from within the process.
	Client                                            netip.AddrPort
	Start, TransactionStart, QueryStart, StateChanged time.Time
	State                                             State
	// Waits is set while another transaction holds it up.
	Waits bool
	// Query is the text that is running, or that ran last.
	Query string
}

// Prepared is a prepared statement, and a row of pg_prepared_statements. It never changes.
type Prepared struct {
	Name, SQL string
	// Statement is nil for an empty query.
	Statement parse.Statement
	Params    []types.Type
	// Columns is nil if it returns no rows.
	Columns []Column
	Time    time.Time
	// FromSQL is set if PREPARE made it, and not the protocol.
	FromSQL bool
}

// Column is one column of a prepared statement's result.
type Column struct {
	Name string
	Type types.Type
}

// Cursor is a row of pg_cursors. None is scrollable.
type Cursor struct {
	Name, SQL        string
	Holdable, Binary bool
	Time             time.Time
}
