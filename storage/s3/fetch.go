package s3

import "slices"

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
		f.mu.Unlock()
		_ = f.fetch(chunk) // A reader meets the error again.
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
	if shared := f.fetches[chunk]; shared != nil {
		f.mu.Unlock()
		<-shared.done
		return shared.err
	} else if f.staged[chunk.name] != nil {
		f.mu.Unlock()
		return nil
	}
	own := &fetch{done: make(chan struct{})}
	f.fetches[chunk] = own
	f.mu.Unlock()
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.fetches, chunk)
		close(own.done)
	}()
	own.err = f.download(chunk)
	return own.err
}

func (f *Files) download(chunk chunkID) error {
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
	case err == nil && sizeBytes > d.start:
		f.cache.keep(d, newEntry(of, chunk.index, sizeBytes))
		return nil
	}
	d.discard()
	return err
}
