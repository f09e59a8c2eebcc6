// Package disk holds the calls to the operating system that blob and meta share.
// It is a part of the engine and may change.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// MakeDir creates a folder and its missing parents so that they survive a power loss.
func MakeDir(dir string) error {
	dir = filepath.Clean(dir)
	err := os.Mkdir(dir, 0o700)
	if errors.Is(err, fs.ErrNotExist) && filepath.Dir(dir) != dir {
		if err := MakeDir(filepath.Dir(dir)); err != nil {
			return err
		}
		err = os.Mkdir(dir, 0o700)
	}
	if errors.Is(err, fs.ErrExist) {
		if info, statErr := os.Stat(dir); statErr == nil && info.IsDir() {
			return nil
		}
	}
	if err == nil {
		err = SyncDir(filepath.Dir(dir))
	}
	return Fault(err, "create folder", dir)
}

// SyncDir makes the names in a folder durable.
func SyncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// FreeBytes returns the space that is left for files in a folder.
func FreeBytes(dir string) (int64, error) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(dir, &stat); err != nil {
		return 0, err
	}
	return int64(stat.Bavail) * int64(stat.Bsize), nil
}

const fullHint = "Free some disk space, or drop a table."

// Fault words a failed action on a file for the user: 53100 for lack of space, else 58030. Nil stays nil.
func Fault(err error, action, path string) error {
	if err == nil {
		return nil
	}
	if worded, ok := errors.AsType[*sqlerr.Error](err); ok {
		return worded
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return sqlerr.New(sqlerr.DiskFull, "could not %s %q: %w", action, path, err).WithHint(fullHint)
	}
	return sqlerr.New(sqlerr.IOError, "could not %s %q: %w", action, path, err)
}

// Full refuses a write to path that would eat into a reserve of free space.
func Full(path string, freeBytes, reserveBytes int64) error {
	return sqlerr.New(sqlerr.DiskFull, "could not write to %q: the disk is full", path).
		WithDetail("%d MiB are free, and %d MiB must stay so.", freeBytes>>20, reserveBytes>>20).
		WithHint(fullHint)
}
