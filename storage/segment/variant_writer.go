package segment

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/encoding"
	"github.com/troupe-db/troupe/storage/index"
	"github.com/troupe-db/troupe/storage/variant"
)

// chunkBytes bounds the documents that are sampled and split at once. A page of their
// rest ends with them, so it also bounds what a reader puts together for one batch.
const chunkBytes = 1 << 20

// variantWriter stores the frequent paths of a VARIANT column, and leaves the rest of each document to its columnWriter.
type variantWriter struct {
	column   catalog.ColumnID
	chunk    vector.Vector
	shredder *variant.Shredder
	// pages has the stored list of each path's.
	pages [][]byte
	// statistics are those of the whole documents.
	statistics columnStatistics
}

func newVariantWriter(w *Writer, column *catalog.Column) *variantWriter {
	v := &variantWriter{column: column.ID, chunk: vector.Vector{Type: column.Type}}
	v.shredder = variant.NewShredder(w.pageBytes, func(page variant.Page) { v.storePage(w, page) })
	return v
}

func (v *variantWriter) append(w *Writer, rest *columnWriter, documents *vector.Vector, rows int) {
	for from := 0; from < rows; {
		to := min(rows, from+vector.BatchRows-(w.rows+from)%vector.BatchRows)
		to, _ = fit(documents, from, to, chunkBytes-len(v.chunk.Bytes))
		v.chunk.AppendRange(documents, from, to)
		if from = to; (w.rows+to)%vector.BatchRows == 0 || len(v.chunk.Bytes) >= chunkBytes {
			v.splitChunk(w, rest)
		}
	}
}

func (v *variantWriter) splitChunk(w *Writer, rest *columnWriter) {
	v.statistics.add(&v.chunk, &v.chunk)
	v.shredder.StartChunk(&v.chunk)
	for row, rows := 0, v.chunk.Len(); row < rows; row++ {
		if v.shredder.Split(rest.pending, &v.chunk, row); row == rows-1 || len(rest.pending.Bytes) >= 2*w.pageBytes {
			rest.storePage(w)
		}
	}
	v.shredder.EndChunk()
	v.chunk.Reset()
}

func (v *variantWriter) storePage(w *Writer, page variant.Page) {
	data, distinct := w.encoder.Encode(w.page[:0], page.Values)
	zone, rows := index.ZoneOf(distinct), page.To-page.From
	var at index.Extent
	if zone.HasValue {
		at = w.store(data, true)
	}
	for len(v.pages) <= page.Path {
		v.pages = append(v.pages, nil)
	}
	list := v.pages[page.Path]
	for _, n := range [...]int{page.From, rows, int(page.Kind), int(page.Strays), rows - page.Values.CountNulls()} {
		list = encoding.AppendCount(list, n)
	}
	w.page = index.AppendPage(data[:0], page.Kind.Type(), rows, &zone, at)
	v.pages[page.Path] = encoding.AppendSized(list, w.page)
}

// finish leaves a column that has no frequent path stored as any jsonb is.
func (v *variantWriter) finish(w *Writer, rest *columnWriter) {
	if v.chunk.Len() > 0 {
		v.splitChunk(w, rest)
	}
	v.shredder.Finish()
	if len(v.pages) > 0 || w.rows >= vector.BatchRows {
		rest.statistics = &v.statistics
	}
	var paths []byte
	v.shredder.EachPath(func(depth int, key []byte, number int) {
		var at index.Extent
		if number >= 0 {
			at = w.store(v.pages[number], true)
		}
		paths = at.Append(encoding.AppendSized(encoding.AppendCount(paths, depth), key))
	})
	if paths != nil {
		w.parts = append(w.parts, part{v.column, variantPaths, w.store(paths, true)})
	}
}

func (v *variantWriter) sizeBytes() int64 {
	size := v.chunk.SizeBytes() + v.shredder.SizeBytes() + v.statistics.SizeBytes()
	for _, list := range v.pages {
		size += int64(cap(list))
	}
	return size
}
