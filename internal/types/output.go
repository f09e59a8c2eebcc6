package types

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/bits"
	"strconv"
	"unicode/utf8"
)

// AppendText is that of the zero Clock.
func AppendText(dst []byte, t Type, v Value) []byte { return Clock{}.AppendText(dst, t, v) }

// AppendText appends a value that is not NULL as PostgreSQL prints it.
func (c Clock) AppendText(dst []byte, t Type, v Value) []byte {
	switch t.Kind {
	case Bool:
		return append(dst, "ft"[v.Int.Low&1])
	case TinyInt, SmallInt, Int, BigInt, LargeInt, OID, XID:
		return v.Int.Append(dst)
	case Real:
		return float32Format.append(dst, v.Float)
	case Double:
		return float64Format.append(dst, v.Float)
	case Decimal:
		return appendDecimal(dst, v.Int, int(t.Scale))
	case Numeric:
		return appendDecimal(dst, v.Int, int(v.Scale))
	case Date, Timestamp, TimestampTZ, Time, Interval:
		return c.appendTemporal(dst, t, v)
	case Char:
		return t.Pad(append(dst, v.Text...), len(dst))
	case UUID:
		return appendUUID(dst, v.Text)
	case Bytea, Bitmap, HLL, AggState:
		return hex.AppendEncode(append(dst, `\x`...), []byte(v.Text))
	case JSON, JSONB, Array, Record:
		return c.appendNested(dst, t, v)
	case Int2Vector, OIDVector:
		return appendVector(dst, ReadArray(v.Bytes()))
	default:
		if t.IsReference() {
			_, v.Text = v.Reference()
		}
		return append(dst, v.Text...)
	}
}

// Pad appends the spaces that the value in text[start:] is held without, if t is CHAR(n).
func (t Type) Pad(text []byte, start int) []byte {
	if t.Kind == Char {
		for range int(t.Length) - utf8.RuneCount(text[start:]) {
			text = append(text, ' ')
		}
	}
	return text
}

func appendDecimal(dst []byte, n Int128, scale int) []byte {
	if scale == 0 {
		return n.Append(dst)
	}
	if n.High < 0 {
		dst = append(dst, '-')
	}
	var buffer [MaxDigits + 1]byte
	digits := n.Abs().Append(buffer[:0])
	if whole := len(digits) - scale; whole > 0 {
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	}
	dst = append(dst, "0."...)
	for range scale - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}

// floatFormat is how floats of one width are printed.
type floatFormat struct {
	bits, mantissaBits int
	// Magnitudes outside [plainFrom, plainBelow) are written with an exponent.
	plainFrom, plainBelow float64
}

var (
	float32Format = floatFormat{32, 24, float64(float32(1e-4)), 1e6}
	float64Format = floatFormat{64, 53, 1e-4, 1e15}
)

func (format floatFormat) append(dst []byte, f float64) []byte {
	size := math.Abs(f)
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case f == 0 || size >= format.plainFrom && size < format.plainBelow:
		return strconv.AppendFloat(dst, f, 'f', -1, format.bits)
	}
	// Go's shortest digits may lie exactly between two floats, as 1e23 does,
	// and count on the reader to round to even. PostgreSQL's never do.
	out := strconv.AppendFloat(dst, f, 'e', -1, format.bits)
	precision := len(bytes.TrimLeft(out[len(dst):], "-")) - len("1.e+00")
	for format.isHalfway(size, out[len(dst):]) {
		precision++
		out = strconv.AppendFloat(dst, f, 'e', precision, format.bits)
	}
	return out
}

// isHalfway reports whether text, in the 'e' format, is half a step from the positive float f.
func (format floatFormat) isHalfway(f float64, text []byte) bool {
	fraction, exponent := math.Frexp(f)
	halfStep := exponent - format.mantissaBits - 1
	if halfStep < 0 {
		return false // The midpoint would have more digits than f itself.
	}
	mantissa, tens, _ := bytes.Cut(text, []byte("e+"))
	power := atoi(tens) + 1
	var digits uint64
	for _, c := range mantissa {
		if isDigit(c) {
			digits, power = digits*10+uint64(c-'0'), power-1
		}
	}
	// A midpoint is an odd number of half steps.
	twos := bits.TrailingZeros64(digits)
	if twos+power != halfStep {
		return false
	}
	odd := digits >> twos
	for ; power > 0 && odd < 1<<60; power-- {
		odd *= 5
	}
	halfSteps := uint64(math.Ldexp(fraction, format.mantissaBits+1))
	return power == 0 && (odd == halfSteps+1 || odd == halfSteps-1)
}
