package rowset

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/segment"
)

// comparisonWork is how many values are copied and encoded in the time that it takes to merge one key.
const comparisonWork = 4

// valuesPerMergeStep is short, since a merge takes any thread that is idle for a moment, and a statement then waits out its step.
const valuesPerMergeStep = valuesPerStep / 4

// rewrite merges a stretch into new files, one at a time. For each it merges the first group of
// columns by key, then replays the tape of that merge over each other group.
type rewrite struct {
	merge  *Merge
	pieces []piece
	// liveRows is what the inputs have, and takenRows how many of those the finished files hold.
	liveRows, takenRows int64
	rowsPerFile         int

	first   []int
	groups  [][]int
	sources []*segment.Source
	keys    *merger
	// keysEnded says that the file in hand is the last.
	keysEnded bool
	// deletedAt is a position in the first group, or -1.
	deletedAt int
	kept      []int32
	selected  *vector.Batch

	// tape and values are nil if the first group has every column, and trails if no row's id need be followed.
	tape   *tape
	values *replay
	trails []*trail

	// out is nil until there is a row for it.
	out *output
}

// output is a file that is being written.
type output struct {
	id     blob.ID
	file   *blob.Writer
	writer *segment.Writer
	// spool, unless nil, has the parts of the rows that are yet to be joined into a row store.
	spool *ScratchFile
	// rows are made of takenRows of the inputs.
	rows, takenRows int
	// groups counts those that have been started. The last is not finished while replaying.
	groups    int
	replaying bool
	// written counts the values of all columns.
	written int64
}

func newRewrite(m *Merge, s stretch) *rewrite {
	r := &rewrite{merge: m, rowsPerFile: s.rowsPerFile(m.limits)}
	r.liveRows, _ = s.measure()
	r.first, r.groups = s.columnGroups(m.table)
	r.deletedAt = slices.Index(r.first, m.table.Position(catalog.DeletedAtID))
	spec, inputs := segment.Spec{Table: m.table, Columns: r.first, Positional: true}, make([]input, len(s))
	for i, c := range s {
		source := m.store.reader(c.file).Uncached().Scan(c.narrow(spec), 0, c.file.Rows, c.dead.rows())
		r.pieces, r.sources, inputs[i] = append(r.pieces, c.piece), append(r.sources, source), input{source, c.file.MinKey}
		if !m.table.MergesOnRead() {
			r.trails = append(r.trails, new(trail))
			m.rowMap.trails[c.file.ID] = r.trails[i]
		}
	}
	r.keys = newMerger(newRule(m.table, r.first), inputs)
	r.selected = vector.NewBatch(r.keys.rule.types)
	if len(r.groups) > 0 {
		r.tape = newTape(m.store, len(s), m.limits.TapeBytes, m.newID)
		r.values = newReplay(m.store, m.table, r.pieces, r.tape)
	}
	return r
}

// step stops early when it has finished a file.
func (r *rewrite) step() (done bool, err error) {
	for work := 0; work < valuesPerMergeStep && err == nil; {
		var batchWork int
		switch out := r.out; {
		case out != nil && out.replaying:
			batchWork, err = r.copyValues()
		case !r.keysEnded && (out == nil || out.rows < r.rowsPerFile):
			batchWork, err = r.mergeKeys()
		case out == nil:
			for _, t := range r.trails {
				t.finish()
			}
			return true, nil
		case out.groups < len(r.groups):
			err = r.nextGroup()
		case out.spool != nil:
			batchWork, err = valuesPerMergeStep, out.joinRows()
		default:
			return false, r.finishFile()
		}
		if work += batchWork; r.out != nil {
			work += r.out.writer.TakeWork()
		}
	}
	return false, err
}

func (r *rewrite) mergeKeys() (work int, err error) {
	room := r.rowsPerFile
	if r.out != nil {
		room -= r.out.rows
	}
	batch, err := r.keys.next(min(room, vector.BatchRows))
	if batch == nil {
		r.keysEnded = true
		return 0, err
	}
	work = workOf(batch) + comparisonWork*batch.Rows()
	if r.keep(batch); len(r.kept) == 0 {
		return work, nil
	}
	if r.out == nil {
		if err := r.startFile(); err != nil {
			return 0, err
		}
	}
	if err := r.record(batch); err != nil {
		return 0, err
	}
	r.out.written += int64(len(r.kept) * len(r.first))
	return work, appendSelected(r.out.writer, &vector.Batch{Columns: batch.Columns, Len: batch.Len, Sel: r.kept}, r.selected)
}

