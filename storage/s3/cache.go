package s3

import (
	"container/list"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/internal/disk"
)

const (
	// chunkBytes is what one request fetches. Up to about this size, its time is that of the round trip.
	chunkBytes = 1 << 20
	// whole stands for the chunk in an entry that has all of an object, as one that was written here does.
	whole = -1
	// spareDiskBytes is the free space for which the cache shrinks, so that it leaves room for commits and spills.
	spareDiskBytes = 512 << 20
)

// A file is a draft until it is complete, and then takes a name that says all about it: STORE.NAME.CHUNK.SIZE.
var (
	draftName = regexp.MustCompile(`^\d+\.draft$`)
	entryName = regexp.MustCompile(`^([0-9a-f]{16})\.(.+)\.(-1|\d{1,9})\.(\d{1,18})$`)
)

// Cache keeps ranges of objects in a folder, and drops those least recently read. Objects never
// change, so nothing in it is ever stale. It is safe for concurrent use, and does no I/O under its lock.
type Cache struct {
	folder     blob.Folder
	limitBytes int64
	handles    *blob.Handles[*blocks]

	drafts                atomic.Uint64
	hits, misses, damaged atomic.Int64

	mu sync.Mutex
	// objects has each one's entries, by chunk.
	objects map[key]map[int64]*entry
	recent  list.List // of *entry, newest first
	// draftBytes cannot be dropped, and so may pass the limit.
	entryBytes, draftBytes int64
}

type entry struct {
	*blocks
	of    key
	chunk int64
	// length is what it has of the object's sizeBytes.
	length, sizeBytes int64
	// place is nil once it is dropped.
	place *list.Element
}

func newEntry(of key, chunk, sizeBytes int64) *entry {
	start := max(chunk, 0) * chunkBytes
	e := &entry{blocks: newBlocks(fmt.Sprintf("%016x.%s.%d.%d", of.store, of.name, chunk, sizeBytes), of, start), of: of, chunk: chunk, length: sizeBytes, sizeBytes: sizeBytes}
	if chunk != whole {
		e.length = max(min(sizeBytes-start, chunkBytes), 0)
	}
	return e
}

// OpenCache takes over what an earlier one has left in a folder. It reads only the names.
func OpenCache(folder blob.Folder, limitBytes int64) (*Cache, error) {
	names, err := folder.List()
	if err != nil {
		return nil, disk.Fault(err, "list folder", folder.Path(""))
	}
	c := &Cache{folder: folder, limitBytes: limitBytes, handles: blob.NewHandles[*blocks](folder), objects: map[key]map[int64]*entry{}}
	for _, name := range names {
		if draftName.MatchString(name) {
			if err := folder.Remove(name); err != nil {
				return nil, disk.Fault(err, "remove file", folder.Path(name))
			}
		} else if parts := entryName.FindStringSubmatch(name); parts != nil {
			// The pattern leaves these no way to fail.
			store, _ := strconv.ParseUint(parts[1], 16, 64)
			chunk, _ := strconv.ParseInt(parts[3], 10, 64)
			sizeBytes, _ := strconv.ParseInt(parts[4], 10, 64)
			c.add(newEntry(key{store, parts[2]}, chunk, sizeBytes), 0)
		}
	}
	return c, nil
}

// Close closes the files that are open for reading.
func (c *Cache) Close() error {
	c.handles.Close()
	return nil
}

// CacheStats counts since the cache was opened.
type CacheStats struct {
	// Hits are the reads that it served at once, and Misses those that waited for the store.
	Hits, Misses int64
	// Damaged counts the entries that were dropped as unreadable.
	Damaged           int64
	Bytes, LimitBytes int64
}

// Stats returns the counts so far.
func (c *Cache) Stats() CacheStats {
	c.mu.Lock()
	defer c.mu.Unlock()
	return CacheStats{c.hits.Load(), c.misses.Load(), c.damaged.Load(), c.entryBytes + c.draftBytes, c.limitBytes}
}

// find returns the entry that has a chunk, as the most recently used, or nil.
func (c *Cache) find(of key, chunk int64) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	entries := c.objects[of]
	e := entries[whole]
	if e == nil {
		e = entries[chunk]
	}
	if e != nil {
		c.recent.MoveToFront(e.place)
	}
	return e
}

