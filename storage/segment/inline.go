package segment

import (
	"bytes"
	"hash/crc32"
	"math"
	"slices"
	"sync"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/encoding"
)

// inlineVersion is the first byte of an inline segment, and the checksum its last four, in every version.
const inlineVersion = 1

// EncodeInline returns the rows of a small write in a form that needs no file:
// one uncompressed page for each column that differs from a missing one, and no index.
//
//	| version(1B) | rows(n) | for each column: id(n) | size(n) | page | crc32c(4B) |
func EncodeInline(table *catalog.Table, b *vector.Batch) []byte {
	if b.Sel != nil || slices.ContainsFunc(b.Columns, func(v *vector.Vector) bool { return v.Dict != nil }) {
		b = b.Clone()
	}
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	out := encoding.AppendCount(append(s.output, inlineVersion), b.Len)
	for i, v := range b.Columns {
		if b.Len > 0 && (!v.HasNulls() || slices.Contains(v.Nulls, false) || table.Columns[i].Missing != nil) {
			s.page, _ = s.encoder.Encode(s.page[:0], v)
			out = encoding.AppendSized(encoding.AppendCount(out, int(table.Columns[i].ID)), s.page)
		}
	}
	out = appendChecksum(out, 0, 0)
	s.output = out[:0]
	return bytes.Clone(out)
}

// DecodeInline returns those rows with every column that the table has now.
// The batch has no Sel and no Dict, and shares nothing with data.
func DecodeInline(table *catalog.Table, data []byte) (*vector.Batch, error) {
	damaged := func(reason string) error {
		return sqlerr.New(sqlerr.DataCorrupted, "a small write to table %q is damaged in the commit log: %s", table.Name, reason)
	}
	if !hasChecksum(data, 0) {
		return nil, damaged("it fails its checksum")
	}
	f := encoding.ReadFields(slices.Clip(data[:len(data)-crc32.Size]))
	if version := f.Byte(); version > inlineVersion {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "a small write to table %q has format version %d, and this server reads version %d",
			table.Name, version, inlineVersion).WithHint(newerFormatHint)
	}
	b, parsed := newInlineBatch(table, f.Count(math.MaxInt32)), inlinePages.Get().(*encoding.Page)
	defer inlinePages.Put(parsed)
	for next := 0; f.More(); {
		id, page := catalog.ColumnID(f.Count(math.MaxUint32)), f.Sized()
		if column := findColumn(table, id, next); column >= 0 && f.Require(b.Len > 0, "a page has no rows") {
			if err := decodeWhole(b.Columns[column], parsed, page, b.Len); err != nil {
				return nil, damaged(err.Error())
			}
			next = column + 1
		}
	}
	if err := f.Finish(); err != nil {
		return nil, damaged(err.Error())
	}
	for i, v := range b.Columns {
		switch column := &table.Columns[i]; {
		case v.Len() == b.Len:
		case column.Missing == nil:
			encoding.Nulls.Decode(v, 0, b.Len, nil)
		default:
			v.AppendRange(MissingValues(column, b.Len), 0, b.Len)
		}
	}
	return b, nil
}

var inlinePages = sync.Pool{New: func() any { return new(encoding.Page) }}

// newInlineBatch returns a batch whose columns are yet to be filled. Those of a few rows share allocations, which would be most of their cost.
func newInlineBatch(table *catalog.Table, rows int) *vector.Batch {
	const fewRows = 16
	b := &vector.Batch{Columns: make([]*vector.Vector, len(table.Columns)), Len: rows}
	vectors := make([]vector.Vector, len(table.Columns))
	var ints []int64
	if rows <= fewRows {
		ints = make([]int64, rows*len(vectors))
	}
	for i := range vectors {
		v := &vectors[i]
		if b.Columns[i], v.Type = v, table.Columns[i].StoredType(); ints != nil && v.Type.Class() == types.Integral {
			v.Ints = ints[i*rows : i*rows : (i+1)*rows]
		}
	}
	return b
}

// InlineColumns returns the columns that a small write stores. It leaves any damage for DecodeInline to report.
func InlineColumns(data []byte) (stored catalog.ColumnSet) {
	if !hasChecksum(data, 0) {
		return nil
	}
	f := encoding.ReadFields(slices.Clip(data[:len(data)-crc32.Size]))
	f.Byte()
	for f.Count(math.MaxInt32); f.More(); f.Sized() {
		stored = stored.With(catalog.ColumnID(f.Count(math.MaxUint32)))
	}
	return stored
}

// findColumn returns a column's position, or -1. It looks from `next` on first, since columns seldom move.
func findColumn(table *catalog.Table, id catalog.ColumnID, next int) int {
	for i := range table.Columns {
		if column := (next + i) % len(table.Columns); table.Columns[column].ID == id {
			return column
		}
	}
	return -1
}

// decodeWhole parses data in the buffers of parsed, and leaves v no share in either.
func decodeWhole(v *vector.Vector, parsed *encoding.Page, data []byte, rows int) error {
	page, err := parsed.Reparse(data, v.Type, rows)
	if err != nil {
		return err
	}
	if page.Decode(v, 0, rows, nil); v.Type.Class() == types.Textual {
		borrowed := *v
		*v = vector.Vector{Type: v.Type}
		v.AppendRange(&borrowed, 0, rows)
	}
	return nil
}
