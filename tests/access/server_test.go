package access

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
	"github.com/troupe-db/troupe/wire/pg"
)

// server is a node that serves loopback. admin is the superuser, connected before any password was set.
type server struct {
	t       *testing.T
	addr    string
	logFile string
	admin   *pgconn.PgConn
	node    *supervision.Node
}

func serve(t *testing.T, admission pg.Admission, setUp string) *server {
	s := &server{t: t, logFile: filepath.Join(t.TempDir(), "log")}
	var err error
	s.node, err = supervision.Start(supervision.Config{DataDir: t.TempDir(), MemoryBytes: 256 << 20, Threads: 2, Logger: s.logger(), Limits: supervision.DefaultLimits()})
	harness.Check(t, err)
	t.Cleanup(func() { harness.Check(t, s.node.Stop()) })
	s.addr = s.listen(admission, func(l net.Listener) net.Listener { return l })
	s.admin = harness.Connect(t, s.addr)
	harness.Query(t, s.admin, setUp)
	return s
}

func (s *server) logger() *slog.Logger {
	file, err := os.OpenFile(s.logFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	harness.Check(s.t, err)
	s.t.Cleanup(func() { file.Close() })
	return slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

func (s *server) listen(admission pg.Admission, wrap func(net.Listener) net.Listener) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(s.t, err)
	served := admission.Serve(wrap(listener), s.node, s.logger())
	s.t.Cleanup(func() { harness.Check(s.t, served.Close()) })
	return listener.Addr().String()
}

// connect takes libpq's keywords, which override the defaults.
func connect(t *testing.T, addr, keywords string) (*pgconn.PgConn, error) {
	host, port, err := net.SplitHostPort(addr)
	harness.Check(t, err)
	conn, err := pgconn.Connect(t.Context(), fmt.Sprintf("host=%s port=%s user=troupe dbname=troupe sslmode=disable password='' %s", host, port, keywords))
	if err == nil {
		t.Cleanup(func() { conn.Conn().Close() })
	}
	return conn, err
}

func (s *server) as(keywords string) *pgconn.PgConn {
	s.t.Helper()
	conn, err := connect(s.t, s.addr, keywords)
	harness.Check(s.t, err)
	return conn
}

// refuses returns the error with which the server ends a connection.
func refuses(t *testing.T, addr, keywords, state string) *pgconn.PgError {
	t.Helper()
	_, err := connect(t, addr, keywords)
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || refusal.Code != state {
		t.Fatalf("%s: got %v, want %s", keywords, err, state)
	}
	return refusal
}

func fails(t *testing.T, conn *pgconn.PgConn, sql, state string) *pgconn.PgError {
	t.Helper()
	_, err := conn.Exec(t.Context(), sql).ReadAll()
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || failure.Code != state {
		t.Fatalf("%s: got %v, want %s", sql, err, state)
	}
	return failure
}
