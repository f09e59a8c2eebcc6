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

// run is an execution, and how far the client has read it.
type run struct {
	execution *supervision.Execution
	formats   formatCodes
	batch     *vector.Batch
	row       int // The first of batch that is not yet sent.
	result    supervision.Result
}

func (r *run) returnsRows() bool { return r.execution.Columns != nil && r.execution.CopyOut == nil }

func (r *run) close() {
	if r.execution != nil {
		r.execution.Close()
	}
	r.execution, r.batch = nil, nil
}

// advance takes r to its end, or suspends it after limit rows if limit is positive.
func (c *conn) advance(r *run, limit int64) (done bool, err error) {
	var sent int64
	switch {
	case r.execution.CopyIn:
		err = c.copyIn(r.execution)
	case r.execution.CopyOut != nil:
		err = c.copyOut(r.execution)
	case r.returnsRows():
		if sent, err = c.sendRows(r, limit); err == nil && limit > 0 && sent == limit {
			r.execution.Suspend()
			c.out.send(&pgproto3.PortalSuspended{})
			return false, nil
		}
	}
	if err != nil {
		return false, err
	}
	if r.result, err = r.execution.Finish(); err != nil {
		return false, err
	}
	for _, notice := range r.result.Notices {
		c.sendNotice(notice)
	}
	if r.returnsRows() {
		// A tag counts only the rows that answered the last Execute.
		c.complete(r.result, sent)
	} else {
		c.complete(r.result, r.result.Rows)
	}
	return true, nil
}

func (c *conn) complete(result supervision.Result, rows int64) {
	tag := []byte(result.Command)
	if result.Counted {
		tag = strconv.AppendInt(append(tag, ' '), rows, 10)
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
			Name: []byte(column.Name), DataTypeOID: pgtype.OID(column.Type), DataTypeSize: pgtype.Length(column.Type),
			TypeModifier: pgtype.Modifier(column.Type), Format: formats.at(i),
		}
	}
	c.out.send(&pgproto3.RowDescription{Fields: fields})
}

func (c *conn) sendRows(r *run, limit int64) (sent int64, err error) {
	clock := c.session.Clock()
	for limit == 0 || sent < limit {
		if r.batch == nil || r.row == r.batch.Len {
			r.row = 0
			if r.batch, err = r.execution.Next(); r.batch == nil || err != nil {
				return sent, err
			}
			continue
		}
		start := c.out.begin('D')
		c.out.buffer = appendRow(c.out.buffer, r.batch, r.row, r.formats, clock)
		c.out.end(start)
		r.row++
		sent++
		if err := c.out.flushIfFull(); err != nil {
			return sent, err
		}
	}
	return sent, nil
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
