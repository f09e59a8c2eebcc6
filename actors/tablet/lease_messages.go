package tablet

import (
	"errors"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/rowset"
)

// These messages pass between a tablet and the compactor. A restart of either
// loses the leases between them, and may lose any of the messages.

// Why a tablet refuses or ends a lease, when nothing is wrong with it.
var (
	ErrLeased    = errors.New("another compaction holds some of the versions")
	ErrLeaseLost = errors.New("the lease has lapsed, or the tablet has forgotten it")
)

// Survey asks a tablet for a Report.
type Survey struct {
	Address
	ID uint64
	// holds is a commit that the report must have, once the tablet has set it.
	holds meta.CommitNumber
}

// Report tells the compactor what a tablet holds. It follows at once each change
// to its files or predicates, and within a second any other. Its Table may be out of date.
type Report struct {
	Address
	// ID is that of the Survey which it answers, or 0.
	ID uint64
	// Rowsets are an outline of the live ones.
	Rowsets []rowset.RowsetSummary
	// Revision orders the reports of a tablet's incarnations, which may overtake each other.
	Revision meta.Revision
	Err      error
}

// Unreported says that a tablet has ended with a change that no Report may have shown.
type Unreported struct{ Address }

// LeaseID names a lease, and is the writer's id of the merge's files.
type LeaseID uint64

// AskLease asks for the sole right to merge a range of versions. An End past the tablet's version
// means that version. Small writes in the range are written out first. The answer is a Leased.
type AskLease struct {
	Address
	// Order.Writer is the lease's id.
	Order rowset.CompactionOrder
}

// Leased grants a lease, and hands over its merge to be run and closed. Or else it refuses one:
// with ErrLeased, rowset.ErrNotMergeable, or why the tablet cannot be read or its tail written.
type Leased struct {
	Tablet catalog.TabletID
	Lease  LeaseID
	// Grant tells this merge from that of a repeated AskLease, which is granted anew if the first lease is lost.
	Grant      Grant
	Compaction *rowset.Compaction
	Err        error
}

// Renew extends a lease by a term. Only a lost lease is answered, with a LeaseEnded.
type Renew struct {
	Address
	Lease LeaseID
}

// Merged says that a lease's merge is done and synced. It may be sent again. The
// answer is a LeaseEnded, and the writer must not end before it unless the lease is given up.
type Merged struct {
	Address
	Lease LeaseID
	Grant Grant
}

// Surrender gives up a lease, or the request for one. It has no answer.
type Surrender struct {
	Address
	Lease LeaseID
}

// LeaseEnded says that a swap has committed, after a Report that shows it. With ErrLeaseLost
// it may have committed or not, and a Survey tells. With another error it has not.
type LeaseEnded struct {
	Tablet catalog.TabletID
	Lease  LeaseID
	Err    error
}
