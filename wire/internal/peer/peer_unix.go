//go:build unix && !linux

package peer

import "syscall"

// hasHungUp reports whether the next read would find the client gone. It consumes nothing.
func hasHungUp(fd uintptr) bool {
	var next [1]byte
	n, _, err := syscall.Recvfrom(int(fd), next[:], syscall.MSG_PEEK)
	return (n == 0 && err == nil) || err == syscall.ECONNRESET || err == syscall.ETIMEDOUT
}
