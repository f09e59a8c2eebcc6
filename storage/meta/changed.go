package meta

import "github.com/troupe-db/troupe/internal/catalog"

// ChangesRows is false of a swap, and of a write of nothing.
func (c *Change) ChangesRows() bool {
	return len(c.Retire) == 0 && (len(c.Add.Segments) > 0 || len(c.Add.Predicate) > 0 || len(c.Marks) > 0)
}

// LastChange returns the commit that last changed the rows of any of the partitions, or 0.
func (s *Store) LastChange(partitions []catalog.Partition) (last CommitNumber) {
	for i := range partitions {
		s.mu.Lock()
		for bucket := range partitions[i].Buckets {
			last = max(last, s.state.tablets[partitions[i].Tablet(bucket)].changed)
		}
		s.mu.Unlock()
	}
	return last
}

// lastChangeOf returns the commit that had last changed a tablet's rows when a rowset was added.
// The newest rowset is never reclaimed, so this is all that need be stored.
func lastChangeOf(rowset []byte) (changed CommitNumber) {
	for f := (fields{rest: rowset}); f.next(); {
		switch f.tag {
		case rowsetAdded:
			changed += CommitNumber(f.number)
		case rowsetUnchangedFor:
			changed -= CommitNumber(f.number)
		}
	}
	return changed
}
