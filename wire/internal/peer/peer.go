// Package peer tells whether the other end of a socket has gone, without reading from it.
package peer

import (
	"net"
	"syscall"
)

// HasClosed reports whether the client is gone. It never waits, since Go's sockets are non-blocking.
func HasClosed(socket net.Conn) bool {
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
