// Package rowset gives the table models their meaning. It sorts and combines
// rows on their way into segments, keeps a tablet's rowsets and marks by
// version, finds the rows that a write replaces, reads a tablet as its model
// merges it, and compacts it.
//
// It is a part of the engine and may change.
package rowset

import (
	"sync"

	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/segment"
)

const (
	// writersPerEpochBits leaves room for 16 million starts, each with a million million writers.
	writersPerEpochBits = 40
	// firstBorrowedSeq is above the counter of any writer's own files.
	firstBorrowedSeq = 1 << 31
)

// Store is a node's segment files, and knows who may still add one. It is safe for concurrent use.
type Store struct {
	// MergeLimits may be changed before the store is shared.
	MergeLimits MergeLimits

	files    *blob.Store
	segments *segment.Store

	mu         sync.Mutex
	lastWriter uint64
	// writers are those that have not ended. The value says whether one has made a file.
	writers      map[uint64]bool
	ended        bool
	lastBorrowed uint32
}

// NewStore returns the store of one start of a node. No earlier start had the same epoch.
func NewStore(files *blob.Store, segments *segment.Store, epoch uint64) *Store {
	return &Store{
		MergeLimits: DefaultMergeLimits(), files: files, segments: segments, lastWriter: epoch << writersPerEpochBits,
		writers: map[uint64]bool{},
	}
}

// NewWriter returns an id that no writer of files has had. Its files are left alone until EndWriter.
func (s *Store) NewWriter() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastWriter++
	s.writers[s.lastWriter] = false
	return s.lastWriter
}

// EndWriter gives up the files of a writer that are not committed or being committed. It may be called again.
func (s *Store) EndWriter(writer uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = s.ended || s.writers[writer]
	delete(s.writers, writer)
}

// Writing reports whether a writer has not yet ended.
func (s *Store) Writing(writer uint64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, writing := s.writers[writer]
	return writing
}

// Abandon says that files which had no writer any more are no longer listed either.
func (s *Store) Abandon() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
}

// TakeEnded reports whether, since the last call, a file has come to have no writer.
func (s *Store) TakeEnded() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	ended := s.ended
	s.ended = false
	return ended
}

func (s *Store) create(id blob.ID) (*blob.Writer, error) {
	file, err := s.files.Create(id)
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, writing := s.writers[id.Writer]; writing {
		s.writers[id.Writer] = true
	} else {
		s.ended = true // A job has outlived its owner.
	}
	return file, err
}

// borrowID names a file that a tablet makes on behalf of a transaction.
func (s *Store) borrowID(txn meta.TxnID) blob.ID {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastBorrowed++
	return blob.ID{Writer: uint64(txn), Seq: s.lastBorrowed | firstBorrowedSeq}
}

func (s *Store) reader(seg meta.Segment) segment.Reader { return s.segments.Reader(seg.ID, seg.Bytes) }
