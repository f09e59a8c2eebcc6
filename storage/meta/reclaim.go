package meta

import (
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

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

// Reclaim durably forgets the rowsets retired and the tablets dropped at or before horizon, with the marks of
// segments that no other rowset of their tablet lists. In the tablets that it visits, it folds each segment's
// marks that every snapshot from horizon on sees into one entry. It returns the files that nothing lists any more.
// Appends wait only while its record is written.
func (w *Writer) Reclaim(horizon CommitNumber) ([]blob.ID, error) {
	s := w.store
	s.reclaiming.Lock()
	defer s.reclaiming.Unlock()
	if oldest := s.Reclaimable(); oldest == 0 || oldest > horizon {
		return nil, nil
	}
	r, err := s.planReclaim(horizon)
	if err != nil {
		return nil, err
	}

	s.writing.Lock()
	defer s.writing.Unlock()
	if err := w.mayWrite(); err != nil {
		return nil, err
	}
	s.batch.start(s.summary)
	s.batch.include(&r.batch)
	for _, l := range r.dropped {
		if s.state.tablets[l.tablet].digest != l.digest {
			s.batch.refuse("tablet %d changed after it was dropped", l.tablet)
		}
		s.batch.clearTablet(l.tablet, l.digest)
	}
	var unlisted []blob.ID
	err = s.logBatch(true, func() {
		s.state.garbage = s.state.garbage[r.garbage:]
		for _, l := range slices.Concat(r.trimmed, r.dropped) {
			unlisted = s.state.forget(l, unlisted)
		}
	})
	return unlisted, err
}

// reclamation is a Reclaim worked out. It stays right through later appends, which only add to tablets.
type reclamation struct {
	batch batch
	// garbage counts the oldest entries of garbage, which it settles.
	garbage          int
	trimmed, dropped []loss
}

func (s *Store) planReclaim(horizon CommitNumber) (*reclamation, error) {
	s.mu.Lock()
	pending := s.state.garbage // Appends write only past its end.
	s.mu.Unlock()
	r := &reclamation{}
	dropped := map[catalog.TabletID]bool{} // false for a tablet that stays
	for _, g := range pending {
		if g.commit > horizon {
			break
		}
		r.garbage++
		r.batch.remove(g.entry())
		for i := range catalog.TabletID(max(g.dropped, 1)) {
			if tablet, _ := s.lookUp(g.tablet + i); tablet.revision != 0 {
				dropped[g.tablet+i] = dropped[g.tablet+i] || g.dropped > 0
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(dropped)) {
		entries, err := s.entries(id)
		if err != nil {
			return nil, err
		}
		if dropped[id] {
			l := loss{tablet: id}
			for _, e := range entries {
				l.add(e)
			}
			r.dropped = append(r.dropped, l)
		} else if err := r.trim(id, entries, horizon); err != nil {
			return nil, s.damagedTablet(id, err)
		}
	}
	return r, nil
}

// trim removes the entries of a tablet that no snapshot from horizon on can read, and folds its marks.
func (r *reclamation) trim(id catalog.TabletID, entries []Entry, horizon CommitNumber) error {
	markEntries, rowsetEntries := splitKinds(entries)
	rowsets, err := decodeRowsets(rowsetEntries)
	if err != nil {
		return err
	}
	l := loss{tablet: id}
	var passed Version
	listed := map[blob.ID]bool{}
	for i, rowset := range rowsets {
		if rowset.Added <= horizon {
			passed = max(passed, rowset.End)
		}
		if rowset.Retired != 0 && rowset.Retired <= horizon {
			r.remove(&l, rowsetEntries[i:i+1])
			continue
		}
		for _, segment := range rowset.Segments {
			listed[segment.ID] = true
		}
	}
	for len(markEntries) > 0 {
		segment := marksOfKey(markEntries[0].Key).Segment
		own := leading(markEntries, func(m Marks) bool { return m.Segment == segment })
		markEntries = markEntries[len(own):]
		if !listed[segment] {
			r.remove(&l, own)
		} else if err := r.fold(&l, leading(own, func(m Marks) bool { return m.Version <= passed })); err != nil {
			return err
		}
	}
	r.trimmed = append(r.trimmed, l)
	return nil
}

func leading(markEntries []Entry, holds func(Marks) bool) []Entry {
	if end := slices.IndexFunc(markEntries, func(e Entry) bool { return !holds(marksOfKey(e.Key)) }); end >= 0 {
		return markEntries[:end]
	}
	return markEntries
}

func (r *reclamation) remove(l *loss, entries []Entry) {
	for _, e := range entries {
		r.batch.remove(e)
		l.add(e)
	}
}

// fold unites entries of one segment's marks under the key of the last.
func (r *reclamation) fold(l *loss, entries []Entry) error {
	if len(entries) < 2 {
		return nil
	}
	bitmaps := make([]*roaring.Bitmap, len(entries))
	for i, e := range entries {
		bitmaps[i] = roaring.New()
		if err := bitmaps[i].UnmarshalBinary(e.Value); err != nil {
			return err
		}
	}
	united := roaring.FastOr(bitmaps...)
	united.RunOptimize()
	r.remove(l, entries)
	r.batch.putMarks(entries[len(entries)-1].Key, united)
	return nil
}
