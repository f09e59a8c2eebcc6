package exec

import (
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// resultRows is the most rows that one Step returns.
const resultRows = 4 * vector.BatchRows

// results is the sink that copies each lane's rows for the caller of Step.
type results struct {
	types []types.Type
	lanes []*vector.Batch
}

func newResults(columns []types.Type, lanes int) *results {
	return &results{types: columns, lanes: make([]*vector.Batch, lanes)}
}

func (r *results) Consume(lane int, b *vector.Batch) (pause bool, err error) {
	if r.lanes[lane] == nil {
		r.lanes[lane] = vector.NewBatch(r.types)
	}
	out := r.lanes[lane]
	out.Append(b)
	return out.Len+vector.BatchRows > resultRows || out.SizeBytes() >= operator.BatchBytes/2, nil
}

// Recycle takes back rows that a lane's last Step has returned, and that nobody uses any more, for their buffers.
func (q *Query) Recycle(lane int, b *vector.Batch) {
	if b.SizeBytes() <= operator.BatchBytes {
		b.Reset()
		q.results.lanes[lane] = b
	}
}

// take returns the rows that a lane has yielded since the last call, or nil.
func (r *results) take(lane int) *vector.Batch {
	out := r.lanes[lane]
	if out == nil || out.Len == 0 {
		return nil
	}
	r.lanes[lane] = nil
	return out
}
