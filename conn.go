package troupe

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"strings"
	"time"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/supervision"
)

// conn is a session as database/sql sees it. Method calls and requests use it too.
type conn struct {
	*connector
	session *supervision.Session
}

var _ interface {
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.NamedValueChecker
	driver.Pinger
	driver.SessionResetter
	driver.Validator
} = (*conn)(nil)

// The statuses of a session, as PostgreSQL's protocol spells them.
const (
	idle   = 'I'
	failed = 'E'
)

// cancelInterval is how often a cancel is repeated, since one misses a statement that is just starting.
const cancelInterval = 10 * time.Millisecond

// do runs work on behalf of sql, and interrupts it if ctx ends. An error fails the open transaction.
func (c *conn) do(ctx context.Context, sql string, work func() error) error {
	err := c.interruptibly(ctx, work)
	if err == nil {
		return nil
	}
	switch state := sqlerr.From(err).State; {
	case state == sqlerr.QueryCanceled && ctx.Err() != nil:
		err = canceled(ctx)
	case state == sqlerr.InternalError || state == sqlerr.DataCorrupted || state == sqlerr.IOError:
		c.instance.config.Logger.Error("a statement failed", "state", state, "error", err)
	}
	c.session.Fail()
	c.session.Sync() // After Fail it can only roll back.
	return exported(err, sql)
}

func (c *conn) interruptibly(ctx context.Context, work func() error) error {
	if ctx.Done() == nil {
		return work()
	}
	if ctx.Err() != nil {
		return canceled(ctx)
	}
	// The send waits for the last cancel to have gone out, so that none reaches a later statement.
	ended := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		for {
			c.session.Cancel()
			select {
			case <-ended:
				return
			case <-time.After(cancelInterval):
			}
		}
	})
	defer func() {
		if !stop() {
			ended <- struct{}{}
		}
	}()
	return work()
}

func (c *conn) Prepare(sql string) (driver.Stmt, error) {
	return c.PrepareContext(context.Background(), sql)
}

func (c *conn) PrepareContext(ctx context.Context, sql string) (driver.Stmt, error) {
	s := &statement{conn: c, sql: sql}
	if err := c.do(ctx, sql, s.describe); err != nil {
		return nil, err
	}
	return s, nil
}

func (c *conn) ExecContext(ctx context.Context, sql string, args []driver.NamedValue) (driver.Result, error) {
	return (&statement{conn: c, sql: sql}).ExecContext(ctx, args)
}

func (c *conn) QueryContext(ctx context.Context, sql string, args []driver.NamedValue) (driver.Rows, error) {
	return (&statement{conn: c, sql: sql}).QueryContext(ctx, args)
}

// CheckNamedValue lets every argument through, to be converted once its parameter's type is known.
func (c *conn) CheckNamedValue(*driver.NamedValue) error { return nil }

func (c *conn) run(ctx context.Context, sql string) error {
	_, err := c.ExecContext(ctx, sql, nil)
	return err
}

func (c *conn) Ping(ctx context.Context) error { return c.run(ctx, "SELECT") }

// IsValid keeps out of the pool a connection whose user has left a transaction open.
func (c *conn) IsValid() bool { return !c.isGone() && c.session.Status() == idle }

// ResetSession has the pool replace a connection that was terminated while it lay there.
func (c *conn) ResetSession(context.Context) error {
	if c.isGone() {
		return driver.ErrBadConn
	}
	return nil
}

func (c *conn) isGone() bool { return c.session.Terminated() != nil || c.instance.life.Err() != nil }

func (c *conn) Close() error {
	c.session.Close()
	return nil
}

func (c *conn) Begin() (driver.Tx, error) { return c.BeginTx(context.Background(), driver.TxOptions{}) }

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	begin := "BEGIN"
	switch level := sql.IsolationLevel(options.Isolation); level {
	case sql.LevelDefault:
	case sql.LevelReadUncommitted, sql.LevelReadCommitted, sql.LevelRepeatableRead, sql.LevelSerializable:
		begin += " ISOLATION LEVEL " + strings.ToUpper(level.String())
	case sql.LevelSnapshot:
		begin += " ISOLATION LEVEL REPEATABLE READ"
	default:
		return nil, exported(sqlerr.Unsupported("the isolation level %s", level), "")
	}
	if options.ReadOnly {
		begin += " READ ONLY"
	}
	if err := c.run(ctx, begin); err != nil {
		return nil, err
	}
	return transaction{c}, nil
}

type transaction struct{ conn *conn }

// Commit reports the rollback that SQL's COMMIT makes of a failed transaction without a word.
func (t transaction) Commit() error {
	hasFailed := t.conn.session.Status() == failed
	if err := t.conn.run(context.Background(), "COMMIT"); err != nil || !hasFailed {
		return err
	}
	return exported(sqlerr.New(sqlerr.InFailedTransaction, "the transaction had failed, and was rolled back"), "")
}

func (t transaction) Rollback() error { return t.conn.run(context.Background(), "ROLLBACK") }
