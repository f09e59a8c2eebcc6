// Package blob stores immutable files, each written once from start to end.
// It is a part of the engine and may change.
package blob

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/internal/disk"
)

// Store reads and writes files by their ids. It is safe for concurrent use.
type Store struct {
	fs      FS
	handles *Handles[ID]
	// remote and tiered are each fs, or nil.
	remote Remote
	tiered Tiered
}

// NewStore returns the store of the files in fs.
func NewStore(fs FS) *Store {
	remote, _ := fs.(Remote)
	tiered, _ := fs.(Tiered)
	return &Store{fs, NewHandles[ID](fs), remote, tiered}
}

// Path returns what messages call a file.
func (s *Store) Path(id ID) string { return s.fs.Path(id.String()) }

// ReadAt fills p with a file's bytes from offset on.
func (s *Store) ReadAt(id ID, p []byte, offset int64) error {
	h, err := s.handles.acquire(id)
	if err != nil {
		return OpenFault(err, s.Path(id))
	}
	defer s.handles.release(h)
	if n, err := h.file.ReadAt(p, offset); n < len(p) {
		if errors.Is(err, io.EOF) {
			s.Evict(id) // It may be put back whole.
		}
		return ReadFault(err, s.Path(id), offset+int64(n))
	}
	return nil
}

// OpenFault words the failure to open a file that should be there.
func OpenFault(err error, path string) error {
	if errors.Is(err, fs.ErrNotExist) {
		return sqlerr.New(sqlerr.DataCorrupted, "file %q is missing", path)
	}
	return disk.Fault(err, "open file", path)
}

// ReadFault words the failure to read a byte that should be there.
func ReadFault(err error, path string, offset int64) error {
	if errors.Is(err, io.EOF) {
		return sqlerr.Damaged(path, offset, "the file ends too soon")
	} else if errors.Is(err, fs.ErrNotExist) {
		return OpenFault(err, path)
	}
	return disk.Fault(err, "read file", path)
}

// Remove deletes a file if it exists. A crash may bring it back, for recovery to remove again.
func (s *Store) Remove(id ID) error {
	err := s.fs.Remove(id.String())
	s.handles.Forget(id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return disk.Fault(err, "remove file", s.Path(id))
}

// List returns the id of every file, finished or not, in ascending order. It passes over foreign names.
func (s *Store) List() ([]ID, error) {
	names, err := s.fs.List()
	if err != nil {
		return nil, disk.Fault(err, "list folder", s.fs.Path(""))
	}
	return parseIDs(names), nil
}

func parseIDs(names []string) (ids []ID) {
	for _, name := range names {
		var id ID
		if _, err := fmt.Sscanf(name, "%x-%x", &id.Writer, &id.Seq); err == nil && id.String() == name {
			ids = append(ids, id)
		}
	}
	return ids
}

// Close closes the files that are open for reading. Reads under way finish; later ones fail.
func (s *Store) Close() error {
	s.handles.Close()
	return nil
}
