package tier

import (
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/s3"
)

// Open implements blob.FS.
func (s *Store) Open(name string) (blob.ReadFile, error) { return s.open(name, true) }

// Uncached implements blob.Tiered.
func (s *Store) Uncached() blob.FS { return uncached{s} }

type uncached struct{ *Store }

func (u uncached) Open(name string) (blob.ReadFile, error) { return u.open(name, false) }

// open holds the lock, so that the file cannot move between the look and the opening.
func (s *Store) open(name string, isCached bool) (blob.ReadFile, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	o := s.cold[name]
	if o == nil {
		return s.FS.Open(name)
	}
	if err := s.connect(o.place); err != nil {
		return nil, err
	}
	var files blob.FS = o.place.cached
	if !isCached || files == nil {
		files = s3.ReadOnly(s.env.Context, o.place.objects)
	}
	file, err := files.Open(o.name())
	if err != nil {
		return nil, err
	}
	o.readers.Add(1)
	return coldFile{file, o}, nil
}

// coldFile keeps its object from being removed.
type coldFile struct {
	blob.ReadFile
	object *object
}

func (f coldFile) Close() error {
	defer f.object.readers.Add(-1)
	return f.ReadFile.Close()
}

func (s *Store) isCached(o *object) bool { return s.reach(o.place) == nil && o.place.cached != nil }

// Evict implements blob.Tiered.
func (s *Store) Evict(name string) {
	if o := s.objectOf(name); o != nil && s.isCached(o) {
		o.place.cached.Evict(o.name())
	}
}

// Prefetch implements blob.Tiered.
func (s *Store) Prefetch(name string, offset, length int64) {
	if o := s.objectOf(name); o != nil && s.isCached(o) {
		o.place.cached.Prefetch(o.name(), offset, length)
	}
}
