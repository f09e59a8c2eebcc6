package rowset

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/storage/meta"
)

// Why a range of versions cannot be compacted as it is.
var (
	ErrInTail       = errors.New("the range has small writes that are not yet in a file")
	ErrNotMergeable = errors.New("the range is empty, or has a delete predicate and does not start at version 0")
)

// Compaction is the merge of a range of a tablet's versions, as the tablet remembers it while another runs it.
type Compaction struct {
	Merge       *Merge
	Start, End  meta.Version
	Rows, Bytes int64

	inputs []*entry
	// pieces have the marks that the merge applies.
	pieces []piece
	level  uint8
}

// CompactionOrder says what to compact, and how.
type CompactionOrder struct {
	// Table is the present definition, whose properties may be newer than the tablet's.
	Table *catalog.Table
	// Start and End are widened to whole rowsets.
	Start, End meta.Version
	// Level is the output's.
	Level uint8
	// Thorough rewrites every file that has a dead row.
	Thorough bool
	// Reindex only gives the files of one rowset the structures that they lack.
	Reindex bool
	// Move only takes the files of one rowset to a resource or, if To is nil, back to the disk.
	Move    bool
	To      *catalog.Resource
	Writer  uint64
	Account *memory.Account
}

// Compact prepares a merge. It does no I/O.
func (h *History) Compact(order CompactionOrder, now time.Time) (*Compaction, error) {
	inputs := slices.DeleteFunc(h.livePath(), func(e *entry) bool { return e.End < order.Start || e.Start > order.End })
	if len(inputs) == 0 {
		return nil, ErrNotMergeable
	}
	if slices.ContainsFunc(inputs, func(e *entry) bool { return e.SchemaVersion > h.table.Version }) {
		return nil, ErrNotMergeable // The table has been dropped, and the order is from before its last change.
	}
	keepsRows := order.Reindex || order.Move
	if keepsRows && (len(inputs) > 1 || inputs[0].predicate != nil) {
		return nil, ErrNotMergeable
	}
	c := &Compaction{Start: inputs[0].Start, End: inputs[len(inputs)-1].End, inputs: inputs, level: order.Level}
	if order.Start <= birthVersion && !keepsRows {
		c.Start = 0
	}
	for _, e := range inputs {
		if e.tail != nil {
			return nil, ErrInTail
		}
		if e.predicate != nil && c.Start > 0 {
			return nil, ErrNotMergeable
		}
	}
	c.pieces = h.pieces(inputs, h.version)
	for _, p := range c.pieces {
		c.Rows, c.Bytes = c.Rows+int64(p.file.Rows), c.Bytes+p.file.Bytes
	}
	options := mergeOptions{writer: order.Writer, thorough: order.Thorough, reindex: order.Reindex, move: order.Move, signsThrough: math.MaxInt64}
	options.dropSigns = c.Start == 0 && h.table.Model == catalog.Unique
	if h.table.Sequence != 0 {
		options.signsThrough = types.TimestampOf(time.Unix(now.Unix()-order.Table.DeleteSignSeconds, int64(now.Nanosecond())).UTC())
		// Where reads merge, a sign also hides the older events that arrived after it.
		options.dropSigns = options.dropSigns && (h.table.MergeOnWrite || c.End == h.version)
	}
	table := *h.toRewrite(inputs[len(inputs)-1])
	table.Compaction = order.Table.Compaction
	table.Indexes, table.Filters, table.Indexed = order.Table.Indexes, order.Table.Filters, order.Table.Indexed
	if c.Merge = h.store.newMerge(&table, c.pieces, options, order.Account); order.Move {
		c.Merge.onlyMove(order.To)
	}
	return c, nil
}

// Rowsets returns how many rowsets are merged.
func (c *Compaction) Rowsets() int { return len(c.inputs) }

// Overlaps reports whether two compactions share a version.
func (c *Compaction) Overlaps(other *Compaction) bool {
	return c.Start <= other.End && other.Start <= c.End
}

// SwapCompaction returns the swap that puts a synced merge in place of its inputs, or nil if one of them is retired.
func (h *History) SwapCompaction(c *Compaction, now time.Time) *Swap {
	if slices.ContainsFunc(c.inputs, func(e *entry) bool { return !e.live() }) {
		return nil
	}
	segments, rowMap := c.Merge.result()
	swap := h.newSwap()
	r := swap.replace(c.inputs, segments, now)
	r.change.Add.Start, r.change.Add.Level = c.Start, c.level
	if was, add := c.inputs[0], &r.change.Add; c.Merge.options.reindex || c.Merge.options.move {
		add.SchemaVersion, add.Level = was.SchemaVersion, max(was.Level, c.level)
		add.Created, add.FirstAge, add.LastAge = was.Created, was.FirstAge, was.LastAge
	}
	if h.table.MergesOnRead() {
		return swap
	}
	r.convert, r.bytes = rowMap.convert, rowMap.sizeBytes()
	for _, p := range c.pieces {
		if _, isCopied := rowMap.copies[p.file.ID]; isCopied {
			p.dead = deleteBitmap{} // The copy has the dead rows too.
		}
		if present := h.segments[p.file.ID].dead; r.moved[p.file.ID] {
			r.marked = append(r.marked, func() Losers { return markedSince(p, present) })
		}
	}
	return swap
}

// markedSince returns the rows of a file that died during its merge.
func markedSince(merged piece, present deleteBitmap) Losers {
	dead, applied := present.rows(), merged.dead.rows()
	if dead == nil {
		return nil
	}
	if applied != nil {
		dead = roaring.AndNot(dead, applied)
	}
	return Losers{merged.file.ID: dead}
}
