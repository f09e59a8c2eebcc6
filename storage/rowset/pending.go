package rowset

import (
	"maps"
	"math"
	"slices"

	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
)

// Pending is how far a merge-on-write load has been resolved against one
// tablet. It is only ever a saving: the zero value has searched nothing, and
// publishing with it is slower but as right. It never changes.
type Pending struct {
	// searched has, for a segment of the load, the revision whose live rowsets it was looked up in.
	searched map[blob.ID]meta.Revision
	// ownResolved says that keys are resolved between the load's own segments.
	ownResolved bool
	losers      Losers
}

// CatchUp is a search that advances a Pending.
type CatchUp struct {
	*Search
	next Pending
}

// Pending returns the state after the search, which must be done.
func (c *CatchUp) Pending() Pending {
	c.losers.include(c.next.losers)
	c.next.losers = c.losers
	return c.next
}

// CatchUp looks a load's files up in every live rowset that they have not
// searched. A swap's output has a new id, and so is searched anew. If complete,
// these are all the load's files, in order, and are resolved among themselves too.
func (h *History) CatchUp(p Pending, files []meta.Segment, complete bool) *CatchUp {
	c := &CatchUp{Search: h.store.newSearch(), next: Pending{
		searched: map[blob.ID]meta.Revision{}, ownResolved: p.ownResolved || complete, losers: p.losers,
	}}
	maps.Copy(c.next.searched, p.searched)
	if !h.table.MergeOnWrite {
		return c
	}
	spans := h.liveSpans()
	for i, file := range files {
		if complete && !p.ownResolved {
			c.addFile(file, newestFirst(files[:i]))
		}
		c.addFile(file, h.filesAfter(p.searched[file.ID]))
		c.next.searched[file.ID] = h.revision
	}
	for _, s := range spans {
		behind := slices.DeleteFunc(slices.Clone(files), func(file meta.Segment) bool { return p.searched[file.ID] >= s.newest })
		if len(behind) > 0 {
			c.addSpan(s.span, behind)
		}
	}
	return c
}

// filesAfter returns the files of the live rowsets that were added after a revision, newest first.
func (h *History) filesAfter(revision meta.Revision) []meta.Segment {
	var files []meta.Segment
	for _, e := range h.liveFiles {
		if e.ID > revision {
			for _, file := range slices.Backward(e.Segments) {
				files = append(files, file)
			}
		}
	}
	return files
}

// liveSpan is a whole tail that is not retired, with the id of its last rowset.
type liveSpan struct {
	span   *span
	newest meta.Revision
}

func (h *History) liveSpans() []liveSpan {
	var spans []liveSpan
	for _, t := range h.tails {
		if last := h.segments[t.writes[len(t.writes)-1].segment]; last.live() {
			spans = append(spans, liveSpan{t.span(0, last.to, math.MaxUint64), last.ID})
		}
	}
	return spans
}
