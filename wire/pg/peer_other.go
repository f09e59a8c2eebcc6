//go:build !unix

package pg

import "net"

// peerHasClosed cannot tell here: a vanished client is noticed at the next read or write.
func peerHasClosed(net.Conn) bool { return false }
