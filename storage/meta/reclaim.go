package meta

import (
	"maps"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/blob"
)

// Reclaimable returns the lowest horizon at which Reclaim has work, or 0. It never waits.
func (s *Store) Reclaimable() CommitNumber { return CommitNumber(s.reclaimable.Load()) }

func (s *Store) noteGarbage() {
	var oldest CommitNumber
	if len(s.state.garbage) > 0 {
		oldest = s.state.garbage[0].commit
	}
	s.reclaimable.Store(uint64(oldest))
}

// Reclaim durably forgets the rowsets retired and the tablets dropped at or before horizon, with the marks
// of segments that no other rowset of their tablet lists. It returns the files that nothing lists any more.
func (w *Writer) Reclaim(horizon CommitNumber) ([]blob.ID, error) {
	s := w.store
	if oldest := s.Reclaimable(); oldest == 0 || oldest > horizon {
		return nil, nil
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := w.mayWrite(); err != nil {
		return nil, err
	}
	s.batch.start(s.summary)
	dropped := map[catalog.TabletID]bool{} // false for a tablet that only retired rowsets
	due := 0
	for ; due < len(s.state.garbage) && s.state.garbage[due].commit <= horizon; due++ {
		g := s.state.garbage[due]
		s.batch.remove(g.entry())
		for i := range catalog.TabletID(max(g.dropped, 1)) {
			if _, written := s.state.tablets[g.tablet+i]; written {
				dropped[g.tablet+i] = dropped[g.tablet+i] || g.dropped > 0
			}
		}
	}
	var gone []Entry
	for _, id := range slices.Sorted(maps.Keys(dropped)) {
		entries, err := s.entries(id)
		if err != nil {
			return nil, err
		}
		if dropped[id] {
			s.batch.clearTablet(id, s.state.tablets[id].digest)
			_, entries = splitKinds(entries)
		} else {
			if entries, err = expired(entries, horizon); err != nil {
				return nil, s.damagedTablet(id, err)
			}
			for _, e := range entries {
				s.batch.remove(e)
			}
		}
		gone = append(gone, entries...)
	}
	var unlisted []blob.ID
	err := s.logBatch(true, func() {
		s.state.garbage = s.state.garbage[due:]
		for _, e := range gone {
			unlisted = s.state.forget(e, unlisted)
		}
	})
	return unlisted, err
}

// expired picks the entries of a tablet that no snapshot from horizon on can read.
func expired(entries []Entry, horizon CommitNumber) ([]Entry, error) {
	markEntries, rowsetEntries := splitKinds(entries)
	rowsets, err := decodeRowsets(rowsetEntries)
	if err != nil {
		return nil, err
	}
	var gone []Entry
	listed := map[blob.ID]bool{}
	for i, rowset := range rowsets {
		if rowset.Retired != 0 && rowset.Retired <= horizon {
			gone = append(gone, rowsetEntries[i])
			continue
		}
		for _, segment := range rowset.Segments {
			listed[segment.ID] = true
		}
	}
	for _, e := range markEntries {
		if !listed[marksOfKey(e.Key).Segment] {
			gone = append(gone, e)
		}
	}
	return gone, nil
}
