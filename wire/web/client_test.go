package web_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/wire/pg"
	"github.com/troupe-db/troupe/wire/web"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// server is a node with both its ports, and a superuser's SQL connection.
type server struct {
	t       *testing.T
	dir     string
	node    *supervision.Node
	web     *web.Server
	addr    string
	sqlAddr string
	sql     *pgconn.PgConn
	client  *http.Client
	stop    func()
	log     *failingLog
}

// failingLog can report a failure of a sync that has succeeded.
type failingLog struct {
	meta.Log
	fails atomic.Bool
}

func (l *failingLog) Append(index uint64, record []byte) error {
	if err := l.Log.Append(index, record); err != nil || !l.fails.Load() {
		return err
	}
	return errors.New("the disk is gone")
}

func serve(t *testing.T, setUp string) *server {
	t.Parallel()
	s := serveFolder(t, t.TempDir(), web.Admission{})
	s.query(setUp)
	return s
}

func listen() net.Listener { return must(net.Listen("tcp", "127.0.0.1:0")) }

var quiet = slog.New(slog.DiscardHandler)

func serveFolder(t *testing.T, dir string, admission web.Admission) *server {
	limits := supervision.DefaultLimits()
	limits.PieceBytes = 16 << 10
	s := &server{t: t, dir: dir, client: &http.Client{Transport: &http.Transport{ExpectContinueTimeout: time.Minute, MaxIdleConnsPerHost: 100}}}
	storage := must(supervision.OpenFolder(dir, 0, quiet))
	s.log = &failingLog{Log: storage.Log}
	storage.Log = s.log
	s.node = must(supervision.Start(supervision.Config{Storage: storage, MemoryBytes: 256 << 20, Threads: 2, Limits: limits}))
	sqlListener, listener := listen(), listen()
	sql := pg.Admission{MaxConnections: admission.MaxConnections}.Serve(sqlListener, s.node, quiet)
	s.web, s.addr, s.sqlAddr = admission.Serve(listener, s.node, quiet), listener.Addr().String(), sqlListener.Addr().String()
	s.stop = sync.OnceFunc(func() {
		s.client.CloseIdleConnections()
		for _, err := range []error{s.web.Close(), sql.Close(), s.node.Stop()} {
			if err != nil && !s.log.fails.Load() {
				t.Error(err)
			}
		}
	})
	t.Cleanup(s.stop)
	s.sql = s.connect("troupe")
	return s
}

func (s *server) restart() *server {
	s.stop()
	return serveFolder(s.t, s.dir, web.Admission{})
}

func (s *server) connect(user string) *pgconn.PgConn {
	conn := must(pgconn.Connect(s.t.Context(), fmt.Sprintf("postgres://%s@%s/troupe?sslmode=disable", user, s.sqlAddr)))
	s.t.Cleanup(func() { conn.Conn().Close() })
	return conn
}

// query returns the last statement's rows, as in "1 a; 2 NULL".
func (s *server) query(sql string) string {
	s.t.Helper()
	results, err := s.sql.Exec(s.t.Context(), sql).ReadAll()
	if err != nil {
		s.t.Fatalf("%s: %v", sql, err)
	}
	var rows []string
	for _, row := range results[len(results)-1].Rows {
		for i := range row {
			if row[i] == nil {
				row[i] = []byte("NULL")
			}
		}
		rows = append(rows, string(bytes.Join(row, []byte(" "))))
	}
	return strings.Join(rows, "; ")
}

func (s *server) expect(sql, want string) {
	s.t.Helper()
	if got := s.query(sql); got != want {
		s.t.Errorf("%s\ngot  %s\nwant %s", sql, got, want)
	}
}

func (s *server) await(sql, want string) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); s.query(sql) != want; time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("%s: got %s, want %s", sql, s.query(sql), want)
		}
	}
}

// answer has the fields of all kinds of reply.
type answer struct {
	code   int
	header http.Header
	text   string

	TxnID                                                                       int64
	Label, Comment, TwoPhaseCommit, Status, ExistingJobStatus, Message          string
	ErrorURL, FirstErrorMsg, Msg                                                string
	GroupCommit                                                                 bool
	NumberTotalRows, NumberLoadedRows, NumberFilteredRows, NumberUnselectedRows int
	LoadBytes                                                                   int
	Notices                                                                     []string
	Data                                                                        json.RawMessage
}

