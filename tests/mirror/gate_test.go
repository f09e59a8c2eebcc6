//go:build clients && unix

package mirror

import (
	"errors"
	"io"
	"math"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// gate passes connections on to a source, and holds each up once the source has sent it so many bytes. So a test can stop a copy at a chosen place.
type gate struct {
	t          *testing.T
	source     *harness.Source
	port       string
	limitBytes atomic.Int64
	stalled    atomic.Int32
	cuts       atomic.Int32
}

func openGate(t *testing.T, source *harness.Source) *gate {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	t.Cleanup(func() { listener.Close() })
	g := &gate{t: t, source: source, port: strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)}
	g.allow(math.MaxInt)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go g.pass(conn)
		}
	}()
	return g
}

func (g *gate) connection(database string) string {
	return strings.Replace(g.source.Connection(database), "port="+g.source.Port, "port="+g.port, 1)
}

func (g *gate) allow(bytes int) { g.limitBytes.Store(int64(bytes)) }

func (g *gate) awaitStall() {
	g.t.Helper()
	eventually(g.t, func() error {
		if g.stalled.Load() == 0 {
			return errors.New("no connection has reached the gate's limit")
		}
		return nil
	})
}

// cut closes the connections that are held up, whose source may have gone without their hearing of it.
func (g *gate) cut() {
	for g.cuts.Add(1); g.stalled.Load() > 0; {
		time.Sleep(time.Millisecond)
	}
}

func (g *gate) pass(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", "127.0.0.1:"+g.source.Port)
	if err != nil {
		return
	}
	var hasLeft atomic.Bool
	cuts := g.cuts.Load()
	isOpen := func() bool { return !hasLeft.Load() && g.cuts.Load() == cuts }
	go func() {
		io.Copy(server, client)
		server.Close()
		hasLeft.Store(true)
	}()
	for sent := int64(0); isOpen(); {
		if sent >= g.limitBytes.Load() {
			g.stalled.Add(1)
			for sent >= g.limitBytes.Load() && isOpen() {
				time.Sleep(time.Millisecond)
			}
			g.stalled.Add(-1)
		}
		n, err := io.CopyN(client, server, min(32<<10, g.limitBytes.Load()-sent))
		if sent += n; err != nil {
			return
		}
	}
}
