// Package peer has what net.Conn lacks for talking to a client: it tells whether that has gone, and makes short exchanges cheap.
package peer

import (
	"net"
	"syscall"
)

// HasClosed reports whether the client is gone. It never waits, since Go's sockets are non-blocking.
func HasClosed(socket net.Conn) bool {
	raw, ok := rawOf(socket)
	if !ok {
		return false
	}
	closed := false
	err := raw.Control(func(fd uintptr) { closed = hasHungUp(fd) })
	return err == nil && closed
}

// rawOf reaches a socket's descriptor, if it has one.
func rawOf(socket net.Conn) (_ syscall.RawConn, ok bool) {
	system, ok := socket.(syscall.Conn)
	if !ok {
		return nil, false
	}
	raw, err := system.SyscallConn()
	return raw, err == nil
}
