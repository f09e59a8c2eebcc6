package s3

import (
	"io"
	"io/fs"
	"sync"

	"github.com/troupe-db/troupe/storage/blob"
)

// stagedFile is a new file. It lies in the cache, where it can be read, until it is uploaded or given up.
type stagedFile struct {
	files *Files
	name  string

	// mu is never held while the network is waited for.
	mu sync.RWMutex
	// draft is nil once the file is uploaded or given up.
	draft          *draft
	synced, closed bool
}

// Create implements blob.FS. It knows only of the files that this machine has.
func (f *Files) Create(name string) (blob.WriteFile, error) {
	if f.findStaged(name) != nil || f.cache.find(f.key(name), 0) != nil {
		return nil, fs.ErrExist
	}
	d, err := f.cache.draft(f.key(name), 0)
	if err != nil {
		return nil, err
	}
	file := &stagedFile{files: f, name: name, draft: d}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.staged[name] = file
	return file, nil
}

func (f *Files) findStaged(name string) *stagedFile {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.staged[name]
}

func (s *stagedFile) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.draft == nil || s.draft.file == nil {
		return 0, fs.ErrClosed
	}
	return s.draft.Write(p)
}

// read fills the start of p, if the file is still staged.
func (s *stagedFile) read(p []byte, offset int64) (n int, found bool, _ error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	switch d := s.draft; {
	case d == nil:
		return 0, false, nil
	case offset >= d.length+int64(len(d.tail)):
		return 0, true, io.EOF
	case offset >= d.length:
		return copy(p, d.tail[offset-d.length:]), true, nil
	default:
		p = p[:min(int64(len(p)), d.length-offset)]
		if err := d.read(d.cache.handles, d.length, p, offset); err != nil {
			return 0, true, err
		}
		return len(p), true, nil
	}
}

// Sync uploads the file, which then takes no more writes.
func (s *stagedFile) Sync() error {
	sizeBytes, isSynced, err := s.seal()
	if err != nil || isSynced {
		return err
	}
	content := &readFile{readSome: func(_ string, p []byte, offset int64) (int, error) {
		if n, found, err := s.read(p, offset); found {
			return n, err
		}
		return 0, fs.ErrClosed
	}}
	f := s.files
	if err := f.objects.Put(f.ctx, s.name, content, sizeBytes); err != nil {
		return err
	}
	s.unstage(func(d *draft) {
		s.synced = true
		f.cache.keep(d, newEntry(f.key(s.name), whole, sizeBytes))
	})
	return nil
}

func (s *stagedFile) seal() (sizeBytes int64, isSynced bool, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.draft == nil && !s.synced {
		return 0, false, fs.ErrClosed
	} else if s.synced {
		return 0, true, nil
	}
	err := s.draft.end()
	return s.draft.length, false, err
}

func (s *stagedFile) giveUp() { s.unstage((*draft).discard) }

// unstage hands the draft over, unless that has been done.
func (s *stagedFile) unstage(take func(*draft)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.draft == nil {
		return
	}
	take(s.draft)
	s.draft = nil
	s.files.mu.Lock()
	defer s.files.mu.Unlock()
	delete(s.files.staged, s.name)
}

// Close leaves a file that was not synced staged, until it is evicted or removed.
func (s *stagedFile) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return fs.ErrClosed
	}
	if s.closed = true; s.draft != nil {
		return s.draft.end()
	}
	return nil
}
