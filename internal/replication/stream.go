package replication

import "time"

// Stream is committed transactions, whole and in the order of their commits. It keeps
// its connection alive however long the caller is busy, and reads only as fast as it is asked.
type Stream interface {
	// Next returns nil if nothing has arrived by the deadline, which is the zero time for none.
	// What it returns is the caller's. It fails if the source has been silent for long.
	Next(deadline time.Time) (Event, error)
	// Confirm lets the source free its log up to a place. It does not wait. Until it is called, the stream confirms where it started.
	Confirm(LSN)
	Close()
}

// Event is a *Begin, a *Relation, a *Change, a *Truncate, a *Commit or a *Heartbeat.
type Event interface{ event() }

// Begin starts a transaction.
type Begin struct {
	// At is the place of its commit.
	At LSN
	// XID is its id at the source.
	XID uint32
	// Age is how long before it was sent it committed, by the source's clock alone.
	Age time.Duration
}

// Commit ends a transaction. A stream from End has all the later ones.
type Commit struct{ End LSN }

// Heartbeat comes about once a second while the source has nothing else to send, and may come at any other time.
// Every transaction whose commit lies before Sent has been returned.
type Heartbeat struct{ Sent LSN }

// Relation gives the layout of the changes that follow under its OID.
type Relation struct {
	OID     uint32
	Columns []Column
}

// Column is one of a Relation.
type Column struct {
	Name     string
	TypeOID  uint32
	Modifier int32
	// Identifies is set if the column is in the replica identity.
	Identifies bool
}

// Verb is what a change does to its row.
type Verb uint8

const (
	Insert Verb = iota
	Update
	Delete
)

// Change is that of one row.
type Change struct {
	Verb Verb
	OID  uint32
	// Old has NULL outside the replica identity. It is nil for an insert, and for an update that keeps a key. New is nil for a delete.
	Old, New []Field
}

// Field is a value in PostgreSQL's text form. Times are in ISO style and UTC, and floats exact.
type Field struct {
	Text []byte
	Form Form
}

// Form says whether a field has its Text.
type Form uint8

const (
	Null Form = iota
	Given
	// Unchanged is a large value that an update has left as it was.
	Unchanged
)

// Truncate empties relations.
type Truncate struct{ OIDs []uint32 }

func (*Begin) event()     {}
func (*Commit) event()    {}
func (*Heartbeat) event() {}
func (*Relation) event()  {}
func (*Change) event()    {}
func (*Truncate) event()  {}
