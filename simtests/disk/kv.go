package disk

import (
	"bytes"
	"slices"
	"syscall"

	"github.com/troupe-db/troupe/storage/meta"
)

// store implements meta.KV. All that it has is durable.
type store struct {
	disk *Disk
	// entries ascend by key.
	entries   []meta.Entry
	flipsNext bool
	// failure lasts, as Badger's does once a write has begun.
	failure error
}

func (s *store) find(key []byte) (int, bool) {
	return slices.BinarySearchFunc(s.entries, key, func(e meta.Entry, key []byte) int { return bytes.Compare(e.Key, key) })
}

func (s *store) Scan(prefix []byte, visit func(meta.Entry) error) error {
	if _, fault := s.disk.call(Scan); fault != nil {
		return fault
	}
	from, _ := s.find(prefix)
	to := from
	for to < len(s.entries) && bytes.HasPrefix(s.entries[to].Key, prefix) {
		to++
	}
	flipped := -1
	if s.flipsNext && to > from {
		s.flipsNext, flipped = false, s.disk.chance.IntN(to-from)
		s.disk.Note("flipped bit in the metadata")
	}
	for i, stored := range s.entries[from:to] {
		e := meta.Entry{Key: bytes.Clone(stored.Key), Value: bytes.Clone(stored.Value)}
		if i == flipped {
			e.Value[s.disk.chance.IntN(len(e.Value))] ^= 1 << s.disk.chance.IntN(8)
		}
		if err := visit(e); err != nil {
			return err
		}
		// Whoever keeps an entry past its visit is found out.
		clear(e.Key)
		clear(e.Value)
	}
	return nil
}

func (s *store) Write(entries []meta.Entry) error {
	if s.failure != nil {
		return s.failure
	}
	partly, fault := s.disk.call(Put)
	if fault != nil && s.disk.coin() {
		s.failure = fault
	}
	if fault == nil && s.disk.Fullness >= NoCheckpoints {
		partly, fault = true, syscall.ENOSPC
	}
	if partly {
		entries = entries[:s.disk.chance.IntN(len(entries)+1)]
	} else if fault != nil {
		return fault
	}
	for _, e := range entries {
		i, found := s.find(e.Key)
		if found {
			s.entries = slices.Delete(s.entries, i, i+1)
		}
		if e.Value != nil {
			s.entries = slices.Insert(s.entries, i, meta.Entry{Key: bytes.Clone(e.Key), Value: bytes.Clone(e.Value)})
		}
	}
	return fault
}

func (s *store) Shrink(int64) error { return nil }
func (s *store) Close() error       { return nil }
func (s *store) Path() string       { return "meta/kv" }

// FlipNextScan damages one value as the next scan of the key-value store reads it.
func (d *Disk) FlipNextScan() { d.kv.flipsNext = true }
