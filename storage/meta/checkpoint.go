package meta

import (
	"bytes"
	"maps"
	"slices"

	"github.com/troupe-db/troupe/storage/internal/disk"
)

// CheckpointDue reports whether enough of the log is unapplied to be worth a checkpoint. It never waits.
func (s *Store) CheckpointDue() bool { return s.unappliedBytes.Load() >= s.logBytes/2 }

// Checkpoint applies the log to the KV and trims it, while appends and reads go on. A failure loses nothing.
func (s *Store) Checkpoint() error {
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	if s.closed {
		return errClosed
	}
	s.mu.Lock()
	taken, upTo, takenBytes := maps.Clone(s.unapplied), s.summary, s.unappliedBytes.Load()
	s.mu.Unlock()
	if takenBytes == 0 {
		return nil
	}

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
	if err := s.kv.Write(append(entries, Entry{summaryKey(), upTo.append(nil)})); err != nil {
		return disk.Fault(err, "write to", s.kv.Path())
	}
	s.log.Trim(upTo.index)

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
	s.unappliedBytes.Add(-takenBytes)
	return nil
}
