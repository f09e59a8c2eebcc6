package pg

import (
	"github.com/jackc/pgproto3/v2"

	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/supervision"
)

// copyIn feeds the execution until CopyDone. On an error it returns at once,
// and the connection's loop drops what the client goes on sending.
func (c *conn) copyIn(execution *supervision.Execution) error {
	c.out.send(&pgproto3.CopyInResponse{ColumnFormatCodes: make([]uint16, execution.CopyInFields)})
	if err := c.out.flush(); err != nil {
		return err
	}
	c.in.copying = true
	defer func() { c.in.copying = false }()
	for {
		kind, err := c.in.next()
		if err != nil {
			return err
		}
		switch kind {
		case msgCopyData:
			if err := c.copyData(execution); err != nil {
				return err
			}
		case msgCopyDone:
			return nil
		case msgCopyFail:
			return handle(c, func(message *pgproto3.CopyFail) error {
				return sqlerr.New(sqlerr.QueryCanceled, "COPY from stdin failed: %s", message.Message)
			})
		case msgFlush, msgSync:
			// Drivers send these after every Execute, not knowing that it starts a COPY.
		default:
			return malformed("unexpected message type 0x%02X during COPY from stdin", kind)
		}
	}
}

func (c *conn) copyData(execution *supervision.Execution) error {
	for c.in.remaining > 0 {
		piece, err := c.in.piece()
		if err != nil {
			return err
		}
		if err := execution.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

// copyOut sends a message for each row, as the protocol promises.
func (c *conn) copyOut(execution *supervision.Execution) error {
	names := make([]string, len(execution.Columns))
	for i, column := range execution.Columns {
		names[i] = column.Name
	}
	rows := format.NewWriter(names, *execution.CopyOut)
	c.out.send(&pgproto3.CopyOutResponse{ColumnFormatCodes: make([]uint16, len(names))})
	if execution.CopyOut.Header != format.NoHeader {
		c.out.send(&pgproto3.CopyData{Data: rows.AppendHeader(nil)})
	}
	for {
		batch, err := execution.Next()
		if err != nil {
			return err
		}
		if batch == nil {
			c.out.send(&pgproto3.CopyDone{})
			return nil
		}
		for row := range batch.Len {
			start := c.out.begin(msgCopyData)
			c.out.buffer = rows.AppendRow(c.out.buffer, batch, row)
			c.out.end(start)
			if err := c.out.flushIfFull(); err != nil {
				return err
			}
		}
	}
}
