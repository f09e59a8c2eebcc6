package pg_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgproto3/v2"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/wire/pg"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type testServer struct {
	*pg.Server
	t    *testing.T
	addr string
}

// serve starts a server, whose side of each connection goes through wrap if that is given.
func serve(t *testing.T, wrap ...func(net.Conn) net.Conn) testServer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	return testServer{serveOn(t, wrappingListener{listener, wrap}, t.Output()), t, listener.Addr().String()}
}

func serveOn(t testing.TB, listener net.Listener, output io.Writer) *pg.Server {
	log := slog.New(slog.NewTextHandler(output, &slog.HandlerOptions{Level: slog.LevelWarn}))
	node, err := supervision.Start(supervision.Config{
		DataDir: t.TempDir(), MemoryBytes: 256 << 20, Threads: 2, Logger: log, Limits: supervision.DefaultLimits(),
	})
	check(t, err)
	server := pg.Serve(listener, node, log)
	t.Cleanup(func() { check(t, errors.Join(server.Close(), node.Stop())) })
	return server
}

type wrappingListener struct {
	net.Listener
	wrap []func(net.Conn) net.Conn
}

func (l wrappingListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err == nil && len(l.wrap) > 0 {
		socket = l.wrap[0](socket)
	}
	return socket, err
}

// client speaks in single messages, and sees each answer as one line.
type client struct {
	t      *testing.T
	socket net.Conn
	chunks pgproto3.ChunkReader
	key    pgproto3.BackendKeyData
	// lastError has what an error's line leaves out.
	lastError pgproto3.ErrorResponse
}

func (s testServer) dial() *client {
	socket, err := net.Dial("tcp", s.addr)
	check(s.t, err)
	s.t.Cleanup(func() { socket.Close() })
	check(s.t, socket.SetDeadline(time.Now().Add(time.Minute)))
	return &client{t: s.t, socket: socket, chunks: pgproto3.NewChunkReader(socket)}
}

// connect starts a session and runs the given statements.
func (s testServer) connect(setUp ...string) *client {
	s.t.Helper()
	c := s.dial()
	c.send(startup(pgproto3.ProtocolVersionNumber, "user", "troupe")).skipTo("Ready")
	for _, sql := range setUp {
		c.send(query(sql)).skipTo("Ready")
	}
	return c
}

type message interface {
	Encode(dst []byte) ([]byte, error)
}

// raw is sent as it is.
type raw string

func (r raw) Encode(dst []byte) ([]byte, error) { return append(dst, r...), nil }

func word(n int) string { return string(binary.BigEndian.AppendUint32(nil, uint32(n))) }

func framed(kind, body string) raw { return raw(kind + word(len(body)+4) + body) }

func startup(version int, parameters ...string) raw {
	return framed("", word(version)+strings.Join(append(parameters, "\x00"), "\x00"))
}

func query(sql string) message { return &pgproto3.Query{String: sql} }

func parse(name, sql string, oids ...uint32) message {
	return &pgproto3.Parse{Name: name, Query: sql, ParameterOIDs: oids}
}

func bind(portal, statement string, arguments ...string) *pgproto3.Bind {
	b := &pgproto3.Bind{DestinationPortal: portal, PreparedStatement: statement}
	for _, argument := range arguments {
		b.Parameters = append(b.Parameters, []byte(argument))
	}
	return b
}

func withFormats(b *pgproto3.Bind, arguments, results []int16) message {
	b.ParameterFormatCodes, b.ResultFormatCodes = arguments, results
	return b
}

func describe(kind byte, name string) message {
	return &pgproto3.Describe{ObjectType: kind, Name: name}
}

func execute(portal string, rows uint32) message {
	return &pgproto3.Execute{Portal: portal, MaxRows: rows}
}

func copyData(data string) message { return &pgproto3.CopyData{Data: []byte(data)} }

var syncMessage, flush, copyDone = &pgproto3.Sync{}, &pgproto3.Flush{}, &pgproto3.CopyDone{}

func (c *client) send(messages ...message) *client {
	c.t.Helper()
	var data []byte
	var err error
	for _, m := range messages {
		data, err = m.Encode(data)
		check(c.t, err)
	}
	_, err = c.socket.Write(data)
	check(c.t, err)
	return c
}

// expect reads one message for each line. A line that ends in * is a prefix.
func (c *client) expect(lines ...string) {
	c.t.Helper()
	for i, want := range lines {
		got := c.receive()
		if prefix, isPrefix := strings.CutSuffix(want, "*"); got != want && !(isPrefix && strings.HasPrefix(got, prefix)) {
			c.t.Fatalf("after %q\n got %q\nwant %q", lines[:i], got, want)
		}
	}
}

// skipTo reads up to a line with the given prefix, and returns those before it, among which is no error.
func (c *client) skipTo(prefix string) (skipped []string) {
	c.t.Helper()
	for {
		line := c.receive()
		switch {
		case strings.HasPrefix(line, prefix):
			return skipped
		case line == "Closed" || strings.HasPrefix(line, "ERROR") || strings.HasPrefix(line, "FATAL"):
			c.t.Fatalf("got %q before %q", line, prefix)
		}
		skipped = append(skipped, line)
	}
}

func (c *client) receive() string {
	c.t.Helper()
	header, err := c.chunks.Next(5)
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		return "Closed"
	}
	check(c.t, err)
	body, err := c.chunks.Next(int(binary.BigEndian.Uint32(header[1:])) - 4)
	check(c.t, err)
	if header[0] == 'v' {
		return fmt.Sprintf("Negotiate %q", body)
	}
	whole := pgproto3.NewChunkReader(strings.NewReader(string(header) + string(body)))
	received, err := pgproto3.NewFrontend(whole, nil).Receive()
	check(c.t, err)
	return c.line(received)
}

func (c *client) line(received pgproto3.BackendMessage) string {
	switch m := received.(type) {
	case *pgproto3.ReadyForQuery:
		return strings.TrimSuffix("Ready "+string(m.TxStatus), " I")
	case *pgproto3.CommandComplete:
		return string(m.CommandTag)
	case *pgproto3.ErrorResponse:
		c.lastError = *m
		return m.Severity + " " + m.Code + " " + m.Message
	case *pgproto3.NoticeResponse:
		return m.Severity + " " + m.Code + " " + m.Message
	case *pgproto3.ParameterStatus:
		return m.Name + "=" + m.Value
	case *pgproto3.BackendKeyData:
		c.key = *m
		return "Key"
	case *pgproto3.ParameterDescription:
		return fmt.Sprint("Parameters ", m.ParameterOIDs)
	case *pgproto3.CopyInResponse:
		return fmt.Sprint("CopyIn ", m.ColumnFormatCodes)
	case *pgproto3.CopyOutResponse:
		return fmt.Sprint("CopyOut ", m.ColumnFormatCodes)
	case *pgproto3.CopyData:
		return "CopyData " + string(m.Data)
	case *pgproto3.RowDescription:
		line := "Columns"
		for _, f := range m.Fields {
			line += fmt.Sprintf(" %s:%d", f.Name, f.DataTypeOID)
			if f.TypeModifier != -1 {
				line += fmt.Sprintf("(%d)", f.TypeModifier)
			}
			if f.Format == 1 {
				line += "b"
			}
		}
		return line
	case *pgproto3.DataRow:
		line := "Row"
		for _, value := range m.Values {
			if value == nil {
				value = []byte("NULL")
			}
			line += " " + string(value)
		}
		return line
	default:
		return strings.TrimPrefix(fmt.Sprintf("%T", m), "*pgproto3.")
	}
}
