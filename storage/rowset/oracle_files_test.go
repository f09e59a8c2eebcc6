package rowset

import (
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/segment"
)

func succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// unsyncedFS spares tests the wait for the disk.
type unsyncedFS struct{ blob.FS }
type unsyncedFile struct{ blob.WriteFile }

func (unsyncedFS) SyncDir() error { return nil }
func (unsyncedFile) Sync() error  { return nil }

func (fs unsyncedFS) Create(name string) (blob.WriteFile, error) {
	file, err := fs.FS.Create(name)
	return unsyncedFile{file}, err
}

// folder is a store with the pieces of one tablet.
type folder struct {
	t      testing.TB
	fs     blob.FS
	store  *Store
	budget *memory.Budget
	pieces []piece
	// rows has those of each piece, as stored.
	rows [][]plainRow
}

func newFolder(t testing.TB) *folder {
	fs, err := blob.Disk(t.TempDir())
	succeed(t, err)
	files, cache := blob.NewStore(unsyncedFS{fs}), memory.NewBudget(1<<30)
	t.Cleanup(func() { files.Close() })
	return &folder{t: t, fs: unsyncedFS{fs}, store: NewStore(files, segment.NewStore(files, cache, cache.Limit()), 1), budget: memory.NewBudget(4 << 30)}
}

func (f *folder) build(table *catalog.Table, runs []*vector.Batch, mustBeNew bool) (meta.Segment, error) {
	builder := f.store.NewBuilder(table, blob.ID{Writer: f.store.NewWriter(), Seq: 1 << 31}, runs, mustBeNew)
	for {
		if done, err := builder.Step(); err != nil {
			builder.Discard()
			return meta.Segment{}, err
		} else if done {
			return builder.Sync()
		}
	}
}

// add makes a file of runs.
func (f *folder) add(table *catalog.Table, runs ...*vector.Batch) {
	file, err := f.build(table, runs, false)
	succeed(f.t, err)
	f.pieces = append(f.pieces, piece{file: file})
}

// route makes runs of rows in up to four batches, with or without hidden columns where it can.
func (o *oracle) route(rows []plainRow, mustBeNew bool) (runs []*vector.Batch, err error) {
	router := NewRouter(o.table, mustBeNew)
	for some := range slices.Chunk(rows, 1+len(rows)/(1+o.random.IntN(4))) {
		batch := o.batch(some)
		if o.table.Sequence != catalog.SequenceID && !slices.ContainsFunc(some, o.hasSign) && o.random.IntN(2) == 0 {
			batch.Columns = batch.Columns[:len(o.table.Visible())]
		}
		routed, err := router.Route(batch, 0)
		if err != nil {
			return nil, err
		}
		runs = append(runs, routed[0].Rows)
	}
	return runs, nil
}

// load adds a file.
func (f *folder) load(o *oracle, rows []plainRow) {
	runs, err := o.route(rows, false)
	succeed(f.t, err)
	f.add(o.table, runs...)
	f.rows = append(f.rows, o.fold(rows))
}

// loadSmall adds a span of a few small writes.
func (f *folder) loadSmall(o *oracle, writes ...[]plainRow) {
	tail := newTail(o.table)
	var stored []plainRow
	for _, rows := range writes {
		rows = o.fold(rows)
		tail.add(meta.Segment{ID: blob.ID{Writer: f.store.NewWriter()}}, o.batch(rows))
		stored = append(stored, rows...)
	}
	f.pieces, f.rows = append(f.pieces, piece{span: tail.span(0, int32(len(stored)), 2)}), append(f.rows, stored)
}

func (f *folder) mark(i, row int) {
	p := &f.pieces[i]
	if p.span != nil {
		p.span.deadAt[row] = 2
		return
	}
	if p.dead.folded == nil {
		p.dead.folded = roaring.New()
	}
	p.dead.folded.AddInt(row)
}

