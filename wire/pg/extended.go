package pg

import (
	"slices"

	"github.com/jackc/pgproto3/v2"

	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// statement is a prepared statement. Its parameter and result types never change.
type statement struct {
	sql     string
	parsed  parse.Statement // Nil for an empty query.
	params  []parameter
	columns []bind.Column // Nil if it returns no rows.
}

// portal is a statement with its arguments.
type portal struct {
	statement *statement
	arguments []expr.Const
	// run has an execution from the portal's start until it is done.
	run  run
	done bool
}

func (c *conn) parse(message *pgproto3.Parse) error {
	if message.Name == "" {
		delete(c.statements, "")
	}
	parsed, err := c.parseText(message.Query)
	if err != nil {
		return err
	}
	if len(parsed) > 1 {
		return sqlerr.New(sqlerr.SyntaxError, "cannot insert multiple commands into a prepared statement")
	}
	declared, err := declaredTypes(message.ParameterOIDs)
	if err != nil {
		return err
	}
	s := &statement{sql: message.Query}
	description := bind.Description{Params: declared}
	if len(parsed) == 1 {
		s.parsed = parsed[0]
		if description, err = c.session.Describe(s.parsed, declared); err != nil {
			return err
		}
	}
	s.columns = description.Columns
	s.params = parametersOf(message.ParameterOIDs, description.Params)
	if c.statements[message.Name] != nil {
		return sqlerr.New(sqlerr.DuplicatePreparedStatement, `prepared statement "%s" already exists`, message.Name)
	}
	c.statements[message.Name] = s
	c.out.send(&pgproto3.ParseComplete{})
	return nil
}

func (c *conn) bind(message *pgproto3.Bind) error {
	s, err := c.findStatement(message.PreparedStatement)
	if err != nil {
		return err
	}
	name, values := message.DestinationPortal, message.Parameters
	if n := len(message.ParameterFormatCodes); n > 1 && n != len(values) {
		return sqlerr.New(sqlerr.ProtocolViolation, "bind message has %d parameter formats but %d parameters", n, len(values))
	}
	if len(values) != len(s.params) {
		return sqlerr.New(sqlerr.ProtocolViolation, `bind message supplies %d parameters, but prepared statement "%s" requires %d`,
			len(values), message.PreparedStatement, len(s.params))
	}
	if name != "" && c.portals[name] != nil {
		return sqlerr.New(sqlerr.DuplicateCursor, `cursor "%s" already exists`, name)
	}
	c.closePortal(name)
	p := &portal{statement: s, run: run{formats: message.ResultFormatCodes}}
	if p.arguments, err = c.decodeArguments(name, s.params, values, message.ParameterFormatCodes); err != nil {
		return err
	}
	c.portals[name] = p
	if s.columns != nil {
		if err := c.prepareRows(p); err != nil {
			return err
		}
	}
	c.out.send(&pgproto3.BindComplete{})
	return nil
}

// prepareRows starts a query, which as in PostgreSQL takes its snapshot at Bind. A statement with RETURNING must wait for Execute.
func (c *conn) prepareRows(p *portal) (err error) {
	s := p.statement
	switch s.parsed.(type) {
	case *parse.Insert, *parse.Update, *parse.Delete:
		err = c.checkDescription(s)
	default:
		err = c.start(p)
	}
	if err != nil {
		return err
	}
	if n := len(p.run.formats); n > 1 && n != len(s.columns) {
		return sqlerr.New(sqlerr.ProtocolViolation, "bind message has %d result formats but query has %d columns", n, len(s.columns))
	}
	return p.run.formats.validate()
}

func (c *conn) start(p *portal) (err error) {
	s := p.statement
	if p.run.execution, err = c.session.Execute(s.parsed, p.arguments); err != nil || s.columns == nil {
		return err
	}
	return s.checkResult(p.run.execution.Columns)
}

func (c *conn) checkDescription(s *statement) error {
	_, declared := splitParameters(s.params)
	current, err := c.session.Describe(s.parsed, declared)
	if err != nil {
		return err
	}
	return s.checkResult(current.Columns)
}

// checkResult keeps a client from reading rows by a description that DDL has outdated.
func (s *statement) checkResult(current []bind.Column) error {
	same := func(a, b bind.Column) bool { return a.Name == b.Name && pgtype.OID(a.Type) == pgtype.OID(b.Type) }
	if !slices.EqualFunc(s.columns, current, same) {
		return sqlerr.New(sqlerr.FeatureNotSupported, "cached plan must not change result type")
	}
	return nil
}

func (c *conn) describe(message *pgproto3.Describe) error {
	switch message.ObjectType {
	case 'S':
		return c.describeStatement(message.Name)
	case 'P':
		p, err := c.findPortal(message.Name)
		if err == nil {
			c.describeRows(p.statement.columns, p.run.formats)
		}
		return err
	default:
		return sqlerr.New(sqlerr.ProtocolViolation, "invalid DESCRIBE message subtype %d", message.ObjectType)
	}
}

func (c *conn) describeStatement(name string) error {
	s, err := c.findStatement(name)
	if err != nil {
		return err
	}
	oids, _ := splitParameters(s.params)
	c.out.send(&pgproto3.ParameterDescription{ParameterOIDs: oids})
	if s.columns != nil {
		if err := c.checkDescription(s); err != nil {
			return err
		}
	}
	c.describeRows(s.columns, nil)
	return nil
}

func (c *conn) execute(message *pgproto3.Execute) error {
	p, err := c.findPortal(message.Portal)
	if err != nil {
		return err
	}
	switch s := p.statement; {
	case s.parsed == nil:
		c.out.send(&pgproto3.EmptyQueryResponse{})
		return nil
	case p.done && s.columns == nil:
		return sqlerr.New(sqlerr.ObjectNotInState, `portal "%s" cannot be run`, message.Portal)
	case p.done:
		c.complete(p.run.result, 0)
		return nil
	case p.run.execution == nil:
		if err := c.start(p); err != nil {
			return err
		}
	}
	// The limit is signed on the wire, and none unless it is positive.
	if p.done, err = c.advance(&p.run, int64(max(int32(message.MaxRows), 0))); p.done {
		p.run.close()
	}
	return err
}

func (c *conn) close(message *pgproto3.Close) error {
	switch message.ObjectType {
	case 'S':
		delete(c.statements, message.Name)
	case 'P':
		c.closePortal(message.Name)
	default:
		return sqlerr.New(sqlerr.ProtocolViolation, "invalid CLOSE message subtype %d", message.ObjectType)
	}
	c.out.send(&pgproto3.CloseComplete{})
	return nil
}

// findStatement also makes the statement the one that errors point into.
func (c *conn) findStatement(name string) (*statement, error) {
	switch s := c.statements[name]; {
	case s != nil:
		c.sql = s.sql
		return s, nil
	case name == "":
		return nil, sqlerr.New(sqlerr.InvalidStatementName, "unnamed prepared statement does not exist")
	default:
		return nil, sqlerr.New(sqlerr.InvalidStatementName, `prepared statement "%s" does not exist`, name)
	}
}

// findPortal also makes the portal's statement the one that errors point into.
func (c *conn) findPortal(name string) (*portal, error) {
	p := c.portals[name]
	if p == nil {
		return nil, sqlerr.New(sqlerr.InvalidCursorName, `portal "%s" does not exist`, name)
	}
	c.sql = p.statement.sql
	return p, nil
}

func (c *conn) closePortal(name string) {
	if p := c.portals[name]; p != nil {
		delete(c.portals, name)
		p.run.close()
	}
}

func (c *conn) closePortals() {
	for name := range c.portals {
		c.closePortal(name)
	}
}
