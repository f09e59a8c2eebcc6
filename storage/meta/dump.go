package meta

import (
	"bytes"
	"slices"

	"github.com/troupe-db/troupe/storage/internal/disk"
)

// Dump returns all the entries as one record, from which Install makes an equal store. No later cut may be saved before it returns.
func (c *Cut) Dump() ([]byte, error) {
	s := c.store
	s.reading.RLock()
	defer s.reading.RUnlock()
	if err := c.check(); err != nil {
		return nil, err
	}
	b := batch{summary: c.summary}
	b.summary.digest, b.summary.place = 0, ""
	err := s.scanThrough(c.taken, func(e Entry) error {
		b.put(e)
		return b.err
	})
	if err != nil {
		return nil, disk.Fault(err, "read", s.kv.Path())
	} else if b.summary.digest != c.summary.digest {
		return nil, damaged(s.kv.Path(), errDigest)
	}
	return b.finish(), nil
}

// Install durably replaces all that a replica holds by a dump. After a failure it is of no use until it is opened again, and the dump installed again.
func (s *Store) Install(dump, place []byte) error {
	s.reclaiming.Lock()
	defer s.reclaiming.Unlock()
	s.writing.Lock()
	defer s.writing.Unlock()
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	s.reading.Lock()
	defer s.reading.Unlock()
	if s.closed {
		return errClosed
	}
	fresh := newStore(s.log, s.kv, s.logBytes)
	var err error
	if fresh.summary, err = s.overwrite(dump, place); err == nil {
		err = fresh.load()
	}
	if s.unusable = err; err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.summary, s.state, s.unapplied, s.recent, s.definitions = fresh.summary, fresh.state, fresh.unapplied, outcomes{from: fresh.summary.last + 1}, definitions{}
	s.installs++
	s.unappliedBytes.Store(0)
	s.noteGarbage()
	return nil
}

// overwrite makes the KV hold a dump and no more. Its old summary stays to the last.
func (s *Store) overwrite(dump, place []byte) (summary, error) {
	var entries []Entry
	encoded, malformed := decodeRecord(dump, func(op operation) { entries = append(entries, op.Entry) })
	dumped, err := decodeSummary(encoded, s.log.Path())
	if err != nil {
		return dumped, err
	} else if malformed != nil || slices.ContainsFunc(entries, func(e Entry) bool { return e.Value == nil }) || digestOf(entries) != dumped.digest {
		return dumped, damaged(s.log.Path(), errDigest)
	}
	slices.SortFunc(entries, byKey)
	var stale []Entry
	err = s.kv.Scan(nil, func(e Entry) error {
		if _, stays := slices.BinarySearchFunc(entries, e, byKey); !stays && !bytes.Equal(e.Key, summaryKey()) {
			stale = append(stale, Entry{Key: bytes.Clone(e.Key)})
		}
		return nil
	})
	if dumped.place = string(place); err == nil {
		err = s.kv.Write(slices.Concat(stale, entries, []Entry{{summaryKey(), dumped.append(nil)}}))
	}
	return dumped, disk.Fault(err, "write to", s.kv.Path())
}
