package backup

import (
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/internal/disk"
)

// lockName is an empty file. A backup holds its flock alone, and restores share it.
const lockName = "troupe.lock"

// FolderOf returns the absolute path that a URL names. Its errors do not repeat the URL, which may hold a password.
func FolderOf(text string) (string, error) {
	invalid := func(reason string) error {
		return sqlerr.New(sqlerr.InvalidParameterValue, "the URL of a backup %s", reason).
			WithHint("Write file:// and an absolute path, as in file:///var/backups/troupe.")
	}
	u, err := url.Parse(text)
	switch {
	case err == nil && u.Scheme != "" && u.Scheme != "file":
		return "", sqlerr.Unsupported("a backup at a URL of the scheme %q", u.Scheme).WithHint("Name a folder of the server's, as in file:///var/backups/troupe, or s3://bucket/prefix.")
	case !strings.HasPrefix(strings.ToLower(text), "file:/"):
		return "", invalid("must begin with file:/// or s3://")
	case strings.ContainsAny(text, "?#"):
		return "", invalid("takes no query or fragment: in a name, write ? as %3F and # as %23")
	case errors.As(err, new(url.EscapeError)):
		return "", invalid("has a bad escape: in a name, write % as %25")
	case err != nil || u.Path == "" && u.Host == "":
		return "", invalid("names no folder")
	case u.Path == "" || u.User != nil || u.Host != "" && !strings.EqualFold(u.Host, "localhost"):
		return "", invalid("takes no host but localhost: a path begins after three slashes")
	}
	return filepath.Clean(u.Path), nil
}

// OpenFolder returns a folder to back up to, which it creates if need be, or ErrBusy.
func OpenFolder(dir string) (Place, error) {
	files, err := blob.Disk(dir)
	if err != nil {
		return Place{}, err
	}
	file, err := os.OpenFile(files.Path(lockName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return Place{}, disk.Fault(err, "open file", files.Path(lockName))
	}
	lock, err := disk.Lock(file, syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil {
		return Place{files, lock}, nil
	}
	if _ = file.Close(); err == syscall.EWOULDBLOCK {
		return Place{}, ErrBusy
	}
	return Place{}, disk.Fault(err, "lock file", file.Name())
}

// ReadFolder returns a folder to restore from, and writes nothing to it. If a backup is under way, it says so and waits.
func ReadFolder(dir string, waiting func()) (Place, error) {
	if info, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return Place{}, noBackup(dir)
	} else if err != nil {
		return Place{}, disk.Fault(err, "open folder", dir)
	}
	files, err := blob.Disk(dir)
	if err != nil {
		return Place{}, err
	}
	// The lock only spares it a file that goes missing, so a copy that lacks one, or cannot be locked, will do.
	file, err := os.Open(files.Path(lockName))
	if err != nil {
		return Place{files, io.NopCloser(nil)}, nil
	}
	lock, err := disk.Lock(file, syscall.LOCK_SH|syscall.LOCK_NB)
	if err == syscall.EWOULDBLOCK {
		waiting()
		lock, err = disk.Lock(file, syscall.LOCK_SH)
	}
	if err != nil {
		lock = file
	}
	return Place{files, lock}, nil
}
