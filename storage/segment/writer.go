package segment

import (
	"bytes"
	"cmp"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/encoding"
	"github.com/troupe-db/troupe/storage/index"
)

const (
	defaultPageBytes = 64 << 10
	// flushBytes is how much output is gathered before it is written in the midst of a call.
	flushBytes = 512 << 10
)

// Info describes a finished segment. A table without a key has no MinKey and MaxKey.
type Info struct {
	Rows           uint32
	Bytes          int64
	MinKey, MaxKey []byte
	// Checksum is the XXH3-64 of all its bytes. A CRC would be blind to what the blocks hold, as each ends in its own.
	Checksum uint64
}

// Writer streams rows into a segment, in one group of columns or in several, one after
// another. It holds about a page of each column of the group. A column in no group reads as its Missing.
// One goroutine at a time may use it. After an error, every call returns that error.
type Writer struct {
	file      io.Writer
	table     *catalog.Table
	codec     encoding.Codec
	pageBytes int

	// group has the positions in the table of the columns in hand, and key those of the key among them.
	group, key []int
	columns    []columnWriter
	// rows counts those of the group, and firstRows those of the first, once it has ended.
	rows, firstRows int
	parts           directory

	keyIndex       *index.KeyIndexBuilder // nil unless the table merges on write
	rowWriter      *rowWriter             // nil unless a row store is being written
	shortKeys      []byte
	minKey, maxKey []byte

	structures []structureWriter
	// structureWork counts the plain bytes that each structure has taken since TakeWork.
	structureWork int

	// size counts the bytes of output, written or not.
	size int
	// checksum is that of the bytes written.
	checksum xxh3.Hasher
	err      error
	// scratch is borrowed for the length of a call.
	*scratch
}

