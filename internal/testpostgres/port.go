//go:build unix

package testpostgres

import (
	"math/rand/v2"
	"net"
	"strconv"
	"sync/atomic"
	"testing"
)

// The ports lie below those that the system gives to connections, one of which would take that of a stopped server, and below those of the tests' clusters.
const firstPort, ports = 10_000, 10_000

// Each process starts somewhere else, and takes no port twice.
var (
	portOffset = rand.IntN(ports)
	portsTried atomic.Int64
)

func freePort(t testing.TB) string {
	for portsTried.Load() < ports {
		port := strconv.Itoa(firstPort + (portOffset+int(portsTried.Add(1)))%ports)
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			check(t, listener.Close())
			return port
		}
	}
	t.Fatal("no port is free")
	return ""
}
