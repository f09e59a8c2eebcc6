// Package pgbinary reads and writes single values in the binary format of PostgreSQL's protocol and of COPY.
package pgbinary

import (
	"encoding/binary"
	"math"

	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// jsonbVersion comes before the text of a jsonb.
const jsonbVersion = 1

// ErrFormat is the error for bytes that are no value of their type, unless more can be said.
var ErrFormat = sqlerr.New(sqlerr.InvalidBinaryRepresentation, "incorrect binary data format")

var errShort = sqlerr.New(sqlerr.ProtocolViolation, "insufficient data left in message")

// Append appends a value that is not NULL in PostgreSQL's binary format.
func Append(dst []byte, t types.Type, v types.Value) []byte {
	switch n := v.Int.Int64(); t.Kind {
	case types.Bool:
		return append(dst, byte(n))
	case types.TinyInt, types.SmallInt:
		return binary.BigEndian.AppendUint16(dst, uint16(n))
	case types.Int, types.Date:
		// A date's infinities are the ends of 32 bits here, and of 64 in a vector.
		return appendInt32(dst, int32(min(max(n, math.MinInt32), math.MaxInt32)))
	case types.BigInt, types.Timestamp, types.TimestampTZ, types.Time:
		return binary.BigEndian.AppendUint64(dst, uint64(n))
	case types.Interval:
		span := types.SpanOf(v.Int)
		return appendInt32(appendInt32(binary.BigEndian.AppendUint64(dst, uint64(span.Micros)), span.Days), span.Months)
	case types.Real:
		return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(v.Float)))
	case types.Double:
		return binary.BigEndian.AppendUint64(dst, math.Float64bits(v.Float))
	case types.LargeInt, types.Decimal:
		return appendNumeric(dst, v.Int, int(t.Scale))
	case types.Numeric:
		return appendNumeric(dst, v.Int, int(v.Scale))
	case types.Char:
		return types.AppendText(dst, t, v)
	case types.JSONB:
		return types.AppendText(append(dst, jsonbVersion), t, v)
	case types.OID, types.XID:
		return appendInt32(dst, int32(n))
	case types.InternalChar:
		return append(dst, types.InternalCharByte(v.Bytes()))
	case types.Int2Vector, types.OIDVector:
		return appendVector(dst, t.AsArray().Element(), types.ReadArray(v.Bytes()))
	case types.Array:
		return appendArray(dst, t.Element(), types.ReadArray(v.Bytes()))
	case types.Record:
		return appendRecord(dst, types.ReadRecord(v.Bytes()))
	default:
		if t.IsReference() {
			oid, _ := v.Reference()
			return appendInt32(dst, int32(oid))
		}
		return append(dst, v.Text...)
	}
}

// Decode undoes Append, and holds the value to t's modifiers.
func Decode(t types.Type, data []byte) (types.Value, error) {
	switch size := int(pgtype.Length(t)); {
	case t.Kind == types.Name && len(data) > types.MaxNameBytes:
		return types.Null, sqlerr.New(sqlerr.NameTooLong, "identifier too long")
	case t.Kind == types.Name || t.Kind == types.ACLItem || t.Kind == types.Void:
		return types.ParseText(t, data)
	case t.IsVector():
		return decodeVector(t.AsArray().Element(), data)
	case size != pgtype.VariableLength:
		if err := checkSize(data, size); err != nil {
			return types.Null, err
		}
		return decodeFixed(t, data)
	case pgtype.OID(t) == pgtype.NumericOID:
		text, err := numericText(data)
		if err != nil {
			return types.Null, err
		}
		return types.ParseText(t, text)
	case t.IsSketch() && !t.Admits(data):
		return types.Null, ErrFormat
	case t.Kind == types.Bytea || t.IsSketch():
		return types.TextValue(string(data)), nil
	case t.Kind == types.Array:
		return decodeArray(t.Element(), data)
	case t.Kind != types.JSONB:
		return types.ParseText(t, data)
	case len(data) == 0:
		return types.Null, errShort
	case data[0] != jsonbVersion:
		return types.Null, ErrFormat
	default:
		return types.ParseText(t, data[1:])
	}
}

func decodeFixed(t types.Type, data []byte) (types.Value, error) {
	n := int64(int8(data[0]))
	for _, b := range data[1:min(len(data), 8)] {
		n = n<<8 | int64(b)
	}
	held := types.Int128Of(n)
	switch {
	case t.Kind == types.Bool:
		return types.BoolValue(n != 0), nil
	case t.Kind == types.Real:
		return types.FloatValue(float64(math.Float32frombits(uint32(n)))), nil
	case t.Kind == types.Double:
		return types.FloatValue(math.Float64frombits(uint64(n))), nil
	case t.Kind == types.OID || t.Kind == types.XID:
		return types.IntValue(int64(uint32(n))), nil
	case t.IsReference():
		return types.Clock{}.ReferenceTo(t.Kind, uint32(n)), nil
	case t.Kind == types.InternalChar:
		return types.InternalCharValue(data[0]), nil
	case t.Kind == types.UUID:
		return types.TextValue(string(data)), nil
	case t.Kind == types.Date && n == math.MaxInt32:
		return types.IntValue(types.Infinity), nil
	case t.Kind == types.Date && n == math.MinInt32:
		return types.IntValue(types.NegInfinity), nil
	case (t.Kind == types.Timestamp || t.Kind == types.TimestampTZ) && types.IsInfinite(n):
	case t.Kind == types.Interval:
		days, months := binary.BigEndian.Uint32(data[8:]), binary.BigEndian.Uint32(data[12:])
		held = types.Span{Months: int32(months), Days: int32(days), Micros: n}.Int128()
	default:
		if low, high := t.IntRange(); n < low.Int64() || n > high.Int64() {
			return types.Null, t.RangeError()
		}
	}
	if !t.IsTemporal() {
		return types.Value{Int: held}, nil
	}
	held, err := types.RoundTemporal(t, held)
	return types.Value{Int: held}, err
}

func checkSize(data []byte, size int) error {
	switch {
	case len(data) < size:
		return errShort
	case len(data) > size:
		return ErrFormat
	default:
		return nil
	}
}