// scratch is pooled, since a load has many writers and most are idle or short-lived.
type scratch struct {
	encoder      encoding.Encoder
	keys         keys.Block
	registers    vector.Vector
	page, output []byte
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// NewWriter starts a segment of whole rows of a table.
func NewWriter(file io.Writer, table *catalog.Table) *Writer {
	columns := make([]int, len(table.Columns))
	for i := range columns {
		columns[i] = i
	}
	return NewGroupWriter(file, table, columns)
}

// NewGroupWriter starts a segment with a first group of columns, which has the key's.
func NewGroupWriter(file io.Writer, table *catalog.Table, columns []int) *Writer {
	w := newEmptyWriter(file, table)
	for _, column := range table.Key {
		w.key = append(w.key, slices.Index(columns, column))
	}
	if table.MergeOnWrite {
		w.keyIndex = index.NewKeyIndexBuilder(w.pageBytes, w.store)
	}
	if StoresRows(table) {
		w.rowWriter = new(rowWriter)
	}
	w.startGroup(columns)
	return w
}

func newEmptyWriter(file io.Writer, table *catalog.Table) *Writer {
	return &Writer{
		file:      file,
		table:     table,
		codec:     encoding.CodecOf(table.Compression),
		pageBytes: cmp.Or(table.PageBytes, defaultPageBytes),
		firstRows: -1,
	}
}

func (w *Writer) startGroup(columns []int) {
	w.group, w.columns, w.rows = columns, slices.Grow(w.columns[:0], len(columns))[:len(columns)], 0
	for i, column := range columns {
		w.columns[i].start(w.table.Columns[column].StoredType())
		w.startStructures(i, &w.table.Columns[column], nil)
		if w.table.Columns[column].Variant {
			w.columns[i].variant = newVariantWriter(w, &w.table.Columns[column])
		}
	}
}

// NextGroup ends the group, and starts on other columns of the same rows.
func (w *Writer) NextGroup(columns []int) error {
	if w.err != nil {
		return w.err
	}
	w.scratch = scratches.Get().(*scratch)
	w.endGroup()
	w.startGroup(columns)
	return w.endCall()
}

// Written returns the size of the file so far.
func (w *Writer) Written() int64 { return int64(w.size) }

// SizeBytes returns about the memory that w holds between calls.
func (w *Writer) SizeBytes() int64 {
	size := w.parts.SizeBytes() + int64(cap(w.shortKeys)) + w.structuresBytes()
	for i := range w.columns {
		size += w.columns[i].pending.SizeBytes() + int64(cap(w.columns[i].ordinal))
		if s := w.columns[i].statistics; s != nil {
			size += s.SizeBytes()
		}
		if v := w.columns[i].variant; v != nil {
			size += v.sizeBytes()
		}
	}
	if w.keyIndex != nil {
		size += w.keyIndex.SizeBytes()
	}
	if w.rowWriter != nil {
		size += w.rowWriter.sizeBytes()
	}
	return size
}

// Append adds rows that have the columns of the group in their stored types, and no Sel.
// They come in key order, and if the table merges on write no key comes twice.
func (w *Writer) Append(b *vector.Batch) error {
	if w.err != nil || b.Len == 0 {
		return w.err
	}
	if b.Sel != nil || len(b.Columns) != len(w.columns) {
		panic("segment: a batch to write has a Sel, or the wrong columns")
	}
	if w.rows+b.Len > math.MaxUint32 {
		w.err = sqlerr.New(sqlerr.ProgramLimitExceeded, "a segment cannot hold more than %d rows", math.MaxUint32)
		return w.err
	}
	w.scratch = scratches.Get().(*scratch)
	if len(w.key) > 0 {
		w.appendShortKeys(b)
	}
	if w.keyIndex != nil {
		w.appendKeys(b)
	}
	if w.rowWriter != nil {
		w.rowWriter.append(w, b)
	}
	for i := range w.columns {
		w.columns[i].append(w, b.Columns[i], b.Len)
	}
	w.appendStructures(b)
	w.rows += b.Len
	return w.endCall()
}

func (w *Writer) appendShortKeys(b *vector.Batch) {
	keyOf := func(row int) []byte {
		w.maxKey = w.maxKey[:0]
		for _, column := range w.key {
			w.maxKey = keys.AppendValue(w.maxKey, b.Columns[column].Type, b.Columns[column].Value(row))
		}
		return w.maxKey
	}
	if w.rows == 0 {
		w.minKey = bytes.Clone(keyOf(0))
	}
	for row := -w.rows & (index.ShortKeyRows - 1); row < b.Len; row += index.ShortKeyRows {
		w.shortKeys = index.AppendShortKey(w.shortKeys, keyOf(row))
	}
	w.maxKey = keyOf(b.Len - 1)
}

func (w *Writer) appendKeys(b *vector.Batch) {
	columns := make([]*vector.Vector, len(w.key))
	for from := 0; from < b.Len && w.err == nil; from += vector.BatchRows {
		to := min(from+vector.BatchRows, b.Len)
		for i, column := range w.key {
			columns[i] = b.Columns[column].Slice(from, to)
		}
		w.keys.Encode(columns, nil, to-from)
		if err := w.keyIndex.Add(&w.keys); err != nil {
			w.err = err
		}
	}
}

// Finish writes the rest of the segment. The caller syncs the file.
func (w *Writer) Finish() (Info, error) {
	if w.err != nil {
		return Info{}, w.err
	}
	w.scratch = scratches.Get().(*scratch)
	w.endGroup()
	slices.SortFunc(w.parts, compareNames)
	foot := footer{rows: w.rows}
	for parts := range slices.Chunk(w.parts, directoryParts) {
		w.page = parts.append(w.page[:0])
		foot.directory = append(foot.directory, part{parts[0].column, parts[0].kind, w.store(w.page, false)})
	}
	w.size -= len(w.output)
	w.output = foot.append(w.output)
	w.size += len(w.output)
	if err := w.endCall(); err != nil {
		return Info{}, err
	}
	w.err = sqlerr.New(sqlerr.InternalError, "the segment is finished")
	return Info{Rows: uint32(w.rows), Bytes: int64(w.size), MinKey: w.minKey, MaxKey: w.maxKey, Checksum: w.checksum.Sum64()}, nil
}

// endGroup stores the group's last pages and its indexes.
func (w *Writer) endGroup() {
	if w.firstRows >= 0 && w.rows != w.firstRows {
		panic("segment: groups of columns differ in their rows")
	}
	for i := range w.columns {
		w.columns[i].finish(w)
	}
	w.finishStructures()
	if w.rowWriter != nil {
		w.rowWriter.endGroup(w)
	}
	if w.shortKeys != nil {
		w.parts = append(w.parts, part{0, shortKeyIndex, w.store(w.shortKeys, true)})
	}
	if w.keyIndex != nil && w.rows > 0 {
		w.parts = append(w.parts, part{0, keyIndex, w.store(w.keyIndex.Finish(), true)})
	}
	for i, column := range w.group {
		if c := &w.columns[i]; c.hasValue || w.rows > 0 && w.table.Columns[column].Missing != nil {
			w.parts = append(w.parts, part{w.table.Columns[column].ID, ordinalIndex, w.store(c.ordinal, true)})
			if c.statistics != nil {
				w.page = c.statistics.append(w.page[:0], &w.encoder, &w.registers)
				w.parts = append(w.parts, part{w.table.Columns[column].ID, statistics, w.store(w.page, true)})
			}
		}
	}
	w.firstRows, w.columns, w.key, w.shortKeys, w.keyIndex = w.rows, w.columns[:0], nil, nil, nil
}

// store adds a block to the output.
func (w *Writer) store(data []byte, mayCompress bool) index.Extent {
	codec := encoding.Raw
	if mayCompress {
		codec = w.codec
	}
	start := len(w.output)
	w.output = appendBlock(w.output, data, codec, w.size)
	at := index.Extent{Offset: w.size, Size: len(w.output) - start}
	if w.size += at.Size; len(w.output) >= flushBytes {
		w.flush()
	}
	return at
}

func (w *Writer) flush() {
	if w.err == nil && len(w.output) > 0 {
		w.err = w.write(w.output)
	}
	w.output = w.output[:0]
}

func (w *Writer) write(data []byte) error {
	w.checksum.Write(data)
	_, err := w.file.Write(data)
	return err
}

func (w *Writer) endCall() error {
	w.flush()
	scratches.Put(w.scratch)
	w.scratch = nil
	return w.err
}
