package rowset

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/segment"
)

// valuesPerStep is about a millisecond of merging and encoding.
const valuesPerStep = 64 << 10

// mergeRuns reads runs, oldest first, as one. It has the columns of the widest.
func mergeRuns(table *catalog.Table, runs []*vector.Batch, mustBeNew bool) (vector.Source, *rule) {
	columns := len(table.Visible())
	for _, run := range runs {
		columns = max(columns, len(run.Columns))
	}
	rule := loadRule(table, columns, mustBeNew)
	inputs := make([]input, len(runs))
	for i, run := range runs {
		if inputs[i].source = (vector.Held{Batch: run}).Open(0); len(run.Columns) < columns {
			inputs[i].source = &paddedSource{Source: inputs[i].source, types: rule.types}
		}
	}
	return merge(rule, inputs), rule
}

// paddedSource adds as NULL the hidden columns that a run lacks. They are all integral.
type paddedSource struct {
	vector.Source
	types []types.Type
}

var nullInts = vector.Vector{Nulls: slices.Repeat([]bool{true}, vector.BatchRows), Ints: make([]int64, vector.BatchRows)}

func (s *paddedSource) Next() (*vector.Batch, error) {
	batch, err := s.Source.Next()
	if batch == nil {
		return nil, err
	}
	padded := &vector.Batch{Len: batch.Len, Columns: slices.Clip(batch.Columns)}
	for _, t := range s.types[len(batch.Columns):] {
		column := nullInts.Slice(0, batch.Len)
		column.Type = t
		padded.Columns = append(padded.Columns, column)
	}
	return padded, nil
}

// Inline merges runs, oldest first, into the segment of a small write. If mustBeNew, a key in two of them is 23505.
func Inline(table *catalog.Table, id blob.ID, runs []*vector.Batch, mustBeNew bool) (meta.Segment, error) {
	var rows *vector.Batch
	if len(runs) == 1 {
		rows = runs[0]
	} else {
		merged, rule := mergeRuns(table, runs, mustBeNew)
		rows = vector.NewBatch(rule.types)
		if err := appendAll(rows, merged); err != nil {
			return meta.Segment{}, err
		}
	}
	data := segment.EncodeInline(table, rows)
	return meta.Segment{ID: id, Rows: uint32(rows.Len), Bytes: int64(len(data)), Inline: data}, nil
}

// appendAll reads a source to its end, and closes it.
func appendAll(rows *vector.Batch, source vector.Source) error {
	defer source.Close()
	for {
		batch, err := source.Next()
		if batch == nil {
			return err
		}
		rows.Append(batch)
	}
}

// appendSelected writes the rows of a batch that count. It copies them to scratch if they are not all.
func appendSelected(w *segment.Writer, batch, scratch *vector.Batch) error {
	if batch.Rows() < batch.Len {
		scratch.Reset()
		scratch.Append(batch)
		batch = scratch
	}
	return w.Append(&vector.Batch{Columns: batch.Columns, Len: batch.Len})
}

// workOf returns a batch's share of a step. A call costs something however few rows it brings.
func workOf(batch *vector.Batch) int {
	const textBytesPerValue = 16
	work := max(batch.Rows(), passThroughRows) * max(len(batch.Columns), 1)
	for _, v := range batch.Columns {
		if batch.Len > 0 && len(v.Offsets) > 0 {
			work += int(v.Offsets[batch.Len]-v.Offsets[0]) / textBytesPerValue * batch.Rows() / batch.Len
		}
	}
	return work
}

// describe is for a file that was written under a table.
func describe(id blob.ID, info segment.Info, table *catalog.Table) meta.Segment {
	return meta.Segment{ID: id, Rows: info.Rows, Bytes: info.Bytes, MinKey: info.MinKey, MaxKey: info.MaxKey, Indexed: table.Indexed, Checksum: info.Checksum}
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
// If mustBeNew, a key in two of them fails a Step with 23505.
func (s *Store) NewBuilder(table *catalog.Table, id blob.ID, runs []*vector.Batch, mustBeNew bool) *Builder {
	rows, rule := mergeRuns(table, runs, mustBeNew)
	return &Builder{store: s, table: table, built: meta.Segment{ID: id}, rows: rows, selected: vector.NewBatch(rule.types)}
}

// IndexingBytes returns about the most memory that b needs for indexes, given that of its runs.
func (b *Builder) IndexingBytes(runBytes int64) int64 {
	return segment.IndexingBytes(b.table, runBytes)
}

// Step writes some rows. Once it is done, the file needs only its Sync.
func (b *Builder) Step() (done bool, err error) {
	if b.file == nil {
		if b.file, err = b.store.create(b.built.ID); err != nil {
			return false, err
		}
		b.writer = segment.NewGroupWriter(b.file, b.table, everyColumn(b.table)[:len(b.selected.Columns)])
	}
	for values := 0; values < valuesPerStep; {
		batch, err := b.rows.Next()
		if err != nil {
			return false, err
		}
		if batch == nil {
			return true, b.finish()
		}
		if err := appendSelected(b.writer, batch, b.selected); err != nil {
			return false, err
		}
		values += workOf(batch) + b.writer.TakeWork()
	}
	return false, nil
}

func (b *Builder) finish() error {
	info, err := b.writer.Finish()
	b.built = describe(b.built.ID, info, b.table)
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