func answerOf(response *http.Response, err error) answer {
	if err != nil {
		return answer{text: err.Error()}
	}
	defer response.Body.Close()
	text := must(io.ReadAll(response.Body))
	a := answer{code: response.StatusCode, header: response.Header, text: string(text)}
	if response.Header.Get("Content-Type") == "application/json" && !bytes.HasPrefix(text, []byte(`{"columns"`)) {
		must(0, json.Unmarshal(text, &a))
	}
	return a
}

// call takes headers as curl does. Two are its own: "as" has a user and a password, or is empty for none; and "Host".
func (s *server) call(method, path string, body io.Reader, headers ...string) answer {
	return answerOf(s.do(method, path, body, headers...))
}

func (s *server) do(method, path string, body io.Reader, headers ...string) (*http.Response, error) {
	request := must(http.NewRequestWithContext(s.t.Context(), method, "http://"+s.addr+path, body))
	request.SetBasicAuth("troupe", "")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ":")
		switch user, password, _ := strings.Cut(value, ":"); {
		case name == "Host":
			request.Host = value
		case name != "as":
			request.Header[name] = append(request.Header[name], value)
		case value == "":
			request.Header.Del("Authorization")
		default:
			request.SetBasicAuth(user, password)
		}
	}
	return s.client.Do(request)
}

const loadPath = "/api/troupe/t/_stream_load"

func (s *server) load(body string, headers ...string) answer {
	return s.call("PUT", loadPath, strings.NewReader(body), headers...)
}

// chunked hides a body's length.
func chunked(body string) io.Reader { return io.MultiReader(strings.NewReader(body)) }

func (s *server) succeeds(a answer) answer {
	s.t.Helper()
	if a.code != http.StatusOK || a.Status != "Success" {
		s.t.Errorf("got %d %s", a.code, a.text)
	}
	return a
}

func (s *server) fails(a answer, cause string) answer {
	s.t.Helper()
	if a.code != http.StatusOK || a.Status != "Fail" || !strings.Contains(a.Message+a.Msg, cause) || a.NumberLoadedRows != 0 {
		s.t.Errorf("want a failure with %q, got %d %s", cause, a.code, a.text)
	}
	return a
}

func (s *server) says(a answer, code int, text string) {
	s.t.Helper()
	if a.code != code || !strings.Contains(a.text, text) {
		s.t.Errorf("want %d with %q, got %d %s", code, text, a.code, a.text)
	}
}

func (s *server) settle(headers ...string) answer {
	return s.call("PUT", "/api/troupe/_stream_load_2pc", nil, headers...)
}

func (s *server) expectState(label, want string) {
	s.t.Helper()
	if a := s.call("GET", "/api/troupe/get_load_state?label="+label, nil); a.Msg != "success" || string(a.Data) != `"`+want+`"` {
		s.t.Errorf("label %s: want %s, got %s", label, want, a.text)
	}
}

// upload is a load that a test writes byte by byte.
type upload struct {
	*net.TCPConn
	in *bufio.Reader
}

func (s *server) begin(headers ...string) upload { return s.beginTo("PUT "+loadPath, headers...) }

func (s *server) beginTo(route string, headers ...string) upload {
	socket := must(net.Dial("tcp", s.addr)).(*net.TCPConn)
	s.t.Cleanup(func() { socket.Close() })
	socket.SetDeadline(time.Now().Add(time.Minute))
	fmt.Fprintf(socket, "%s HTTP/1.1\r\nHost: %s\r\nAuthorization: Basic dHJvdXBlOg==\r\n%s\r\n\r\n", route, s.addr, strings.Join(headers, "\r\n"))
	return upload{socket, bufio.NewReader(socket)}
}

// start returns once the server waits for chunks.
func (s *server) start(headers ...string) upload {
	s.t.Helper()
	u := s.begin(append(headers, "Transfer-Encoding: chunked", "Expect: 100-continue")...)
	if a := u.answer(); a.code != http.StatusContinue {
		s.t.Fatalf("got %d %s", a.code, a.text)
	}
	return u
}

func (u upload) chunk(data string) { fmt.Fprintf(u, "%x\r\n%s\r\n", len(data), data) }

func (u upload) finish() answer {
	u.chunk("")
	return u.answer()
}

func (u upload) answer() answer { return answerOf(http.ReadResponse(u.in, nil)) }

// lines returns rows for (k INT, v TEXT).
func lines(count int) string {
	var text []byte
	for k := range count {
		text = fmt.Appendf(text, "%d\trow %d\n", k, k*7919)
	}
	return string(text)
}
