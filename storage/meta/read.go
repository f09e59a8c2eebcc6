package meta

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/internal/disk"
)

// Tablet returns all that was appended to a tablet and not yet reclaimed.
func (s *Store) Tablet(id catalog.TabletID) (Tablet, error) {
	entries, err := s.entries(id)
	if err != nil || len(entries) == 0 {
		return Tablet{}, err
	}
	markEntries, rowsetEntries := splitKinds(entries)
	var tablet Tablet
	if tablet.Rowsets, err = decodeRowsets(rowsetEntries); err != nil {
		return Tablet{}, s.damagedTablet(id, err)
	}
	tablet.Revision = tablet.Rowsets[len(tablet.Rowsets)-1].ID
	for _, e := range markEntries {
		marks := marksOfKey(e.Key)
		marks.Rows = roaring.New()
		if err := marks.Rows.UnmarshalBinary(e.Value); err != nil {
			return Tablet{}, s.damagedTablet(id, err)
		}
		tablet.Marks = append(tablet.Marks, marks)
	}
	return tablet, nil
}

// Files returns every file that a stored rowset, a precommit or an open image lists.
func (s *Store) Files() (map[blob.ID]struct{}, error) {
	s.reading.RLock()
	defer s.reading.RUnlock()
	if s.closed {
		return nil, errClosed
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	files := make(map[blob.ID]struct{}, len(s.state.files))
	for id := range s.state.files {
		files[id] = struct{}{}
	}
	return files, nil
}

// Counters returns how far each sequence that has moved has come, by its state.
func (s *Store) Counters() map[catalog.ID]catalog.Progress {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.state.counters)
}

// Written returns the tablets that have a rowset, in ascending order. Dropped ones stay until they are reclaimed.
func (s *Store) Written() []catalog.TabletID {
	s.mu.Lock()
	tablets := slices.Collect(maps.Keys(s.state.tablets))
	s.mu.Unlock()
	slices.Sort(tablets)
	return tablets
}

// IsWritten reports whether a tablet is one of Written.
func (s *Store) IsWritten(id catalog.TabletID) bool {
	state, _ := s.lookUp(id)
	return state.revision != 0
}

// Stored returns a tablet's share of StoredBytes, and IsWritten.
func (s *Store) Stored(id catalog.TabletID) (sizeBytes int64, isWritten bool) {
	state, _ := s.lookUp(id)
	return state.storedBytes, state.revision != 0
}

// StoredBytes returns about how much room some partitions take, with the rowsets that are retired and not yet reclaimed.
func (s *Store) StoredBytes(partitions []catalog.Partition) (sizeBytes int64) {
	for _, p := range partitions {
		s.mu.Lock()
		for bucket := range p.Buckets {
			sizeBytes += s.state.tablets[p.Tablet(bucket)].storedBytes
		}
		s.mu.Unlock()
	}
	return sizeBytes
}

// Totals counts the tablets of Written, and the room that all entries and the files of all rowsets take.
func (s *Store) Totals() (tablets, sizeBytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return int64(len(s.state.tablets)), s.state.liveBytes + s.state.fileBytes
}

// entries returns a tablet's entries in key order, checked against its digest.
func (s *Store) entries(id catalog.TabletID) ([]Entry, error) {
	s.reading.RLock()
	defer s.reading.RUnlock()
	if s.closed {
		return nil, errClosed
	} else if s.unusable != nil {
		return nil, s.unusable
	}
	if state, _ := s.lookUp(id); state.revision == 0 {
		return nil, nil
	}
	stored, err := s.stored(id)
	if err != nil {
		return nil, err
	}
	// Taken after the scan, the operations cover whatever a checkpoint had half written during it.
	state, operations := s.lookUp(id)
	entries := overlayOf(operations).over(stored)
	if digestOf(entries) != state.digest {
		return nil, s.damagedTablet(id, errDigest)
	}
	return entries, nil
}

// entries is the store's, but leaves the check to its caller.
func (c *Cut) entries(id catalog.TabletID) ([]Entry, error) {
	c.store.reading.RLock()
	defer c.store.reading.RUnlock()
	if err := c.check(); err != nil {
		return nil, err
	}
	stored, err := c.store.stored(id)
	return overlayOf(c.taken[id]).over(stored), err
}

// stored returns what the KV has of a tablet.
func (s *Store) stored(id catalog.TabletID) (entries []Entry, err error) {
	err = s.kv.Scan(ownerPrefix(id), func(e Entry) error {
		entries = append(entries, Entry{bytes.Clone(e.Key), bytes.Clone(e.Value)})
		return nil
	})
	return entries, disk.Fault(err, "read", s.kv.Path())
}

func (s *Store) lookUp(id catalog.TabletID) (tabletState, []operation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.tablets[id], s.unapplied[id]
}

func (s *Store) damagedTablet(id catalog.TabletID, reason error) error {
	return damaged(s.kv.Path(), fmt.Errorf("tablet %d: %w", id, reason))
}

// splitKinds parts the entries of a tablet that was written, and so has a rowset.
func splitKinds(entries []Entry) (marks, rowsets []Entry) {
	first := slices.IndexFunc(entries, func(e Entry) bool { return kindOf(e.Key) == kindRowset })
	return entries[:first], entries[first:]
}

func decodeRowsets(entries []Entry) ([]StoredRowset, error) {
	rowsets := make([]StoredRowset, 0, len(entries))
	for _, e := range entries {
		rowset, retired, err := decodeRowset(e)
		if err != nil {
			return nil, err
		}
		for _, ids := range retired {
			i, _ := slices.BinarySearchFunc(rowsets, ids.first, func(r StoredRowset, id Revision) int { return cmp.Compare(r.ID, id) })
			for ; i < len(rowsets) && rowsets[i].ID <= ids.last; i++ {
				rowsets[i].Retired = cmp.Or(rowsets[i].Retired, rowset.Added)
			}
		}
		rowsets = append(rowsets, rowset)
	}
	return rowsets, nil
}
