package loader

import (
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/vector"
)

// inPlaceBytes bounds the rows of a load that has no actor.
const inPlaceBytes = 64 << 10

// AreFew reports whether rows are so little work that an actor may do it in Receive.
func AreFew(rows *vector.Batch) bool {
	return rows.Len*len(rows.Columns) <= inPlaceValues && rows.SizeBytes() <= inPlaceBytes
}

// Direct does, with no actor, a whole load of rows that AreFew and need no generated value. turn picks the bucket, where any will do.
// It gives up on rows that need a file or a new partition, and on any error, which a loader will then report.
func Direct(env *Env, order Order, rows *vector.Batch, turn uint64) (_ []publisher.Step, ok bool) {
	modes, err := order.mirrorModes()
	if err != nil || rows.Len > env.SegmentRows {
		return nil, false
	}
	p := piece{batch: rows, routes: order.Table}
	if (&preparer{Order: order, modes: modes}).prepare(&p, turn); p.err != nil {
		return nil, false
	}
	l := loader{Order: order, env: env, modes: modes}
	for _, run := range p.runs {
		p.mirrored = append(p.mirrored, mirroredRun{run.Tablet, run.Rows})
	}
	for _, run := range p.mirrored {
		b := l.bucket(run.tablet)
		b.runs, l.bufferedBytes = append(b.runs, run.rows), l.bufferedBytes+run.rows.SizeBytes()
	}
	if l.bufferedBytes > env.SmallWriteBytes {
		return nil, false
	}
	steps, err := l.buildSteps()
	return steps, err == nil
}
