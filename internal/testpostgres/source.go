//go:build unix

package testpostgres

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// SourcePassword is that of a Source's superuser, who is named source.
const SourcePassword = "sesame-4417"

// Source is a server to subscribe to. It asks everyone for a password, and its text sorts by bytes, as Troupe's does.
type Source struct {
	*Server
	databases atomic.Int32
}

// StartSource has wal_level=logical and fsync=off unless a setting, which is name=value, says otherwise.
func StartSource(t testing.TB, version int, settings ...string) *Source {
	t.Helper()
	s := New(t, version, append([]string{"wal_level=logical", "max_replication_slots=40", "max_wal_senders=40"}, settings...)...)
	s.Put("password", SourcePassword)
	s.Run("initdb", "-D", "data", "-U", "source", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync")
	s.Start()
	return &Source{Server: s}
}

// Connection returns the superuser's connection string.
func (s *Source) Connection(database string) string {
	return fmt.Sprintf("host=127.0.0.1 port=%s user=source password=%s dbname=%s sslmode=disable", s.Port, SourcePassword, database)
}

// Database makes an empty one, and returns its name. Parallel tests may call it.
func (s *Source) Database(t testing.TB) (name string) {
	t.Helper()
	name = fmt.Sprintf("db%d", s.databases.Add(1))
	conn, err := pgconn.Connect(context.Background(), s.Connection("postgres"))
	check(t, err)
	defer conn.Close(context.Background())
	// The default strategy writes the whole template to the log, which every open stream must then read.
	check(t, conn.Exec(context.Background(), "CREATE DATABASE "+name+" STRATEGY file_copy").Close())
	return name
}
