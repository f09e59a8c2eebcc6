// Package replication says what a subscription asks of its source, and what it gets. wire/logical asks
// PostgreSQL, and the simulator a model of it.
//
// Every error is a *sqlerr.Error that names the source and never the password. It has the source's own
// SQLSTATE, or 08006 if the connection has failed.
package replication

import (
	"context"
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
)

// LSN is a place in the source's log.
type LSN uint64

func (l LSN) String() string { return fmt.Sprintf("%X/%X", uint64(l)>>32, uint32(l)) }

// Dialer reaches sources.
type Dialer interface {
	// Show checks a connection string, and returns what may be shown of it. It connects to nothing.
	Show(connection string) (string, error)
	// Dial fails unless the source can publish logically to this user. Once ctx ends, so does every call on the source and on what it has returned.
	// name is how the source lists the connections.
	Dial(ctx context.Context, connection, name string) (Source, error)
}

// Source is one database. One goroutine uses it and all that it returns.
type Source interface {
	// System names the server and the database, and is the same for a standby of that.
	System() string
	// Survey describes what some publications have now. It fails with 42704 if one is missing.
	Survey(publications []string) (*Survey, error)
	// Slot returns nil if there is none. It fails if the name is that of a slot which cannot serve this database's pgoutput.
	Slot(name string) (*Slot, error)
	// CreateSlot leaves none behind if it fails or is cancelled, as far as the source can be reached.
	CreateSlot(name string) error
	// DropSlot waits a little for a reader to leave the slot. A slot that is not there is no error.
	DropSlot(name string) error
	// Snapshot returns a new one, which must be closed.
	Snapshot(publications []string) (Snapshot, error)
	// Stream returns the transactions whose commits lie at or after a place. It must be closed. The other methods may be called meanwhile.
	Stream(slot string, publications []string, from LSN) (Stream, error)
	Close()
}

// Slot is the source's record of a subscriber.
type Slot struct {
	// Confirmed is the earliest place that a stream can start from.
	Confirmed LSN
	// Lost, unless empty, says why the source has given up the log that the slot needs.
	Lost string
}

// Survey is what publications had at one instant.
type Survey struct {
	// At is how far the source had made its log durable by then.
	At LSN
	// It sees no transaction from NextXID on, nor those that are Running. Without a NextXID it sees all that At has passed.
	NextXID uint32
	Running []uint32
	// Tables ascend by schema and name.
	Tables []*Published
}

// Sees reports whether the survey has what a transaction did. The source may send one before its own queries see it.
func (s *Survey) Sees(b *Begin) bool {
	// Ids wrap around.
	return s.At > b.At && (s.NextXID == 0 || int32(b.XID-s.NextXID) < 0 && !slices.Contains(s.Running, b.XID))
}

// Published is a table with what need not be remembered of it.
type Published struct {
	catalog.SourceTable
	// Refusal, unless nil, is why the table cannot be mirrored.
	Refusal error
	// Unreadable, unless nil, is why the source's user cannot copy it. Its changes need no privilege.
	Unreadable error
	// Remarks are for whoever starts to mirror it, such as that a column arrives as text.
	Remarks []string
	// LeftOut are those of the remarks that tell of rows or columns which do not arrive.
	LeftOut []string
	// MayLapse says that it, or a partition, can be made unlogged. The source publishes nothing of that until it is logged again.
	MayLapse bool
	// Missing has, by column and then by part, the text that the rows from before the column read as. There is no entry for NULL.
	Missing map[string]map[uint32]string
	// BeganEmpty has the parts that certainly had no rows when they became partitions.
	BeganEmpty map[uint32]bool
	// Unidentified has the parts with no replica identity, whose only changes are inserts.
	Unidentified map[uint32]bool
	// Rows and Bytes are the source's estimates. Rows is negative if it has none.
	Rows, Bytes int64
}

// Snapshot is a state of the source.
type Snapshot interface {
	// Survey is as of that state. It has exactly the transactions whose commits lie before At.
	Survey() *Survey
	// Copy begins to read some of the survey's tables, at most so many at once. It is called once.
	Copy(tables []*Published, width int)
	// Next returns io.EOF after the last table's last chunk. It fails with 40001 if a table has been rewritten since the snapshot, which has then lost its rows.
	Next() (Chunk, error)
	Close()
}

// Chunk is the next part of a table's published rows and columns, in COPY's text format, and may end anywhere.
// Data is valid until the next call. With an error, Table is the one at fault, or nil.
type Chunk struct {
	Table  *Published
	Data   []byte
	IsLast bool
}
