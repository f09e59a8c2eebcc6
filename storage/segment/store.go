package segment

import (
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/storage/blob"
)

// Store reads segments through one page cache. It is safe for concurrent use.
type Store struct {
	files *blob.Store
	cache *cache

	pagesRead, pagesSkipped, keyPagesRead, bytesRead atomic.Int64
}

// NewStore returns a store whose cache takes at most cacheBytes of budget, and gives way to other work.
func NewStore(files *blob.Store, budget *memory.Budget, cacheBytes int64) *Store {
	s := &Store{files: files, cache: newCache(budget, cacheBytes)}
	budget.ReclaimFrom(s.cache.reclaim)
	return s
}

// Reader returns a reader of the segment in a file of that size. It does no I/O.
func (s *Store) Reader(id blob.ID, sizeBytes int64) Reader {
	return Reader{store: s, id: id, sizeBytes: int(sizeBytes)}
}

// Forget frees the cache of a file that is being removed.
func (s *Store) Forget(id blob.ID) { s.cache.forget(id) }

// Stats counts what a store has done. A scan adds its pages when it ends or is closed.
type Stats struct {
	// PagesRead counts the pages that scans used, from the cache or not.
	// PagesSkipped counts the other pages, in their ranges, of the columns that they opened.
	PagesRead, PagesSkipped int64
	// KeyPagesRead counts the pages of key indexes that were used.
	KeyPagesRead int64
	// BytesRead counts what was read from files, and CacheBytes what the cache holds now.
	BytesRead, CacheBytes int64
}

// Stats returns the counts so far.
func (s *Store) Stats() Stats {
	return Stats{
		PagesRead:    s.pagesRead.Load(),
		PagesSkipped: s.pagesSkipped.Load(),
		KeyPagesRead: s.keyPagesRead.Load(),
		BytesRead:    s.bytesRead.Load(),
		CacheBytes:   s.cache.sizeBytes(),
	}
}

// CacheUse counts how often the cache had a block, and lacked one. Hits by a lookup's shortcut, which takes no lock, are left out.
func (s *Store) CacheUse() (hits, misses int64) {
	for i := range s.cache.shards {
		shard := &s.cache.shards[i]
		shard.Lock()
		hits, misses = hits+shard.hits, misses+shard.misses
		shard.Unlock()
	}
	return hits, misses
}
