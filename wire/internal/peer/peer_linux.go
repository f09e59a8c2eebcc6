package peer

import "golang.org/x/sys/unix"

// hasHungUp reports whether the client has closed, even behind unread bytes such as a Terminate or TLS's goodbye.
func hasHungUp(fd uintptr) bool {
	n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLRDHUP}}, 0)
	return err == nil && n > 0
}
