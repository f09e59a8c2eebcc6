package rowset

import (
	"maps"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
)

// conversion maps the ids of rows that a swap moved to their new ones. The tablet
// keeps it while a write may come with marks that were made on the old ids.
type conversion struct {
	commit meta.CommitNumber
	// moved are the segments that the swap replaced, and not those that it linked.
	moved   map[blob.ID]bool
	convert func(segment blob.ID, rows *roaring.Bitmap, into Losers)
	bytes   int64
}

// convert returns a copy of losers under the ids that the rows have after the swaps.
func convert(conversions []conversion, losers Losers) Losers {
	losers = losers.clone()
	for _, c := range conversions {
		for _, segment := range slices.SortedFunc(maps.Keys(losers), compareIDs) {
			if rows := losers[segment]; c.moved[segment] {
				delete(losers, segment)
				c.convert(segment, rows, losers)
			}
		}
	}
	return losers
}

func (c conversion) moves(rows Losers) bool {
	for segment := range rows {
		if c.moved[segment] {
			return true
		}
	}
	return false
}

// strays returns the segments whose rows are not the write's own, are not where they were, and cannot be followed.
func (h *History) strays(rows Losers, w Write) (segments []blob.ID) {
	for segment := range rows {
		state := h.segments[segment]
		isOwn := segment.Writer == uint64(w.Txn) || len(w.Segments) > 0 && segment.Writer == w.Segments[0].ID.Writer
		if !isOwn && (state == nil || !state.rowset.live()) &&
			!slices.ContainsFunc(h.conversions, func(c conversion) bool { return c.moved[segment] }) {
			segments = append(segments, segment)
		}
	}
	return segments
}

// Swap puts rowsets in place of others that hold the same rows. Between its
// making and its Install the history must not change. Step may run on any one thread.
type Swap struct {
	history *History
	version meta.Version
	parts   []*replacement
}

// replacement is one new rowset of a swap.
type replacement struct {
	change meta.Change
	conversion
	entered meta.Revision
	// marked each yield marks on the old rows that the new rowset still holds.
	marked  []func() Losers
	carried Losers
}

func (h *History) newSwap() *Swap { return &Swap{history: h, version: h.version} }

// replace adds the replacement of consecutive rowsets by segments, of which some may be theirs.
func (s *Swap) replace(inputs []*entry, segments []meta.Segment, now time.Time) *replacement {
	h := s.history
	base := h.revision + meta.Revision(len(s.parts))
	r := &replacement{carried: Losers{}, conversion: conversion{moved: map[blob.ID]bool{}}, change: meta.Change{
		Tablet: h.id, Base: base, Add: meta.Rowset{
			ID: base + 1, Start: inputs[0].Start, End: inputs[len(inputs)-1].End,
			SchemaVersion: h.table.Version, Segments: segments, Created: now.Unix(),
		},
	}}
	r.change.Add.FirstAge, r.change.Add.LastAge = agesOf(inputs, now)
	for _, e := range inputs {
		r.change.Retire = append(r.change.Retire, e.ID)
		for _, seg := range e.Segments {
			r.moved[seg.ID] = true
		}
	}
	for _, seg := range segments {
		delete(r.moved, seg.ID)
	}
	for segment := range r.moved {
		r.entered = max(r.entered, h.segments[segment].entered)
	}
	s.parts = append(s.parts, r)
	return r
}

// Step carries one input's marks over to the new row ids. Every snapshot that
// will read the new rowsets sees all those marks, so they take the present version.
func (s *Swap) Step() (done bool) {
	for _, r := range s.parts {
		if len(r.marked) > 0 {
			r.carried.include(convert([]conversion{r.conversion}, r.marked[0]()))
			r.marked = r.marked[1:]
			return false
		}
	}
	for _, r := range s.parts {
		r.change.Marks = r.carried.marks(s.version)
	}
	return true
}

// Changes returns the changes of a swap that is done. They must commit together.
func (s *Swap) Changes() []meta.Change {
	changes := make([]meta.Change, len(s.parts))
	for i, r := range s.parts {
		changes[i] = r.change
	}
	return changes
}

// Install applies the swap's changes, which have committed under the given numbers.
func (s *Swap) Install(commits []meta.CommitNumber) error {
	h := s.history
	for i, r := range s.parts {
		if err := h.apply(r.change, commits[i], nil); err != nil {
			return err
		}
		for _, seg := range r.change.Add.Segments {
			if state := h.segments[seg.ID]; state.entered == r.change.Add.ID {
				state.entered = r.entered
			}
		}
		if r.change.Add.Start == 0 {
			h.lastDelete = h.revision // It may have dropped delete signs.
		}
		if r.commit = commits[i]; !h.table.MergesOnRead() {
			h.conversions = append(h.conversions, r.conversion)
		}
	}
	return nil
}
