package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// SetDirect has a file's reads bypass the system's cache, or use it again. Not every file system can.
func SetDirect(file *os.File, isDirect bool) {
	flags := 0
	if isDirect {
		flags = unix.O_DIRECT
	}
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETFL, flags)
}
