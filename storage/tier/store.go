// Package tier moves a node's files between its disk and S3, where they are read under the names that they had.
// It is a part of the engine and may change.
//
// The folder alone says where a file is, so no start and no removal depends on a listing of S3:
//
//	PLACE.place              a resource, in which this folder's objects lie under PLACE/
//	FILE.PLACE.SERIAL.cold   an empty stub, which is durable before the object PLACE/FILE.SERIAL is begun
//	FILE.PLACE.SERIAL.back   an empty marker, which is there while FILE is being written from that object
//
// A file is the local one, if that is there and has no marker, and else the object of its stub with the highest serial.
// Any other object is a stray, and is removed before its stub is. No backup has a place or a stub, so a restored
// folder knows none of its original's objects.
package tier

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/internal/disk"
	"github.com/troupe-db/troupe/storage/s3"
)

// Env is what a store needs of its node. Dial and Cache do not use the network.
type Env struct {
	Context context.Context
	Dial    func(url string) (s3.Objects, error)
	// Cache returns objects as files that are read through the node's cache. It is nil if the node has none.
	Cache  func(objects s3.Objects, identity uint64) (*s3.Files, error)
	Now    func() time.Time
	Random func() uint64
	// LateUploads is how long after its failure an upload may still arrive. Its object is removed no sooner.
	LateUploads time.Duration
}

// Store is a local folder, with the files that have moved out of it. It implements blob.Tiered.
type Store struct {
	blob.FS
	env Env

	// coldCount is the size of cold. It spares a node without policies the lock.
	coldCount atomic.Int64
	// founding is held while a place's file is written.
	founding sync.Mutex

	// mu is never held for a request to S3.
	mu     sync.Mutex
	places []*place
	// cold has the object of each file that is not local.
	cold map[string]*object
	// busy are the files that are being moved or removed.
	busy       map[string]bool
	lastSerial uint64
	// doubtful become strays, oldest first.
	doubtful []doubtful
	chores
}

// Open reads what a folder says of its files. It writes nothing, and works while S3 does not.
func Open(local blob.FS, env Env) (*Store, error) {
	s := &Store{FS: local, env: env, cold: map[string]*object{}, busy: map[string]bool{}}
	names, err := local.List()
	if err != nil {
		return nil, disk.Fault(err, "list folder", local.Path(""))
	}
	has := func(name string) bool {
		_, found := slices.BinarySearch(names, name)
		return found
	}
	var objects []*object
	for _, name := range names {
		if number, isPlace := parsePlace(name); isPlace {
			s.placeNumbered(number)
		} else if o := s.parseObject(name); o != nil && (name == o.stub() || !has(o.stub())) {
			objects, s.lastSerial = append(objects, o), max(s.lastSerial, o.serial)
		}
	}
	slices.SortStableFunc(objects, func(a, b *object) int { return cmp.Compare(b.serial, a.serial) })
	for _, o := range objects {
		if !has(o.stub()) || s.cold[o.file] != nil || has(o.file) && !has(o.marker()) {
			s.doubt(o)
		} else if s.setCold(o.file, o); has(o.marker()) {
			s.markUnclear(o)
		}
	}
	return s, s.loadPlaces(objects)
}

// setCold says under the lock where a file is from now on: in an object, or if that is nil, not in S3.
func (s *Store) setCold(file string, o *object) {
	if former := s.cold[file]; former != nil {
		s.strays = append(s.strays, former)
		delete(s.cold, file)
	}
	if o != nil {
		s.cold[file] = o
	}
	s.coldCount.Store(int64(len(s.cold)))
}

func (s *Store) objectOf(file string) *object {
	if !s.HasCold() {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cold[file]
}

// HasCold reports whether any file is in S3.
func (s *Store) HasCold() bool { return s != nil && s.coldCount.Load() > 0 }

// Where returns the resource that has a file, or nil if none does. The store may be nil.
func (s *Store) Where(id blob.ID) *catalog.Resource {
	if !s.HasCold() {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if o := s.cold[id.String()]; o != nil {
		return o.place.resource
	}
	return nil
}

// FilesIn counts the files that a resource has.
func (s *Store) FilesIn(resource catalog.ID) (files int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.cold {
		if o.place.resource.ID == resource {
			files++
		}
	}
	return files
}

// List implements blob.FS.
func (s *Store) List() ([]string, error) {
	names, err := s.FS.List()
	names = slices.DeleteFunc(names, isOwn)
	if err != nil || !s.HasCold() {
		return names, err
	}
	s.mu.Lock()
	names = slices.AppendSeq(names, maps.Keys(s.cold))
	s.mu.Unlock()
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Path implements blob.FS.
func (s *Store) Path(name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o := s.cold[name]; o != nil && o.place.objects != nil {
		return o.place.objects.Path(o.name())
	}
	return s.FS.Path(name)
}

// Remove implements blob.FS. It leaves an object to Tidy, and so never waits for S3.
func (s *Store) Remove(name string) error {
	s.mu.Lock()
	if s.busy[name] {
		s.unwanted = append(s.unwanted, name)
		s.mu.Unlock()
		return nil
	}
	s.busy[name] = true
	s.mu.Unlock()
	defer s.release(name)
	// A copy that was half brought back must not outlast the marker which says so.
	if err := s.FS.Remove(name); err != nil && (!errors.Is(err, fs.ErrNotExist) || s.objectOf(name) == nil) {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setCold(name, nil)
	return nil
}

// claim reports whether the caller now has the sole right to change where a file is.
func (s *Store) claim(file string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	wasBusy := s.busy[file]
	s.busy[file] = true
	return !wasBusy
}

func (s *Store) release(file string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.busy, file)
}
