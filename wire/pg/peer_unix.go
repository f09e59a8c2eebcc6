//go:build unix

package pg

import (
	"net"
	"syscall"
)

// peerHasClosed reports whether the next read would find the client gone. It
// consumes nothing and never waits, since Go's sockets are non-blocking.
func peerHasClosed(socket net.Conn) bool {
	system, ok := socket.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := system.SyscallConn()
	if err != nil {
		return false
	}
	closed := false
	err = raw.Control(func(fd uintptr) {
		var next [1]byte
		n, _, err := syscall.Recvfrom(int(fd), next[:], syscall.MSG_PEEK)
		closed = (n == 0 && err == nil) || err == syscall.ECONNRESET || err == syscall.ETIMEDOUT
	})
	return err == nil && closed
}
