package blob

import (
	"errors"
	"io/fs"

	"github.com/troupe-db/troupe/storage/internal/disk"
)

// reserveBytes is the free space that files leave alone. It is more than
// meta needs, so that commits still succeed when loads no longer do.
const reserveBytes = 64 << 20

// courtesyBytes is what a file that gives way leaves besides, for the loads and merges under way.
const courtesyBytes = 32 << 20

// Writer writes one new file. One goroutine at a time may use it.
type Writer struct {
	fs   FS
	name string
	file WriteFile // nil once closed
	// remove also closes what a store has open of it for reading.
	remove func() error
	// leaveBytes is the free space at which it stops.
	leaveBytes int64
	// failure stays: a sync that follows a failed write or sync proves nothing.
	failure error
}

// Create starts a file. The caller ends it with Sync or Discard.
func (s *Store) Create(id ID) (*Writer, error) {
	w, err := Create(s.fs, id.String())
	if err == nil && s.remote == nil {
		w.remove = func() error { return s.Remove(id) }
	}
	return w, err
}

// Create starts a file that belongs to no Store.
func Create(in FS, name string) (w *Writer, err error) {
	w = &Writer{fs: in, name: name, remove: func() error { return in.Remove(name) }, leaveBytes: reserveBytes}
	if remote, isRemote := in.(Remote); isRemote {
		w.remove = func() error {
			remote.Evict(name)
			return nil
		}
	}
	if err := w.checkRoom(0); err != nil {
		return nil, err
	}
	if w.file, err = in.Create(name); err != nil {
		return nil, disk.Fault(err, "create file", in.Path(name))
	}
	return w, nil
}

// GiveWay makes the file the first to be refused as the disk fills.
func (w *Writer) GiveWay() { w.leaveBytes = reserveBytes + courtesyBytes }

func (w *Writer) checkRoom(sizeBytes int) error {
	free, err := w.fs.FreeBytes()
	if err != nil {
		return disk.Fault(err, "find room for file", w.fs.Path(w.name))
	}
	if free-int64(sizeBytes) < w.leaveBytes {
		return disk.Full(w.fs.Path(w.name), free, w.leaveBytes)
	}
	return nil
}

// Write appends p, with neither a buffer nor a sync.
func (w *Writer) Write(p []byte) (n int, err error) {
	err = w.step("write to file", func() (err error) {
		if err = w.checkRoom(len(p)); err == nil {
			n, err = w.file.Write(p)
		}
		return err
	})
	return n, err
}

// Sync makes the file and its name durable, and closes it.
func (w *Writer) Sync() error {
	return w.step("sync file", func() error {
		err := errors.Join(w.file.Sync(), w.file.Close())
		w.file = nil
		if err != nil {
			return err
		}
		return w.fs.SyncDir()
	})
}

func (w *Writer) step(action string, do func() error) error {
	if w.failure != nil {
		return w.failure
	}
	err := fs.ErrClosed
	if w.file != nil {
		err = do()
	}
	if err != nil {
		w.failure = disk.Fault(err, action, w.fs.Path(w.name))
	}
	return w.failure
}

// Discard closes and removes the file, synced or not. It may be called again.
// If the removal fails, the file is left to recovery. So is what has reached the far end of a Remote, as Discard must not wait.
func (w *Writer) Discard() {
	if w.file != nil {
		_ = w.file.Close()
		w.file = nil
	}
	_ = w.remove()
}
