package troupe

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"log/slog"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/supervision"
)

// statement is a text of SQL, which is parsed and described when it is first needed.
type statement struct {
	conn *conn
	sql  string

	parsed      []parse.Statement
	params      []types.Type
	isDescribed bool
	repetition  supervision.Repetition
}

// readBytes is how much of a COPY's input is read at a time.
const readBytes = 64 << 10

var (
	errOutlastsCall = sqlerr.New(sqlerr.FeatureNotSupported, "a setting, prepared statement, cursor or transaction cannot outlast this call, whose session ends with it").
			WithHint("Put all the statements in one call, or use a Connector.")
	errNoInput   = sqlerr.New(sqlerr.InvalidParameterValue, "COPY FROM STDIN was given no input").WithHint("Use Load, or give an io.Reader as the only argument.")
	errNotCopyIn = sqlerr.New(sqlerr.InvalidParameterValue, "input was given, but the last statement is not COPY FROM STDIN")
)

func (s *statement) parse() (err error) {
	if s.parsed != nil {
		return nil
	}
	if err := types.CheckEncoding([]byte(s.sql)); err != nil {
		return err
	}
	s.parsed, err = s.conn.session.Parse(s.sql)
	return err
}

// describe infers the types of the parameters. Several statements have none, and may depend on each other.
func (s *statement) describe() error {
	if err := s.parse(); err != nil || s.isDescribed || len(s.parsed) != 1 {
		return err
	}
	description, err := s.conn.session.Describe(s.parsed[0], nil)
	s.params, s.isDescribed = description.Params, err == nil
	return err
}

// start runs every statement but the last to its end, and returns the execution of the last, if there is one.
func (s *statement) start(ctx context.Context, args []driver.NamedValue) (*supervision.Execution, error) {
	if s.parsed != nil {
		s.conn.session.Note(s.sql)
	} else if err := s.parse(); err != nil {
		return nil, err
	}
	var input io.Reader
	if len(args) == 1 {
		if input, _ = args[0].Value.(io.Reader); input != nil {
			args = nil
		}
	}
	params, err := s.arguments(args)
	if err == nil {
		err = s.check(input != nil)
	}
	if err != nil || len(s.parsed) == 0 {
		return nil, err
	}
	session, last := s.conn.session, len(s.parsed)-1
	if last > 0 {
		session.Gather()
	}
	for _, earlier := range s.parsed[:last] {
		execution, err := session.Execute(earlier, nil)
		if err == nil {
			_, err = s.finish(execution)
		}
		if err == nil && ctx.Err() != nil {
			err = canceled(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	s.repetition.TextBytes = len(s.sql)
	execution, err := session.Repeat(&s.repetition, s.parsed[last], params)
	if err != nil || !execution.CopyIn {
		return execution, err
	}
	if err := feed(ctx, execution, input); err != nil {
		execution.Close()
		return nil, err
	}
	return execution, nil
}

// check refuses, before anything has run, what this kind of call cannot carry out.
func (s *statement) check(hasInput bool) error {
	takesInput := false
	for i, parsed := range s.parsed {
		isLast := i == len(s.parsed)-1
		switch parsed := parsed.(type) {
		case *parse.Copy:
			if parsed.Outside != nil {
				continue
			}
			if !parsed.From {
				return sqlerr.Unsupported("COPY TO STDOUT outside a network connection").WithHint("Query the rows instead, or copy them to a file.")
			}
			if takesInput = true; !isLast || !hasInput {
				return errNoInput
			}
		case *parse.Set, *parse.Use, *parse.Prepare, *parse.Declare:
			if isLast && s.conn.isOneCall && s.conn.session.Status() == idle && !s.beginsTransaction() {
				return errOutlastsCall
			}
		}
	}
	if hasInput && !takesInput {
		return errNotCopyIn
	}
	return nil
}

func (s *statement) beginsTransaction() bool {
	return slices.ContainsFunc(s.parsed, func(parsed parse.Statement) bool {
		_, isTransaction := parsed.(*parse.Transaction)
		return isTransaction
	})
}

func (s *statement) endsTransaction() bool {
	return slices.ContainsFunc(s.parsed, func(parsed parse.Statement) bool {
		control, isControl := parsed.(*parse.Transaction)
		return isControl && (control.Verb == parse.Commit || control.Verb == parse.Rollback)
	})
}

func (s *statement) arguments(args []driver.NamedValue) ([]expr.Const, error) {
	if len(args) > 0 {
		if len(s.parsed) > 1 {
			return nil, sqlerr.New(sqlerr.SyntaxError, "several statements in one call cannot take arguments")
		}
		if err := s.describe(); err != nil {
			return nil, err
		}
	}
	if len(args) != len(s.params) {
		return nil, sqlerr.New(sqlerr.ProtocolViolation, "%d arguments were given for %d parameters", len(args), len(s.params))
	}
	return constants(s.conn.session.Clock(), s.params, args)
}

func feed(ctx context.Context, execution *supervision.Execution, input io.Reader) error {
	for buffer := make([]byte, readBytes); ; {
		n, readErr := input.Read(buffer)
		switch err := execution.Write(buffer[:n]); {
		case err != nil:
			return err
		case ctx.Err() != nil:
			return canceled(ctx)
		case readErr == io.EOF:
			return nil
		case readErr != nil:
			return sqlerr.New(sqlerr.QueryCanceled, "COPY from stdin failed: %w", readErr)
		}
	}
}

// finish waits for the end of one of the statements.
func (s *statement) finish(execution *supervision.Execution) (supervision.Result, error) {
	defer execution.Close()
	result, err := execution.Finish()
	for _, notice := range result.Notices {
		level := slog.LevelInfo
		if notice.Warning {
			level = slog.LevelWarn
		}
		s.conn.instance.config.Logger.Log(context.Background(), level, notice.Message, "state", notice.State)
	}
	return result, err
}

// commit follows the last of the statements.
func (s *statement) commit() error {
	session := s.conn.session
	if err := session.Sync(); err != nil || !s.conn.isOneCall || s.conn.keepsTransactions || session.Status() == idle {
		return err
	}
	return errOutlastsCall
}

func (s *statement) query(ctx context.Context, args []driver.NamedValue, dropsRows bool) (*rows, error) {
	r := &rows{statement: s, ctx: ctx}
	err := s.conn.do(ctx, s.sql, func() (err error) {
		if r.execution, err = s.start(ctx, args); r.execution == nil {
			return err
		}
		if r.columns = r.execution.Columns; r.columns == nil || dropsRows {
			return r.end()
		}
		return nil
	})
	return r, err
}

func (s *statement) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	r, err := s.query(ctx, args, true)
	if err != nil {
		return nil, err
	}
	return driver.RowsAffected(r.count), nil
}

func (s *statement) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	r, err := s.query(ctx, args, false)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// NumInput leaves the counting to arguments, since a COPY's input is no parameter.
func (s *statement) NumInput() int { return -1 }

func (s *statement) Close() error { return nil }

// database/sql calls neither Exec nor Query on a statement that takes a context.

func (s *statement) Exec([]driver.Value) (driver.Result, error) { return nil, errors.ErrUnsupported }
func (s *statement) Query([]driver.Value) (driver.Rows, error)  { return nil, errors.ErrUnsupported }
