// Package peer has what net.Conn lacks for talking to a client: it tells whether that has gone, and makes short exchanges cheap.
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
