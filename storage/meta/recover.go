package meta

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/internal/disk"
)

var errDigest = errors.New("its entries are not those that were committed")

func (s *Store) readSummary() error {
	err := s.kv.Scan(summaryKey(), func(e Entry) (err error) {
		s.summary, err = decodeSummary(e.Value, s.kv.Path())
		return err
	})
	return disk.Fault(err, "read", s.kv.Path())
}

func (s *Store) recover() error {
	if err := s.log.Replay(s.summary.index, s.replay); err != nil {
		return disk.Fault(err, "read", s.log.Path())
	}
	if err := s.load(); err != nil {
		return err
	}
	// After a failed sync a record may be readable and yet never reach the disk, so nothing is built on the log's copy.
	if err := unlessDiskFull(s.Checkpoint()); err != nil {
		return err
	}
	s.recent.from = s.summary.last + 1
	s.summary.epoch++
	s.epoch = s.summary.epoch
	s.batch.start(s.summary)
	// Not urgent: restarts on a full disk must not use up the room that a drop needs.
	return unlessDiskFull(s.logBatch(false, nil))
}

func (s *Store) replay(index uint64, record []byte) error {
	encoded, malformed := decodeRecord(record, s.keep)
	after, err := decodeSummary(encoded, s.log.Path())
	switch {
	case err != nil:
		return err
	case malformed != nil:
		return damaged(s.log.Path(), fmt.Errorf("record %d: %w", index, malformed))
	case after.index != s.summary.index+1:
		return damaged(s.log.Path(), fmt.Errorf("record %d follows record %d", after.index, s.summary.index))
	}
	s.summary = after
	s.unappliedBytes.Add(loggedBytes(len(record)))
	return nil
}

// load reads every entry once, and checks them all against the digest.
func (s *Store) load() error {
	var digest uint64
	err := s.scanThrough(s.unapplied, func(e Entry) error {
		digest += e.hash()
		return damaged(s.kv.Path(), s.state.add(e))
	})
	if err != nil {
		return disk.Fault(err, "read", s.kv.Path())
	} else if digest != s.summary.digest {
		return damaged(s.kv.Path(), errDigest)
	}
	slices.SortStableFunc(s.state.garbage, func(a, b garbage) int { return cmp.Compare(a.commit, b.commit) })
	s.noteGarbage()
	return nil
}

// scanThrough visits all the entries but the summary, as the KV and some operations on top of it leave them.
func (s *Store) scanThrough(unapplied map[catalog.TabletID][]operation, visit func(Entry) error) error {
	overlays := map[catalog.TabletID]overlay{}
	for owner, operations := range unapplied {
		overlays[owner] = overlayOf(operations)
	}
	err := s.kv.Scan(nil, func(e Entry) error {
		if !validKey(e.Key) {
			return damaged(s.kv.Path(), fmt.Errorf("key %x is unknown", e.Key))
		}
		if kindOf(e.Key) == kindSummary || overlays[ownerOf(e.Key)].hides(e) {
			return nil
		}
		return visit(e)
	})
	if err != nil {
		return err
	}
	for _, owner := range slices.Sorted(maps.Keys(overlays)) {
		for _, e := range overlays[owner].over(nil) {
			if err := visit(e); err != nil {
				return err
			}
		}
	}
	return nil
}
