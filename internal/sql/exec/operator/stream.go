package operator

import (
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// Streamer is one lane's instance of an operator that works on a batch at a time.
type Streamer interface {
	// Start takes up a batch of at least one row, and drops what is left of the last.
	// The batch stays as it is until Next has said that there is no more.
	Start(in *vector.Batch)
	// Next does a batch's worth of work at most. The first call may fail with
	// expr.ErrTooManyRows if it has changed nothing, and the rows then come again in smaller batches.
	Next() (Yield, error)
}

// Yield is what one call of a Streamer gives.
type Yield struct {
	// Batch may be nil or have no rows. It is valid until the next call, and may share the input's vectors.
	Batch *vector.Batch
	More  bool
	// Work is what the call cost, in units of about two nanoseconds.
	Work int
}

// ShortRowBytes is the size of the rows of which a full batch stays within BatchBytes.
const ShortRowBytes = BatchBytes / vector.BatchRows

// Narrowed returns a view of b in which only the given rows count.
func Narrowed(b *vector.Batch, rows []int32) vector.Batch {
	if len(rows) == b.Len {
		rows = nil
	}
	return vector.Batch{Columns: b.Columns, Len: b.Len, Sel: rows}
}

// Gather replaces the rows of dst by the given rows of src. Text that has a Dict keeps it.
func Gather(dst, src *vector.Vector, rows []int32) {
	dst.Reset()
	if src.Dict == nil {
		dst.AppendRows(src, rows)
		return
	}
	dst.Dict, dst.Ints = src.Dict, Picked(dst.Ints, src.Ints, rows)
	if src.HasNulls() {
		dst.Nulls = Picked(dst.Nulls, src.Nulls, rows)
	}
}

// Picked lists the given entries of src in scratch.
func Picked[T any](scratch, src []T, rows []int32) []T {
	picked := Resized(scratch, len(rows))[:len(rows)]
	for i, row := range rows {
		picked[i] = src[row]
	}
	return picked
}

// TextBytes returns the length of the text in one row of some columns.
func TextBytes(columns []*vector.Vector, row int32) (size int) {
	for _, v := range columns {
		if v.Type.Class() == types.Textual {
			size += len(v.Text(int(row)))
		}
	}
	return size
}

// LongestText returns the most bytes that one of the rows has, or 0 if v is not textual.
func LongestText(v *vector.Vector, rows []int32) (size int) {
	if v.Type.Class() == types.Textual {
		for _, row := range rows {
			size = max(size, len(v.Text(int(row))))
		}
	}
	return size
}