func (f *folder) delete(table *catalog.Table, p *filter.Predicate) {
	for i := range f.pieces {
		f.pieces[i].predicates = append(f.pieces[i].predicates, &deletion{p, table})
	}
}

// fill adds pieces that overlap or lie apart, with the marks and predicates that the model allows.
func (f *folder) fill(o *oracle, withSpans bool) {
	r := o.random
	apartOdds, keys := oneOf(r, 0, 0.7, 1), oneOf(r, 20, 3000, 50_000)
	for _, place := range r.Perm(1 + r.IntN(7)) {
		low, high := 0, keys
		if r.Float64() < apartOdds {
			// Neighbours may have one key in common.
			low, high = place*keys, (place+1)*keys+r.IntN(2)
		}
		if withSpans && r.IntN(5) == 0 {
			f.loadSmall(o, o.rows(1+r.IntN(50), low, high), o.rows(1+r.IntN(2500), low, high))
		} else {
			f.load(o, o.rows(1+r.IntN(oneOf(r, 5, 300, 5000)), low, high))
		}
		last := len(f.pieces) - 1
		if deadOdds := oneOf(r, 0, 0, 0, 0.15, 0.999, 1); !o.table.MergesOnRead() {
			for row := range f.rows[last] {
				if r.Float64() < deadOdds {
					f.mark(last, row)
				}
			}
		}
		if !o.table.MergeOnWrite && o.table.Sequence == 0 && r.IntN(4) == 0 {
			f.delete(o.table, o.predicate(f.rows[last]))
		}
	}
	if o.table.MergeOnWrite {
		f.markLosers(o)
	}
}

func (f *folder) markLosers(o *oracle) {
	winners := map[int64]bool{}
	for _, row := range f.content(o) {
		winners[o.tagOf(row)] = true
	}
	for i, rows := range f.rows {
		for number, row := range rows {
			if !winners[o.tagOf(row)] {
				f.mark(i, number)
			}
		}
	}
}

// content returns what the pieces mean together, with the rows that have the delete sign.
func (f *folder) content(o *oracle) []plainRow {
	var live []plainRow
	for i, p := range f.pieces {
		for number, row := range f.rows[i] {
			dead := p.span != nil && p.span.isDead(int32(number)) || p.dead.contains(uint32(number))
			if !dead && !slices.ContainsFunc(p.predicates, func(d *deletion) bool { return o.holds(d.Predicate, row) }) {
				live = append(live, row)
			}
		}
	}
	return o.fold(live)
}

func (f *folder) drain(scan vector.Scan) (rows []plainRow) {
	for part := range scan.Parts() {
		source := scan.Open(part)
		for {
			batch, err := source.Next()
			if succeed(f.t, err); batch == nil {
				break
			}
			rows = append(rows, plainRows(batch)...)
		}
		source.Close()
	}
	return rows
}

// read returns all that a file holds.
func (f *folder) read(table *catalog.Table, file meta.Segment) []plainRow {
	return f.drain(newDirectScan(&View{store: f.store, pieces: []piece{{file: file}}}, segment.Spec{Table: table, Columns: everyColumn(table)}))
}

func (f *folder) newMerge(table *catalog.Table, columnsPerGroup int, options mergeOptions) *Merge {
	tuned := *table
	tuned.Compaction.ColumnsPerGroup, options.writer = columnsPerGroup, f.store.NewWriter()
	return f.store.newMerge(&tuned, f.pieces, options, f.budget.NewAccount())
}

// complete runs a merge as a compactor would, and calls watch after each step.
func complete(m *Merge, watch func()) error {
	defer m.Close()
	for {
		done, err := m.Step()
		if err == nil && m.NeedsSync() {
			err = m.Sync()
		}
		if watch(); done || err != nil {
			return err
		}
	}
}

// filesOf returns the files on disk that a merge has made.
func (f *folder) filesOf(m *Merge) []blob.ID {
	ids, err := f.store.files.List()
	succeed(f.t, err)
	return slices.DeleteFunc(ids, func(id blob.ID) bool { return id.Writer != m.options.writer })
}
