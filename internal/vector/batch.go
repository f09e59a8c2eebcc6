package vector

import "github.com/troupe-db/troupe/internal/types"

// BatchRows is the most rows that a Source yields at once: enough to pay for
// a call, and few enough that a pipeline's vectors stay in the CPU's cache.
const BatchRows = 2048

// Batch is some rows of some columns.
type Batch struct {
	Columns []*Vector
	// Len is the length of every column. It is kept apart since count(*) reads no column.
	Len int
	// Sel, unless nil, lists in ascending order the only rows that count.
	// The others hold nothing of meaning, but are safe to read.
	Sel []int32
}

// NewBatch returns an empty batch with columns of the given types.
func NewBatch(columns []types.Type) *Batch {
	b := &Batch{Columns: make([]*Vector, len(columns))}
	for i, t := range columns {
		b.Columns[i] = New(t)
	}
	return b
}

// Rows returns the number of rows that count.
func (b *Batch) Rows() int {
	if b.Sel != nil {
		return len(b.Sel)
	}
	return b.Len
}

// Types returns the type of each column.
func (b *Batch) Types() []types.Type {
	columns := make([]types.Type, len(b.Columns))
	for i, column := range b.Columns {
		columns[i] = column.Type
	}
	return columns
}

// Append adds the rows of src that count.
func (b *Batch) Append(src *Batch) {
	if src.Sel != nil {
		b.AppendRows(src, src.Sel)
		return
	}
	for i, column := range b.Columns {
		column.AppendRange(src.Columns[i], 0, src.Len)
	}
	b.Len += src.Len
}

// AppendRows adds the given rows of src in the given order, whatever its Sel says.
func (b *Batch) AppendRows(src *Batch, rows []int32) {
	for i, column := range b.Columns {
		column.AppendRows(src.Columns[i], rows)
	}
	b.Len += len(rows)
}

// AppendValues adds one row.
func (b *Batch) AppendValues(row ...types.Value) {
	for i, column := range b.Columns {
		column.Append(row[i])
	}
	b.Len++
}

// Clone returns the rows that count in a batch that shares nothing, with no Sel and no Dict.
func (b *Batch) Clone() *Batch {
	clone := NewBatch(b.Types())
	clone.Append(b)
	return clone
}

// Slice returns a read-only view of the rows [from, to) of a batch that has no Sel.
func (b *Batch) Slice(from, to int) *Batch {
	view := &Batch{Columns: make([]*Vector, len(b.Columns)), Len: to - from}
	for i, column := range b.Columns {
		view.Columns[i] = column.Slice(from, to)
	}
	return view
}

// Project returns a view of the same rows that has the columns at the given positions.
func (b *Batch) Project(columns []int) *Batch {
	view := &Batch{Columns: make([]*Vector, len(columns)), Len: b.Len, Sel: b.Sel}
	for i, column := range columns {
		view.Columns[i] = b.Columns[column]
	}
	return view
}

// Reset empties b and keeps its buffers, which must be its own.
func (b *Batch) Reset() {
	for _, column := range b.Columns {
		column.Reset()
	}
	b.Len, b.Sel = 0, nil
}

// SizeBytes returns the memory that b's columns take.
func (b *Batch) SizeBytes() int64 {
	var size int64
	for _, column := range b.Columns {
		size += column.SizeBytes()
	}
	return size
}
