package pg

import (
	"cmp"

	"github.com/jackc/pgproto3/v2"

	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/supervision"
)

func (c *conn) parse(message *pgproto3.Parse) error {
	if message.Name == "" {
		c.session.Deallocate("")
	}
	if err := cmp.Or(checkEncoding(message.Name), c.pointInto(message.Query)); err != nil {
		return err
	}
	declared, err := declaredTypes(message.ParameterOIDs)
	if err != nil {
		return err
	}
	if _, err := c.session.Prepare(message.Name, message.Query, declared); err != nil {
		return err
	}
	c.out.send(&pgproto3.ParseComplete{})
	return nil
}

// gatherUnlessLast precedes the start of a statement. All up to a Sync is one transaction, but a statement
// that is known to be the only one commits by itself, which saves a message to the planner.
func (c *conn) gatherUnlessLast(ownExecutes int) {
	if !c.in.syncFollows(ownExecutes) {
		c.session.GatherAny()
	}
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
	if len(values) != len(s.Params) {
		return sqlerr.New(sqlerr.ProtocolViolation, `bind message supplies %d parameters, but prepared statement "%s" requires %d`,
			len(values), message.PreparedStatement, len(s.Params))
	}
	arguments, err := c.decodeArguments(name, s.Params, values, message.ParameterFormatCodes)
	if err = cmp.Or(checkEncoding(name), err); err != nil {
		return err
	}
	if s.StartsWhenBound() {
		c.gatherUnlessLast(1)
	}
	p, err := c.session.Bind(name, s, arguments)
	if err != nil {
		return err
	}
	if p.Formats = message.ResultFormatCodes; p.Columns != nil {
		if err := formatCodes(p.Formats).suit(len(p.Columns)); err != nil {
			p.Close()
			return err
		}
	}
	c.out.send(&pgproto3.BindComplete{})
	return nil
}

func (c *conn) describe(message *pgproto3.Describe) error {
	switch message.ObjectType {
	case 'S':
		return c.describeStatement(message.Name)
	case 'P':
		return c.describePortal(message.Name)
	default:
		return sqlerr.New(sqlerr.ProtocolViolation, "invalid DESCRIBE message subtype %d", message.ObjectType)
	}
}

func (c *conn) describeStatement(name string) error {
	s, err := c.findStatement(name)
	if err != nil {
		return err
	}
	oids := make([]uint32, len(s.Params))
	for i, t := range s.Params {
		oids[i] = pgtype.OID(t)
	}
	c.out.send(&pgproto3.ParameterDescription{ParameterOIDs: oids})
	columns, err := c.session.Result(s)
	if err == nil {
		c.describeRows(columns, nil)
	}
	return err
}

func (c *conn) describePortal(name string) error {
	p, err := c.findPortal(name)
	if err != nil {
		return err
	}
	columns, err := p.Result()
	if err == nil {
		c.describeRows(columns, formatsOf(p))
	}
	return err
}

func formatsOf(p *supervision.Portal) formatCodes {
	if p.Binary {
		return formatCodes{binaryFormat}
	}
	return p.Formats
}

func (c *conn) execute(message *pgproto3.Execute) error {
	p, err := c.findPortal(message.Portal)
	if err != nil {
		return err
	}
	if p.IsEmpty() {
		c.out.send(&pgproto3.EmptyQueryResponse{})
		return nil
	}
	c.gatherUnlessLast(0)
	// The limit is signed on the wire.
	execution, err := p.Run(int64(int32(message.MaxRows)))
	if err != nil {
		return err
	}
	defer execution.Close()
	if returnsRows(execution) {
		// A FETCH or an EXECUTE may have had no columns yet when it was bound.
		if err := formatsOf(p).suit(len(execution.Columns)); err != nil {
			return err
		}
	}
	result, err := c.run(execution, formatsOf(p))
	switch {
	case err != nil:
	case execution.Unfinished:
		c.out.send(&pgproto3.PortalSuspended{})
	default:
		c.complete(result)
	}
	return err
}

func (c *conn) close(message *pgproto3.Close) error {
	switch message.ObjectType {
	case 'S':
		c.session.Deallocate(message.Name)
	case 'P':
		c.closePortal(message.Name)
	default:
		return sqlerr.New(sqlerr.ProtocolViolation, "invalid CLOSE message subtype %d", message.ObjectType)
	}
	c.out.send(&pgproto3.CloseComplete{})
	return nil
}

// findStatement also makes the statement the one that errors point into.
func (c *conn) findStatement(name string) (*supervision.Prepared, error) {
	s, err := c.session.Prepared(name)
	if err == nil {
		c.sql = s.SQL
	}
	return s, err
}

// findPortal also makes the portal's statement the one that errors point into.
func (c *conn) findPortal(name string) (*supervision.Portal, error) {
	p := c.session.Portal(name)
	if p == nil {
		return nil, sqlerr.New(sqlerr.InvalidCursorName, `portal "%s" does not exist`, name)
	}
	c.sql = p.SQL
	return p, nil
}

func (c *conn) closePortal(name string) {
	if p := c.session.Portal(name); p != nil {
		p.Close()
	}
}
