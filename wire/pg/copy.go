package pg

import (
	"encoding/binary"
	"slices"

	"github.com/jackc/pgproto3/v2"

	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/supervision"
)

const (
	msgCopyInResponse  = 'G'
	msgCopyOutResponse = 'H'

	copyDataBytes = 64 << 10
)

func (c *conn) announceCopy(kind byte, isBinary bool, fields int) {
	code := byte(textFormat)
	if isBinary {
		code = binaryFormat
	}
	start := c.out.begin(kind)
	c.out.buffer = binary.BigEndian.AppendUint16(append(c.out.buffer, code), uint16(fields))
	for range fields {
		c.out.buffer = append(c.out.buffer, 0, code)
	}
	c.out.end(start)
}

// copyIn feeds the execution until CopyDone. On an error it returns at once,
// and the connection's loop drops what the client goes on sending.
func (c *conn) copyIn(execution *supervision.Execution) error {
	c.announceCopy(msgCopyInResponse, execution.CopyInBinary, execution.CopyInFields)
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

// copyWriter sends bytes that are not rows.
type copyWriter struct{ *conn }

func (w copyWriter) Write(data []byte) (int, error) {
	for piece := range slices.Chunk(data, copyDataBytes) {
		w.out.send(&pgproto3.CopyData{Data: piece})
		if err := w.out.flushIfFull(); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

// copyOut sends a message for each row, as the protocol promises, if the format has its rows one by one.
func (c *conn) copyOut(execution *supervision.Execution) error {
	c.announceCopy(msgCopyOutResponse, execution.CopyOut.Kind.IsBinary(), len(execution.Columns))
	if execution.CopyOut.Kind == format.Parquet {
		err := execution.WriteParquet(copyWriter{c})
		if err == nil {
			c.out.send(&pgproto3.CopyDone{})
		}
		return err
	}
	rows := execution.RowWriter()
	// A line of names has a message of its own. The binary header shares the first row's, where psycopg looks for it.
	header := rows.AppendHeader(nil)
	if len(header) > 0 && execution.CopyOut.Kind != format.Binary {
		c.out.send(&pgproto3.CopyData{Data: header})
		header = nil
	}
	for {
		batch, err := execution.Next()
		if err != nil {
			return err
		}
		if batch == nil {
			if last := rows.AppendTrailer(header); len(last) > 0 {
				c.out.send(&pgproto3.CopyData{Data: last})
			}
			c.out.send(&pgproto3.CopyDone{})
			return nil
		}
		for row := range batch.Len {
			start := c.out.begin(msgCopyData)
			c.out.buffer, header = rows.AppendRow(append(c.out.buffer, header...), batch, row), nil
			c.out.end(start)
			if err := c.out.flushIfFull(); err != nil {
				return err
			}
		}
	}
}
