package pg

import (
	"github.com/jackc/pgproto3/v2"

	"github.com/troupe-db/troupe/internal/sql/parse"
)

// query serves the simple protocol. A syntax error anywhere runs nothing; any other error stops the rest.
func (c *conn) query(message *pgproto3.Query) error {
	delete(c.statements, "")
	c.closePortal("")
	statements, err := c.parseText(message.String)
	if err != nil {
		return err
	}
	if len(statements) == 0 {
		c.out.send(&pgproto3.EmptyQueryResponse{})
	}
	for _, parsed := range statements {
		if c.server.closing.Load() {
			return errShutdown
		}
		if err := c.runToEnd(parsed); err != nil {
			return err
		}
		if err := c.out.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) parseText(sql string) ([]parse.Statement, error) {
	if err := checkEncoding(sql); err != nil {
		return nil, err
	}
	c.sql = sql
	return c.session.Parse(sql)
}

func (c *conn) runToEnd(parsed parse.Statement) error {
	execution, err := c.session.Execute(parsed, nil)
	if err != nil {
		return err
	}
	run := run{execution: execution}
	defer execution.Close()
	if run.returnsRows() {
		c.describeRows(execution.Columns, nil)
	}
	_, err = c.advance(&run, 0)
	return err
}
