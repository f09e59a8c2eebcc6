package rowset

import (
	"time"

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
	writer uint64
	runs   []*flushedRun
	// written counts the runs whose files lack only their sync.
	written int
}

type flushedRun struct {
	inputs []*entry
	table  *catalog.Table
	// span has the marks up to the start of the flush, whose rows are left out.
	span *span

	// builder is nil until the rows are sorted, and stays so if there are none.
	builder *Builder
	// newRowPlusOne has the row in the file of each row of the span, and 0 for one that the file lacks.
	newRowPlusOne []uint32
	files         []meta.Segment
}

// Flush seals the tail, so that later writes start another, and prepares to write out all that is sealed.
func (h *History) Flush(writer uint64) *Flush {
	h.sealed = true
	f := &Flush{store: h.store, writer: writer}
	for run := range runs(h.livePath()) {
		if first, last := run[0], run[len(run)-1]; first.tail != nil {
			f.runs = append(f.runs, &flushedRun{inputs: run, table: h.toRewrite(last), span: first.tail.span(first.from, last.to, h.version)})
		}
	}
	return f
}

// Step sorts or writes some rows. Once it is done, the files need only their Sync.
func (f *Flush) Step() (done bool, err error) {
	if f.written == len(f.runs) {
		return true, nil
	}
	run := f.runs[f.written]
	if run.builder == nil {
		f.sort(run)
		done = run.builder == nil
	} else {
		done, err = run.builder.Step()
	}
	if done {
		f.written++
	}
	return false, err
}

func (f *Flush) sort(run *flushedRun) {
	var rowKeys keys.Block
	rule, all, live := wholeRowRule(run.table), run.span.project(run.table, everyColumn(run.table)), run.span.liveRows()
	run.newRowPlusOne = make([]uint32, all.Len)
	if len(live) == 0 {
		return
	}
	if len(run.table.Key) > 0 {
		encodeColumns(&rowKeys, all, run.table.Key)
	}
	rows, origins := rule.sorted(all, &rowKeys, live, new(keys.Sorter))
	for row, origin := range origins {
		run.newRowPlusOne[origin] = uint32(row) + 1
	}
	run.builder = f.store.NewBuilder(run.table, blob.ID{Writer: f.writer, Seq: uint32(f.written)}, []*vector.Batch{rows}, false)
}

// Sync waits until the files are durable.
func (f *Flush) Sync() error {
	for _, run := range f.runs {
		if run.builder != nil {
			file, err := run.builder.Sync()
			if err != nil {
				return err
			}
			run.files = []meta.Segment{file}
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

// SwapFlush returns the swap that puts a synced flush's files in place of the small writes.
func (h *History) SwapFlush(f *Flush, now time.Time) *Swap {
	swap := h.newSwap()
	for _, run := range f.runs {
		r := swap.replace(run.inputs, run.files, now)
		r.convert, r.bytes = run.converter(), 4*int64(len(run.newRowPlusOne))
		first, last := run.inputs[0], run.inputs[len(run.inputs)-1]
		present := first.tail.span(first.from, last.to, h.version)
		r.marked = append(r.marked, func() Losers {
			marked := Losers{}
			for row, kept := range run.newRowPlusOne {
				if kept > 0 && present.isDead(int32(row)) {
					marked.add(present.rowID(int32(row)))
				}
			}
			return marked
		})
	}
	return swap
}

// converter returns a conversion that does not keep the run's rows alive.
func (run *flushedRun) converter() func(blob.ID, *roaring.Bitmap, Losers) {
	firstRows, newRowPlusOne, files := map[blob.ID]uint32{}, run.newRowPlusOne, run.files
	for _, e := range run.inputs {
		firstRows[e.Segments[0].ID] = uint32(e.from - run.span.from)
	}
	return func(segment blob.ID, rows *roaring.Bitmap, into Losers) {
		for row := range roaring.Values(rows) {
			if kept := newRowPlusOne[firstRows[segment]+row]; kept > 0 {
				into.add(files[0].ID, kept-1)
			}
		}
	}
}
