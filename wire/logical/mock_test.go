package logical

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

func TestAnOldOrAbsentServer(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	go func() {
		if client, err := listener.Accept(); err == nil {
			defer client.Close()
			backend := pgproto3.NewBackend(client, client)
			backend.ReceiveStartupMessage()
			backend.Send(&pgproto3.AuthenticationOk{})
			backend.Send(&pgproto3.ParameterStatus{Name: "server_version", Value: "14.2 (Debian)"})
			backend.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
			backend.Flush()
		}
	}()
	connection := fmt.Sprintf("host=127.0.0.1 port=%d user=u password=sesame sslmode=disable", listener.Addr().(*net.TCPAddr).Port)
	_, err = Dialer{}.Dial(t.Context(), connection, "test")
	fails(t, err, sqlerr.FeatureNotSupported, "PostgreSQL 14.2", "15 or later")
	listener.Close()
	_, err = Dialer{}.Dial(t.Context(), connection, "test")
	fails(t, err, sqlerr.ConnectionFailure, listener.Addr().String(), "listen_addresses")
}

func frame(kind byte, body string) string {
	return string(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(body)+4))) + body
}

func be64(n uint64) string { return string(binary.BigEndian.AppendUint64(nil, n)) }

func logData(message string) string { return frame('d', "w"+be64(0)+be64(0)+be64(3000)+message) }

func keepalive(sent uint64) string { return frame('d', "k"+be64(sent)+be64(0)+"\x00") }

var (
	beginMessage    = "B" + be64(200) + be64(1000) + "\x00\x00\x00\x01"
	relationMessage = "R\x00\x00\x00\x07s\x00t\x00d\x00\x01\x01a\x00\x00\x00\x00\x19\xff\xff\xff\xff"
	updateMessage   = "U\x00\x00\x00\x07K\x00\x01t\x00\x00\x00\x01xN\x00\x01t\x00\x00\x00\x02yz"
	truncateMessage = "T\x00\x00\x00\x01\x00\x00\x00\x00\x07"
	commitMessage   = "C\x00" + be64(200) + be64(250) + be64(1000)
)

// fed returns a stream from 100 that reads what is written to a pipe.
func fed(t *testing.T) (*stream, net.Conn) {
	near, far := net.Pipe()
	t.Cleanup(func() { near.Close() })
	s := &stream{ctx: t.Context(), conn: &conn{server: &server{name: "mock"}}, sent: 100}
	s.reader.conn, s.reader.patience = &socket{Conn: near, in: bufio.NewReader(near)}, time.Minute
	s.in = bufio.NewReader(&s.reader)
	return s, far
}

func TestDeadlinesWithinMessagesLoseNothing(t *testing.T) {
	s, far := fed(t)
	var got []string
	for _, b := range []byte(keepalive(50) + logData(beginMessage) + logData("O"+be64(0)+"o\x00") + logData("Y") + logData(relationMessage) + frame('N', "\x00") +
		logData(updateMessage) + keepalive(250) + logData(truncateMessage) + logData(commitMessage) + keepalive(200) + keepalive(300)) {
		written := make(chan struct{})
		go func() {
			far.Write([]byte{b})
			close(written)
		}()
		for isWritten := false; !isWritten; {
			event, err := s.Next(time.Now())
			switch check(t, err); event.(type) {
			case nil:
			case *replication.Begin, *replication.Commit, *replication.Heartbeat:
				got = append(got, fmt.Sprint(spell(event), event))
			default:
				got = append(got, spell(event))
			}
			select {
			case <-written:
				isWritten = true
			default:
			}
		}
	}
	equal(t, fmt.Sprint(got), "[heartbeat&{0/64} begin&{0/C8 1 2ms} relation a:25/-1* update 'x' -> 'yz' truncate 1 commit&{0/FA} heartbeat&{0/FA} heartbeat&{0/12C}]")
}

func TestAMalformedStream(t *testing.T) {
	for _, c := range []struct {
		input, phrase string
		state         sqlerr.State
	}{
		{"d\x00\x00\x00\x03", "negative", sqlerr.ProtocolViolation},
		{frame('d', ""), "unknown", sqlerr.ProtocolViolation},
		{frame('d', "w"), "malformed", sqlerr.ProtocolViolation},
		{frame('d', "k"), "malformed", sqlerr.ProtocolViolation},
		{logData(beginMessage), "out of turn", sqlerr.ProtocolViolation},
		{logData("P"), "unknown", sqlerr.ProtocolViolation},
		{logData("I\x00\x00\x00\x08N\x00\x00"), "not been described", sqlerr.ProtocolViolation},
		{logData("I\x00\x00\x00\x07N\x00\x02nn"), "does not fit", sqlerr.ProtocolViolation},
		{logData("D\x00\x00\x00\x07N\x00\x01n"), "lacks its row", sqlerr.ProtocolViolation},
		{logData("I\x00\x00\x00\x07N\x00\x01b\x00\x00\x00\x00"), "not text", sqlerr.ProtocolViolation},
		{logData(updateMessage + "n"), "too long", sqlerr.ProtocolViolation},
		{"d\x10\x00\x00\x05" + logData(updateMessage)[headerBytes:], "row of s.t has 268435457 bytes", sqlerr.ProgramLimitExceeded},
		{logData(updateMessage)[:20], "EOF", sqlerr.ConnectionFailure},
		{frame('E', "C58P01\x00Mgone\x00\x00"), "source mock: gone", sqlerr.UndefinedFile},
	} {
		s, far := fed(t)
		go func() {
			far.Write([]byte(logData(beginMessage) + logData(relationMessage) + c.input))
			far.Close()
		}()
		var err error
		for err == nil {
			_, err = s.Next(time.Time{})
		}
		fails(t, err, c.state, c.phrase)
	}
}

func TestDamagedMessagesDoNotPanic(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, message := range []string{beginMessage, relationMessage, updateMessage, truncateMessage, commitMessage} {
		decode := func(damaged []byte) (replication.Event, error) {
			d := decoder{layouts: map[uint32]layout{7: {columns: 1}}, inTransaction: message != beginMessage}
			return d.decode(damaged, epoch)
		}
		for cut := range len(message) + 1 {
			if _, err := decode([]byte(message[:cut])); (err == nil) != (cut == len(message)) {
				t.Errorf("%d bytes of %q: %v", cut, message, err)
			}
		}
		for range 2000 {
			damaged := []byte(message)
			damaged[random.IntN(len(damaged))] = byte(random.Uint32())
			if event, _ := decode(damaged); event != nil && damaged[0] == 'U' {
				if change := event.(*replication.Change); len(change.New) != 1 || !bytes.Contains(damaged, change.New[0].Text) {
					t.Errorf("%q gives %s", damaged, spell(event))
				}
			}
		}
	}
}

func TestTablesAreSharedBySize(t *testing.T) {
	var tables []*replication.Published
	for i, megabytes := range []int64{1, 5, 9, 3, 0} {
		tables = append(tables, &replication.Published{SourceTable: catalog.SourceTable{Schema: "s", Name: fmt.Sprint(i)}, Bytes: megabytes << 20, Rows: -1})
	}
	unanalyzed := &replication.Published{SourceTable: catalog.SourceTable{Schema: "s", Name: "new"}, Rows: 1e6}
	equal(t, fmt.Sprint(shareOut(slices.Concat(tables, []*replication.Published{unanalyzed}), 3)), "[[s.new] [s.2 s.4] [s.1 s.3 s.0]]")
}
