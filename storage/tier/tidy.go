package tier

import (
	"cmp"
	"errors"
	"io/fs"
	"time"

	"github.com/troupe-db/troupe/storage/internal/disk"
)

// chores are what moves and removals have left for Tidy. A start finds them all again.
type chores struct {
	// strays are the objects that are no file any more, or never became one.
	strays []*object
	// unclear are those whose isUnclear has been set.
	unclear []*object
	// unwanted are the files whose removal met a move, and those of places with no objects.
	unwanted []string
}

// doubtful is an object whose upload may have failed, and may arrive until some time.
type doubtful struct {
	*object
	until time.Time
}

// doubt is called under the lock.
func (s *Store) doubt(o *object) {
	s.doubtful = append(s.doubtful, doubtful{o, s.env.Now().Add(s.env.LateUploads)})
}

// markUnclear is for whoever has claimed the file, and holds the lock.
func (s *Store) markUnclear(o *object) { o.isUnclear, s.unclear = true, append(s.unclear, o) }

func (s *Store) leaveUnclear(o *object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.markUnclear(o)
}

// NeedsTidy gives Tidy the doubtful objects whose time has passed, and reports whether it has work. The store may be nil.
func (s *Store) NeedsTidy() bool {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; len(s.doubtful) > 0 && !s.doubtful[0].until.After(s.env.Now()); s.doubtful = s.doubtful[1:] {
		s.strays = append(s.strays, s.doubtful[0].object)
	}
	return len(s.strays)+len(s.unclear)+len(s.unwanted) > 0
}

// Tidy removes what nothing needs, from the disk and from S3. It returns the first failure, and keeps what is left for the next time.
func (s *Store) Tidy() (first error) {
	var todo, left chores
	s.mu.Lock()
	todo, s.chores = s.chores, chores{}
	s.mu.Unlock()
	for _, name := range todo.unwanted {
		err := s.FS.SyncDir() // No stub may come back once its place has gone.
		if err == nil {
			err = s.Remove(name)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			left.unwanted, first = append(left.unwanted, name), cmp.Or(first, disk.Fault(err, "remove file", s.FS.Path(name)))
		}
	}
	for _, o := range todo.unclear {
		if err := s.claimAndClear(o); err == ErrBusy {
			left.unclear = append(left.unclear, o)
		} else if err != nil {
			left.unclear, first = append(left.unclear, o), cmp.Or(first, err)
		}
	}
	var err error
	left.strays, err = s.removeStrays(todo.strays)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.chores = chores{append(left.strays, s.strays...), append(left.unclear, s.unclear...), append(left.unwanted, s.unwanted...)}
	return cmp.Or(first, err)
}

func (s *Store) claimAndClear(o *object) error {
	if !s.claim(o.file) {
		return ErrBusy
	}
	defer s.release(o.file)
	if s.objectOf(o.file) != o {
		return nil
	}
	return s.clear(o)
}

// clear leaves nothing of a cold file in the folder but its stub.
func (s *Store) clear(o *object) error {
	if !o.isUnclear {
		return nil
	}
	err := s.removeLocal(o.file)
	if err == nil {
		err = s.syncFolder()
	}
	if err == nil {
		err = s.removeLocal(o.marker())
	}
	o.isUnclear = err != nil
	return err
}

// removeStrays asks a place no more once it has failed, since each request may take long.
func (s *Store) removeStrays(strays []*object) (left []*object, first error) {
	failed, isSynced := map[*place]bool{}, false
	for i, o := range strays {
		if failed[o.place] || o.readers.Load() > 0 {
			left = append(left, o)
			continue
		}
		// Until then, a loss of power could undo what has made it a stray.
		if !isSynced {
			if err := s.syncFolder(); err != nil {
				return append(left, strays[i:]...), err
			}
			isSynced = true
		}
		if err := s.removeStray(o); err != nil {
			left, first, failed[o.place] = append(left, o), cmp.Or(first, err), true
		}
	}
	return left, first
}

func (s *Store) removeStray(o *object) error {
	if err := s.reach(o.place); err != nil {
		return err
	}
	if o.place.cached != nil {
		o.place.cached.Evict(o.name())
	}
	if err := o.place.objects.Delete(s.env.Context, o.name()); err != nil {
		return disk.Fault(err, "remove file", o.place.objects.Path(o.name()))
	}
	if err := s.removeLocal(o.marker()); err != nil {
		return err
	}
	return s.removeLocal(o.stub())
}

func (s *Store) removeLocal(name string) error {
	if err := s.FS.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return disk.Fault(err, "remove file", s.FS.Path(name))
	}
	return nil
}

func (s *Store) syncFolder() error { return disk.Fault(s.FS.SyncDir(), "sync folder", s.FS.Path("")) }
