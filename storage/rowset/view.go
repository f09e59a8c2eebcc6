package rowset

import (
	"bytes"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/meta"
)

// View is a tablet as one snapshot sees it. It never changes, and any thread may read it.
type View struct {
	store  *Store
	tablet catalog.TabletID
	// pieces are oldest first.
	pieces  []piece
	rowsets []*entry
	// stripe, unless nil, has the only parts of each piece to scan.
	stripe [][]rowRange
}

// piece is a file with its marks, or else a span of a tail.
type piece struct {
	file meta.Segment
	dead deleteBitmap
	span *span
	// predicates are the deletes that came after it.
	predicates []*deletion
	// entered is a revision by which all its rows had reached the tablet.
	entered meta.Revision
}

// View returns the tablet at a commit. If no snapshot holds that any more, the view may be wrong or fail.
func (h *History) View(commit meta.CommitNumber) (*View, error) {
	path, whole := h.path(commit)
	if !whole {
		return nil, sqlerr.New(sqlerr.InternalError, "tablet %d no longer has the rows of commit %d", h.id, commit)
	}
	return h.view(path, h.versionAt(commit)), nil
}

// Latest returns the tablet as it is now.
func (h *History) Latest() *View { return h.view(h.livePath(), h.version) }

func (h *History) view(path []*entry, version meta.Version) *View {
	return &View{store: h.store, tablet: h.id, rowsets: path, pieces: h.pieces(path, version)}
}

// Without returns a view, only for scans, that lacks the files of some names.
func (v *View) Without(names []string) *View {
	if len(names) == 0 {
		return v
	}
	isNamed := func(p piece) bool { return p.span == nil && slices.Contains(names, p.file.ID.String()) }
	return &View{store: v.store, tablet: v.tablet, pieces: slices.DeleteFunc(slices.Clone(v.pieces), isNamed)}
}

// pieces returns the rows of consecutive rowsets, with the marks up to a version.
func (h *History) pieces(path []*entry, version meta.Version) []piece {
	var predicates []*deletion
	for _, e := range path {
		if e.predicate != nil {
			predicates = append(predicates, e.predicate)
		}
	}
	var pieces []piece
	for run := range runs(path) {
		switch first, last := run[0], run[len(run)-1]; {
		case first.predicate != nil:
			predicates = predicates[1:]
		case first.tail != nil:
			pieces = append(pieces, piece{span: first.tail.span(first.from, last.to, version), predicates: predicates, entered: last.ID})
		default:
			for _, seg := range first.Segments {
				state := h.segments[seg.ID]
				pieces = append(pieces, piece{file: seg, dead: state.dead.at(version), predicates: predicates, entered: state.entered})
			}
		}
	}
	return pieces
}

// runs cuts a path into neighbours in one tail, and single other rowsets.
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

// overlap reports whether a key might occur in two pieces, or twice in one.
func overlap(pieces []piece) bool {
	files := make([]meta.Segment, len(pieces))
	for i, p := range pieces {
		if files[i] = p.file; p.span != nil {
			return true
		}
	}
	return filesOverlap(files, false)
}

func filesOverlap(files []meta.Segment, mayTouch bool) bool {
	sorted := slices.SortedStableFunc(slices.Values(files), func(a, b meta.Segment) int { return bytes.Compare(a.MinKey, b.MinKey) })
	for i := 1; i < len(sorted); i++ {
		if order := bytes.Compare(sorted[i-1].MaxKey, sorted[i].MinKey); order > 0 || order == 0 && !mayTouch {
			return true
		}
	}
	return false
}

func countRuns(table *catalog.Table, files []meta.Segment) int {
	if filesOverlap(files, table.Model == catalog.Duplicate) {
		return len(files)
	}
	return min(len(files), 1)
}
