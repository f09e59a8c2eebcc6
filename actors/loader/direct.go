package loader

import (
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/sql/change"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/blob"
)

// inPlaceBytes bounds the rows of a load that has no actor.
const inPlaceBytes = 64 << 10

// AreFew reports whether rows are so little work that an actor may do it in Receive.
func AreFew(rows *vector.Batch) bool {
	return rows.Len*len(rows.Columns) <= inPlaceValues && rows.SizeBytes() <= inPlaceBytes
}

// Direct does, with no actor, a whole load of rows that AreFew and need no generated value. turn picks the bucket, where any will do.
// It gives up on rollups, on slow or volatile checks, on rows that need a file or a new partition, and on any error, which a loader will then report.
func Direct(env *Env, order Order, rows *vector.Batch, turn uint64) (_ []publisher.Step, ok bool) {
	if len(order.Table.Rollups) > 0 || !order.Checks.AreBrief() || rows.Len > env.SegmentRows {
		return nil, false
	}
	p, w := piece{batch: rows, routes: order.Table}, preparer{Order: order, validator: change.NewBriefValidator(order.Table, order.Load)}
	if w.prepare(&p, turn); p.err != nil {
		return nil, false
	}
	l := loader{Order: order, buffers: buffers{env: env, next: blob.ID{Writer: order.Writer}}}
	for _, run := range p.runs {
		b := l.bucket(run.Tablet)
		b.runs, l.bufferedBytes = append(b.runs, run.Rows), l.bufferedBytes+run.Rows.SizeBytes()
	}
	if l.bufferedBytes > env.SmallWriteBytes {
		return nil, false
	}
	steps, err := l.buildSteps()
	return steps, err == nil
}
