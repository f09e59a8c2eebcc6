// Package rowset gives the table models their meaning. It sorts and combines
// rows on their way into segments, keeps a tablet's rowsets and marks by
// version, finds the rows that an upsert replaces, and reads a tablet as its
// model merges it.
//
// It is a part of the engine and may change.
package rowset

import (
	"sync/atomic"

	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/segment"
)

// writersPerEpochBits leaves room for 16 million starts, each with a million million writers.
const writersPerEpochBits = 40

// Store is a node's segment files. It is safe for concurrent use.
type Store struct {
	files      *blob.Store
	segments   *segment.Store
	lastWriter atomic.Uint64
}

// NewStore returns the store of one start of a node. No earlier start had the same epoch.
func NewStore(files *blob.Store, segments *segment.Store, epoch uint64) *Store {
	s := &Store{files: files, segments: segments}
	s.lastWriter.Store(epoch << writersPerEpochBits)
	return s
}

// NewWriter returns an id that no writer of files has had.
func (s *Store) NewWriter() uint64 { return s.lastWriter.Add(1) }

// Discard removes the files of segments that are known never to commit.
// One that cannot be removed now is left to recovery.
func (s *Store) Discard(segments []meta.Segment) {
	for _, seg := range segments {
		if !isInline(seg) {
			_ = s.files.Remove(seg.ID)
		}
	}
}

func (s *Store) reader(seg meta.Segment) segment.Reader { return s.segments.Reader(seg.ID, seg.Bytes) }

func isInline(seg meta.Segment) bool { return seg.Inline != nil }

// IsSmall reports whether the segments are those of a small write, which has one and no file.
func IsSmall(segments []meta.Segment) bool { return len(segments) == 1 && isInline(segments[0]) }
