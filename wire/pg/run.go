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
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, column := range columns {
		fields[i] = pgproto3.FieldDescription{
			Name: []byte(column.Name), TableOID: uint32(column.Relation), TableAttributeNumber: uint16(column.Number),
			DataTypeOID: pgtype.OID(column.Type), DataTypeSize: pgtype.Length(column.Type),
			TypeModifier: column.Modifier(), Format: formats.at(i),
		}
	}
	c.out.send(&pgproto3.RowDescription{Fields: fields})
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
