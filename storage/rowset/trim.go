package rowset

import (
	"slices"

	"github.com/troupe-db/troupe/storage/meta"
)

// HoldsRetired reports whether Trim or ForgetMoves may come to free memory.
func (h *History) HoldsRetired() bool {
	return h.KeepsMoves() || slices.ContainsFunc(h.tails, func(t *tail) bool { return t.retired != 0 })
}

// KeepsMoves reports whether it has maps of row ids, which are not stored.
func (h *History) KeepsMoves() bool { return len(h.conversions) > 0 }

// Trim forgets what no snapshot can read. A tail, which takes much memory,
// goes even before the horizon has passed it if it came and went between two snapshots.
func (h *History) Trim(held meta.Held) {
	horizon, tails := held[0], len(h.tails)
	unseen := func(t *tail) bool { return t.retired != 0 && !held.Sees(t.added, t.retired) }
	h.tails = slices.DeleteFunc(h.tails, unseen)
	if h.ForgetMoves(horizon); len(h.tails) == tails && (h.oldestRetired == 0 || h.oldestRetired > horizon) {
		return
	}
	h.rowsets = slices.DeleteFunc(h.rowsets, func(e *entry) bool {
		if e.live() || e.Retired > horizon && (e.tail == nil || !unseen(e.tail)) {
			return false
		}
		for _, seg := range e.Segments {
			if state := h.segments[seg.ID]; state != nil && state.rowset == e {
				delete(h.segments, seg.ID)
			}
		}
		return true
	})
	h.reindex()
}

// ForgetMoves drops the maps of row ids of the swaps through a commit. A load that
// needed one searches again, and a write that marks rows by older ids is refused.
func (h *History) ForgetMoves(through meta.CommitNumber) {
	if len(h.conversions) > 0 && h.conversions[0].commit <= through {
		// A search that is under way may hold the list.
		h.conversions = slices.DeleteFunc(slices.Clone(h.conversions), func(c conversion) bool { return c.commit <= through })
	}
}

// fold unites the marks that no snapshot tells apart, in the segments that changes have marked.
func (h *History) fold(held meta.Held, changes []meta.Change) {
	passed := h.versionAt(held[0])
	var versions []meta.Version
	for _, change := range changes {
		for _, marks := range change.Marks {
			dead := &h.segments[marks.Segment].dead
			if *dead = dead.fold(passed); len(dead.recent) < 2*foldVersions+len(held) {
				continue
			}
			for _, commit := range held[len(versions):] {
				versions = append(versions, h.versionAt(commit))
			}
			*dead = dead.thin(versions)
		}
	}
}
