package disk

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// Lock takes an flock, and returns what gives it up and closes the file. The
// lock belongs to the open file, so it also keeps out this very process.
func Lock(file *os.File, how int) (io.Closer, error) {
	for {
		if err := syscall.Flock(int(file.Fd()), how); err == nil {
			return heldLock{file}, nil
		} else if err != syscall.EINTR {
			return nil, err
		}
	}
}

type heldLock struct{ *os.File }

// Close unlocks first, since a child that the program is just starting shares the open file, and would keep the lock.
func (l heldLock) Close() error {
	return errors.Join(syscall.Flock(int(l.Fd()), syscall.LOCK_UN), l.File.Close())
}
