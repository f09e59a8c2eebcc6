// Package harness starts servers for the black-box tests, and talks to them over the wire.
package harness

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// patience bounds a wait for something that should happen at once, even on a busy machine.
const patience = time.Minute

// Connect opens a connection as the superuser, until the test ends.
func Connect(t testing.TB, addr string, configure ...func(*pgconn.Config)) *pgconn.PgConn {
	t.Helper()
	host, port, err := net.SplitHostPort(addr)
	Check(t, err)
	config, err := pgconn.ParseConfig(fmt.Sprintf("host=%s port=%s user=troupe dbname=troupe sslmode=disable", host, port))
	Check(t, err)
	clear(config.RuntimeParams)
	for _, change := range configure {
		change(config)
	}
	conn, err := pgconn.ConnectConfig(t.Context(), config)
	Check(t, err)
	t.Cleanup(func() { conn.Conn().Close() })
	return conn
}

// Query runs SQL that must succeed, and returns the rows of its last statement as Lines does.
func Query(t testing.TB, conn *pgconn.PgConn, sql string) []string {
	t.Helper()
	results, err := conn.Exec(t.Context(), sql).ReadAll()
	if err != nil {
		t.Fatalf("%.200s: %v", sql, err)
	}
	return Lines(results[len(results)-1].Rows)
}

// Expect runs SQL that must give exactly these rows.
func Expect(t testing.TB, conn *pgconn.PgConn, sql string, rows ...string) {
	t.Helper()
	if got, want := strings.Join(Query(t, conn, sql), "\n"), strings.Join(rows, "\n"); got != want {
		t.Fatalf("%s\ngot:\n%s\nwant:\n%s", sql, got, want)
	}
}

// ExpectNoFailedCompaction looks at those that sys.compactions still lists.
func ExpectNoFailedCompaction(t testing.TB, conn *pgconn.PgConn) {
	t.Helper()
	Expect(t, conn, "SELECT table_name, kind, start_version, end_version, error FROM sys.compactions WHERE state = 'failed'")
}

// Lines prints each row with one space between its values, NULL as NULL and an empty string as (empty).
func Lines(rows [][][]byte) []string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		values := make([]string, len(row))
		for j, value := range row {
			switch {
			case value == nil:
				values[j] = "NULL"
			case len(value) == 0:
				values[j] = "(empty)"
			default:
				values[j] = string(value)
			}
		}
		lines[i] = strings.Join(values, " ")
	}
	return lines
}

// State returns the SQLSTATE that the server answered with, or "" if it sent no error.
func State(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually polls for the effect of background work that nothing announces.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}
