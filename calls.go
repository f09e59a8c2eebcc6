package troupe

import (
	"context"
	"database/sql"
	"io"
)

func (in *Instance) openCalls() {
	connector := in.connector(Session{})
	connector.isOneCall = true
	in.calls = sql.OpenDB(connector)
	in.calls.SetMaxIdleConns(0)
}

// Exec runs SQL as the superuser, and returns how many rows its last statement wrote or read.
// args are the values of $1, $2 and so on. Without any, query may hold several statements, which are one transaction.
//
// Each call of Exec, Query, QueryRow or Load has a session of its own, and any goroutine may make one.
// For settings and transactions that outlast a call, use [Instance.Connector].
func (in *Instance) Exec(ctx context.Context, query string, args ...any) (rows int64, err error) {
	result, err := in.calls.ExecContext(ctx, query, args...)
	if err != nil {
		return 0, in.callError(ctx, err)
	}
	return result.RowsAffected()
}

// Query is [Instance.Exec] for a statement that returns rows. They are computed as they are read, and must be closed.
func (in *Instance) Query(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	rows, err := in.calls.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, in.callError(ctx, err)
	}
	return rows, nil
}

// QueryRow is [Instance.Query] for a result's first row. Its Scan method reports any error.
func (in *Instance) QueryRow(ctx context.Context, query string, args ...any) *sql.Row {
	return in.calls.QueryRowContext(ctx, query, args...)
}

// Load runs a COPY ... FROM STDIN that reads input to its end, and returns how many rows it loaded.
// It loads all of them or none.
func (in *Instance) Load(ctx context.Context, copyFrom string, input io.Reader) (rows int64, err error) {
	return in.Exec(ctx, copyFrom, input)
}

// callError gives a SQLSTATE to what database/sql refuses before it asks the driver.
func (in *Instance) callError(ctx context.Context, err error) error {
	switch _, hasState := err.(*Error); {
	case hasState:
		return err
	case in.life.Err() != nil:
		return exported(errClosed, "")
	case ctx.Err() != nil:
		return exported(canceled(ctx), "")
	default:
		return err
	}
}
