package pg

import (
	"encoding/binary"
	"math"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// PostgreSQL's finite dates and timestamps, counted from 2000-01-01; the ends are exclusive.
const (
	firstDate, endDate           = -2_451_545, 2_145_031_949
	firstTimestamp, endTimestamp = firstDate * types.MicrosPerDay, 106_751_983 * types.MicrosPerDay
)

var (
	errBinaryFormat = sqlerr.New(sqlerr.InvalidBinaryRepresentation, "incorrect binary data format")
	errBinaryShort  = sqlerr.New(sqlerr.ProtocolViolation, "insufficient data left in message")
)

// appendBinary appends a value that is not NULL in PostgreSQL's binary format.
func appendBinary(dst []byte, v *vector.Vector, row int) []byte {
	switch v.Type.Kind {
	case types.Bool:
		return append(dst, byte(v.Ints[row]))
	case types.TinyInt, types.SmallInt:
		return binary.BigEndian.AppendUint16(dst, uint16(v.Ints[row]))
	case types.Int:
		return binary.BigEndian.AppendUint32(dst, uint32(v.Ints[row]))
	case types.BigInt, types.Timestamp, types.TimestampTZ, types.Time:
		return binary.BigEndian.AppendUint64(dst, uint64(v.Ints[row]))
	case types.Date:
		// The infinities are the ends of 32 bits here, and of 64 in a vector.
		return binary.BigEndian.AppendUint32(dst, uint32(min(max(v.Ints[row], math.MinInt32), math.MaxInt32)))
	case types.Real:
		return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(v.Floats[row])))
	case types.Double:
		return binary.BigEndian.AppendUint64(dst, math.Float64bits(v.Floats[row]))
	case types.LargeInt, types.Decimal:
		return appendNumeric(dst, v.Int128(row), int(v.Type.Scale))
	case types.Numeric:
		return appendNumeric(dst, v.Int128(row), int(v.Scales[row]))
	default:
		return append(dst, v.Text(row)...)
	}
}

// decodeBinary reads a value of any type but text.
func decodeBinary(t types.Type, data []byte) (types.Value, error) {
	if t.IsText() {
		return types.ParseText(t, data)
	}
	if oidOf(t) == oidNumeric {
		text, err := numericText(data)
		if err != nil {
			return types.Null, err
		}
		return types.ParseText(t, text)
	}
	if err := checkSize(data, int(sizeOf(t))); err != nil {
		return types.Null, err
	}
	n := int64(int8(data[0]))
	for _, b := range data[1:] {
		n = n<<8 | int64(b)
	}
	switch t.Kind {
	case types.Bool:
		return types.BoolValue(n != 0), nil
	case types.Real:
		return types.FloatValue(float64(math.Float32frombits(uint32(n)))), nil
	case types.Double:
		return types.FloatValue(math.Float64frombits(uint64(n))), nil
	case types.Date:
		return dateValue(n)
	case types.Timestamp, types.TimestampTZ:
		return timestampValue(t, n)
	}
	if low, high := t.IntRange(); n < low.Int64() || n > high.Int64() {
		return types.Null, t.RangeError()
	}
	return types.IntValue(n), nil
}

func checkSize(data []byte, size int) error {
	switch {
	case len(data) < size:
		return errBinaryShort
	case len(data) > size:
		return errBinaryFormat
	default:
		return nil
	}
}

func dateValue(days int64) (types.Value, error) {
	switch {
	case days == math.MaxInt32:
		return types.IntValue(types.Infinity), nil
	case days == math.MinInt32:
		return types.IntValue(types.NegInfinity), nil
	case days < firstDate || days >= endDate:
		return types.Null, sqlerr.New(sqlerr.DatetimeOutOfRange, "date out of range")
	default:
		return types.IntValue(days), nil
	}
}

func timestampValue(t types.Type, micros int64) (types.Value, error) {
	isInfinite := micros == types.Infinity || micros == types.NegInfinity
	if !isInfinite && (micros < firstTimestamp || micros >= endTimestamp) {
		return types.Null, sqlerr.New(sqlerr.DatetimeOutOfRange, "timestamp out of range")
	}
	if t.Precision < types.MaxTimestampPrecision {
		// The input function knows how to round.
		return types.ParseText(t, types.AppendText(nil, types.Of(types.Timestamp), types.IntValue(micros)))
	}
	return types.IntValue(micros), nil
}
