package rowset

import (
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/segment"
)

// Round works out a tablet's next writes, each on top of those before. It is
// tentative: the history changes only when the changes come back committed.
type Round struct {
	history *History
	drafts  []draft
	// files are those of the writes so far, newest first.
	files []meta.Segment
	// small holds the small writes so far, as a tail would.
	small *tail
}

type draft struct {
	segments []meta.Segment
	search   *Search
	// known are the losers that were found before the round.
	known Losers
}

// NewRound starts a round. The history must not change until the round is dropped or committed.
func (h *History) NewRound() *Round { return &Round{history: h} }

// Add appends a write, and returns the search that must be done before Changes.
func (r *Round) Add(segments []meta.Segment, p Pending) (*Search, error) {
	d := draft{segments: segments, search: r.history.store.newSearch(), known: p.losers}
	switch {
	case !r.history.table.MergeOnWrite:
	case IsSmall(segments):
		if err := r.addSmall(segments[0], d.search); err != nil {
			return nil, err
		}
	default:
		d.search = r.history.CatchUp(p, segments, true).Search
		for _, file := range segments {
			d.search.addFile(file, r.files)
		}
		if r.small != nil {
			d.search.addSpan(r.small.span(0, int32(r.small.rows.Len), 0), segments)
		}
		r.files = append(newestFirst(segments), r.files...)
	}
	r.drafts = append(r.drafts, d)
	return d.search, nil
}

// addSmall finds what it can in the tails' indexes, and leaves the other keys to a search of the files.
func (r *Round) addSmall(seg meta.Segment, search *Search) error {
	h := r.history
	rows, err := segment.DecodeInline(h.table, seg.Inline)
	if err != nil {
		return err
	}
	if r.small == nil {
		r.small = newTail(h.table)
	}
	rowKeys := new(keys.Block)
	encodeColumns(rowKeys, rows, h.table.Key)
	missing := slices.DeleteFunc(allRows(rows.Len), func(row int32) bool {
		for i := len(h.tails); i >= 0; i-- {
			t := r.small
			if i < len(h.tails) {
				t = h.tails[i]
			}
			if position, found := t.index[string(rowKeys.At(int(row)))]; found {
				search.losers.add(locate(t.writes, position))
				if t == r.small {
					t.mark(position, 0)
				}
				return true
			}
		}
		return false
	})
	search.addKeys(rowKeys, missing, h.filesAfter(0))
	// The indexes do not know what this round's files replace, so those are searched for every key.
	search.addKeys(rowKeys, allRows(rows.Len), r.files)
	r.small.add(h.table, seg, rows)
	return nil
}

// Changes numbers the writes and returns their changes, in order.
func (r *Round) Changes() []meta.Change {
	h := r.history
	changes := make([]meta.Change, len(r.drafts))
	for i, d := range r.drafts {
		losers := d.search.losers
		losers.include(d.known)
		// What was marked in a rowset that has since been swapped out was found again in its successor.
		maps.DeleteFunc(losers, func(id blob.ID, _ *roaring.Bitmap) bool { return !r.holds(id) })
		base, version := h.revision+meta.Revision(i), h.version+meta.Version(i+1)
		changes[i] = meta.Change{
			Tablet: h.id,
			Base:   base,
			Add:    meta.Rowset{ID: base + 1, Start: version, End: version, SchemaVersion: h.table.Version, Segments: d.segments},
			Marks:  losers.marks(version),
		}
	}
	return changes
}

// holds reports whether a segment is live, or one of the round's.
func (r *Round) holds(id blob.ID) bool {
	if e := r.history.segments[id]; e != nil {
		return e.live()
	}
	return slices.ContainsFunc(r.drafts, func(d draft) bool { return d.segments[0].ID.Writer == id.Writer })
}
