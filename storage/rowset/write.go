package rowset

import (
	"cmp"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/segment"
)

// Mode is what a write does about a row that has its key already. The zero Mode replaces it.
type Mode struct {
	// MustBeNew fails the write with 23505.
	MustBeNew bool
	// Given makes a partial update: the other columns keep that row's values. It goes by position in the table.
	Given []bool
	// Flexible makes the segments patches, each of which may give more columns than Given.
	Flexible bool
	// Oldest makes the rows older than all that the tablet has. It is for a hidden index's one conversion, in files.
	Oldest bool
	// Unrivalled spares the search for keys: they all differ, and the write follows a Clearing.
	Unrivalled bool
	// Table, unless nil, is the definition that the write was made by. Given and a predicate name its positions.
	Table *catalog.Table
}

// Write is what one load of a transaction does to one tablet. It never changes.
type Write struct {
	Txn meta.TxnID
	// Writer made its segments, unless those were precommitted. No other write to the tablet has the same.
	Writer uint64
	Mode
	// Segments are durable or inline, and in the order written.
	Segments []meta.Segment
	// Deletes are rows to mark, by their ids in the statement's snapshot or in the transaction's earlier writes.
	Deletes Losers
	// Predicate deletes the rows that it matches. A write that has one has nothing else.
	Predicate *filter.Predicate
	// ScannedAt, unless 0, is the commit at which its transaction found no NULL in the columns that it makes NOT NULL. Such a write has no rows.
	ScannedAt meta.CommitNumber
	// MarksAll marks every row of a merge-on-write tablet. Such a write has nothing else either.
	MarksAll bool
}

// marksRows reports whether the write may leave a key that had a row with none.
func (w *Write) marksRows() bool { return len(w.Deletes) > 0 || w.MarksAll }

// Keys returns the encoded keys of all the rows that a write touches, in order, or nil if those are not at hand.
func (w *Write) Keys(table *catalog.Table) []string {
	if table = cmp.Or(w.Table, table); table.Model != catalog.Unique || !meta.IsSmall(w.Segments) || len(w.Deletes) > 0 {
		return nil
	}
	rows, err := segment.DecodeInline(table, w.Segments[0].Inline)
	if err != nil {
		return nil
	}
	return EncodeKeys(rows, table.Key)
}

// EncodeKeys returns the key of each row of a batch, whose key columns are at the given positions.
func EncodeKeys(rows *vector.Batch, key []int) []string {
	var block keys.Block
	encodeColumns(&block, rows, key)
	encoded := make([]string, rows.Len)
	for i := range encoded {
		encoded[i] = string(block.At(i))
	}
	return encoded
}

// Deletions gathers row ids by tablet.
type Deletions map[catalog.TabletID]Losers

// Add takes a batch of a table's RowID columns.
func (d Deletions) Add(rowIDs *vector.Batch) {
	tablets, writers, places := rowIDs.Columns[0].Ints, rowIDs.Columns[1].Ints, rowIDs.Columns[2].Ints
	var rows []uint32
	for i, place := range places {
		rows = append(rows, uint32(place))
		if next := i + 1; next < len(places) && tablets[next] == tablets[i] && writers[next] == writers[i] && places[next]>>32 == place>>32 {
			continue
		}
		tablet := catalog.TabletID(tablets[i])
		if d[tablet] == nil {
			d[tablet] = Losers{}
		}
		d[tablet].add(blob.ID{Writer: uint64(writers[i]), Seq: uint32(place >> 32)}, rows...)
		rows = rows[:0]
	}
}
