// Package sqlerr carries errors and notices to clients in PostgreSQL's terms.
package sqlerr

import (
	"errors"
	"fmt"
)

// Error is a failure that a client can act on.
type Error struct {
	State   State
	Message string
	Detail  string
	Hint    string
	// Where gives the context, such as the line of a COPY.
	Where string
	// Table, with Column or Constraint, names the rule that a row broke.
	Table, Column, Constraint string
	// Routine is set where drivers tell errors apart by the PostgreSQL function that raises them.
	Routine string
	// Position is a 1-based byte offset into the statement's text, or 0.
	// The protocol counts characters; the wire converts.
	Position int
	// Cause is the fault of the environment behind this error, if any.
	Cause error
}

// New formats an error. As with fmt.Errorf, %w names its cause.
func New(state State, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{State: state, Message: err.Error(), Cause: errors.Unwrap(err)}
}

// Unsupported refuses a feature by name.
func Unsupported(format string, args ...any) *Error {
	return New(FeatureNotSupported, "%s is not supported", fmt.Sprintf(format, args...))
}

// NullIn refuses a NULL in a NOT NULL column.
func NullIn(table, column string) *Error {
	return New(NotNullViolation, `null value in column "%s" of relation "%s" violates not-null constraint`, column, table).OfColumn(table, column)
}

// Damaged reports stored bytes that fail their checksum or make no sense.
func Damaged(file string, offset int64, reason string) *Error {
	return New(DataCorrupted, "file %q is damaged at offset %d: %s", file, offset, reason)
}

// From returns the *Error in err's chain. Any other error is an internal one.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return &Error{State: InternalError, Message: err.Error(), Cause: err}
}

// Is reports whether err carries the given state.
func Is(err error, state State) bool {
	return err != nil && From(err).State == state
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.Cause }

// At returns a copy that points at a position, unless e already points somewhere.
func (e Error) At(position int) *Error {
	if e.Position == 0 {
		e.Position = position
	}
	return &e
}

// WithHint returns a copy that says what to try.
func (e Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return &e
}

// WithDetail returns a copy that says more of what happened.
func (e Error) WithDetail(format string, args ...any) *Error {
	e.Detail = fmt.Sprintf(format, args...)
	return &e
}

// OfColumn returns a copy that names a column.
func (e Error) OfColumn(table, column string) *Error {
	e.Table, e.Column = table, column
	return &e
}

// OfConstraint returns a copy that names a constraint.
func (e Error) OfConstraint(table, constraint string) *Error {
	e.Table, e.Constraint = table, constraint
	return &e
}

// Notice is a remark on a statement that succeeds.
type Notice struct {
	State   State
	Message string
	Detail  string
	// Warning says that the statement is probably a mistake.
	Warning bool
}

// Noticef formats a notice.
func Noticef(state State, format string, args ...any) Notice {
	return Notice{State: state, Message: fmt.Sprintf(format, args...)}
}
