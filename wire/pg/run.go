package pg

import (
	"encoding/binary"
	"strconv"

	"github.com/jackc/pgproto3/v2"

	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/format/pgbinary"
	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/supervision"
)

func returnsRows(e *supervision.Execution) bool { return e.Columns != nil && e.CopyOut == nil }

// run exchanges an execution's rows with the client, and waits for its outcome.
func (c *conn) run(e *supervision.Execution, formats formatCodes) (_ supervision.Result, err error) {
	switch {
	case e.CopyIn:
		err = c.copyIn(e)
	case e.CopyOut != nil:
		err = c.copyOut(e)
	case returnsRows(e):
		err = c.sendRows(e, formats)
	}
	if err != nil {
		return supervision.Result{}, err
	}
	return e.Finish()
}

func (c *conn) complete(result supervision.Result) {
	for _, notice := range result.Notices {
		c.sendNotice(notice)
	}
	tag := []byte(result.Command)
	if result.Counted {
		tag = strconv.AppendInt(append(tag, ' '), result.Rows, 10)
	}
	c.out.send(&pgproto3.CommandComplete{CommandTag: tag})
}

func (c *conn) describeRows(columns []bind.Column, formats formatCodes) {
	if columns == nil {
		c.out.send(&pgproto3.NoData{})
		return
	}
	// Drivers ask for this with each run, so it is written in place, as rows are.
	start := c.out.begin('T')
	out := binary.BigEndian.AppendUint16(c.out.buffer, uint16(len(columns)))
	for i, column := range columns {
		out = append(append(out, column.Name...), 0)
		out = binary.BigEndian.AppendUint32(out, uint32(column.Relation))
		out = binary.BigEndian.AppendUint16(out, uint16(column.Number))
		out = binary.BigEndian.AppendUint32(out, pgtype.OID(column.Type))
		out = binary.BigEndian.AppendUint16(out, uint16(pgtype.Length(column.Type)))
		out = binary.BigEndian.AppendUint32(out, uint32(column.Modifier()))
		out = binary.BigEndian.AppendUint16(out, uint16(formats.at(i)))
	}
	c.out.buffer = out
	c.out.end(start)
}

func (c *conn) sendRows(e *supervision.Execution, formats formatCodes) error {
	clock := c.session.Clock()
	for {
		batch, err := e.Next()
		if batch == nil {
			return err
		}
		for row := range batch.Len {
			start := c.out.begin('D')
			c.out.buffer = appendRow(c.out.buffer, batch, row, formats, clock)
			c.out.end(start)
			if err := c.out.flushIfFull(); err != nil {
				return err
			}
		}
	}
}

// appendRow appends the body of a DataRow straight from the vectors.
func appendRow(dst []byte, batch *vector.Batch, row int, formats formatCodes, clock types.Clock) []byte {
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(batch.Columns)))
	for i, column := range batch.Columns {
		dst = append(dst, 0xff, 0xff, 0xff, 0xff) // The length of a NULL.
		if column.IsNull(row) {
			continue
		}
		start := len(dst)
		if formats.at(i) == binaryFormat {
			dst = pgbinary.Append(dst, column.Type, expr.Borrow(column, row))
		} else {
			dst = format.AppendTextAt(clock, dst, column, row)
		}
		binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	}
	return dst
}
