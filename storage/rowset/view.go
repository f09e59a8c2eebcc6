package rowset

import (
	"bytes"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/meta"
)

// View is a tablet as one snapshot sees it. It never changes, and any thread may read it.
type View struct {
	store *Store
	// pieces are oldest first.
	pieces  []piece
	rowsets []*entry
	version meta.Version
}

// piece is a file with its marks, or else a span of a tail.
type piece struct {
	file meta.Segment
	dead deleteBitmap
	span *span
}

// View returns the tablet at a commit that the caller holds a snapshot of.
func (h *History) View(commit meta.CommitNumber) *View {
	v := &View{store: h.store, rowsets: h.path(commit), version: h.versionAt(commit)}
	for run := range runs(v.rowsets) {
		if first, last := run[0], run[len(run)-1]; first.tail != nil {
			v.pieces = append(v.pieces, piece{span: first.tail.span(first.from, last.to, v.version)})
			continue
		}
		for _, seg := range run[0].Segments {
			v.pieces = append(v.pieces, piece{file: seg, dead: h.dead[seg.ID].at(v.version)})
		}
	}
	return v
}

// runs cuts a path into single rowsets that have files, and neighbours in one tail.
func runs(path []*entry) func(yield func([]*entry) bool) {
	return func(yield func([]*entry) bool) {
		for len(path) > 0 {
			n := 1
			for n < len(path) && path[0].tail != nil && path[n].tail == path[0].tail {
				n++
			}
			if !yield(path[:n]) {
				return
			}
			path = path[n:]
		}
	}
}

// Summary describes a tablet for the system views.
type Summary struct {
	Version meta.Version
	// CumulativePoint is the first version that base compaction does not own.
	CumulativePoint meta.Version
	// Score counts the sorted runs of files that a merge of the tablet would read.
	Score int
	// Rowsets are oldest first.
	Rowsets []RowsetSummary
}

// RowsetSummary describes one live rowset.
type RowsetSummary struct {
	Start, End  meta.Version
	Rows        int64
	DeletedRows int64
	// Files is 0 for a small write.
	Files int
	Bytes int64
}

// Summarize describes the view.
func (v *View) Summarize(table *catalog.Table) Summary {
	s := Summary{Version: v.version, CumulativePoint: birthVersion + 1, Rowsets: []RowsetSummary{{End: birthVersion}}}
	pieces := v.pieces
	for run := range runs(v.rowsets) {
		if span := pieces[0].span; span != nil {
			dead := span.dead()
			for _, e := range run {
				deleted := dead.CardinalityInRange(uint64(e.from-span.from), uint64(e.to-span.from))
				s.Rowsets = append(s.Rowsets, RowsetSummary{
					Start: e.Start, End: e.End, Rows: int64(e.to - e.from), DeletedRows: int64(deleted), Bytes: e.Segments[0].Bytes,
				})
			}
			pieces = pieces[1:]
			continue
		}
		files := pieces[:len(run[0].Segments)]
		pieces = pieces[len(files):]
		s.Rowsets = append(s.Rowsets, summarizeFiles(run[0], files))
		if s.Score++; len(table.Key) > 0 && overlap(files) {
			s.Score += len(files) - 1
		}
	}
	return s
}

func summarizeFiles(e *entry, files []piece) RowsetSummary {
	s := RowsetSummary{Start: e.Start, End: e.End, Files: len(files)}
	for _, p := range files {
		s.Rows += int64(p.file.Rows)
		s.Bytes += p.file.Bytes
		if dead := p.dead.rows(); dead != nil {
			s.DeletedRows += int64(dead.GetCardinality())
		}
	}
	return s
}

// overlap reports whether a key might occur in two pieces, or twice in one.
func overlap(pieces []piece) bool {
	if slices.ContainsFunc(pieces, func(p piece) bool { return p.span != nil }) {
		return true
	}
	sorted := slices.SortedFunc(slices.Values(pieces), func(a, b piece) int { return bytes.Compare(a.file.MinKey, b.file.MinKey) })
	for i := 1; i < len(sorted); i++ {
		if bytes.Compare(sorted[i-1].file.MaxKey, sorted[i].file.MinKey) >= 0 {
			return true
		}
	}
	return false
}
