package join

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	chunkRows = 8 * vector.BatchRows
	// indexBytesPerRow is about the most that an index and the chains take.
	indexBytesPerRow = 28
	// maxTableBytes keeps a table's rows, and the text of each column, within 32 bits.
	maxTableBytes = 7 << 30
)

// footprint returns the most memory that rows take while they become a table: the pile, its copy and the index.
func footprint(rows int, sizeBytes int64) int64 { return 2*sizeBytes + indexBytesPerRow*int64(rows) }

// pile is build rows in chunks, so that it grows without moving them.
type pile struct {
	chunks    []*vector.Batch
	rows      int
	sizeBytes int64
}

func (p *pile) footprint() int64 { return footprint(p.rows, p.sizeBytes) }

func (p *pile) add(b *vector.Batch, columns []types.Type) {
	if len(p.chunks) == 0 {
		p.push(vector.NewBatch(columns))
	} else if last := p.chunks[len(p.chunks)-1]; last.Len+b.Rows() > chunkRows || usedBytes(last) > operator.BatchBytes {
		chunk := vector.NewBatch(columns)
		for i, v := range chunk.Columns {
			// The next chunk will be much like the last.
			like := last.Columns[i]
			reserve(v, min(last.Len+vector.BatchRows, chunkRows), min(len(like.Bytes)*9/8, operator.BatchBytes), like.HasNulls(), like.IsWide())
		}
		p.push(chunk)
	}
	last := p.pop()
	last.Append(b)
	p.push(last)
}

func (p *pile) push(chunk *vector.Batch) {
	p.chunks, p.rows, p.sizeBytes = append(p.chunks, chunk), p.rows+chunk.Len, p.sizeBytes+chunk.SizeBytes()
}

func (p *pile) pop() *vector.Batch {
	last := len(p.chunks) - 1
	chunk := p.chunks[last]
	p.chunks, p.rows, p.sizeBytes = slices.Delete(p.chunks, last, last+1), p.rows-chunk.Len, p.sizeBytes-chunk.SizeBytes()
	return chunk
}

// usedBytes returns about what a batch's rows take, whatever room its buffers have.
func usedBytes(b *vector.Batch) int64 {
	size := 8 * b.Len * len(b.Columns)
	for _, v := range b.Columns {
		size += len(v.Bytes)
	}
	return int64(size)
}

// reserve gives an empty vector room.
func reserve(v *vector.Vector, rows, textBytes int, nulls, wide bool) {
	switch v.Type.Class() {
	case types.Textual:
		v.Offsets, v.Bytes = make([]uint32, 0, rows+1), make([]byte, 0, textBytes)
	case types.Floating:
		v.Floats = make([]float64, 0, rows)
	default:
		v.Ints = make([]int64, 0, rows)
	}
	if v.Type.Kind == types.Numeric {
		v.Scales = make([]uint8, 0, rows)
	}
	if nulls {
		v.Nulls = make([]bool, 0, rows)
	}
	if wide {
		v.High = make([]int64, 0, rows)
	}
}
