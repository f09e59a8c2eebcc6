package pg_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"testing"
	"time"

	"github.com/jackc/pgproto3/v2"
)

// scripted is a client that says all it has to say and goes. It needs no port, of which fuzzing would use up all.
type scripted struct {
	net.Conn
	input  io.Reader
	output bytes.Buffer
	closed chan struct{}
}

func (s *scripted) Read(p []byte) (int, error)     { return s.input.Read(p) }
func (s *scripted) Write(p []byte) (int, error)    { return s.output.Write(p) }
func (*scripted) RemoteAddr() net.Addr             { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }
func (*scripted) SetDeadline(time.Time) error      { return nil }
func (*scripted) SetReadDeadline(time.Time) error  { return nil }
func (*scripted) SetWriteDeadline(time.Time) error { return nil }

func (s *scripted) Close() error {
	close(s.closed)
	return nil
}

type scriptedListener chan net.Conn

func (l scriptedListener) Accept() (net.Conn, error) {
	if socket, ok := <-l; ok {
		return socket, nil
	}
	return nil, net.ErrClosed
}

func (scriptedListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }

func (l scriptedListener) Close() error {
	close(l)
	return nil
}

// converse returns the messages that answer an input, none of which may be cut or tell of a bug.
func (l scriptedListener) converse(t *testing.T, input []byte) (kinds []byte) {
	client := &scripted{input: bytes.NewReader(input), closed: make(chan struct{})}
	l <- client
	<-client.closed
	for rest := client.output.Bytes(); len(rest) > 0; {
		if len(rest) < 5 || int(binary.BigEndian.Uint32(rest[1:])) >= len(rest) {
			t.Fatalf("the answer ends in %q", rest)
		}
		end := 1 + binary.BigEndian.Uint32(rest[1:])
		if rest[0] == 'E' && bytes.Contains(rest[:end], []byte("\x00CXX")) {
			t.Fatalf("%q", rest[:end])
		}
		kinds, rest = append(kinds, rest[0]), rest[end:]
	}
	return kinds
}

// separator stands in for the lengths of messages, which mutation would hardly ever leave right.
const separator = "\xfe"

func FuzzMessages(f *testing.F) {
	const setUp = "CREATE TEMP TABLE t (k INT PRIMARY KEY, v TEXT);" + insertRows
	const copyHeader = "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	seeds := [][]message{
		{query(setUp), parse("s", "SELECT * FROM t WHERE k > $1"), describe('S', "s"), bind("p", "s", "0"), describe('P', "p"), execute("p", 1), flush, execute("p", 0), syncMessage},
		{query(setUp + "; BEGIN; DECLARE c CURSOR WITH HOLD FOR TABLE t; SAVEPOINT a"), parse("", "FETCH 2 c"), bind("f", ""), execute("f", 1), execute("c", 1),
			&pgproto3.Close{ObjectType: 'P', Name: "c"}, execute("f", 1), syncMessage, query("ROLLBACK TO a; COMMIT; DISCARD ALL")},
		{query(setUp + "; PREPARE p AS UPDATE t SET v = $1 RETURNING *"), parse("", "EXECUTE p('x')"), bind("", ""), execute("", 1), query("DEALLOCATE p")},
		{query(setUp + "; COPY t FROM STDIN (FORMAT csv)"), copyData("4,\"a"), copyData("\"\n"), copyDone, query("COPY t TO STDOUT BINARY")},
		{query(setUp + "; COPY t FROM STDIN BINARY"), copyData(copyHeader + "\x00\x02" + word(4) + word(9) + word(1) + "a\xff\xff"), copyDone},
		{query("SELECT set_config('a.b', 'c', true); RESET ALL"), &pgproto3.CopyFail{Message: "no"}, framed("F", ""), &pgproto3.Terminate{}},
	}
	for oid, value := range map[uint32]string{
		1700: "\x00\x01\x00\x00\x00\x00\x00\x02\x00\x07", 1186: word(0) + word(1) + word(2) + word(3), 1184: word(0) + word(1), 3802: "\x01[1]",
		1007: word(1) + word(0) + word(23) + word(1) + word(1) + word(4) + word(7), 1082: word(1), 2205: word(1259), 22: word(0) + word(0) + word(21),
	} {
		seeds = append(seeds, []message{parse("", "SELECT $1, $1::text", oid), withFormats(bind("", "", value), []int16{1}, []int16{1}), execute("", 0), syncMessage})
	}
	for _, messages := range seeds {
		var whole, separated []byte
		for _, m := range messages {
			encoded, err := m.Encode(nil)
			check(f, err)
			whole, separated = append(whole, encoded...), append(append(append(separated, separator...), encoded[0]), encoded[5:]...)
		}
		f.Add(separated, true)
		f.Add(whole[:len(whole)-1], false)
	}

	listener := make(scriptedListener)
	serveOn(f, listener, io.Discard)
	hello := startup(version3, "user", "troupe", "statement_timeout", "200")
	f.Fuzz(func(t *testing.T, data []byte, isSeparated bool) {
		input := []byte(hello)
		if !isSeparated {
			input = append(input, data...)
		}
		for m := range bytes.SplitSeq(data, []byte(separator)) {
			if isSeparated && len(m) > 0 {
				input = append(input, framed(string(m[:1]), string(m[1:]))...)
			}
		}
		if kinds := listener.converse(t, input); !bytes.Contains(kinds, []byte("KZ")) {
			t.Fatalf("the server no longer takes connections: %q", kinds)
		}
	})
}

func FuzzStartup(f *testing.F) {
	f.Add([]byte(word(version3) + "user\x00troupe\x00options\x00-c search_path=a,\\ b --TimeZone=+3\x00a.b\x00c\x00\x00"))
	f.Add([]byte(word(version3+2) + "user\x00troupe\x00_pq_.x\x00on\x00DateStyle\x00ISO\x00lock_timeout\x001s\x00\x00"))
	f.Add([]byte(word(80877102) + word(1) + word(2)))
	listener := make(scriptedListener)
	serveOn(f, listener, io.Discard)
	f.Fuzz(func(t *testing.T, packet []byte) {
		// The answer to a request for encryption is a bare byte.
		if !bytes.HasPrefix(packet, []byte(word(80877103))) && !bytes.HasPrefix(packet, []byte(word(80877104))) {
			listener.converse(t, []byte(framed("", string(packet))))
		}
	})
}
