package rowset

import (
	"math"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
)

// Flush writes a tablet's small writes out to files: each run of consecutive
// versions becomes one rowset. Step and Sync may run on any one thread.
type Flush struct {
	store  *Store
	table  *catalog.Table
	writer uint64
	runs   []*flushedRun
	// written counts the runs whose files lack only their sync.
	written int
}

type flushedRun struct {
	tail       *tail
	span       *span
	start, end meta.Version
	inputs     []meta.Revision

	builder *Builder
	// origins has the row of the span behind each row of the file.
	origins []int32
	file    meta.Segment
}

// Flush seals the tail, so that later writes start another, and prepares to write out all that is sealed.
func (h *History) Flush() *Flush {
	h.sealed = true
	f := &Flush{store: h.store, table: h.table, writer: h.store.NewWriter()}
	for run := range runs(h.path(math.MaxUint64)) {
		first, last := run[0], run[len(run)-1]
		if first.tail == nil {
			continue
		}
		flushed := &flushedRun{tail: first.tail, span: first.tail.span(first.from, last.to, 0), start: first.Start, end: last.End}
		for _, e := range run {
			flushed.inputs = append(flushed.inputs, e.ID)
		}
		f.runs = append(f.runs, flushed)
	}
	return f
}

// Step sorts or writes some rows. Once it is done, the files need only their Sync.
func (f *Flush) Step() (done bool, err error) {
	if f.written == len(f.runs) {
		return true, nil
	}
	run := f.runs[f.written]
	if run.builder != nil {
		if done, err = run.builder.Step(); done {
			f.written++
		}
		return false, err
	}
	var rowKeys keys.Block
	rule, rows := wholeRowRule(f.table), run.span.rows
	if len(rule.key) > 0 {
		encodeColumns(&rowKeys, rows, rule.key)
	}
	rows, run.origins = rule.sorted(rows, &rowKeys, allRows(rows.Len), new(keys.Sorter))
	run.builder = f.store.NewBuilder(f.table, blob.ID{Writer: f.writer, Seq: uint32(f.written)}, []*vector.Batch{rows})
	return false, nil
}

// Sync waits until the files are durable.
func (f *Flush) Sync() (err error) {
	for _, run := range f.runs {
		if run.file, err = run.builder.Sync(); err != nil {
			return err
		}
	}
	return nil
}

// Discard removes the files. No other call may be running.
func (f *Flush) Discard() {
	for _, run := range f.runs {
		if run.builder != nil {
			run.builder.Discard()
		}
	}
}

// Swap returns the changes that put a synced flush's files in place of the
// small writes. They must commit together.
func (h *History) Swap(f *Flush) []meta.Change {
	changes := make([]meta.Change, len(f.runs))
	for i, run := range f.runs {
		base := h.revision + meta.Revision(i)
		changes[i] = meta.Change{
			Tablet: h.id,
			Base:   base,
			Add:    meta.Rowset{ID: base + 1, Start: run.start, End: run.end, SchemaVersion: f.table.Version, Segments: []meta.Segment{run.file}},
			Retire: run.inputs,
			Marks:  run.carriedMarks(),
		}
	}
	return changes
}

// carriedMarks moves the marks on the run's rows, those made during the flush too, to the rows' new ids.
func (run *flushedRun) carriedMarks() []meta.Marks {
	if len(run.tail.marks) == 0 {
		return nil
	}
	// A row that the file lacks keeps the zero.
	newRowPlusOne := make([]uint32, run.span.rows.Len)
	for row, origin := range run.origins {
		newRowPlusOne[origin] = uint32(row) + 1
	}
	var carried []meta.Marks
	for _, mark := range run.tail.marks {
		old := int(mark.row - run.span.from)
		if old < 0 || old >= len(newRowPlusOne) || newRowPlusOne[old] == 0 {
			continue
		}
		if n := len(carried); n == 0 || carried[n-1].Version != mark.version {
			carried = append(carried, meta.Marks{Segment: run.file.ID, Version: mark.version, Rows: roaring.New()})
		}
		carried[len(carried)-1].Rows.Add(newRowPlusOne[old] - 1)
	}
	return carried
}
