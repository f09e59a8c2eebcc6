package disk

import (
	"os"
	"syscall"
)

// SyncData makes a file's bytes and length durable, without waiting for its times.
func SyncData(file *os.File) error {
	for {
		if err := syscall.Fdatasync(int(file.Fd())); err != syscall.EINTR {
			return err
		}
	}
}
