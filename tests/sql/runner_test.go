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

// runner holds one script's node and connection.
type runner struct {
	t        *testing.T
	config   supervision.Config
	extended bool
	stop     func()
	conn     *pgconn.PgConn
	notices  []string
}

func newRunner(t *testing.T, c configuration) *runner {
	r := &runner{t: t, extended: c.extended, config: supervision.Config{
		DataDir: t.TempDir(), MemoryBytes: 256 << 20, Threads: c.threads, Limits: supervision.DefaultLimits(),
	}}
	if c.limit != nil {
		c.limit(&r.config.Limits)
	}
	r.start()
	return r
}

func (r *runner) start() {
	var addr string
	addr, r.stop = harness.StartNode(r.t, r.config)
	r.conn = harness.Connect(r.t, addr, func(c *pgconn.Config) {
		c.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { r.notices = append(r.notices, n.Code+" "+n.Message) }
	})
}

// run returns how the server's answer differs from the record's.
func (r *runner) run(rec record) error {
	ctx, cancel := context.WithTimeout(r.t.Context(), recordTimeout)
	defer cancel()
	r.notices = nil
	switch rec.kind {
	case "restart":
		r.stop()
		r.start()
		return nil
	case "copy in":
		var data io.Reader = strings.NewReader(rec.data())
		if r.extended {
			data = iotest.OneByteReader(data) // Chunks may end anywhere, even inside a character.
		}
		_, err := r.conn.CopyFrom(ctx, data, rec.sql)
		return checkError(rec, err)
	case "copy out":
		var data strings.Builder
		if _, err := r.conn.CopyTo(ctx, &data, rec.sql); err != nil {
			return checkError(rec, err)
		}
		return compare([]string{fmt.Sprintf("%q", data.String())}, []string{fmt.Sprintf("%q", rec.data())})
	}
	result, err := r.execute(ctx, rec.sql)
	switch {
	case err != nil || rec.state != "":
		return checkError(rec, err)
	case rec.notices:
		return compare(r.notices, rec.body)
	case rec.tag != "":
		return compare([]string{result.CommandTag.String()}, []string{rec.tag})
	case rec.kind == "query":
		return checkRows(rec, result)
	default:
		return nil
	}
}

func (r *runner) execute(ctx context.Context, sql string) (*pgconn.Result, error) {
	if r.extended {
		if _, err := r.conn.Prepare(ctx, "", sql, nil); err != nil {
			return nil, err
		}
		result := r.conn.ExecPrepared(ctx, "", nil, nil, nil).Read()
		return result, result.Err
	}
	results, err := r.conn.Exec(ctx, sql).ReadAll()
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
