package blob

import (
	"container/list"
	"io/fs"
	"sync"
)

// maxOpenFiles leaves most of the usual limit of 1,024 descriptors to connections and loads.
const maxOpenFiles = 256

// Name is a value that stands for a file, whose name is its String.
type Name interface {
	comparable
	String() string
}

// Handles keeps the most recently read files open. It is safe for concurrent use.
type Handles[N Name] struct {
	fs FS

	mu     sync.Mutex
	byID   map[N]*handle[N]
	recent list.List // of *handle, newest first
	closed bool
}

type handle[N Name] struct {
	id    N
	file  ReadFile
	place *list.Element
	// users counts the reads under way, and one more while the handle is kept.
	users int
}

// NewHandles has no file open yet.
func NewHandles[N Name](in FS) *Handles[N] { return &Handles[N]{fs: in, byID: map[N]*handle[N]{}} }

// ReadAt reads from a file, which it opens if need be.
func (hs *Handles[N]) ReadAt(id N, p []byte, offset int64) (int, error) {
	h, err := hs.acquire(id)
	if err != nil {
		return 0, err
	}
	defer hs.release(h)
	return h.file.ReadAt(p, offset)
}

func (hs *Handles[N]) acquire(id N) (*handle[N], error) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if hs.closed {
		return nil, fs.ErrClosed
	}
	h := hs.byID[id]
	if h == nil {
		// Opening under the lock means that a removed file is never kept open. No FS asks the network for it.
		file, err := hs.fs.Open(id.String())
		if err != nil {
			return nil, err
		}
		if len(hs.byID) == maxOpenFiles {
			hs.evictOldest()
		}
		h = &handle[N]{id: id, file: file, users: 1}
		hs.byID[id], h.place = h, hs.recent.PushFront(h)
	}
	hs.recent.MoveToFront(h.place)
	h.users++
	return h, nil
}

func (hs *Handles[N]) release(h *handle[N]) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	h.leave()
}

// Forget closes a file that has been removed or replaced.
func (hs *Handles[N]) Forget(id N) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if h := hs.byID[id]; h != nil {
		hs.evict(h)
	}
}

// Close lets the reads under way finish. Later ones fail.
func (hs *Handles[N]) Close() {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	hs.closed = true
	for len(hs.byID) > 0 {
		hs.evictOldest()
	}
}

func (hs *Handles[N]) evictOldest() { hs.evict(hs.recent.Back().Value.(*handle[N])) }

func (hs *Handles[N]) evict(h *handle[N]) {
	delete(hs.byID, h.id)
	hs.recent.Remove(h.place)
	h.leave()
}

func (h *handle[N]) leave() {
	if h.users--; h.users == 0 {
		_ = h.file.Close() // Nothing was written, so nothing can be lost.
	}
}
