package s3

import (
	"slices"
	"sync/atomic"
)

const (
	// maxPrefetchers is how many requests run ahead of their reads. It is enough to fill a link of 10 Gbit/s.
	maxPrefetchers = 24
	// maxWanted chunks wait for those, or a quarter of the cache if that is less. Further wishes are dropped.
	maxWanted = 256
	// chunksAhead follow a miss of a reader that goes from chunk to chunk.
	chunksAhead = 4
)

type chunkID struct {
	name  string
	index int64
}

// fetch is one request, which all readers of its chunk share.
type fetch struct {
	done chan struct{}
	err  error
	// isVoid says that its file has been evicted since it began.
	isVoid atomic.Bool
}

// Prefetch implements blob.Remote.
func (f *Files) Prefetch(name string, offset, length int64) {
	for index := offset / chunkBytes; index*chunkBytes < offset+length; index++ {
		f.want(chunkID{name, index})
	}
}

func (f *Files) want(chunk chunkID) {
	if f.spawn == nil || f.cache.find(f.key(chunk.name), chunk.index) != nil {
		return
	}
	f.mu.Lock()
	isWanted := len(f.wanted) < int(min(maxWanted, f.cache.limitBytes/chunkBytes/4)) && f.fetches[chunk] == nil && !slices.Contains(f.wanted, chunk)
	if isWanted {
		f.wanted = append(f.wanted, chunk)
	}
	starts := isWanted && f.prefetchers < maxPrefetchers
	if starts {
		f.prefetchers++
	}
	f.mu.Unlock()
	if starts {
		f.spawn(f.prefetchWanted)
	}
}

func (f *Files) prefetchWanted() {
	for {
		f.mu.Lock()
		if len(f.wanted) == 0 {
			f.prefetchers--
			f.mu.Unlock()
			return
		}
		chunk := f.wanted[0]
		f.wanted = f.wanted[1:]
		request, isOwn := f.join(chunk)
		f.mu.Unlock()
		if isOwn {
			f.run(chunk, request) // A reader meets any error again.
		}
	}
}

// forget keeps what has been asked for from bringing an evicted file back, which may be damaged or removed.
func (f *Files) forget(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.wanted = slices.DeleteFunc(f.wanted, func(chunk chunkID) bool { return chunk.name == name })
	for chunk, request := range f.fetches {
		if chunk.name == name {
			request.isVoid.Store(true)
		}
	}
}

// fetchFor brings the first chunk of a read that has missed, and asks for those likely to follow.
func (f *Files) fetchFor(name string, offset, length int64) error {
	chunk, end := chunkID{name, offset / chunkBytes}, offset+length
	if chunk.index > 0 && !f.isFetching(chunk) {
		if before := f.cache.find(f.key(name), chunk.index-1); before != nil {
			end = min(end+chunksAhead*chunkBytes, before.sizeBytes)
		}
	}
	next := (chunk.index + 1) * chunkBytes
	f.Prefetch(name, next, end-next)
	return f.fetch(chunk)
}

func (f *Files) isFetching(chunk chunkID) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.fetches[chunk] != nil
}

// fetch brings a chunk into the cache if that can take it. Its errors are the store's.
func (f *Files) fetch(chunk chunkID) error {
	f.mu.Lock()
	request, isOwn := f.join(chunk)
	f.mu.Unlock()
	if request == nil {
		return nil
	} else if isOwn {
		f.run(chunk, request)
	}
	<-request.done
	return request.err
}

// join is called under the lock. It returns a chunk's fetch, which the caller must run if it is its own, or nil if the file is staged.
func (f *Files) join(chunk chunkID) (_ *fetch, isOwn bool) {
	if shared := f.fetches[chunk]; shared != nil || f.staged[chunk.name] != nil {
		return shared, false
	}
	f.fetches[chunk] = &fetch{done: make(chan struct{})}
	return f.fetches[chunk], true
}

func (f *Files) run(chunk chunkID, own *fetch) {
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.fetches, chunk)
		close(own.done)
	}()
	own.err = f.download(chunk, own)
}

func (f *Files) download(chunk chunkID, own *fetch) error {
	of := f.key(chunk.name)
	if f.cache.find(of, chunk.index) != nil || !f.cache.hasRoom() {
		return nil
	}
	d, err := f.cache.draft(of, chunk.index*chunkBytes)
	if err != nil {
		return nil
	}
	sizeBytes, err := f.objects.Get(f.ctx, chunk.name, d.start, chunkBytes, d)
	switch {
	case d.failure != nil:
		err = nil
	case err == nil && sizeBytes > d.start && !own.isVoid.Load():
		f.cache.keep(d, newEntry(of, chunk.index, sizeBytes))
		return nil
	}
	d.discard()
	return err
}
