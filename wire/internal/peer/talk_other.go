//go:build !linux

package peer

import "net"

// Talk returns the socket as it is: only Linux lets a program make its own system calls.
func Talk(socket net.Conn) net.Conn { return socket }
