package meta

import (
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/blob"
)

// Held lists the commits of the snapshots that are held, in ascending order. The
// first is the horizon. The last is the current one, and stands for all later ones too.
type Held []CommitNumber

// Sees reports whether a snapshot may read what was live from one commit until another.
func (held Held) Sees(added, retired CommitNumber) bool {
	i, _ := slices.BinarySearch(held, added)
	return retired > held[min(i, len(held)-1)]
}

// Reclaimable returns the lowest horizon at which Reclaim has more to forget for good, or 0. It never waits.
func (s *Store) Reclaimable() CommitNumber { return CommitNumber(s.reclaimable.Load()) }

func (s *Store) noteGarbage() {
	var oldest CommitNumber
	if len(s.state.garbage) > 0 {
		oldest = s.state.garbage[0].commit
	}
	s.reclaimable.Store(uint64(oldest))
}

// Reclaim durably forgets the rowsets retired and the tablets dropped at or before the horizon, with the marks of
// segments that no other rowset of their tablet lists. In the tablets that it visits, it folds each segment's
// marks that every snapshot sees into one entry. Retired small writes, which hold their rows, go as soon as no snapshot sees them.
// It returns the files that nothing lists any more. Appends wait only while its record is written. It does nothing while an image reads tablets.
func (w *Writer) Reclaim(held Held) ([]blob.ID, error) {
	s := w.store
	s.reclaiming.Lock()
	defer s.reclaiming.Unlock()
	if s.imaging.Load() > 0 {
		return nil, nil
	}
	r, err := s.planReclaim(held)
	if err != nil {
		return nil, err
	}
	if r.isEmpty() {
		s.looked = held[len(held)-1]
		return nil, nil
	}

	s.writing.Lock()
	defer s.writing.Unlock()
	if err := w.mayWrite(); err != nil {
		return nil, err
	}
	s.startReclaim(r)
	var unlisted []blob.ID
	err = s.logBatch(true, func() {
		unlisted, s.looked = s.state.reclaim(r.garbage, slices.Concat(r.trimmed, r.dropped)), held[len(held)-1]
	})
	return unlisted, err
}

func (s *Store) startReclaim(r *Reclamation) {
	s.batch.start(s.summary)
	s.batch.include(&r.batch)
	for _, l := range r.dropped {
		if s.state.tablets[l.tablet].digest != l.digest {
			s.batch.refuse("tablet %d changed after it was dropped", l.tablet)
		}
		s.batch.clearTablet(l.tablet, l.digest)
	}
}

// reclaim follows a reclamation's record, and returns the files that nothing lists any more.
func (s *state) reclaim(garbage int, losses []loss) (unlisted []blob.ID) {
	s.garbage = s.garbage[garbage:]
	for _, l := range losses {
		unlisted = s.forget(l, unlisted)
	}
	return unlisted
}

// Reclamation is a Reclaim worked out. It stays right through later appends, which only add to tablets.
type Reclamation struct {
	batch batch
	// garbage counts the oldest entries of garbage, which it settles.
	garbage          int
	trimmed, dropped []loss
}

func (r *Reclamation) isEmpty() bool {
	return r.garbage == 0 && !slices.ContainsFunc(r.trimmed, func(l loss) bool { return l.sizeBytes > 0 })
}

func (s *Store) planReclaim(held Held) (*Reclamation, error) {
	s.mu.Lock()
	pending := s.state.garbage // Appends write only past its end.
	s.mu.Unlock()
	r := &Reclamation{}
	dropped := map[catalog.TabletID]bool{} // false for a tablet that stays
	for _, g := range pending {
		if g.commit > held[0] {
			if _, listed := dropped[g.tablet]; !listed && g.dropped == 0 && g.commit > s.looked && g.commit <= held[len(held)-1] {
				dropped[g.tablet] = false
			}
			continue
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
		} else if err := r.trim(id, entries, held); err != nil {
			return nil, s.damagedTablet(id, err)
		}
	}
	return r, nil
}

// trim removes the entries of a tablet that no snapshot can read, and folds its marks.
func (r *Reclamation) trim(id catalog.TabletID, entries []Entry, held Held) error {
	horizon := held[0]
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
		// Any other rowset may have retired one that is still read, and must stay to say so.
		if rowset.Retired != 0 && (rowset.Retired <= horizon || IsSmall(rowset.Segments) && !held.Sees(rowset.Added, rowset.Retired)) {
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

func (r *Reclamation) remove(l *loss, entries []Entry) {
	for _, e := range entries {
		r.batch.remove(e)
		l.add(e)
	}
}

// fold unites entries of one segment's marks under the key of the last.
func (r *Reclamation) fold(l *loss, entries []Entry) error {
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
