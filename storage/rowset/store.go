// Package rowset gives the table models their meaning. It sorts and combines
// rows on their way into segments, keeps a tablet's rowsets and marks by
// version, finds the rows that a write replaces, reads a tablet as its model
// merges it, and compacts it.
//
// It is a part of the engine and may change.
package rowset

import (
	"maps"
	"slices"
	"sync"

	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/segment"
	"github.com/troupe-db/troupe/storage/tier"
)

const (
	// writersPerEpochBits leaves room for 16 million starts, each with a million million writers.
	writersPerEpochBits = 40
	// In a cluster, a borrowed file's number has its node's epoch modulo Seats, which no other node's equals, above this many bits.
	borrowedBits = 21
	// firstBorrowedSeq is above the counter of any writer's own files.
	firstBorrowedSeq = 1 << 31
)

// Seats is the most nodes that can name files apart.
const Seats = firstBorrowedSeq >> borrowedBits

// Store is a node's segment files, and knows who may still add one. It is safe for concurrent use.
type Store struct {
	// MergeLimits may be changed before the store is shared.
	MergeLimits MergeLimits
	// Others, unless nil, is Writing for the writers of other nodes. It is set likewise.
	Others func(writer uint64) bool
	// ScratchFiles takes the temporary files. It may be changed before the store is shared, and is the segments' own until then.
	ScratchFiles *blob.Store

	// Tiers moves files for storage policies. It is set before the store is shared, and is nil if all files are in S3.
	Tiers *tier.Store

	files    *blob.Store
	segments *segment.Store

	mu         sync.Mutex
	lastWriter uint64
	// writers are those that have not ended. The value says whether one has made a file.
	writers      map[uint64]bool
	ended        bool
	lastBorrowed uint32
	// orphaned counts the times that a writer here may have left a file.
	// sweptHere is what it was at the last TakeLeftovers.
	orphaned, sweptHere uint64
}

// NewStore returns the store of one start of a node. No earlier start had the same epoch.
func NewStore(files *blob.Store, segments *segment.Store, epoch uint64) *Store {
	return &Store{
		MergeLimits: DefaultMergeLimits(), ScratchFiles: files, files: files, segments: segments, lastWriter: FirstOf(epoch),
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
	if s.writers[writer] {
		s.noteOrphan()
	}
	delete(s.writers, writer)
}

// Lend says that another node may make files of a writer, which its end may then leave behind.
func (s *Store) Lend(writer uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, writing := s.writers[writer]; writing {
		s.writers[writer] = true
	}
}

func (s *Store) noteOrphan() { s.ended, s.orphaned = true, s.orphaned+1 }

// Writing reports whether a writer has not yet ended. Of another node's it may say so for a while after, but never once it has said no.
func (s *Store) Writing(writer uint64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, writing := s.writers[writer]
	return writing || s.Others != nil && EpochOf(writer) != EpochOf(s.lastWriter) && s.Others(writer)
}

// EpochOf returns the start of a node that a writer belongs to.
func EpochOf(writer uint64) uint64 { return writer >> writersPerEpochBits }

// FirstOf returns a number below all the writers of an epoch, and above those of earlier ones.
func FirstOf(epoch uint64) uint64 { return epoch << writersPerEpochBits }

// Renew ends all writers. Unless the epoch is 0, later ones are of that.
func (s *Store) Renew(epoch uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.writers)
	s.lastWriter = max(s.lastWriter, FirstOf(epoch))
}

// Writers is what other nodes hear of one's.
type Writers struct {
	// Of those up to Last, all but Open have ended. Open ascends.
	Last uint64
	Open []uint64
	// Orphaned grows when a file may have come to have no writer.
	Orphaned uint64
}

// Writers returns the present state of this node's.
func (s *Store) Writers() Writers {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Writers{s.lastWriter, slices.Sorted(maps.Keys(s.writers)), s.orphaned}
}

// Follows reports whether the state is no older than another of the same epoch.
func (w Writers) Follows(other Writers) bool {
	return w.Last > other.Last || w.Last == other.Last && len(w.Open) <= len(other.Open)
}

// Writing is the Store's, as of then.
func (w Writers) Writing(writer uint64) bool {
	_, isOpen := slices.BinarySearch(w.Open, writer)
	return isOpen || writer > w.Last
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

func (s *Store) create(id blob.ID) (*blob.Writer, error) { return s.createIn(s.files, id) }

func (s *Store) createIn(files *blob.Store, id blob.ID) (*blob.Writer, error) {
	file, err := files.Create(id)
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, writing := s.writers[id.Writer]; writing {
		s.writers[id.Writer] = true
	} else {
		s.noteOrphan() // A job has outlived its owner, or that is on another node.
	}
	return file, err
}

// borrowID names a file that a tablet makes on behalf of a transaction.
func (s *Store) borrowID(txn meta.TxnID) blob.ID {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lastBorrowed++; s.Others != nil {
		s.lastBorrowed = uint32(EpochOf(s.lastWriter)%Seats)<<borrowedBits | s.lastBorrowed%(1<<borrowedBits)
	}
	return blob.ID{Writer: uint64(txn), Seq: s.lastBorrowed | firstBorrowedSeq}
}

func (s *Store) reader(seg meta.Segment) segment.Reader { return s.segments.Reader(seg.ID, seg.Bytes) }
