package rowset

import (
	"bytes"
	"math/bits"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
)

// smallWriteBytes is roughly what a tablet spends on a small write besides its rows.
const smallWriteBytes = 400

// tail holds small writes, one after another. It only grows, so other threads can read a prefix while it does.
type tail struct {
	// rows have the columns of table. A write with another starts the next tail, which counts those before it towards its limits.
	table         *catalog.Table
	earlierBytes  int64
	earlierWrites int
	rows          *vector.Batch
	writes        []tailWrite
	// added is the commit of the first write, and retired that of the swap which replaced them all, or 0.
	added, retired meta.CommitNumber
	// deadAt has the version from which each row is dead, or 0. Its entries are read and set atomically.
	deadAt []uint64
	// inlineBytes is the size of the writes as stored, which their rowsets keep.
	inlineBytes int64
	// index is empty unless the table merges on write.
	index tailIndex
}

// tailWrite says where a small write's rows begin.
type tailWrite struct {
	segment blob.ID
	first   int32
}

func newTail(table *catalog.Table) *tail {
	return &tail{table: table, rows: vector.NewBatch(table.StoredTypes())}
}

func (t *tail) add(seg meta.Segment, rows *vector.Batch) {
	t.writes = append(t.writes, tailWrite{seg.ID, int32(t.rows.Len)})
	t.inlineBytes += seg.Bytes
	t.rows.Append(rows)
	t.deadAt = append(t.deadAt, make([]uint64, rows.Len)...)
	if t.table.MergeOnWrite {
		var rowKeys keys.Block
		encodeColumns(&rowKeys, rows, t.table.Key)
		for i := range rows.Len {
			t.index.add(rowKeys.At(i))
		}
	}
}

func (t *tail) mark(row int32, version meta.Version) {
	atomic.CompareAndSwapUint64(&t.deadAt[row], 0, uint64(version))
}

func (t *tail) sizeBytes() int64 {
	return t.rows.SizeBytes() + t.inlineBytes + t.index.keys.SizeBytes() +
		8*int64(len(t.index.slots)+cap(t.deadAt)) + int64(len(t.writes))*smallWriteBytes
}

// span returns the rows [from, to) as of a version. Later changes to the tail do not disturb it.
func (t *tail) span(from, to int32, version meta.Version) *span {
	return &span{from: from, table: t.table, rows: t.rows.Slice(int(from), int(to)), writes: t.writes, deadAt: t.deadAt[from:to], version: version, index: t.index}
}

// tailIndex is a hash table with a slot for every row. One thread adds to it, and any may
// search a copy: a slot is set once, and a copy passes over rows that it has no key for.
type tailIndex struct {
	keys keys.Block
	// A slot has the high half of its key's hash and its row plus one, or is 0.
	slots []atomic.Uint64
}

func (x *tailIndex) add(key []byte) {
	x.keys.Append(key)
	rows := x.keys.Len()
	if 2*rows <= len(x.slots) {
		x.place(rows - 1)
		return
	}
	x.slots = make([]atomic.Uint64, 2<<bits.Len(uint(rows)))
	for row := range rows {
		x.place(row)
	}
}

func (x *tailIndex) place(row int) {
	hash, mask := keys.Hash(x.keys.At(row)), uint64(len(x.slots)-1)
	i := hash & mask
	for x.slots[i].Load() != 0 {
		i = (i + 1) & mask
	}
	x.slots[i].Store(hash>>32<<32 | uint64(row+1))
}

// span is the rows of consecutive small writes, oldest first and so not sorted.
type span struct {
	// from is the first row's position in its tail, by which writes and the index count.
	from    int32
	table   *catalog.Table
	rows    *vector.Batch
	writes  []tailWrite
	deadAt  []uint64
	version meta.Version
	index   tailIndex
	// hidden are the marks of the transaction that reads it.
	hidden Losers
}

func (s *span) isDead(row int32) bool {
	at := atomic.LoadUint64(&s.deadAt[row])
	return at != 0 && meta.Version(at) <= s.version || len(s.hidden) > 0 && s.hidden.contains(s.rowID(row))
}

func (s *span) liveRows() []int32 {
	rows := make([]int32, 0, s.rows.Len)
	for row := range int32(s.rows.Len) {
		if !s.isDead(row) {
			rows = append(rows, row)
		}
	}
	return rows
}

// rowsOf returns the live rows of some encoded keys, in order.
func (s *span) rowsOf(listed [][]byte) (rows []int32) {
	for _, key := range listed {
		s.find(key, func(row int32) bool {
			rows = append(rows, row)
			return false
		})
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

func (s *span) countDead(from, to int32) (dead int64) {
	for row := from; row < to; row++ {
		if s.isDead(row) {
			dead++
		}
	}
	return dead
}

// rowID returns the id by which marks know a row.
func (s *span) rowID(row int32) (blob.ID, uint32) {
	position := s.from + row
	write := s.writes[sort.Search(len(s.writes), func(i int) bool { return s.writes[i].first > position })-1]
	return write.segment, uint32(position - write.first)
}

// find returns a row of the key that is not dead, and that accept takes.
func (s *span) find(key []byte, accept func(row int32) bool) (int32, bool) {
	if s.rows.Len == 0 {
		return 0, false
	}
	hash, mask := keys.Hash(key), uint64(len(s.index.slots)-1)
	for i := hash & mask; ; i = (i + 1) & mask {
		slot := s.index.slots[i].Load()
		if slot == 0 {
			return 0, false
		}
		row := int32(slot) - 1 - s.from
		if slot>>32 == hash>>32 && row >= 0 && int(row) < s.rows.Len && !s.isDead(row) &&
			bytes.Equal(s.index.keys.At(int(s.from+row)), key) && accept(row) {
			return row, true
		}
	}
}
