package meta

import (
	"bytes"
	"maps"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/internal/disk"
)

// CheckpointDue reports whether enough of the log is unapplied to be worth a checkpoint. It never waits.
func (s *Store) CheckpointDue() bool { return s.unappliedBytes.Load() >= s.logBytes/2 }

// Checkpoint applies the log to the KV and trims it, while appends and reads go on. A failure loses nothing.
// A replica's is left to the keeper of its log.
func (s *Store) Checkpoint() error {
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	if s.closed {
		return errClosed
	}
	s.mu.Lock()
	c := s.cut()
	s.mu.Unlock()
	if c.takenBytes == 0 || s.isReplica {
		return nil
	}
	return c.save()
}

// Cut is the store at one instant, for as long as no later one is saved.
type Cut struct {
	store      *Store
	taken      map[catalog.TabletID][]operation
	takenBytes int64
	summary    summary
	installs   int
}

// Cut returns nil while an image reads a replica's tablets. It never waits.
func (s *Store) Cut() *Cut {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.imaging.Load() > 0 {
		return nil
	}
	return s.cut()
}

func (s *Store) cut() *Cut {
	return &Cut{s, maps.Clone(s.unapplied), s.unappliedBytes.Load(), s.summary, s.installs}
}

// check needs one of the store's locks.
func (c *Cut) check() error {
	switch {
	case c.store.closed:
		return errClosed
	case c.installs != c.store.installs:
		return sqlerr.New(sqlerr.SerializationFailure, "%w", errOverwritten)
	}
	return c.store.unusable
}

// Save is a replica's checkpoint. The log must be able to redo all that the cut has, and no other cut may be saved in between.
func (c *Cut) Save(place []byte) error {
	c.store.checkpointing.Lock()
	defer c.store.checkpointing.Unlock()
	if err := c.check(); err != nil {
		return err
	}
	c.summary.place = string(place)
	return c.save()
}

func (c *Cut) save() error {
	s, taken := c.store, c.taken
	var entries []Entry
	for _, owner := range slices.Sorted(maps.Keys(taken)) {
		o := overlayOf(taken[owner])
		if o.cleared {
			err := s.kv.Scan(ownerPrefix(owner), func(e Entry) error {
				entries = append(entries, Entry{Key: bytes.Clone(e.Key)})
				return nil
			})
			if err != nil {
				return disk.Fault(err, "read", s.kv.Path())
			}
		}
		entries = append(entries, o.entries...)
	}
	// The summary goes last: until it is stored, recovery replays all these records.
	if err := s.kv.Write(append(entries, Entry{summaryKey(), c.summary.append(nil)})); err != nil {
		return disk.Fault(err, "write to", s.kv.Path())
	}
	if !s.isReplica {
		s.log.Trim(c.summary.index)
	}

	s.reading.Lock()
	defer s.reading.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	for owner, applied := range taken {
		if rest := s.unapplied[owner][len(applied):]; len(rest) > 0 {
			s.unapplied[owner] = slices.Clone(rest)
		} else {
			delete(s.unapplied, owner)
		}
	}
	s.unappliedBytes.Add(-c.takenBytes)
	return nil
}