// read fills the start of p from one entry. Its error is io.EOF or nil.
func (c *Cache) read(of key, p []byte, offset int64) (n int, found bool, _ error) {
	e := c.find(of, offset/chunkBytes)
	if e == nil {
		return 0, false, nil
	} else if offset >= e.sizeBytes {
		return 0, true, io.EOF
	}
	p = p[:min(int64(len(p)), e.start+e.length-offset)]
	if e.read(c.handles, e.length, p, offset) == nil {
		return len(p), true, nil
	}
	c.change(func() []*entry {
		if e.place == nil { // It was dropped as it was read.
			return nil
		}
		c.damaged.Add(1)
		return []*entry{c.drop(e)}
	})
	return 0, false, nil
}

// draft starts a file for an object's bytes from start on.
func (c *Cache) draft(of key, start int64) (*draft, error) {
	name := fmt.Sprintf("%d.draft", c.drafts.Add(1))
	file, err := c.folder.Create(name)
	if err != nil {
		return nil, err
	}
	return &draft{blocks: newBlocks(name, of, start), cache: c, file: file}, nil
}

// keep makes an entry of a draft that has all its bytes, and discards any other.
func (c *Cache) keep(d *draft, e *entry) {
	if d.end() != nil || d.length != e.length || e.of.store == 0 || c.folder.Rename(d.fileName, e.fileName) != nil {
		d.discard()
		return
	}
	c.handles.Forget(d.blocks)
	c.add(e, storedBytes(d.length))
}

func (c *Cache) add(e *entry, draftBytes int64) {
	c.change(func() (dropped []*entry) {
		if earlier := c.objects[e.of][e.chunk]; earlier != nil {
			if c.drop(earlier); earlier.fileName != e.fileName {
				dropped = append(dropped, earlier)
			}
		}
		if c.objects[e.of] == nil {
			c.objects[e.of] = map[int64]*entry{}
		}
		c.objects[e.of][e.chunk], e.place = e, c.recent.PushFront(e)
		c.entryBytes, c.draftBytes = c.entryBytes+storedBytes(e.length), c.draftBytes-draftBytes
		return append(dropped, c.shrinkTo(c.limitBytes-c.draftBytes)...)
	})
}

// grow makes room for more of a draft.
func (c *Cache) grow(bytes int64) {
	c.change(func() []*entry {
		c.draftBytes += bytes
		return c.shrinkTo(c.limitBytes - c.draftBytes)
	})
}

// evict drops all of an object.
func (c *Cache) evict(of key) {
	c.change(func() (dropped []*entry) {
		for _, chunk := range slices.Sorted(maps.Keys(c.objects[of])) {
			dropped = append(dropped, c.drop(c.objects[of][chunk]))
		}
		return dropped
	})
}

// freeBytes returns the room on the disk, once the cache has given way.
func (c *Cache) freeBytes() (int64, error) {
	free, err := c.folder.FreeBytes()
	if err == nil && free < spareDiskBytes {
		c.change(func() []*entry {
			before := c.entryBytes
			dropped := c.shrinkTo(before - (spareDiskBytes - free))
			free += before - c.entryBytes
			return dropped
		})
	}
	return free, err
}

// hasRoom reports whether a chunk that is fetched now would last until it is read.
func (c *Cache) hasRoom() bool {
	free, _ := c.freeBytes()
	c.mu.Lock()
	defer c.mu.Unlock()
	return free >= spareDiskBytes && c.draftBytes < c.limitBytes
}

// change runs an edit under the lock, and then removes the files of the entries that it has dropped.
// One of those names may have a new entry by then, which is found damaged and fetched again.
func (c *Cache) change(edit func() (dropped []*entry)) {
	c.mu.Lock()
	dropped := edit()
	c.mu.Unlock()
	for _, e := range dropped {
		c.remove(e.blocks)
	}
}

func (c *Cache) shrinkTo(entryBytes int64) (dropped []*entry) {
	for c.entryBytes > entryBytes && c.recent.Len() > 0 {
		dropped = append(dropped, c.drop(c.recent.Back().Value.(*entry)))
	}
	return dropped
}

func (c *Cache) drop(e *entry) *entry {
	if delete(c.objects[e.of], e.chunk); len(c.objects[e.of]) == 0 {
		delete(c.objects, e.of)
	}
	c.recent.Remove(e.place)
	c.entryBytes, e.place = c.entryBytes-storedBytes(e.length), nil
	return e
}

func (c *Cache) remove(b *blocks) {
	_ = c.folder.Remove(b.fileName) // The next start counts or removes a file that stays.
	c.handles.Forget(b)
}
