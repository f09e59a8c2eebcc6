package s3

import (
	"context"
	"io"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/troupe-db/troupe/storage/blob"
)

// Files implements blob.Remote. A new file is staged in the cache, and uploaded when it is synced.
type Files struct {
	// ctx ends all requests. The calls of an FS have none of their own.
	ctx      context.Context
	objects  Objects
	cache    *Cache
	identity uint64
	spawn    func(func())

	mu     sync.Mutex
	staged map[string]*stagedFile
	// fetches are under way. wanted are to be fetched ahead of their reads, by so many prefetchers.
	fetches     map[chunkID]*fetch
	wanted      []chunkID
	prefetchers int
}

// NewFiles returns the files among objects. An identity keeps them apart from other stores' in the cache; under 0, none
// stays there. spawn runs a job on a goroutine of its own. If it is nil, nothing is fetched ahead of its read.
func NewFiles(ctx context.Context, objects Objects, cache *Cache, identity uint64, spawn func(func())) *Files {
	return &Files{
		ctx: ctx, objects: objects, cache: cache, identity: identity, spawn: spawn,
		staged: map[string]*stagedFile{}, fetches: map[chunkID]*fetch{},
	}
}

// ReadOnly returns the files among objects with no cache, and so only to be listed and read.
func ReadOnly(ctx context.Context, objects Objects) blob.FS {
	return readOnly{NewFiles(ctx, objects, nil, 0, nil)}
}

type readOnly struct{ blob.FS }

func (readOnly) Create(string) (blob.WriteFile, error) { return nil, fs.ErrPermission }
func (readOnly) Remove(string) error                   { return fs.ErrPermission }
func (readOnly) FreeBytes() (int64, error)             { return 0, nil }

func (f *Files) key(name string) key { return key{f.identity, name} }

// Open implements blob.FS.
func (f *Files) Open(name string) (blob.ReadFile, error) {
	if f.identity == 0 {
		return f.Uncached().Open(name)
	}
	return &readFile{name: name, readSome: f.readSome}, nil
}

// Remove implements blob.FS.
func (f *Files) Remove(name string) error {
	f.Evict(name)
	return f.objects.Delete(f.ctx, name)
}

// Evict implements blob.Remote.
func (f *Files) Evict(name string) {
	if file := f.findStaged(name); file != nil {
		file.giveUp()
	}
	f.forget(name)
	f.cache.evict(f.key(name))
}

// List implements blob.FS.
func (f *Files) List() ([]string, error) {
	names := f.Unsynced()
	objects, err := f.objects.List(f.ctx, "")
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		names = append(names, o.Name)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Unsynced implements blob.Remote.
func (f *Files) Unsynced() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Sorted(maps.Keys(f.staged))
}

// SyncDir implements blob.FS. A request is durable once it is answered.
func (f *Files) SyncDir() error { return nil }

// FreeBytes implements blob.FS, for the disk that files are staged on.
func (f *Files) FreeBytes() (int64, error) { return f.cache.freeBytes() }

// Path implements blob.FS.
func (f *Files) Path(name string) string { return f.objects.Path(name) }

// Uncached implements blob.Remote.
func (f *Files) Uncached() blob.FS { return uncached{f} }

type uncached struct{ *Files }

func (u uncached) Open(name string) (blob.ReadFile, error) {
	return &readFile{name: name, readSome: u.readStored}, nil
}

// readFile holds nothing, so opening one asks nobody.
type readFile struct {
	name string
	// readSome fills the start of p with at least a byte, or fails.
	readSome func(name string, p []byte, offset int64) (int, error)
	closed   atomic.Bool
}

func (r *readFile) ReadAt(p []byte, offset int64) (n int, err error) {
	if r.closed.Load() {
		return 0, fs.ErrClosed
	}
	for n < len(p) && err == nil {
		var read int
		read, err = r.readSome(r.name, p[n:], offset+int64(n))
		n += read
	}
	return n, err
}

func (r *readFile) Close() error {
	if r.closed.Swap(true) {
		return fs.ErrClosed
	}
	return nil
}

func (f *Files) readSome(name string, p []byte, offset int64) (int, error) {
	if n, found, err := f.cache.read(f.key(name), p, offset); found {
		f.cache.hits.Add(1)
		return n, err
	}
	if file := f.findStaged(name); file != nil {
		if n, found, err := file.read(p, offset); found {
			return n, err
		}
	}
	f.cache.misses.Add(1)
	if err := f.fetchFor(name, offset, int64(len(p))); err != nil {
		return 0, err
	}
	if n, found, err := f.cache.read(f.key(name), p, offset); found {
		return n, err
	}
	return f.readStored(name, p, offset) // The cache's disk is full or failing.
}

func (f *Files) readStored(name string, p []byte, offset int64) (int, error) {
	rest := unfilled(p)
	_, err := f.objects.Get(f.ctx, name, offset, int64(len(p)), &rest)
	if err == nil && len(rest) > 0 {
		err = io.EOF
	}
	return len(p) - len(rest), err
}

// unfilled is the rest of a buffer.
type unfilled []byte

func (u *unfilled) Write(p []byte) (int, error) {
	n := copy(*u, p)
	if *u = (*u)[n:]; n < len(p) {
		return n, io.ErrShortWrite
	}
	return n, nil
}
