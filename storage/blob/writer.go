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
	store *Store
	id    ID
	file  WriteFile // nil once closed
	// leaveBytes is the free space at which it stops.
	leaveBytes int64
	// failure stays: a sync that follows a failed write or sync proves nothing.
	failure error
}

// Create starts a file. The caller ends it with Sync or Discard.
func (s *Store) Create(id ID) (*Writer, error) {
	if err := s.checkRoom(id, 0, reserveBytes); err != nil {
		return nil, err
	}
	file, err := s.fs.Create(id.String())
	if err != nil {
		return nil, disk.Fault(err, "create file", s.Path(id))
	}
	return &Writer{store: s, id: id, file: file, leaveBytes: reserveBytes}, nil
}

// GiveWay makes the file the first to be refused as the disk fills.
func (w *Writer) GiveWay() { w.leaveBytes = reserveBytes + courtesyBytes }

func (s *Store) checkRoom(id ID, sizeBytes int, leaveBytes int64) error {
	free, err := s.fs.FreeBytes()
	if err != nil {
		return disk.Fault(err, "find room for file", s.Path(id))
	}
	if free-int64(sizeBytes) < leaveBytes {
		return disk.Full(s.Path(id), free, leaveBytes)
	}
	return nil
}

// Write appends p, with neither a buffer nor a sync.
func (w *Writer) Write(p []byte) (n int, err error) {
	err = w.step("write to file", func() (err error) {
		if err = w.store.checkRoom(w.id, len(p), w.leaveBytes); err == nil {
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
		return w.store.fs.SyncDir()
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
		w.failure = disk.Fault(err, action, w.store.Path(w.id))
	}
	return w.failure
}

// Discard closes and removes the file, synced or not. It may be called again.
// If the removal fails, the file is left to recovery.
func (w *Writer) Discard() {
	if w.file != nil {
		_ = w.file.Close()
		w.file = nil
	}
	_ = w.store.Remove(w.id)
}
