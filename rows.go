package troupe

import (
	"bytes"
	"context"
	"database/sql/driver"
	"io"
	"math"
	"reflect"
	"strings"
	"time"

	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/supervision"
)

// rows is the result of a text's last statement.
type rows struct {
	statement *statement
	ctx       context.Context
	columns   []bind.Column
	// execution is nil once the statement has ended. count is then that of its command tag.
	execution *supervision.Execution
	count     int64

	clock   types.Clock
	batch   *vector.Batch
	row     int // The first of batch that is not yet read.
	scratch []byte
}

// fetch replaces the batch by the next that has rows, or by nil at the end.
func (r *rows) fetch() error {
	if r.batch, r.row = nil, 0; r.execution == nil {
		return nil
	}
	conn := r.statement.conn
	r.clock = conn.session.Clock()
	err := conn.do(r.ctx, r.statement.sql, func() error {
		for r.batch == nil || r.batch.Len == 0 {
			// end reports the error.
			if r.batch, _ = r.execution.Next(); r.batch == nil {
				return r.end()
			}
		}
		return nil
	})
	if err != nil {
		r.abandon()
	}
	return err
}

func (r *rows) end() error {
	result, err := r.statement.finish(r.execution)
	if r.execution, r.count = nil, result.Rows; err != nil {
		return err
	}
	return r.statement.commit()
}

func (r *rows) abandon() {
	if r.execution != nil {
		r.execution.Close()
	}
	r.execution, r.batch = nil, nil
}

func (r *rows) Close() error {
	if r.execution == nil {
		return nil
	}
	r.abandon()
	ctx := r.ctx
	if len(r.statement.parsed) == 1 {
		// No commit is pending, and a reader may well cancel a query that it has finished with.
		ctx = context.Background()
	}
	return r.statement.conn.do(ctx, r.statement.sql, r.statement.commit)
}

func (r *rows) Next(dest []driver.Value) error {
	if r.batch == nil || r.row == r.batch.Len {
		if err := r.fetch(); err != nil {
			return err
		}
		if r.batch == nil {
			return io.EOF
		}
	}
	for i, column := range r.batch.Columns {
		dest[i] = r.value(column, r.row)
	}
	r.row++
	return nil
}

// epoch is the time from which dates and timestamps count.
var epoch = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// value returns a row of a column as the type that ColumnTypeScanType names, but an infinite time as its text.
func (r *rows) value(v *vector.Vector, row int) driver.Value {
	if v.IsNull(row) {
		return nil
	}
	switch v.Type.Kind {
	case types.Bool:
		return v.Ints[row] != 0
	case types.TinyInt, types.SmallInt, types.Int, types.BigInt, types.OID:
		return v.Ints[row]
	case types.Real, types.Double:
		return v.Floats[row]
	case types.Bytea:
		return append([]byte{}, v.Text(row)...)
	case types.Date, types.Timestamp, types.TimestampTZ:
		if n := v.Ints[row]; !types.IsInfinite(n) {
			return r.time(v.Type.Kind, n)
		}
	}
	r.scratch = format.AppendTextAt(r.clock, r.scratch[:0], v, row)
	if v.Type.Kind == types.JSON || v.Type.Kind == types.JSONB {
		return bytes.Clone(r.scratch)
	}
	return string(r.scratch)
}

func (r *rows) time(kind types.Kind, n int64) time.Time {
	if kind == types.Date {
		return epoch.AddDate(0, 0, int(n))
	}
	t := time.Unix(epoch.Unix()+n/types.MicrosPerSecond, n%types.MicrosPerSecond*int64(time.Microsecond))
	if kind == types.TimestampTZ && r.clock.Zone != nil {
		return t.In(r.clock.Zone)
	}
	return t.UTC()
}

func (r *rows) Columns() []string {
	names := make([]string, len(r.columns))
	for i, column := range r.columns {
		names[i] = column.Name
	}
	return names
}

func (r *rows) ColumnTypeScanType(i int) reflect.Type {
	switch r.columns[i].Type.Kind {
	case types.Bool:
		return reflect.TypeFor[bool]()
	case types.TinyInt, types.SmallInt, types.Int, types.BigInt, types.OID:
		return reflect.TypeFor[int64]()
	case types.Real, types.Double:
		return reflect.TypeFor[float64]()
	case types.Bytea, types.JSON, types.JSONB:
		return reflect.TypeFor[[]byte]()
	case types.Date, types.Timestamp, types.TimestampTZ:
		return reflect.TypeFor[time.Time]()
	default:
		return reflect.TypeFor[string]()
	}
}

// ColumnTypeDatabaseTypeName spells types as PostgreSQL's drivers do: INT8, VARCHAR, _TEXT.
func (r *rows) ColumnTypeDatabaseTypeName(i int) string {
	return strings.ToUpper(pgtype.Of(r.columns[i].Type).Name)
}

func (r *rows) ColumnTypeLength(i int) (length int64, ok bool) {
	switch t := r.columns[i].Type; {
	case !t.IsText() && t.Kind != types.Bytea:
		return 0, false
	case t.Length > 0:
		return int64(t.Length), true
	default:
		return math.MaxInt64, true
	}
}

func (r *rows) ColumnTypePrecisionScale(i int) (precision, scale int64, ok bool) {
	if t := r.columns[i].Type; t.Kind == types.Decimal {
		return int64(t.Precision), int64(t.Scale), true
	}
	return 0, 0, false
}
