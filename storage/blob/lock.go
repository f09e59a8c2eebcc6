package blob

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/internal/disk"
)

// Lock creates the data folder if need be, and keeps every other instance out
// of it until the result is closed or the process ends.
func Lock(dir string) (io.Closer, error) {
	if err := disk.MakeDir(dir); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "lock")
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, disk.Fault(err, "open file", path)
	}
	lock, err := disk.Lock(file, syscall.LOCK_EX|syscall.LOCK_NB)
	if err != nil {
		defer file.Close()
		if err != syscall.EWOULDBLOCK {
			return nil, disk.Fault(err, "lock file", path)
		}
		holder, _ := io.ReadAll(file)
		pid, _, _ := bytes.Cut(holder, []byte("\n"))
		return nil, sqlerr.New(sqlerr.ObjectInUse, "data folder %q is in use by another Troupe instance (pid %s)", dir, cmp.Or(string(pid), "unknown")).
			WithHint("Stop that instance, or choose another folder.")
	}
	// The pid only serves the message above, and a full disk must not stop a start.
	_, _ = file.WriteString(strconv.Itoa(os.Getpid()) + "\n")
	return lock, nil
}
