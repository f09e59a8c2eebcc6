package rowset

import (
	"cmp"
	"slices"
	"sync"

	"github.com/troupe-db/troupe/storage/blob"
)

// Scratch makes the temporary files of one piece of work. They are never synced and no rowset
// lists them, so those left by a failure go as any orphan does. It is safe for concurrent use.
type Scratch struct {
	store *Store

	mu sync.Mutex
	// last has no Writer until the first file.
	last blob.ID
}

// NewScratch costs nothing until a file is made.
func (s *Store) NewScratch() *Scratch { return &Scratch{store: s} }

// Create makes an empty file.
func (s *Scratch) Create() (*ScratchFile, error) {
	file, err := s.store.createScratch(s.nextID())
	if err == nil {
		file.writer.GiveWay()
	}
	return file, err
}

func (s *Store) createScratch(id blob.ID) (*ScratchFile, error) {
	file, err := s.createIn(s.ScratchFiles, id)
	if err != nil {
		return nil, err
	}
	return &ScratchFile{file, s.ScratchFiles, id}, nil
}

func (s *Scratch) nextID() blob.ID {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last.Writer == 0 {
		s.last.Writer = s.store.NewWriter()
	}
	s.last.Seq++
	return s.last
}

// Close leaves to the janitor any file that could not be removed. It may be called again.
func (s *Scratch) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last.Writer != 0 {
		s.store.EndWriter(s.last.Writer)
	}
}

// TakeLeftovers reports whether SweepLeftovers may have work that it did not have at the last call.
func (s *Store) TakeLeftovers() bool {
	s.mu.Lock()
	ended := s.sweptHere != s.orphaned
	s.sweptHere = s.orphaned
	s.mu.Unlock()
	return ended && s.ScratchFiles != s.files || slices.ContainsFunc(s.files.Unsynced(), s.isLeftOver)
}

func (s *Store) isLeftOver(id blob.ID) bool { return !s.Writing(id.Writer) }

// SweepLeftovers removes what ended writers have left on this node beside a remote store: temporary
// files, and those that were never synced. No record can list either, so it needs no barrier.
func (s *Store) SweepLeftovers() error {
	for _, id := range s.files.Unsynced() {
		if s.isLeftOver(id) {
			s.files.Evict(id)
		}
	}
	if s.ScratchFiles == s.files {
		return nil
	}
	ids, err := s.ScratchFiles.List()
	for _, id := range ids {
		if s.isLeftOver(id) {
			err = cmp.Or(err, s.ScratchFiles.Remove(id))
		}
	}
	return err
}

// ScratchFile is a temporary file. One thread at a time may write to it, and any may read what is there.
type ScratchFile struct {
	writer *blob.Writer
	files  *blob.Store
	id     blob.ID
}

// Write appends p.
func (f *ScratchFile) Write(p []byte) (int, error) { return f.writer.Write(p) }

// ReadAt fills p or fails.
func (f *ScratchFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.files.ReadAt(f.id, p, offset); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Name returns what messages call the file.
func (f *ScratchFile) Name() string { return f.files.Path(f.id) }

// Remove closes and deletes the file.
func (f *ScratchFile) Remove() { f.writer.Discard() }
