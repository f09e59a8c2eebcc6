package meta

import (
	"bytes"

	"github.com/troupe-db/troupe/storage/internal/disk"
)

// leastWasteBytes is the least dead room for which Badger is reopened.
const leastWasteBytes = 64 << 10

// Records counts the records ever logged. While it stands still, the store is quiet.
func (s *Store) Records() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.summary.index
}

// Shrink applies the log, and gives back the room that it and the KV no longer need.
// It is for a quiet store: appends go on, but reads of tablets may wait, and the log must grow again.
func (s *Store) Shrink() error {
	if err := s.Checkpoint(); err != nil {
		return err
	}
	if err := s.shrinkLog(); err != nil {
		return err
	}
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	if s.closed {
		return errClosed
	}
	s.mu.Lock()
	liveBytes, quiet := s.state.liveBytes, len(s.unapplied) == 0
	s.mu.Unlock()
	if !quiet {
		return nil // The KV would take entries that are forgotten since the checkpoint for overhead, and never give their room back.
	}
	return disk.Fault(s.kv.Shrink(liveBytes), "shrink", s.kv.Path())
}

func (s *Store) shrinkLog() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.refusal != nil || s.isReplica {
		return s.refusal
	}
	more, err := s.log.Shrink()
	if more && err == nil {
		s.batch.start(s.summary)
		if err := s.logBatch(false, nil); err != nil {
			return err
		}
		_, err = s.log.Shrink()
	}
	return disk.Fault(err, "shrink", s.log.Path())
}

// Shrink waits for waste of half the entries' size, which bounds how often an entry is written again.
func (k *badgerKV) Shrink(liveBytes int64) error {
	if k.failure != nil || !k.isWritable() {
		return k.failure
	}
	usedBytes, err := k.usedBytes(".mem", ".sst", ".vlog")
	if err != nil || usedBytes+k.ballast.sizeBytes-leastBallastBytes-liveBytes-k.overheadBytes < max(leastWasteBytes, liveBytes/2) {
		return err
	}
	if err := k.folder.needRoom(k.Path(), badgerReserveBytes+usedBytes); err != nil {
		return err
	}
	// Dead entries may already lie in the last level, where only an overlap gets them compacted again. So delete two keys that span all others.
	if k.failure = k.commit([]Entry{{Key: []byte{0}}, {Key: bytes.Repeat([]byte{0xff}, 64)}}); k.failure != nil {
		return k.failure
	}
	// Only closing makes Badger flush its memtable, or compact a small first level. The option
	// is never left on: closing on a full disk must write no more than the ballast covers.
	if err := k.reopen(k.options().WithCompactL0OnClose(true), k.options()); err != nil {
		return err
	}
	if err := k.ballast.release(); err != nil {
		return err
	}
	if err := k.ballast.add(0); err != nil {
		return err
	}
	if err := k.db.Flatten(1); err != nil {
		return err
	}
	for k.collectValues() {
	}
	if usedBytes, err = k.usedBytes(".mem", ".sst", ".vlog"); err == nil {
		k.overheadBytes = max(usedBytes-liveBytes, 0)
	}
	return err
}
