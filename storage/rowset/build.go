package rowset

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/segment"
)

// valuesPerStep is about a millisecond of merging and encoding.
const valuesPerStep = 64 << 10

func mergeRuns(table *catalog.Table, runs []*vector.Batch) vector.Source {
	inputs := make([]vector.Source, len(runs))
	for i, run := range runs {
		inputs[i] = vector.Held{Batch: run}.Open(0)
	}
	return merge(wholeRowRule(table), inputs)
}

// Inline merges runs, oldest first, into the segment of a small write.
func Inline(table *catalog.Table, id blob.ID, runs []*vector.Batch) meta.Segment {
	rows := runs[0]
	if len(runs) > 1 {
		rows = vector.NewBatch(rows.Types())
		merged := mergeRuns(table, runs)
		// Rows in memory cannot fail to be read.
		for batch, _ := merged.Next(); batch != nil; batch, _ = merged.Next() {
			rows.Append(batch)
		}
	}
	data := segment.EncodeInline(table, rows)
	return meta.Segment{ID: id, Rows: uint32(rows.Len), Bytes: int64(len(data)), Inline: data}
}

// Builder writes one segment file, a step at a time.
type Builder struct {
	store *Store
	table *catalog.Table
	built meta.Segment

	rows     vector.Source
	selected *vector.Batch
	file     *blob.Writer
	writer   *segment.Writer
}

// NewBuilder prepares to merge runs, oldest first, into the file id. It does no I/O.
func (s *Store) NewBuilder(table *catalog.Table, id blob.ID, runs []*vector.Batch) *Builder {
	return &Builder{store: s, table: table, built: meta.Segment{ID: id}, rows: mergeRuns(table, runs)}
}

// Step writes some rows. Once it is done, the file needs only its Sync.
func (b *Builder) Step() (done bool, err error) {
	if b.file == nil {
		if b.file, err = b.store.files.Create(b.built.ID); err != nil {
			return false, err
		}
		b.writer, b.selected = segment.NewWriter(b.file, b.table), vector.NewBatch(b.table.StoredTypes())
	}
	for values := 0; values < valuesPerStep; {
		batch, err := b.rows.Next()
		if err != nil {
			return false, err
		}
		if batch == nil {
			return true, b.finish()
		}
		if batch.Rows() < batch.Len {
			b.selected.Reset()
			b.selected.Append(batch)
			batch = b.selected
		}
		if err := b.writer.Append(&vector.Batch{Columns: batch.Columns, Len: batch.Len}); err != nil {
			return false, err
		}
		// A call costs something however few rows it brings.
		values += max(batch.Len, passThroughRows) * len(batch.Columns)
	}
	return false, nil
}

func (b *Builder) finish() error {
	info, err := b.writer.Finish()
	b.built.Rows, b.built.Bytes, b.built.MinKey, b.built.MaxKey = info.Rows, info.Bytes, info.MinKey, info.MaxKey
	b.rows.Close()
	b.rows, b.selected, b.writer = nil, nil, nil
	return err
}

// Sync waits until the file is durable.
func (b *Builder) Sync() (meta.Segment, error) { return b.built, b.file.Sync() }

// Discard removes the file, whatever its state. No other call may be running.
func (b *Builder) Discard() {
	if b.file != nil {
		b.file.Discard()
	}
}
