package pg

import (
	"github.com/jackc/pgproto3/v2"

	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/supervision"
)

// query serves the simple protocol. Its statements are one transaction, unless they say otherwise.
// A syntax error anywhere runs nothing; any other error stops the rest.
func (c *conn) query(message *pgproto3.Query) error {
	c.session.Deallocate("")
	c.closePortal("")
	if err := c.pointInto(message.String); err != nil {
		return err
	}
	statements, err := c.session.Parse(message.String)
	if err != nil {
		return err
	}
	if len(statements) == 0 {
		c.out.send(&pgproto3.EmptyQueryResponse{})
		return c.session.Sync()
	}
	if len(statements) > 1 {
		c.session.Gather()
	}
	for i, parsed := range statements {
		if c.server.closing.Load() {
			return errShutdown
		}
		result, err := c.runToEnd(parsed)
		if err == nil && i == len(statements)-1 {
			// A client takes the last tag for word of the commit.
			err = c.session.Sync()
		}
		if err != nil {
			return err
		}
		c.complete(result)
		if err := c.out.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
}

// pointInto makes a text that the client has sent the one that the positions of errors refer to.
func (c *conn) pointInto(sql string) error {
	err := checkEncoding(sql)
	if err == nil {
		c.sql = sql
	}
	return err
}

func (c *conn) runToEnd(parsed parse.Statement) (supervision.Result, error) {
	execution, err := c.session.Execute(parsed, nil)
	if err != nil {
		return supervision.Result{}, err
	}
	defer execution.Close()
	var formats formatCodes
	if execution.Binary {
		formats = formatCodes{binaryFormat}
	}
	if returnsRows(execution) {
		c.describeRows(execution.Columns, formats)
	}
	return c.run(execution, formats)
}
