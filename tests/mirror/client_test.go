//go:build clients && unix

package mirror

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// plainOutput has the source print values as Troupe does, whatever a script has set for its database.
const plainOutput = " TimeZone=UTC DateStyle=ISO,MDY IntervalStyle=postgres extra_float_digits=1 bytea_output=hex client_encoding=UTF8" +
	" search_path=public statement_timeout=0 idle_in_transaction_session_timeout=0 idle_session_timeout=0 default_transaction_read_only=off"

func troupeURL(addr, database string) string {
	return "postgres://troupe@" + addr + "/" + database + "?sslmode=disable&TimeZone=UTC"
}

// client is a connection to either side.
type client struct {
	t       *testing.T
	conn    *pgconn.PgConn
	notices string
}

func connect(t *testing.T, connection string) *client {
	t.Helper()
	config, err := pgconn.ParseConfig(connection)
	harness.Check(t, err)
	c := &client{t: t}
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { c.notices += spell((*pgconn.PgError)(notice)) + "\n" }
	c.conn, err = pgconn.ConnectConfig(t.Context(), config)
	harness.Check(t, err)
	t.Cleanup(func() { c.conn.Conn().Close() })
	return c
}

// spell gives all that a server has said of an error.
func spell(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return fmt.Sprint(e.Code, " ", e.Message, " ", e.Detail, " ", e.Hint)
	}
	return err.Error()
}

// result is that of the last statement.
func (c *client) result(sql string) (*pgconn.Result, error) {
	ctx, cancel := context.WithTimeout(c.t.Context(), 2*time.Minute)
	defer cancel()
	var last *pgconn.Result
	results := c.conn.Exec(ctx, sql)
	for results.NextResult() {
		// Read leaves the columns out if there are no rows.
		columns := slices.Clone(results.ResultReader().FieldDescriptions())
		last = results.ResultReader().Read()
		last.FieldDescriptions = columns
	}
	if err := results.Close(); err != nil {
		return nil, fmt.Errorf("%.200s: %w", sql, err)
	}
	return last, nil
}

func (c *client) rows(sql string) ([]string, error) {
	result, err := c.result(sql)
	if err != nil {
		return nil, err
	}
	return harness.Lines(result.Rows), nil
}

func (c *client) must(sql string) []string {
	c.t.Helper()
	rows, err := c.rows(sql)
	if err != nil {
		c.t.Fatal(err, "\n", spell(err))
	}
	return rows
}

// await asks until it gets these rows.
func (c *client) await(sql string, want ...string) {
	c.t.Helper()
	eventually(c.t, func() error {
		rows, err := c.rows(sql)
		if err == nil && !slices.Equal(rows, want) {
			err = fmt.Errorf("%s gives %q, not %q", sql, rows, want)
		}
		return err
	})
}

// eventually rests longer after a costly check, since many tests wait at once and the servers need the cores.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	harness.Eventually(t, func() error {
		began := time.Now()
		err := check()
		if err != nil {
			time.Sleep(min(20*time.Since(began), 200*time.Millisecond))
		}
		return err
	})
}
