package pg

import (
	"net"
	"syscall"
)

// peerHasClosed reports whether the client is gone. It never waits, since Go's sockets are non-blocking.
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
	err = raw.Control(func(fd uintptr) { closed = hasHungUp(fd) })
	return err == nil && closed
}
