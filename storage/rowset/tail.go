package rowset

import (
	"sort"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
)

// What a tail spends besides its rows, roughly.
const (
	indexEntryBytes = 64
	smallWriteBytes = 400
)

// tail holds small writes, one after another. It only grows, so a prefix can be read while it does.
type tail struct {
	rows   *vector.Batch
	writes []tailWrite
	// marks ascend by version.
	marks []tailMark
	// inlineBytes is the size of the writes as stored, which their rowsets keep.
	inlineBytes int64

	// Only a merge-on-write table has keys and index. The index finds the live row of a key.
	keys  keys.Block
	index map[string]int32
}

// tailWrite says where a small write's rows begin.
type tailWrite struct {
	segment blob.ID
	first   int32
}

type tailMark struct {
	row     int32
	version meta.Version
}

func newTail(table *catalog.Table) *tail {
	t := &tail{rows: vector.NewBatch(table.StoredTypes())}
	if table.MergeOnWrite {
		t.index = map[string]int32{}
	}
	return t
}

func (t *tail) add(table *catalog.Table, seg meta.Segment, rows *vector.Batch) {
	first := int32(t.rows.Len)
	t.writes = append(t.writes, tailWrite{seg.ID, first})
	t.inlineBytes += seg.Bytes
	t.rows.Append(rows)
	if t.index == nil {
		return
	}
	var rowKeys keys.Block
	encodeColumns(&rowKeys, rows, table.Key)
	for i := range rows.Len {
		t.keys.Append(rowKeys.At(i))
		t.index[string(rowKeys.At(i))] = first + int32(i)
	}
}

func (t *tail) mark(row int32, version meta.Version) {
	t.marks = append(t.marks, tailMark{row, version})
	if t.index == nil {
		return
	}
	if key := t.keys.At(int(row)); t.index[string(key)] == row {
		delete(t.index, string(key))
	}
}

func (t *tail) sizeBytes() int64 {
	return t.rows.SizeBytes() + t.inlineBytes + t.keys.SizeBytes() +
		int64(len(t.index))*indexEntryBytes + int64(len(t.writes))*smallWriteBytes
}

// span returns the rows [from, to) as of a version. Later changes to the tail do not disturb it.
func (t *tail) span(from, to int32, version meta.Version) *span {
	seen := sort.Search(len(t.marks), func(i int) bool { return t.marks[i].version > version })
	s := &span{from: from, rows: t.rows.Slice(int(from), int(to)), writes: t.writes, marks: t.marks[:seen]}
	if t.keys.Len() > 0 {
		s.keys = keys.Block{Offsets: t.keys.Offsets[from : to+1], Bytes: t.keys.Bytes}
	}
	return s
}

// span is the rows of consecutive small writes, oldest first and so not sorted.
type span struct {
	// from is the first row's position in its tail, by which writes and marks count.
	from   int32
	rows   *vector.Batch
	keys   keys.Block
	writes []tailWrite
	marks  []tailMark
}

// dead returns the span's dead rows.
func (s *span) dead() *roaring.Bitmap {
	dead := roaring.New()
	for _, mark := range s.marks {
		if row := int(mark.row - s.from); row >= 0 && row < s.rows.Len {
			dead.Add(uint32(row))
		}
	}
	return dead
}

// liveRows returns the span's other rows, in order.
func (s *span) liveRows() []int32 {
	live := roaring.FlipInt(s.dead(), 0, s.rows.Len)
	rows := make([]int32, 0, live.GetCardinality())
	for row := range roaring.Values(live) {
		rows = append(rows, int32(row))
	}
	return rows
}

// locate turns a position in a tail into the row id that marks use.
func locate(writes []tailWrite, position int32) (segment blob.ID, row uint32) {
	write := writes[sort.Search(len(writes), func(i int) bool { return writes[i].first > position })-1]
	return write.segment, uint32(position - write.first)
}
