package blob

import (
	"io"
	"os"
	"path/filepath"

	"github.com/troupe-db/troupe/storage/internal/disk"
)

// FS is one flat folder of files: the seam that the simulator replaces. It is safe
// for concurrent use. A missing file is fs.ErrNotExist, and a full disk syscall.ENOSPC.
type FS interface {
	// Create makes a file that must not exist yet.
	Create(name string) (WriteFile, error)
	Open(name string) (ReadFile, error)
	Remove(name string) error
	// List returns the names in ascending order.
	List() ([]string, error)
	// SyncDir makes the creations and removals so far durable.
	SyncDir() error
	FreeBytes() (int64, error)
	// Path returns what messages call a file.
	Path(name string) string
}

// Folder is an FS on this machine.
type Folder interface {
	FS
	// Rename replaces any file that has the new name.
	Rename(from, to string) error
}

// WriteFile is a new file. Its bytes are durable after Sync, and its name after FS.SyncDir.
type WriteFile interface {
	io.WriteCloser
	Sync() error
}

// ReadFile is a file that stays readable until it is closed, even if it is removed.
type ReadFile interface {
	io.ReaderAt
	io.Closer
}

// Disk returns the real folder dir, which it creates if need be.
func Disk(dir string) (Folder, error) {
	if err := disk.MakeDir(dir); err != nil {
		return nil, err
	}
	return folder(dir), nil
}

type folder string

func (f folder) Create(name string) (WriteFile, error) {
	return os.OpenFile(f.Path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func (f folder) Open(name string) (ReadFile, error) { return os.Open(f.Path(name)) }
func (f folder) Remove(name string) error           { return os.Remove(f.Path(name)) }
func (f folder) SyncDir() error                     { return disk.SyncDir(string(f)) }
func (f folder) FreeBytes() (int64, error)          { return disk.FreeBytes(string(f)) }
func (f folder) Path(name string) string            { return filepath.Join(string(f), name) }

func (f folder) Rename(from, to string) error { return os.Rename(f.Path(from), f.Path(to)) }

func (f folder) List() ([]string, error) {
	entries, err := os.ReadDir(string(f))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}
