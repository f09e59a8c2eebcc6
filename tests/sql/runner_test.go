package sql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

// recordTimeout turns a hang into a failure that names its line.
const recordTimeout = time.Minute

type configuration struct {
	name     string
	threads  int
	extended bool
	limit    func(*supervision.Limits)
}

var configurations = []configuration{
	{name: "default", threads: 2},
	{name: "segments", threads: 1, limit: func(l *supervision.Limits) { l.SmallWriteBytes = 0 }},
	{name: "tiny", threads: 4, limit: func(l *supervision.Limits) {
		l.SmallWriteBytes, l.TailBytes, l.TailRowsets, l.SegmentRows, l.IdleTablet = 256, 512, 2, 3, time.Millisecond
		l.SpillBytes = 4 << 10
	}},
	{name: "extended", threads: 2, extended: true},
}

// inCluster names the configuration of three nodes, which counts as default too.
const inCluster = "cluster"

// runner holds one script's node and connections.
type runner struct {
	t        *testing.T
	extended bool
	addr     string
	// restart stops the node and starts it again.
	restart func() (addr string)
	// limits are those of the next start. They are nil in a cluster.
	limits *supervision.Limits
	// client is the one in use.
	*client
	clients map[string]*client
}

type client struct {
	conn     *pgconn.PgConn
	extended bool
	notices  []string
	// outcome is set while a statement waits.
	outcome chan error
}

func newRunner(t *testing.T, c configuration) *runner {
	config := supervision.Config{DataDir: t.TempDir(), MemoryBytes: 256 << 20, Threads: c.threads, Limits: supervision.DefaultLimits()}
	if c.limit != nil {
		c.limit(&config.Limits)
	}
	addr, stop := harness.StartNode(t, config)
	r := &runner{t: t, extended: c.extended, limits: &config.Limits, restart: func() string {
		stop()
		addr, stop = harness.StartNode(t, config)
		return addr
	}}
	return r.at(addr)
}

// at forgets all connections, and opens the first.
func (r *runner) at(addr string) *runner {
	r.addr, r.clients = addr, map[string]*client{}
	r.use("a")
	return r
}

func (r *runner) use(name string) {
	if c := r.clients[name]; c == nil || c.conn.IsClosed() {
		c = &client{extended: r.extended}
		c.conn = harness.Connect(r.t, r.addr, func(config *pgconn.Config) {
			config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { c.notices = append(c.notices, n.Code+" "+n.Message) }
		})
		r.clients[name] = c
	}
	r.client = r.clients[name]
}

// run returns how the server's answer differs from the record's.
func (r *runner) run(rec record) error {
	switch {
	case rec.kind == "connection":
		if c := r.clients[rec.name]; c != nil && c.outcome != nil {
			r.client = c
			defer func() { c.outcome = nil }()
			return <-c.outcome
		}
		r.use(rec.name)
	case r.outcome != nil:
		return errors.New("the connection's last statement is still waiting")
	case rec.kind == "restart":
		if rec.segmentRows > 0 {
			r.limits.SegmentRows = rec.segmentRows
		}
		r.at(r.restart())
	case rec.kind == "disconnect":
		return r.conn.Conn().Close()
	case rec.waits:
		return r.leaveWaiting(rec)
	default:
		return r.send(r.t.Context(), rec)
	}
	return nil
}

// leaveWaiting starts a statement, and returns once the server shows that it waits.
func (r *runner) leaveWaiting(rec record) error {
	c, outcome, observer := r.client, make(chan error, 1), harness.Connect(r.t, r.addr)
	defer observer.Close(r.t.Context())
	question := fmt.Sprintf("SELECT 1 FROM pg_stat_activity WHERE pid = %d AND wait_event_type = 'Lock'", c.conn.PID())
	go func() {
		if err := c.send(r.t.Context(), rec); err != nil {
			outcome <- fmt.Errorf("line %d, after its wait: %w", rec.line, err)
		}
		close(outcome)
	}()
	for len(harness.Query(r.t, observer, question)) == 0 {
		select {
		case err := <-outcome:
			return errors.Join(errors.New("it did not wait"), err)
		case <-time.After(time.Millisecond):
		}
	}
	c.outcome = outcome
	return nil
}

func (c *client) send(ctx context.Context, rec record) error {
	ctx, cancel := context.WithTimeout(ctx, recordTimeout)
	defer cancel()
	c.notices = nil
	switch rec.kind {
	case "copy in":
		var data io.Reader = strings.NewReader(rec.data())
		if c.extended {
			data = iotest.OneByteReader(data) // Chunks may end anywhere, even inside a character.
		}
		_, err := c.conn.CopyFrom(ctx, data, rec.sql)
		return checkError(rec, err)
	case "copy out":
		var data strings.Builder
		if _, err := c.conn.CopyTo(ctx, &data, rec.sql); err != nil {
			return checkError(rec, err)
		}
		return compare([]string{fmt.Sprintf("%q", data.String())}, []string{fmt.Sprintf("%q", rec.data())})
	}
	result, err := c.execute(ctx, rec.sql)
	switch {
	case err != nil || rec.state != "":
		return checkError(rec, err)
	case rec.notices:
		return compare(c.notices, rec.body)
	case rec.tag != "":
		return compare([]string{result.CommandTag.String()}, []string{rec.tag})
	case rec.kind == "query":
		return checkRows(rec, result)
	default:
		return nil
	}
}

func (c *client) execute(ctx context.Context, sql string) (*pgconn.Result, error) {
	if c.extended {
		if _, err := c.conn.Prepare(ctx, "", sql, nil); err != nil {
			return nil, err
		}
		result := c.conn.ExecPrepared(ctx, "", nil, nil, nil).Read()
		return result, result.Err
	}
	results, err := c.conn.Exec(ctx, sql).ReadAll()
	if err != nil {
		return nil, err
	}
	if len(results) != 1 {
		return nil, fmt.Errorf("the record has %d statements, not one", len(results))
	}
	return results[0], nil
}

func checkError(rec record, err error) error {
	e, isServers := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil && rec.state != "":
		return errors.New("it succeeded")
	case !isServers:
		return err
	}
	text := strings.Join([]string{e.Message, e.Detail, e.Hint, e.Where}, " | ")
	if e.Code != rec.state || !strings.Contains(text, rec.errorText) {
		return fmt.Errorf("it failed with %s: %s", e.Code, text)
	}
	return nil
}

func checkRows(rec record, result *pgconn.Result) error {
	if len(result.Rows) > 0 && len(result.Rows[0]) != rec.columns {
		return fmt.Errorf("it returned %d columns", len(result.Rows[0]))
	}
	got, want := harness.Lines(result.Rows), rec.body
	if rec.rowsort {
		got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	}
	return compare(got, want)
}

// compare joins lines first, so that a value may span several.
func compare(gotLines, wantLines []string) error {
	if got, want := strings.Join(gotLines, "\n"), strings.Join(wantLines, "\n"); got != want {
		return fmt.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	return nil
}
