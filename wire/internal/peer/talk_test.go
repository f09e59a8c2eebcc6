package peer

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"
	"time"
)

func pair(t *testing.T) (server, client net.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if client, err = net.Dial("tcp", listener.Addr().String()); err != nil {
		t.Fatal(err)
	}
	if server, err = listener.Accept(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close(); client.Close() })
	return Talk(server), client
}

// The client reads late, so the socket fills and writes are cut short.
func TestTalkMovesEveryByte(t *testing.T) {
	server, client := pair(t)
	want := make([]byte, 16<<20)
	rand.NewChaCha8([32]byte{}).Read(want)
	go func() {
		client.Write(want)
		client.(*net.TCPConn).CloseWrite()
	}()
	go func() {
		defer server.Close()
		sizes, buffer := rand.New(rand.NewPCG(1, 2)), make([]byte, 20<<10)
		for {
			n, err := server.Read(buffer[:sizes.IntN(len(buffer))])
			if wrote, failure := server.Write(buffer[:n]); err != nil || failure != nil || wrote != n {
				return
			}
		}
	}()
	time.Sleep(50 * time.Millisecond)
	if got, err := io.ReadAll(client); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("got %d of %d bytes back, or others: %v", len(got), len(want), err)
	}
}

func TestTalkTellsWhyItEnds(t *testing.T) {
	server, client := pair(t)
	server.SetReadDeadline(time.Now().Add(10 * time.Millisecond))
	if _, err := server.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("past the deadline: %v", err)
	}
	server.SetReadDeadline(time.Time{})
	client.Close()
	if _, err := server.Read(make([]byte, 1)); err != io.EOF {
		t.Errorf("after the client has closed: %v", err)
	}
	server.Close()
	if _, err := server.Write([]byte{1}); !errors.Is(err, net.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}
