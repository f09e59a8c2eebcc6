package pins

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
	"github.com/troupe-db/troupe/wire/pg"
)

// Every pin is written and opened at these times, so nothing in it ever expires.
var (
	writtenAt = time.Date(2031, time.April, 9, 12, 0, 0, 0, time.UTC)
	openedAt  = writtenAt.Add(30 * time.Minute)
)

// datedHost has a clock that runs from a given time, and timers that can be stopped.
type datedHost struct {
	host.Host
	ahead   time.Duration
	stopped atomic.Bool
}

func (h *datedHost) Now() time.Time { return time.Now().Add(h.ahead).Round(0) }

func (h *datedHost) After(delay time.Duration, fire func()) (cancel func()) {
	return h.Host.After(delay, func() {
		if !h.stopped.Load() {
			fire()
		}
	})
}

// node serves SQL. It runs no Kafka job, so the address in a pinned one is never called.
type node struct {
	*supervision.Node
	t      *testing.T
	config supervision.Config
	ahead  time.Duration
	host   *datedHost
	addr   string
	conn   *pgconn.PgConn
	stop   func()
}

func startNode(t *testing.T, config supervision.Config, at time.Time) *node {
	config.MemoryBytes, config.Logger = 256<<20, slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	n := &node{t: t, config: config, ahead: time.Until(at)}
	n.start()
	return n
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	return listener
}

func (n *node) start() {
	t := n.t
	n.host = &datedHost{Host: host.NewMachine(2), ahead: n.ahead}
	n.config.Host = n.host
	started, err := supervision.Start(n.config)
	harness.Check(t, err)
	if n.config.Cluster != nil {
		harness.Check(t, started.AwaitAdmission())
	}
	listener := listen(t)
	server := pg.Serve(listener, started, n.config.Logger)
	n.Node, n.addr, n.stop = started, listener.Addr().String(), sync.OnceFunc(func() {
		harness.Check(t, server.Close())
		harness.Check(t, started.Stop())
	})
	t.Cleanup(n.stop)
	n.conn = n.connect("troupe", superuserPassword)
}

// superuserPassword is the one that build.sql sets.
const superuserPassword = "pinned"

func (n *node) connect(user, password string) *pgconn.PgConn {
	return harness.Connect(n.t, n.addr, func(c *pgconn.Config) { c.User, c.Password = user, password })
}

func (n *node) restart() {
	n.stop()
	n.start()
}

func (n *node) query(sql string) []string {
	n.t.Helper()
	return harness.Query(n.t, n.conn, sql)
}

// tables returns the full name of each one that has tablets, in any database.
func (n *node) tables() (names []string) {
	for _, database := range n.query("SHOW DATABASES") {
		n.query("USE " + database)
		names = append(names, n.query("SELECT DISTINCT format('%I.%I.%I', current_database(), schema_name, table_name) FROM sys.tablets ORDER BY 1")...)
	}
	n.query("USE troupe")
	return names
}

func (n *node) onEveryTable(command string) {
	n.t.Helper()
	for _, table := range n.tables() {
		n.query(command + " " + table)
	}
}

// ask returns a statement's rows in sorted order, or its SQLSTATE. A long answer is given as its digest.
func (n *node) ask(question string) string {
	conn, sql, columns := n.conn, question, []string(nil)
	if command, query, _ := strings.Cut(question, " | "); strings.HasPrefix(question, `\`) {
		switch words := strings.Fields(command); words[0] {
		case `\only`:
			sql, columns = query, words[1:]
		case `\login`:
			sql, conn = query, n.connect(words[1], words[2])
		}
	}
	results, err := conn.Exec(n.t.Context(), sql).ReadAll()
	if err != nil {
		n.t.Logf("%s: %v", sql, err)
		return "ERROR " + harness.State(err)
	}
	result := results[len(results)-1]
	for row, values := range result.Rows {
		if columns != nil {
			result.Rows[row] = nil
		}
		for _, name := range columns {
			at := slices.IndexFunc(result.FieldDescriptions, func(f pgconn.FieldDescription) bool { return f.Name == name })
			result.Rows[row] = append(result.Rows[row], values[at])
		}
	}
	answer := strings.Join(slices.Sorted(slices.Values(harness.Lines(result.Rows))), "\n")
	switch {
	case len(result.Rows) == 0:
		return result.CommandTag.String()
	case len(answer) > 3000 || len(result.Rows) > 60 || strings.Contains(answer, "\n\n"):
		return fmt.Sprintf("%d rows, SHA-256 %x", len(result.Rows), sha256.Sum256([]byte(answer)))
	}
	return answer
}

const divider = "\n----\n"

// record returns questions with their answers, and a blank line after each.
func (n *node) record(questions []string) string {
	var text strings.Builder
	for _, question := range questions {
		text.WriteString(question + divider + n.ask(question) + "\n\n")
	}
	return text.String()
}

func (n *node) recordTables() string {
	var questions []string
	for _, table := range n.tables() {
		questions = append(questions, "TABLE "+table)
	}
	return n.record(questions)
}

// expect asks what was recorded.
func (n *node) expect(when, recorded string) {
	n.t.Helper()
	for record := range strings.SplitSeq(strings.TrimSuffix(recorded, "\n\n"), "\n\n") {
		question, want, _ := strings.Cut(record, divider)
		if got := n.ask(question); got != want {
			n.t.Errorf("%s: %s\ngot:\n%s\nwant:\n%s", when, question, got, want)
		}
	}
}
