//go:build unix

package logical

import (
	"net"
	"syscall"
)

// setLowWater says how many bytes make the socket readable.
func (s *socket) setLowWater(bytes int) {
	if conn, ok := s.Conn.(*net.TCPConn); ok {
		if raw, err := conn.SyscallConn(); err == nil {
			raw.Control(func(fd uintptr) { syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, bytes) })
		}
	}
}
