package exec

import (
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// maxRowBytes is PostgreSQL's limit too. It keeps a batch, and its keys, within 32-bit offsets.
const maxRowBytes = 1 << 30

// cutter gives out a batch in pieces of at most operator.BatchBytes, or one
// row. Sinks copy rows, and a dictionary can stand for far more than its size.
type cutter struct {
	batch *vector.Batch
	// rows are those not yet given out.
	rows  []int32
	piece vector.Batch
}

func (c *cutter) start(b *vector.Batch) { c.batch, c.rows = b, operator.Rows(b) }

func (c *cutter) isEmpty() bool { return len(c.rows) == 0 }

// next returns a piece that is valid until the next call, and about its size.
func (c *cutter) next(mostRows int) (piece *vector.Batch, sizeBytes int, err error) {
	count := min(len(c.rows), mostRows)
	sizeBytes = sizeOf(c.batch, c.rows[:count])
	for ; sizeBytes > operator.BatchBytes && count > 1; sizeBytes = sizeOf(c.batch, c.rows[:count]) {
		count = max(min(count/2, count*operator.BatchBytes/sizeBytes), 1)
	}
	if sizeBytes > maxRowBytes {
		return nil, 0, sqlerr.New(sqlerr.ProgramLimitExceeded, "row is too big: size %d, maximum size %d", sizeBytes, maxRowBytes)
	}
	c.piece, c.rows = operator.Narrowed(c.batch, c.rows[:count]), c.rows[count:]
	return &c.piece, sizeBytes, nil
}

// sizeOf returns the bytes that a copy of some rows takes. It may add a little for each column.
func sizeOf(b *vector.Batch, rows []int32) int {
	size := 8 * len(rows) * len(b.Columns)
	for _, v := range b.Columns {
		if v.Type.Class() == types.Textual {
			size += textBytes(v, rows)
		}
	}
	return size
}

func textBytes(v *vector.Vector, rows []int32) int {
	// Short text is bounded without a look at its rows.
	const shortBytes = 32
	var bound int
	switch {
	case v.Dict != nil && v.Dict.Len() < len(rows):
		offsets := v.Dict.Offsets
		for entry := 1; entry < len(offsets); entry++ {
			bound = max(bound, len(rows)*int(offsets[entry]-offsets[entry-1]))
		}
	case v.Dict != nil:
		bound = len(rows) * len(v.Dict.Bytes)
	default:
		first, last := rows[0], rows[len(rows)-1]
		if bound = int(v.Offsets[last+1] - v.Offsets[first]); int(last-first) == len(rows)-1 {
			return bound
		}
	}
	if bound <= shortBytes*len(rows) {
		return bound
	}
	size := 0
	if v.Dict != nil {
		offsets, codes := v.Dict.Offsets, v.Ints
		for _, row := range rows {
			size += int(offsets[codes[row]+1] - offsets[codes[row]])
		}
		return size
	}
	for _, row := range rows {
		size += int(v.Offsets[row+1] - v.Offsets[row])
	}
	return size
}
