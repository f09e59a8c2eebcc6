package segment

import (
	"sync"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/index"
)

const (
	// halfBatchRows is the finest step at which pages end by choice.
	halfBatchRows = vector.BatchRows / 2
	// The plain size of a number, and that of text besides its bytes.
	numberBytes, offsetBytes = 8, 4
	// maxRawPages is the most pages that skip the codec before it is tried again.
	maxRawPages = 7
)

// pendingVectors has a pool for each types.Class.
var pendingVectors [3]sync.Pool

// columnWriter cuts one column into pages.
type columnWriter struct {
	pending      *vector.Vector
	pendingBytes int
	ordinal      []byte
	hasValue     bool
	// statistics is nil until a page is full.
	statistics *columnStatistics
	// Packed pages seldom compress, so each time that the codec fails it rests for longer.
	restPages, restLeft int
	// variant, unless nil, takes the documents first, and ends the pages of what it leaves.
	variant *variantWriter
}

func (c *columnWriter) start(t types.Type) {
	*c = columnWriter{ordinal: c.ordinal[:0]}
	if c.pending, _ = pendingVectors[t.Class()].Get().(*vector.Vector); c.pending == nil {
		c.pending = new(vector.Vector)
	}
	c.pending.Type = t
}

// append adds the rows that follow w.rows.
func (c *columnWriter) append(w *Writer, v *vector.Vector, rows int) {
	if c.variant != nil {
		c.variant.append(w, c, v, rows)
		return
	}
	for from := 0; from < rows; {
		to, size, isFull := w.cutPage(v, from, rows, c.pendingBytes)
		c.pending.AppendRange(v, from, to)
		if c.pendingBytes, from = c.pendingBytes+size, to; isFull {
			if c.statistics == nil {
				c.statistics = new(columnStatistics)
			}
			c.storePage(w)
		}
	}
}

// cutPage returns the next rows [from, to) for a page that has pendingBytes, with their plain size. A page
// ends where a scan's batch does if it is then nearly full; failing that, within twice its size.
func (w *Writer) cutPage(v *vector.Vector, from, rows, pendingBytes int) (to, sizeBytes int, isFull bool) {
	to = min(rows, from+halfBatchRows-(w.rows+from)%halfBatchRows)
	to, sizeBytes = fit(v, from, to, 2*w.pageBytes-pendingBytes)
	limit := 2 * w.pageBytes
	switch (w.rows + to) % vector.BatchRows {
	case 0:
		limit = w.pageBytes - w.pageBytes/8
	case halfBatchRows:
		limit = w.pageBytes + w.pageBytes/2
	}
	return to, sizeBytes, pendingBytes+sizeBytes >= limit
}

// fit returns where the rows [from, to) have filled roomBytes, or else `to`, and their plain size up to there.
func fit(v *vector.Vector, from, to, roomBytes int) (end, sizeBytes int) {
	if v.Type.Class() != types.Textual {
		rows := min(to-from, (roomBytes+numberBytes-1)/numberBytes)
		return from + rows, rows * numberBytes
	}
	if v.Dict == nil {
		if size := int(v.Offsets[to]-v.Offsets[from]) + offsetBytes*(to-from); size <= roomBytes {
			return to, size
		}
	}
	for end = from; end < to && sizeBytes < roomBytes; end++ {
		sizeBytes += len(v.Text(end)) + offsetBytes
	}
	return end, sizeBytes
}

func (c *columnWriter) storePage(w *Writer) {
	page, distinct := w.encoder.Encode(w.page[:0], c.pending)
	w.page = page
	zone := index.ZoneOf(distinct)
	if c.statistics != nil {
		c.statistics.add(c.pending, distinct)
	}
	var at index.Extent
	if zone.HasValue {
		c.hasValue, at = true, w.store(page, c.restLeft == 0)
		switch {
		case c.restLeft > 0:
			c.restLeft--
		case at.Size < len(page) || c.pending.Type.Class() == types.Textual:
			c.restPages = 0
		default:
			c.restLeft, c.restPages = c.restPages, min(2*c.restPages+1, maxRawPages)
		}
	}
	c.ordinal = index.AppendPage(c.ordinal, c.pending.Type, c.pending.Len(), &zone, at)
	c.pending.Reset()
	c.pendingBytes = 0
}

func (c *columnWriter) finish(w *Writer) {
	if c.variant != nil {
		c.variant.finish(w, c)
		c.variant = nil
	} else if c.pendingBytes > 0 {
		c.storePage(w)
	}
	pendingVectors[c.pending.Type.Class()].Put(c.pending)
	c.pending = nil
}
