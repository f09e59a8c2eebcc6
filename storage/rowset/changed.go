package rowset

import (
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/meta"
)

// Changed returns a test, for any thread, of whether a write since a commit has touched the rows of some
// encoded keys. It takes the view of that commit. Only a merge-on-write tablet tells keys apart: for
// others, and for nil keys, any row counts. Swaps do not, unless their maps of row ids are lost.
func (h *History) Changed(then *View, commit meta.CommitNumber, encoded []string) func() (bool, error) {
	version := h.versionAt(commit)
	if !h.table.MergeOnWrite || encoded == nil || version == h.version {
		last := h.lastRemoval
		if h.table.Model != catalog.Duplicate {
			last = h.version // A new row may have a key that the transaction writes.
		}
		return func() (bool, error) { return last > version, nil }
	}
	before, now, conversions := then.NewLookup(h.table, encoded), h.NewLookup(h.table, encoded), h.conversions
	return func() (bool, error) {
		oldRows, oldKeys, err := before.locate()
		if err != nil {
			return false, err
		}
		newRows, newKeys, err := now.locate()
		sameRows := maps.EqualFunc(convert(conversions, oldRows), newRows, func(a, b *roaring.Bitmap) bool { return a.Equals(b) })
		return !sameRows || !slices.Equal(oldKeys, newKeys), err
	}
}

// WrittenSince reports whether any write has followed a commit that a snapshot holds.
func (h *History) WrittenSince(commit meta.CommitNumber) bool { return h.version > h.versionAt(commit) }

// locate returns the ids of the keys' rows, and which keys have one.
func (l *Lookup) locate() (rows Losers, found []int32, err error) {
	hits, _, _, err := l.search()
	rows = Losers{}
	l.mark(hits, rows)
	return rows, keysOf(hits), err
}
