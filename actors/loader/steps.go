package loader

import (
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/rowset"
)

func (l *loader) bucket(id catalog.TabletID) *bucket {
	if b := l.buckets[id]; b != nil {
		return b
	}
	return l.addBucket(id, l.modeOf(id))
}

// announce has a tablet look a durable file's keys up ahead of the commit.
func (l *loader) announce(f *file) {
	// A partial update's files must be resolved among themselves before their rows are completed.
	if b := f.bucket; l.searchesAhead(b.mode) && l.Given == nil {
		l.self.Send(l.env.Tablets, tablet.Flushed{Address: b.Address, Txn: l.Txn, Writer: l.Writer, Mode: b.mode, File: f.segment})
	}
}

// buildSteps makes a small write for each bucket that has no file. One that only marks rows has none of its own.
func (l *loader) buildSteps() ([]publisher.Step, error) {
	for id := range l.deletes {
		l.bucket(id)
	}
	for _, write := range l.Precommitted {
		if l.modeOf(write.Tablet).Table == nil {
			continue
		}
		b := l.bucket(write.Tablet)
		for _, segment := range write.Segments {
			b.files = append(b.files, &file{segment: segment})
		}
	}
	var steps []publisher.Step
	for _, b := range l.sortedBuckets() {
		write := rowset.Write{Txn: l.Txn, Writer: l.Writer, Mode: b.mode, Deletes: l.deletes[b.Tablet]}
		// An index still has the rows that the statement marks in the base.
		write.MustBeNew = write.MustBeNew && (b.Table.Base == 0 || len(l.deletes) == 0)
		for _, f := range b.files {
			write.Segments = append(write.Segments, f.segment)
		}
		if len(b.files) == 0 {
			inline, err := rowset.Inline(b.storedBy(), l.nextID(), b.runs, b.mode.MustBeNew)
			if err != nil {
				return nil, err
			}
			write.Segments = []meta.Segment{inline}
		}
		steps = append(steps, publisher.Step{Address: b.Address, Write: tablet.Write{Write: write}, Through: l.Through})
	}
	return steps, nil
}
