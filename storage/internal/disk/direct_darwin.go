package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// SetDirect keeps a file's reads from adding to the system's cache, or lets them again.
func SetDirect(file *os.File, isDirect bool) {
	on := 0
	if isDirect {
		on = 1
	}
	_, _ = unix.FcntlInt(file.Fd(), unix.F_NOCACHE, on)
}
