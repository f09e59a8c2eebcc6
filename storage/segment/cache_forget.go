package segment

import "github.com/troupe-db/troupe/storage/blob"

// goneShare is the part of the cache that removed files may take. Finding their entries is a walk over all, which this pays for.
const goneShare = 8

// fileShare is what a file has in the cache.
type fileShare struct {
	bytes  int64
	isGone bool
}

// count follows the entry's coming, by 1, or going, by -1.
func (c *cache) count(e *cacheEntry, sign int64) {
	share, bytes := c.files[e.key.file], sign*e.bytes
	if c.usedBytes += bytes; share.isGone {
		c.goneBytes += bytes
	}
	if share.bytes += bytes; share.bytes == 0 {
		delete(c.files, e.key.file)
	} else {
		c.files[e.key.file] = share
	}
}

// forget lets go of a file that nothing will read again. Eviction alone would keep what compaction has replaced until the cache was full.
func (c *cache) forget(file blob.ID) {
	c.queue.Lock()
	defer c.queue.Unlock()
	if share, isCached := c.files[file]; isCached && !share.isGone {
		c.files[file] = fileShare{share.bytes, true}
		c.goneBytes += share.bytes
	}
	if c.goneBytes <= c.usedBytes/goneShare {
		return
	}
	for before := &c.head; c.goneBytes > 0; {
		if c.files[before.newer.key.file].isGone {
			c.removeAfter(before)
		} else {
			before = before.newer
		}
	}
}
