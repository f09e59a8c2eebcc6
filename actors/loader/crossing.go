package loader

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/pack"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/rowset"
)

// These pass between a loader and its deputies. An appointment is a writer of the
// loader's node that names no file: every node comes to hear when it has ended.

// appoint starts a deputy. It is never sent again, so no two deputies name a file alike.
type appoint struct {
	Appointment uint64
	// First names its first file.
	First blob.ID
	// Modes has one for each plane.
	Modes     []rowset.Mode
	HasCrumbs bool
	ReplyTo   *actor.PID
}

// consignment brings rows. A deputy takes them only by their numbers, which count from 0.
type consignment struct {
	Appointment uint64
	Number      int
	// Packed is a cargo.
	Packed []byte
	IsLast bool
}

// cargo is runs in input order.
type cargo []parcel

type parcel struct {
	Tablet catalog.TabletID
	Rows   *vector.Batch
}

// inquiry asks for a receipt, after anything may have been lost.
type inquiry struct {
	Appointment uint64
	// Files counts those that the loader has heard of.
	Files   int
	ReplyTo *actor.PID
}

// dismissal only hastens a deputy's end.
type dismissal struct{ Appointment uint64 }

// receipt says how far a deputy is.
type receipt struct {
	Appointment uint64
	// Arrived counts the consignments that it has. Credited counts those that are buffered, with room for more.
	Arrived, Credited int
	// Files are durable. They follow FilesBefore others, of earlier receipts.
	FilesBefore int
	Files       []deputysFile
	// IsDone says that all its rows are in files.
	IsDone bool
	// Answers says that an inquiry was the cause, and IsGone that there is no such deputy.
	Answers, IsGone bool
	Err             error
}

type deputysFile struct {
	Tablet  catalog.TabletID
	Segment meta.Segment
}

func init() {
	pack.Register[appoint]()
	pack.Register[consignment]()
	pack.Register[cargo]()
	pack.Register[inquiry]()
	pack.Register[dismissal]()
	pack.Register[receipt]()
}
