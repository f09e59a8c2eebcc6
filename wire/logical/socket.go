package logical

import (
	"bufio"
	"context"
	"crypto/tls"
	"net"
	"time"
)

const (
	// readBufferBytes lets one read take all that a socket usually holds.
	readBufferBytes = 256 << 10
	// A read of less than ampleBytes shows that the source is the slower side. gatherPause then lets more arrive.
	ampleBytes  = 64 << 10
	gatherPause = time.Millisecond
)

// keepAlive finds a host that has vanished within a minute.
var keepAlive = net.KeepAliveConfig{Enable: true, Idle: 15 * time.Second, Interval: 5 * time.Second, Count: 6}

// socket lies beneath any TLS, and makes reads few and large. The source sends each change,
// and each 8 KiB of a copy, by itself: to be woken for every one costs more than the data does.
type socket struct {
	net.Conn
	// in serves TLS, which asks for a record at a time. Larger reads pass it by.
	in *bufio.Reader
	// isDrained is set if the last read from the network had little.
	isDrained bool
}

func dialSocket(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{KeepAliveConfig: keepAlive}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &socket{Conn: conn, in: bufio.NewReaderSize(conn, readBufferBytes/2)}, nil
}

func socketOf(conn net.Conn) *socket {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return conn.(*socket)
}

func (s *socket) Read(p []byte) (int, error) {
	isFromNetwork := s.in.Buffered() == 0
	n, err := s.in.Read(p)
	if isFromNetwork {
		s.isDrained = n > 0 && n+s.in.Buffered() < ampleBytes
	}
	return n, err
}

// gather comes before a read in a long run of them.
func (s *socket) gather() {
	if s.isDrained && s.in.Buffered() == 0 {
		s.isDrained = false
		// Or else Go's poller would still be woken for each packet.
		s.setLowWater(ampleBytes)
		time.Sleep(gatherPause)
		s.setLowWater(1)
	}
}
