package publisher

import (
	"slices"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/stats"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/rowset"
)

// Snapshot is the whole database at one commit. What it can see is kept until it is released.
type Snapshot struct {
	Catalog *catalog.Catalog
	// Positions say, by job, how far the rows have been loaded.
	Positions map[catalog.ID]catalog.Position
	Commit    meta.CommitNumber
	changes   changes
	// holders counts the readers, and one more while this is the current one. It never rises from 0.
	holders atomic.Int64
}

// Retain holds a snapshot that the caller holds already once more.
func (s *Snapshot) Retain() *Snapshot {
	s.holders.Add(1)
	return s
}

// TryRetain holds a snapshot unless all its holders have released it.
func (s *Snapshot) TryRetain() bool {
	for holders := s.holders.Load(); holders > 0; holders = s.holders.Load() {
		if s.holders.CompareAndSwap(holders, holders+1) {
			return true
		}
	}
	return false
}

// Release gives the snapshot up. Each Acquire and each Retain is released once.
func (s *Snapshot) Release() {
	if s.holders.Add(-1) < 0 {
		panic("publisher: a snapshot was released twice")
	}
}

// Snapshots hands out the current snapshot with no message. It outlives each incarnation of the publisher.
type Snapshots struct {
	// Statistics are stored by planners. The publisher ages them as it commits.
	Statistics stats.Cache
	// Redefined, unless nil, is called once a snapshot has another catalog. It must not wait.
	Redefined func()

	current atomic.Pointer[Snapshot]
	// older may still be held, oldest first. Only the actor that advances them touches it: the publisher, or the cluster's.
	older []*Snapshot
	// opened is replaced by that actor, and never changed.
	opened atomic.Pointer[[]opening]
}

// opening is the snapshot of a build's Open, which is held until its Fill or its builder's end.
type opening struct {
	builder  uint64
	snapshot *Snapshot
}

func (s *Snapshots) openings() []opening {
	if all := s.opened.Load(); all != nil {
		return *all
	}
	return nil
}

// Opened acquires the snapshot of a build's Open, or returns nil if that has been lost.
func (s *Snapshots) Opened(builder uint64) *Snapshot {
	for _, o := range s.openings() {
		if o.builder == builder && o.snapshot.TryRetain() {
			return o.snapshot
		}
	}
	return nil
}

func (s *Snapshots) open(builder uint64) {
	s.opened.Store(new(append(slices.Clip(s.openings()), opening{builder, s.Acquire()})))
}

func (s *Snapshots) close(isOver func(builder uint64) bool) {
	for i, o := range slices.Backward(s.openings()) {
		if isOver(o.builder) {
			s.opened.Store(new(slices.Delete(slices.Clone(s.openings()), i, i+1)))
			o.snapshot.Release()
		}
	}
}

// Acquire returns a snapshot that holds every commit acknowledged so far. Any thread may call it.
func (s *Snapshots) Acquire() *Snapshot {
	for {
		if snapshot := s.current.Load(); snapshot.TryRetain() {
			return snapshot
		}
	}
}

func (s *Snapshots) advance(c *catalog.Catalog, positions map[catalog.ID]catalog.Position, changes changes, commit meta.CommitNumber) {
	next := &Snapshot{Catalog: c, Positions: positions, Commit: commit, changes: changes}
	next.holders.Store(1)
	if previous := s.current.Swap(next); previous != nil {
		s.older = append(s.older, previous)
		previous.Release()
		if previous.Catalog != c && s.Redefined != nil {
			s.Redefined()
		}
	}
}

// Held returns the commits of the snapshots that are held. The first is the horizon. It is for the actor that advances them.
func (s *Snapshots) Held(writers *rowset.Store) meta.Held {
	s.close(func(builder uint64) bool { return !writers.Writing(builder) })
	s.older = slices.DeleteFunc(s.older, func(old *Snapshot) bool { return old.holders.Load() == 0 })
	held := make(meta.Held, 0, len(s.older)+1)
	for _, old := range s.older {
		held = append(held, old.Commit)
	}
	return append(held, s.current.Load().Commit)
}