// keep lists the rows of a merged batch that are not expired signs. Only now can it
// tell: before the merge, a sign may have older rows to hide, or a newer one to lose to.
func (r *rewrite) keep(batch *vector.Batch) {
	r.kept = append(r.kept[:0], selected(batch)...)
	if options := r.merge.options; options.dropSigns && r.keys.rule.sign >= 0 {
		r.kept = slices.DeleteFunc(r.kept, func(row int32) bool {
			return r.keys.rule.hasSign(batch, row) && (r.deletedAt < 0 ||
				batch.Columns[r.deletedAt].IsNull(int(row)) || batch.Columns[r.deletedAt].Ints[row] <= options.signsThrough)
		})
	}
}

// record notes where the kept rows of a merged batch came from, and where they go.
func (r *rewrite) record(batch *vector.Batch) error {
	origins, kept, start := r.keys.origins(), r.kept, int32(0)
	place := r.merge.finished.Rows + int64(r.out.rows)
	for i, row := range selected(batch) {
		group := origins.rows[start:origins.ends[i]]
		if start = origins.ends[i]; len(kept) == 0 || kept[0] != row {
			continue
		}
		kept, place = kept[1:], place+1
		for j, pick := range group {
			from := r.sources[pick.Source].First() + uint32(pick.Row)
			if r.tape != nil {
				r.tape.add(pick.Source, from, j+1 < len(group))
			}
			if r.trails != nil {
				r.trails[pick.Source].add(from, place)
			}
		}
		r.out.takenRows += len(group)
	}
	if r.out.rows += len(r.kept); r.tape == nil {
		return nil
	}
	return r.tape.endFrame()
}

func (r *rewrite) startFile() error {
	m := r.merge
	id := m.newID()
	file, err := m.store.create(id)
	if err != nil {
		return err
	}
	r.out = &output{id: id, file: file, writer: segment.NewGroupWriter(file, m.table, r.first)}
	m.rowMap.outputs = append(m.rowMap.outputs, mappedFile{id, m.finished.Rows})
	if len(r.groups) > 0 && segment.StoresRows(m.table) {
		if r.out.spool, err = m.store.createScratch(m.newID()); err != nil {
			return err
		}
		r.out.writer.SpoolRows(r.out.spool)
	}
	return nil
}

func (o *output) joinRows() error {
	done, err := o.writer.JoinRows()
	if done {
		o.spool.Remove()
		o.spool = nil
	}
	return err
}

func (r *rewrite) nextGroup() error {
	columns := r.groups[r.out.groups]
	r.out.groups, r.out.replaying = r.out.groups+1, true
	r.values.start(columns)
	return r.out.writer.NextGroup(columns)
}

func (r *rewrite) copyValues() (work int, err error) {
	batch, err := r.values.Next()
	if batch == nil {
		r.values.Close()
		r.out.replaying = false
		return 0, err
	}
	r.out.written += int64(batch.Len * len(batch.Columns))
	return workOf(batch), r.out.writer.Append(batch)
}

func (r *rewrite) finishFile() error {
	info, err := r.out.writer.Finish()
	if err != nil {
		return err
	}
	if r.tape != nil {
		r.tape.erase()
	}
	r.merge.addOutput(describe(r.out.id, info, r.merge.table), r.out.file)
	r.takenRows, r.out = r.takenRows+int64(r.out.takenRows), nil
	return nil
}

// addProgress adds the file in hand to p, and returns how many input rows the work so far amounts to.
func (r *rewrite) addProgress(p *Progress) (rows float64) {
	if r.out == nil {
		return float64(r.takenRows)
	}
	columns := len(r.first)
	for _, group := range r.groups {
		columns += len(group)
	}
	p.Rows += int64(r.out.rows)
	p.Bytes += r.out.writer.Written()
	return float64(r.takenRows) + float64(r.out.takenRows)*float64(r.out.written)/float64(max(r.out.rows*columns, 1))
}

func (r *rewrite) sizeBytes() int64 {
	size := sizeOfScans(r.sources) + r.keys.sizeBytes() + r.selected.SizeBytes()
	for _, c := range r.keys.cursors {
		size += c.keys.SizeBytes()
	}
	if r.tape != nil {
		size += r.tape.sizeBytes() + r.values.sizeBytes()
	}
	if r.out != nil {
		size += r.out.writer.SizeBytes()
	}
	return size
}

// close gives up the buffers, the tape and the file in hand.
func (r *rewrite) close() {
	r.keys.Close()
	if r.tape != nil {
		r.tape.erase()
		r.values.Close()
	}
	if r.out != nil {
		if r.out.file.Discard(); r.out.spool != nil {
			r.out.spool.Remove()
		}
	}
}
