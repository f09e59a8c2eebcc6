package pg_test

import (
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgproto3/v2"
)

// flood answers with 100 MB, which is more than the sockets and the engine hold for a client that does not read.
var flood = query("SELECT k, '" + strings.Repeat("x", 1000) + "' FROM t")

// slowConn stretches a flood over many seconds, however fast the engine is.
type slowConn struct{ *net.TCPConn }

func (c slowConn) Write(p []byte) (int, error) {
	time.Sleep(10 * time.Millisecond)
	return c.TCPConn.Write(p)
}

func connectWithRows(s testServer) *client {
	c := s.connect("CREATE TABLE t (k INT)")
	c.send(query("COPY t FROM STDIN"), copyData(strings.Repeat("0\n1\n", 50_000)), copyDone).skipTo("Ready")
	return c
}

// cancel returns once the server has dealt with the request.
func (s testServer) cancel(key pgproto3.BackendKeyData) {
	s.dial().send(&pgproto3.CancelRequest{ProcessID: key.ProcessID, SecretKey: key.SecretKey}).expect("Closed")
}

func TestCancel(t *testing.T) {
	s := serve(t)
	c, other := connectWithRows(s), s.connect()
	if c.key.ProcessID == other.key.ProcessID || c.key.SecretKey == other.key.SecretKey {
		t.Errorf("two connections have the keys %v and %v", c.key, other.key)
	}
	c.send(flood).expect("Columns*")
	s.cancel(c.key)
	c.skipTo("ERROR 57014")
	c.expect("Ready")

	// Neither a request while idle, nor a wrong secret, nor another's key does anything.
	s.cancel(c.key)
	c.send(query("COPY t FROM STDIN")).expect("CopyIn [0]")
	s.cancel(pgproto3.BackendKeyData{ProcessID: c.key.ProcessID, SecretKey: c.key.SecretKey + 1})
	s.cancel(other.key)
	c.send(copyData("1\n"), copyDone).expect("COPY 1", "Ready")

	c.send(query("COPY t FROM STDIN")).expect("CopyIn [0]")
	s.cancel(c.key)
	c.send(copyData("1\n"), copyDone).expect("ERROR 57014*", "Ready")
	c.send(query("SELECT count(*) FROM t")).expect("Columns*", "Row 100001", "SELECT 1", "Ready")
}

func TestStatementEndsWhenItsClientVanishes(t *testing.T) {
	c := connectWithRows(serve(t, func(c net.Conn) net.Conn { return slowConn{c.(*net.TCPConn)} })).send(flood)
	// The server cannot tell this from a close, and the test can still hear it.
	check(t, c.socket.(*net.TCPConn).CloseWrite())
	c.skipTo("ERROR 57014")
}

func TestCloseEndsEveryConnection(t *testing.T) {
	const farewell = "FATAL 57P01 terminating connection due to administrator command"
	s := serve(t)
	notReading, silent := connectWithRows(s), s.dial()
	notReading.send(flood).expect("Columns*")
	idle, copying, suspended, running := s.connect(), s.connect(), s.connect(), s.connect()
	copying.send(query("COPY t FROM STDIN"), copyData("1\n")).expect("CopyIn [0]")
	suspended.send(parse("", "SELECT k FROM t"), bind("", ""), execute("", 1), flush).skipTo("PortalSuspended")
	running.send(flood).expect("Columns*")
	closed := make(chan error)
	go func() { closed <- s.Close() }()
	idle.expect(farewell, "Closed")
	running.skipTo(farewell)
	check(t, <-closed)
	for _, c := range []*client{silent, copying, suspended} {
		c.expect(farewell, "Closed")
	}
	if socket, err := net.Dial("tcp", s.addr); err == nil {
		socket.Close()
		t.Error("the server still accepts")
	}
}

// spiedConn counts the server's writes, and panics when it reads a certain word.
type spiedConn struct {
	net.Conn
	writes *atomic.Int32
}

func (c spiedConn) Write(p []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(p)
}

func (c spiedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if strings.Contains(string(p[:n]), "a bug") {
		panic("a bug")
	}
	return n, err
}

func TestSmallAnswersTakeOneWrite(t *testing.T) {
	var writes atomic.Int32
	c := serve(t, func(c net.Conn) net.Conn { return spiedConn{c, &writes} }).connect(createTable, insertRows)
	c.send(query("SELECT * FROM t; SELECT 1")).skipTo("Ready")
	c.send(parse("", "SELECT * FROM t"), bind("", ""), describe('P', ""), execute("", 0), syncMessage).skipTo("Ready")
	if n := writes.Load(); n != 5 {
		t.Errorf("five exchanges took %d writes", n)
	}
}

func TestPanicCostsOneConnection(t *testing.T) {
	s := serve(t, func(c net.Conn) net.Conn { return spiedConn{c, new(atomic.Int32)} })
	bystander := s.connect(createTable)
	c := s.connect()
	c.send(query("COPY t FROM STDIN")).expect("CopyIn*")
	c.send(copyData("a bug")).expect("FATAL XX000 internal error: a bug", "Closed")
	bystander.send(query(insertRows)).expect("INSERT 0 3", "Ready")
}
