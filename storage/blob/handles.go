package blob

import (
	"container/list"
	"io/fs"
	"sync"
)

// maxOpenFiles leaves most of the usual limit of 1,024 descriptors to connections and loads.
const maxOpenFiles = 256

// handles keeps the most recently read files open.
type handles struct {
	fs FS

	mu     sync.Mutex
	byID   map[ID]*handle
	recent list.List // of *handle, newest first
	closed bool
}

type handle struct {
	id    ID
	file  ReadFile
	place *list.Element
	// users counts the reads under way, and one more while the handle is kept.
	users int
}

func (hs *handles) acquire(id ID) (*handle, error) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if hs.closed {
		return nil, fs.ErrClosed
	}
	h := hs.byID[id]
	if h == nil {
		// Opening under the lock means that a removed file is never kept open.
		file, err := hs.fs.Open(id.String())
		if err != nil {
			return nil, err
		}
		if len(hs.byID) == maxOpenFiles {
			hs.evictOldest()
		}
		h = &handle{id: id, file: file, users: 1}
		hs.byID[id], h.place = h, hs.recent.PushFront(h)
	}
	hs.recent.MoveToFront(h.place)
	h.users++
	return h, nil
}

func (hs *handles) release(h *handle) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	h.leave()
}

func (hs *handles) forget(id ID) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if h := hs.byID[id]; h != nil {
		hs.evict(h)
	}
}

func (hs *handles) close() {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	hs.closed = true
	for len(hs.byID) > 0 {
		hs.evictOldest()
	}
}

func (hs *handles) evictOldest() { hs.evict(hs.recent.Back().Value.(*handle)) }

func (hs *handles) evict(h *handle) {
	delete(hs.byID, h.id)
	hs.recent.Remove(h.place)
	h.leave()
}

func (h *handle) leave() {
	if h.users--; h.users == 0 {
		_ = h.file.Close() // Nothing was written, so nothing can be lost.
	}
}
