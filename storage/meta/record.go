package meta

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/blob"
)

// The values of this file are shared between actors, and never change once built.

// CommitNumber orders all of a node's commits. The first is 1.
type CommitNumber uint64

// Version counts one tablet's writes. A tablet is born at version 1.
type Version uint64

// Revision counts one tablet's changes, writes and swaps alike. A tablet is born at revision 0.
type Revision uint64

// TxnID names a transaction, and is the writer's id of its files.
type TxnID uint64

// Segment describes some sorted rows of a rowset.
type Segment struct {
	// ID names the segment for marks, and its file if it has one.
	ID    blob.ID
	Rows  uint32
	Bytes int64
	// MinKey and MaxKey are the encoded keys of a file's first and last rows.
	MinKey, MaxKey []byte
	// Inline holds the rows of a small write, which have no file.
	Inline []byte
	// Indexed is that of a definition of the table whose every structure the file has.
	Indexed uint32
	// Checksum is the XXH3-64 of the whole file, for whoever copies it without opening its blocks.
	Checksum uint64
}

// IsSmall reports whether the segments are those of a small write, which has one and no file.
func IsSmall(segments []Segment) bool { return len(segments) == 1 && segments[0].Inline != nil }

// Rowset is what the versions Start to End wrote to a tablet.
type Rowset struct {
	// ID is the revision that the tablet reached by adding it.
	ID            Revision
	Start, End    Version
	SchemaVersion uint32
	// Segments are in the order written: of two rows with one key, the later segment has the newer.
	Segments []Segment
	// Predicate, if set, is an encoded condition that deletes the matching rows of all earlier versions.
	Predicate []byte
	// Level is above 0 once compaction has promoted the rowset past the cumulative point.
	Level uint8
	// Created is in seconds since 1970.
	Created int64
	// FirstAge and LastAge are how many seconds before that its first and its last rows were written.
	FirstAge, LastAge int64
}

// Marks are rows of one segment that are dead from a version on.
type Marks struct {
	Segment blob.ID
	Version Version
	Rows    *roaring.Bitmap
}

// Change takes one tablet from revision Base to Base+1: a write if it retires nothing, else a swap.
type Change struct {
	Tablet catalog.TabletID
	Base   Revision
	Add    Rowset
	// Retire lists the rowsets that Add replaces.
	Retire []Revision
	// Marks has at most one entry for a segment and version, and none that is stored already.
	Marks []Marks
}

// Commit is what becomes durable and visible at one instant.
type Commit struct {
	Number CommitNumber
	// Txn is 0 for the engine's own commits.
	Txn     TxnID
	Catalog *catalog.Diff
	Changes []Change
	// Counters replace what is stored of sequences, unless that is later.
	Counters []Counter
	// Unlabel removes the labels of some transactions, and then Label, unless nil, is stored.
	Unlabel []TxnID
	Label   *Label
	// Advance, unless nil, moves a job's position. That goes when the job is removed from the catalog.
	Advance *catalog.Advance
}

// Counter says how far a sequence has come. It goes when its ID, which is the sequence's state, is removed from the catalog.
type Counter struct {
	ID catalog.ID
	catalog.Progress
}

// StoredRowset is a rowset with the commits that added and retired it.
type StoredRowset struct {
	Rowset
	Added CommitNumber
	// Retired is 0 while the rowset is live.
	Retired CommitNumber
}

// Tablet is all that is stored of one tablet. That of one never written is the zero value.
type Tablet struct {
	Revision Revision
	// Rowsets ascend by ID. They omit the empty [0-1], which is implied.
	Rowsets []StoredRowset
	// Marks ascend by version within each segment.
	Marks []Marks
}
