package types

import (
	"cmp"
	"math"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Compare orders two values that are not NULL. Text goes by its bytes. NaN is
// above every other float and equal to itself, and -0 equals 0.
func Compare(t Type, a, b Value) int {
	switch {
	case t.Class() == Textual:
		return strings.Compare(a.Text, b.Text)
	case t.Class() == Floating:
		return cmp.Compare(-b.Float, -a.Float) // Mirrored, since cmp puts NaN first.
	case t.Kind == Numeric:
		return compareNumeric(a, b)
	default:
		return a.Int.Cmp(b.Int)
	}
}

// IntRange returns the least and the greatest integer that an integral type
// holds. For a Date or a Timestamp, these are the finite values.
func (t Type) IntRange() (low, high Int128) {
	switch t.Kind {
	case Bool:
		return Int128Of(0), Int128Of(1)
	case TinyInt:
		return Int128Of(math.MinInt8), Int128Of(math.MaxInt8)
	case SmallInt:
		return Int128Of(math.MinInt16), Int128Of(math.MaxInt16)
	case Int:
		return Int128Of(math.MinInt32), Int128Of(math.MaxInt32)
	case BigInt:
		return Int128Of(math.MinInt64), Int128Of(math.MaxInt64)
	case OID, XID:
		return Int128Of(0), Int128Of(math.MaxUint32)
	case Date:
		return Int128Of(firstDay), Int128Of(lastDay)
	case Time:
		return Int128Of(0), Int128Of(MicrosPerDay)
	case Timestamp, TimestampTZ:
		return Int128Of(firstDay * MicrosPerDay), Int128Of((lastTimestampDay+1)*MicrosPerDay - 1)
	case LargeInt, Interval:
		high = maxInt128
	case Decimal:
		high, _ = Pow10(int(t.Precision)).Sub(Int128Of(1))
	case Numeric:
		high, _ = Pow10(MaxDigits).Sub(Int128Of(1))
	default:
		panic("types: " + t.String() + " is not integral")
	}
	return high.Neg(), high
}

func (t Type) holds(n Int128) bool {
	low, high := t.IntRange()
	return n.Cmp(low) >= 0 && n.Cmp(high) <= 0
}

// RangeError returns the error for a result that t cannot hold.
func (t Type) RangeError() error {
	switch t.Kind {
	case Decimal:
		bound := "1"
		if whole := int64(t.Precision - t.Scale); whole > 0 {
			bound = string(Int128Of(whole).Append([]byte("10^")))
		}
		return sqlerr.New(sqlerr.NumericOutOfRange, "numeric field overflow").WithDetail(
			"A field with precision %d, scale %d must round to an absolute value less than %s.", t.Precision, t.Scale, bound)
	case Numeric:
		return sqlerr.New(sqlerr.NumericOutOfRange, "value overflows numeric format").
			WithDetail("A numeric value has at most %d digits.", MaxDigits)
	case Real, Double:
		return sqlerr.New(sqlerr.NumericOutOfRange, "value out of range: overflow")
	case Date:
		return sqlerr.New(sqlerr.DatetimeOutOfRange, "date out of range")
	case Timestamp, TimestampTZ:
		return sqlerr.New(sqlerr.DatetimeOutOfRange, "timestamp out of range")
	case Interval:
		return sqlerr.New(sqlerr.DatetimeOutOfRange, "interval out of range")
	default:
		return sqlerr.New(sqlerr.NumericOutOfRange, "%s out of range", t.Kind)
	}
}
