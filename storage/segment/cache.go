package segment

import (
	"sync"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/storage/blob"
)

const (
	cacheShards = 64
	// entryBytes is about what an entry takes besides its value, with its share of a map.
	entryBytes = 224
)

// sized is a parsed block. It never changes, so a reader may keep it after the cache lets go.
type sized interface{ SizeBytes() int64 }

type cacheKey struct {
	file   blob.ID
	offset int
}

type cacheEntry struct {
	key     cacheKey
	value   sized
	bytes   int64
	visited atomic.Bool
	newer   *cacheEntry
	// shortcut, unless nil, leads here. The shard's lock guards the field.
	shortcut *shortcut
}

// shortcut leads to an entry with no hash or lock, and is cleared when that is evicted.
type shortcut struct{ atomic.Pointer[cacheEntry] }

// cache holds parsed blocks, and evicts by SIEVE: a hand walks from the oldest
// entry to the newest, sparing each that was used since it last came by. A hit
// locks only its shard, and the same calls always evict the same entries.
type cache struct {
	budget     *memory.Budget
	limitBytes int64
	shards     [cacheShards]cacheShard

	// queue guards the rest, and is taken before a shard's lock.
	queue sync.Mutex
	// goneBytes are those of usedBytes whose files have been removed.
	usedBytes, goneBytes int64
	files                map[blob.ID]fileShare
	// The entries form a list from head.newer to newest. The hand is the entry before the next to be judged.
	head         cacheEntry
	newest, hand *cacheEntry
}

type cacheShard struct {
	sync.Mutex
	entries      map[cacheKey]*cacheEntry
	hits, misses int64
	_            [32]byte // A cache line each.
}

func newCache(budget *memory.Budget, limitBytes int64) *cache {
	c := &cache{budget: budget, limitBytes: limitBytes, files: map[blob.ID]fileShare{}}
	c.newest, c.hand = &c.head, &c.head
	for i := range c.shards {
		c.shards[i].entries = map[cacheKey]*cacheEntry{}
	}
	return c
}

func (c *cache) shard(key cacheKey) *cacheShard {
	const goldenRatio = 0x9e3779b97f4a7c15
	return &c.shards[(key.file.Writer+uint64(key.file.Seq)<<20+uint64(key.offset))*goldenRatio>>32%cacheShards]
}

// get returns nil for a miss.
func (c *cache) get(key cacheKey) sized {
	shard := c.shard(key)
	shard.Lock()
	e := shard.entries[key]
	if e != nil {
		shard.hits++
	} else {
		shard.misses++
	}
	shard.Unlock()
	return e.use()
}

// has is a get that counts as neither hit nor miss.
func (c *cache) has(key cacheKey) bool {
	shard := c.shard(key)
	shard.Lock()
	defer shard.Unlock()
	return shard.entries[key].use() != nil
}

// getBy is get by a shortcut that serves this key alone. An entry keeps only its newest.
func (c *cache) getBy(by *shortcut, key cacheKey) sized {
	if e := by.Load(); e != nil {
		return e.use()
	}
	shard := c.shard(key)
	shard.Lock()
	defer shard.Unlock()
	e := shard.entries[key]
	if e != nil {
		e.lead(by)
	}
	return e.use()
}

// lead replaces the entry's shortcut, with none if by is nil.
func (e *cacheEntry) lead(by *shortcut) {
	if e.shortcut != nil {
		e.shortcut.Store(nil)
	}
	if e.shortcut = by; by != nil {
		by.Store(e)
	}
}

func (e *cacheEntry) use() sized {
	if e == nil {
		return nil
	}
	if !e.visited.Load() {
		e.visited.Store(true)
	}
	return e.value
}

// add keeps value if there is room, or room can be made.
func (c *cache) add(key cacheKey, value sized) {
	e := &cacheEntry{key: key, value: value, bytes: value.SizeBytes() + entryBytes}
	c.queue.Lock()
	defer c.queue.Unlock()
	reachable := min(c.limitBytes, c.usedBytes+c.budget.Limit()-c.budget.Used())
	if e.bytes > reachable || c.has(key) {
		return
	}
	for c.usedBytes+e.bytes > c.limitBytes || !c.budget.TakeSpare(e.bytes) {
		if c.usedBytes == 0 {
			return
		}
		c.evict()
	}
	c.count(e, 1)
	c.newest.newer, c.newest = e, e
	shard := c.shard(key)
	shard.Lock()
	shard.entries[key] = e
	shard.Unlock()
}

// reclaim gives that many bytes back to the budget, or all that there are.
func (c *cache) reclaim(bytes int64) {
	c.queue.Lock()
	defer c.queue.Unlock()
	for goal := max(c.usedBytes-bytes, 0); c.usedBytes > goal; {
		c.evict()
	}
}

// evict removes one entry of a cache that is not empty.
func (c *cache) evict() {
	for {
		if c.hand == c.newest {
			c.hand = &c.head
		}
		if !c.hand.newer.visited.Swap(false) {
			break
		}
		c.hand = c.hand.newer
	}
	if c.removeAfter(c.hand); c.hand == c.newest {
		c.hand = &c.head
	}
}

func (c *cache) removeAfter(before *cacheEntry) {
	e := before.newer
	if before.newer = e.newer; e == c.newest {
		c.newest = before
	}
	if e == c.hand {
		c.hand = before
	}
	shard := c.shard(e.key)
	shard.Lock()
	delete(shard.entries, e.key)
	e.lead(nil)
	shard.Unlock()
	c.count(e, -1)
	c.budget.Release(e.bytes)
}

func (c *cache) sizeBytes() int64 {
	c.queue.Lock()
	defer c.queue.Unlock()
	return c.usedBytes
}
