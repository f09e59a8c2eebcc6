package pg

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgproto3/v2"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

var errShutdown = sqlerr.New(sqlerr.AdminShutdown, "terminating connection due to administrator command")

// fatalError marks an error after which the two sides may no longer agree on where they are.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

func malformed(format string, args ...any) error {
	return fatalError{sqlerr.New(sqlerr.ProtocolViolation, format, args...)}
}

func connectionLost(cause error) error {
	return fatalError{sqlerr.New(sqlerr.ConnectionFailure, "connection to client lost: %w", cause)}
}

func isFatal(err error) bool {
	_, marked := errors.AsType[fatalError](err)
	return marked || sqlerr.Is(err, sqlerr.AdminShutdown)
}

// stoppedByServer reports whether err is the effect of the server's interrupt.
func (c *conn) stoppedByServer(err error) bool {
	return c.server.closing.Load() && (sqlerr.Is(err, sqlerr.QueryCanceled) || sqlerr.Is(err, sqlerr.ConnectionFailure))
}

// terminated returns why the session was ended from outside the connection, or nil.
func (c *conn) terminated() error {
	if c.session == nil {
		return nil
	}
	return c.session.Terminated()
}

func (c *conn) sendError(severity string, err error) {
	e := sqlerr.From(err)
	if e.State == sqlerr.InternalError || e.State == sqlerr.DataCorrupted || e.State == sqlerr.IOError {
		c.server.log.Error("a statement failed", "state", e.State, "error", e.Message)
	}
	c.out.send(&pgproto3.ErrorResponse{
		Severity: severity, SeverityUnlocalized: severity, Code: string(e.State),
		Message: clean(e.Message), Detail: clean(e.Detail), Hint: clean(e.Hint), Where: clean(e.Where),
		TableName: e.Table, ColumnName: e.Column, ConstraintName: e.Constraint, Routine: e.Routine,
		Position: characterPosition(c.sql, e.Position),
	})
}

func (c *conn) sendNotice(n sqlerr.Notice) {
	if !c.session.Settings().Sends(n.Warning) {
		return
	}
	severity := "NOTICE"
	if n.Warning {
		severity = "WARNING"
	}
	c.out.send(&pgproto3.NoticeResponse{
		Severity: severity, SeverityUnlocalized: severity, Code: string(n.State), Message: clean(n.Message), Detail: clean(n.Detail),
	})
}

// clean keeps quoted input from ending a protocol string early, or failing a client's decoder.
func clean(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// characterPosition converts a 1-based byte position, in which 0 means none.
func characterPosition(sql string, position int) int32 {
	if position < 1 || position > len(sql)+1 {
		return 0
	}
	return int32(utf8.RuneCountInString(sql[:position-1]) + 1)
}

// checkEncoding refuses what PostgreSQL refuses in any text from a client.
func checkEncoding(text string) error {
	if utf8.ValidString(text) && strings.IndexByte(text, 0) < 0 {
		return nil
	}
	for {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || (r == utf8.RuneError && size == 1) {
			return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x%02x`, text[0])
		}
		text = text[size:]
	}
}
