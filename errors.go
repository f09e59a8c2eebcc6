package troupe

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Error is how a statement failed. Find it with [errors.As].
type Error struct {
	// Code is the SQLSTATE, such as "23505", with PostgreSQL's meaning.
	Code    string
	Message string
	// Detail, Hint and Where may be empty. Where gives the context, such as the line of a COPY.
	Detail, Hint, Where string
	// Table, with Column or Constraint, names the rule that a row broke, if one did.
	Table, Column, Constraint string
	// Position counts the characters of the SQL from 1, or is 0.
	Position int

	cause error
}

func (e *Error) Error() string { return e.Message + " (SQLSTATE " + e.Code + ")" }

// SQLState returns Code, by the method that the errors of pgx and lib/pq also have.
func (e *Error) SQLState() string { return e.Code }

// Unwrap returns the error of the context, the reader or the disk that made the statement fail, if one did.
func (e *Error) Unwrap() error { return e.cause }

var errClosed = sqlerr.New(sqlerr.AdminShutdown, "the instance is closed")

// canceled is the error of a statement whose context has ended.
func canceled(ctx context.Context) error {
	if errors.Is(context.Cause(ctx), errClosed) {
		return errClosed
	}
	return sqlerr.New(sqlerr.QueryCanceled, "canceling statement: %w", ctx.Err())
}

// withHint is for a failed start, whose message is all that gets printed.
func withHint(err error) error {
	if hint := sqlerr.From(err).Hint; hint != "" {
		return fmt.Errorf("%w. %s", err, hint)
	}
	return err
}

// exported turns the engine's error about sql into an *Error.
func exported(err error, sql string) error {
	e := sqlerr.From(err)
	out := &Error{Code: string(e.State), Message: e.Message, Detail: e.Detail, Hint: e.Hint, Where: e.Where, cause: e.Cause}
	out.Table, out.Column, out.Constraint = e.Table, e.Column, e.Constraint
	if e.Position > 0 && e.Position <= len(sql)+1 {
		out.Position = utf8.RuneCountInString(sql[:e.Position-1]) + 1
	}
	return out
}
